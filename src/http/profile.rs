//! The routes for a user's instructions and presets.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use super::AppState;
use super::access::{Member, User};
use super::extract::Body;
use crate::chat::Failure;
use crate::chat::history::{Preset, Profile};

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ProfileChange {
    instructions: String,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Named {
    pub name: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Profile"))]
pub struct WithShared {
    #[serde(flatten)]
    own: Profile,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    shared_presets: Vec<Preset>,
}

pub async fn read(State(app): AppState, User(user): User) -> Result<Json<WithShared>, Failure> {
    let (own, shared_presets) = tokio::try_join!(app.store.profile(&user), app.store.team_presets())?;
    Ok(Json(WithShared { own, shared_presets }))
}

pub async fn change(
    State(app): AppState,
    User(user): User,
    Body(change): Body<ProfileChange>,
) -> Result<StatusCode, Failure> {
    app.store.set_instructions(&user, &change.instructions).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn save_preset(
    State(app): AppState,
    Member(account): Member,
    Body(preset): Body<Preset>,
) -> Result<StatusCode, Failure> {
    app.generations.check(&account, &preset.setup).await?;
    app.store.save_preset(&account.id, &preset).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn delete_preset(
    State(app): AppState,
    User(user): User,
    Body(Named { name }): Body<Named>,
) -> Result<StatusCode, Failure> {
    app.store.delete_preset(&user, &name).await.map(|()| StatusCode::NO_CONTENT)
}
