//! The routes that list models, and those with which the owner manages connections.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;

use super::access::{Member, Owner};
use super::extract::{Body, Path, Query};
use super::{App, AppState, to_its_end};
use crate::builtin::Library;
use crate::chat::connecting::{Connected, ConnectionRequest, InstallRequest, Overview};
use crate::chat::{Catalog, Code, Failure};
use crate::connections::Connections;

/// Enough for a provider that is well. One that is not is marked as loading.
const CATALOG_WAIT: Duration = Duration::from_millis(1500);
const QUICK_CATALOG_WAIT: Duration = Duration::from_millis(150);

#[derive(Deserialize)]
pub struct CatalogQuery {
    /// For the page, which asks again.
    #[serde(default)]
    quick: bool,
}

pub async fn catalog(
    State(app): AppState,
    Member(account): Member,
    Query(query): Query<CatalogQuery>,
) -> Result<Json<Catalog>, Failure> {
    let wait = if query.quick { QUICK_CATALOG_WAIT } else { CATALOG_WAIT };
    app.generations.catalog(&account, app.providers.refreshed(wait).await).await.map(Json)
}

pub fn overview_of(app: &App) -> Overview {
    let builtin = app.library.as_ref().map(|library| library.shelf());
    Overview { connections: app.connections.rows(), presets: Connections::presets(), builtin }
}

pub async fn overview(State(app): AppState, _: Owner) -> Json<Overview> {
    Json(overview_of(&app))
}

pub async fn add(
    State(app): AppState,
    _: Owner,
    Body(request): Body<ConnectionRequest>,
) -> Result<Json<Connected>, Failure> {
    to_its_end(async move { app.connections.add(&request).await }).await.map(Json)
}

pub async fn change(
    State(app): AppState,
    _: Owner,
    Path(id): Path<String>,
    Body(request): Body<ConnectionRequest>,
) -> Result<Json<Connected>, Failure> {
    to_its_end(async move { app.connections.change(&id, &request).await }).await.map(Json)
}

pub async fn remove(State(app): AppState, _: Owner, Path(id): Path<String>) -> Result<StatusCode, Failure> {
    to_its_end(async move { app.connections.remove(&id).await }).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn test(State(app): AppState, _: Owner, Path(id): Path<String>) -> Result<Json<Connected>, Failure> {
    app.connections.test(&id).await.map(Json)
}

pub async fn install(
    State(app): AppState,
    _: Owner,
    Body(request): Body<InstallRequest>,
) -> Result<Json<Overview>, Failure> {
    if app.generations.has_replicas() {
        return Err(Failure::new(
            Code::BadRequest,
            "Only one replica would get it. Set BROOKLET_BUILTIN for each instead.",
        ));
    }
    library(&app)?.install(&request.source)?;
    Ok(Json(overview_of(&app)))
}

pub async fn cancel_install(State(app): AppState, _: Owner) -> Result<StatusCode, Failure> {
    library(&app)?.cancel().await;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn uninstall(State(app): AppState, _: Owner, Path(id): Path<String>) -> Result<StatusCode, Failure> {
    library(&app)?.remove(&id).map(|()| StatusCode::NO_CONTENT)
}

fn library(app: &App) -> Result<&Arc<Library>, Failure> {
    let absent =
        || Failure::new(Code::NotFound, "This build has no built-in model. Build it with the default features.");
    app.library.as_ref().ok_or_else(absent)
}
