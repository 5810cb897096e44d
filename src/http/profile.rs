//! The routes for a user's instructions and presets.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;

use super::AppState;
use super::access::User;
use super::extract::Body;
use crate::chat::Failure;
use crate::chat::history::{Preset, Profile};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProfileChange {
    instructions: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    name: String,
}

pub async fn read(State(app): AppState, User(user): User) -> Result<Json<Profile>, Failure> {
    app.store.profile(&user).await.map(Json)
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
    User(user): User,
    Body(preset): Body<Preset>,
) -> Result<StatusCode, Failure> {
    app.generations.check(&preset.setup).await?;
    app.store.save_preset(&user, &preset).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn delete_preset(
    State(app): AppState,
    User(user): User,
    Body(Named { name }): Body<Named>,
) -> Result<StatusCode, Failure> {
    app.store.delete_preset(&user, &name).await.map(|()| StatusCode::NO_CONTENT)
}
