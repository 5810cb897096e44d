//! The routes with which admins manage people, and what holds for everyone. None of them shows a chat.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use serde::Deserialize;

use super::access::Admin;
use super::account::{self, Issued};
use super::extract::{Body, Path, text};
use super::profile::Named;
use super::{App, AppState};
use crate::chat::history::Preset;
use crate::chat::team::{Account, Allowance, Rank, Rules, Standing, Team};
use crate::chat::{Code, Failure};
use crate::config::Auth;
use crate::providers::ModelName;
use crate::store::{Kind, NewCredential, UserChange, hash, now_ms};

const MAX_GRANTS: usize = 1000;

type Done = Result<StatusCode, Failure>;

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Invitation {
    label: String,
    role: Rank,
}

pub async fn team(app: &App) -> Result<Team, Failure> {
    let (store, now) = (&app.store, now_ms());
    let (users, invitations, rules, allowance) = tokio::try_join!(
        store.accounts(),
        store.credentials(Kind::Invitation, None, now),
        store.rules(),
        store.first_allowance()
    )?;
    Ok(Team { users, invitations, rules, allowance })
}

pub async fn read(State(app): AppState, _: Admin) -> Result<Json<Team>, Failure> {
    team(&app).await.map(Json)
}

/// Its secret is the whole link.
pub async fn invite(
    State(app): AppState,
    Admin(admin): Admin,
    headers: HeaderMap,
    Body(Invitation { label, role }): Body<Invitation>,
) -> Result<Json<Issued>, Failure> {
    if app.config.auth == Auth::None {
        return Err(Failure::new(Code::BadRequest, "Under BROOKLET_AUTH=none everyone is the owner. Remove it first."));
    }
    let secret = app
        .store
        .create_credential(&admin.id, NewCredential { label, role, ..Kind::Invitation.into() }, now_ms())
        .await?;
    // On a LAN, the address that the admin's browser uses is the best guess. The guard has checked it.
    let used = text(&headers, header::ORIGIN).filter(|_| app.config.public_url.is_none());
    let origin = used.map_or_else(|| app.config.browser_url(), String::from);
    Ok(Json(Issued { id: hash(&secret), secret: format!("{origin}/join#{secret}") }))
}

pub async fn revoke_invitation(State(app): AppState, _: Admin, Path(id): Path<String>) -> Done {
    app.store.revoke(Kind::Invitation, None, &id).await.map(done)
}

pub async fn user(State(app): AppState, _: Admin, Path(id): Path<String>) -> Result<Json<Standing>, Failure> {
    account::standing(&app, &id).await.map(Json)
}

pub async fn change_user(
    State(app): AppState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    Body(change): Body<UserChange>,
) -> Done {
    check_authority(&app, &admin, &id).await?;
    change_and_stop(&app, &id, change).await.map(done)
}

pub async fn delete_user(State(app): AppState, Admin(admin): Admin, Path(id): Path<String>) -> Done {
    check_authority(&app, &admin, &id).await?;
    let delete = async move {
        change_and_stop(&app, &id, UserChange { disabled: Some(true), role: None }).await?;
        app.store.delete_user(&id, now_ms()).await
    };
    super::to_its_end(delete).await.map(done)
}

pub async fn set_allowance(
    State(app): AppState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    Body(allowance): Body<Allowance>,
) -> Done {
    check_authority(&app, &admin, &id).await?;
    app.store.set_allowance(&id, &checked(&app, allowance)?).await?;
    app.generations.stop_ungranted(&app.store.account(&id).await?).await.map(done)
}

pub async fn end_sign_ins(State(app): AppState, Admin(admin): Admin, Path(id): Path<String>) -> Done {
    check_authority(&app, &admin, &id).await?;
    app.store.revoke_all(Kind::Session, &id, "").await.map(done)
}

pub async fn end_sign_in(State(app): AppState, Admin(admin): Admin, Path((user, id)): Path<(String, String)>) -> Done {
    check_authority(&app, &admin, &user).await?;
    app.store.revoke(Kind::Session, Some(&user), &id).await.map(done)
}

pub async fn revoke_token(State(app): AppState, Admin(admin): Admin, Path((user, id)): Path<(String, String)>) -> Done {
    check_authority(&app, &admin, &user).await?;
    app.store.revoke(Kind::Token, Some(&user), &id).await.map(done)
}

pub async fn set_first_allowance(State(app): AppState, _: Admin, Body(allowance): Body<Allowance>) -> Done {
    app.store.set_first_allowance(&checked(&app, allowance)?).await.map(done)
}

pub async fn set_rules(State(app): AppState, _: Admin, Body(rules): Body<Rules>) -> Done {
    if rules.keep_days == Some(0) {
        return Err(Failure::new(
            Code::BadRequest,
            "Chats are kept for at least a day. Leave `keep_days` out to keep them for ever.",
        ));
    }
    app.store.set_rules(&rules).await.map(done)
}

pub async fn share_preset(State(app): AppState, Admin(admin): Admin, Body(preset): Body<Preset>) -> Done {
    app.generations.check(&admin, &preset.setup).await?;
    app.store.share_preset(&preset).await.map(done)
}

pub async fn withdraw_preset(State(app): AppState, _: Admin, Body(Named { name }): Body<Named>) -> Done {
    app.store.withdraw_preset(&name).await.map(done)
}

async fn change_and_stop(app: &App, id: &str, change: UserChange) -> Result<(), Failure> {
    app.store.change_user(id, &change).await?;
    app.generations.stop_ungranted(&app.store.account(id).await?).await
}

async fn check_authority(app: &App, admin: &Account, id: &str) -> Result<(), Failure> {
    if admin.manages(&app.store.account(id).await?) {
        return Ok(());
    }
    Err(Failure::new(Code::NotAllowed, "Nobody can change the owner's account here, or their own. Ask another admin."))
}

/// A misspelt grant would quietly grant nothing.
fn checked(app: &App, mut allowance: Allowance) -> Result<Allowance, Failure> {
    let refuse = |message: String| Failure::new(Code::BadRequest, message);
    if allowance.models.len() + allowance.servers.len() > MAX_GRANTS {
        return Err(refuse(format!("There can be {MAX_GRANTS} models and servers. Use a * to name many.")));
    }
    let connections = app.providers.ids();
    for name in allowance.models.iter_mut().filter(|name| *name != "*") {
        let parsed = ModelName::try_from(name.clone()).ok().filter(|name| connections.contains(&name.connection));
        let advice =
            || format!("{name:?} must be a connection, a colon and a model. There are: {}.", connections.join(", "));
        let parsed = parsed.ok_or_else(|| refuse(advice()))?;
        *name = format!("{}:{}", parsed.connection, parsed.model);
    }
    let is_declared = |name: &&String| app.config.mcp.servers.iter().any(|server| server.name == **name);
    if let Some(name) = allowance.servers.iter().find(|name| !is_declared(name)) {
        return Err(refuse(format!("No MCP server is named {name:?}. Check the settings.")));
    }
    let has_zero = [allowance.requests_per_minute, allowance.answers_at_once].contains(&Some(0));
    if has_zero || allowance.budget.is_some_and(|budget| budget < 0.0) {
        return Err(refuse("A limit must be at least 1, and a budget at least 0. Leave one out to have none.".into()));
    }
    Ok(allowance)
}

fn done((): ()) -> StatusCode {
    StatusCode::NO_CONTENT
}
