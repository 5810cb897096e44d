//! The routes for MCP tools. None of them can declare or start a server.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::AppState;
use super::access::{Member, User};
use super::extract::{Body, Path};
use crate::chat::api::ApprovalRequest;
use crate::chat::{Failure, ServerInfo};

pub async fn servers(State(app): AppState, Member(account): Member) -> Result<Json<Vec<ServerInfo>>, Failure> {
    Ok(Json(app.generations.catalog(&account, Vec::new()).await?.servers))
}

pub async fn decide(
    State(app): AppState,
    User(user): User,
    Path(id): Path<String>,
    Body(request): Body<ApprovalRequest>,
) -> Result<StatusCode, Failure> {
    app.generations.decide(&user, &id, request).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn ask_again(
    State(app): AppState,
    User(user): User,
    Path(name): Path<String>,
) -> Result<StatusCode, Failure> {
    app.store.set_tool_allowed(&user, &name, false).await.map(|()| StatusCode::NO_CONTENT)
}
