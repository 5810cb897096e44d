//! The routes for a user's own password, sign-ins and API tokens.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};

use super::access::{self, User};
use super::extract::{Body, Path};
use super::guard::Client;
use super::{App, AppState};
use crate::accounts;
use crate::chat::Failure;
use crate::chat::team::Standing;
use crate::store::{Kind, NewCredential, hash, now_ms};

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct PasswordChange {
    /// Needed if there is one.
    #[serde(default)]
    current: String,
    password: String,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    #[serde(default)]
    label: String,
}

/// The only time that a secret is given out.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Issued {
    pub id: String,
    pub secret: String,
}

pub async fn standing(app: &App, user: &str) -> Result<Standing, Failure> {
    let (account, now) = (app.store.account(user).await?, now_ms());
    let (spent, sign_ins, tokens) = tokio::try_join!(
        app.store.spent(user, account.allowance.budget_period, now),
        app.store.credentials(Kind::Session, Some(user), now),
        app.store.credentials(Kind::Token, Some(user), now)
    )?;
    Ok(Standing { account, spent, sign_ins, tokens })
}

pub async fn read(State(app): AppState, User(user): User) -> Result<Json<Standing>, Failure> {
    standing(&app, &user).await.map(Json)
}

pub async fn change_password(
    State(app): AppState,
    User(user): User,
    Extension(Client(client)): Extension<Client>,
    headers: HeaderMap,
    Body(change): Body<PasswordChange>,
) -> Result<StatusCode, Failure> {
    let passwords = (&*change.current, &*change.password);
    accounts::change_password(&app.store, &user, passwords, client, &access::session_id(&headers)).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn create_token(
    State(app): AppState,
    User(user): User,
    Body(NewToken { label }): Body<NewToken>,
) -> Result<Json<Issued>, Failure> {
    let secret = app.store.create_credential(&user, NewCredential { label, ..Kind::Token.into() }, now_ms()).await?;
    Ok(Json(Issued { id: hash(&secret), secret }))
}

pub async fn revoke_token(
    State(app): AppState,
    User(user): User,
    Path(id): Path<String>,
) -> Result<StatusCode, Failure> {
    app.store.revoke(Kind::Token, Some(&user), &id).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn end_sign_in(
    State(app): AppState,
    User(user): User,
    Path(id): Path<String>,
) -> Result<StatusCode, Failure> {
    app.store.revoke(Kind::Session, Some(&user), &id).await.map(|()| StatusCode::NO_CONTENT)
}
