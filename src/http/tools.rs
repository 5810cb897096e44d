//! The routes for MCP tools. None of them can declare or start a server.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::access::User;
use super::extract::{Body, Path};
use super::{App, AppState};
use crate::chat::api::ApprovalRequest;
use crate::chat::{Catalog, ConnectionInfo, Failure, ServerInfo};

pub async fn servers(State(app): AppState, User(user): User) -> Result<Json<Vec<ServerInfo>>, Failure> {
    Ok(Json(catalog(&app, &user, Vec::new()).await?.servers))
}

/// Adds the tools to the connections.
pub async fn catalog(app: &App, user: &str, connections: Vec<ConnectionInfo>) -> Result<Catalog, Failure> {
    let (tools, allowed) = (&app.generations.tools, app.generations.allowed_tools(user).await?);
    Ok(Catalog { connections, tools: tools.built_in_names(), servers: tools.servers.info(&allowed) })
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
