//! The pages that the server renders whole: those of an account, of the team, and for joining it.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;

use super::access::{self, Admin, Member};
use super::documents::locale;
use super::extract::{Path, Query};
use super::usage::UsageQuery;
use super::{App, AppState, account, documents, team, usage};
use crate::accounts::MIN_PASSWORD_CHARS;
use crate::chat::Failure;
use crate::config::Auth;
use crate::store::now_ms;
use crate::ui::parts::{self, Grantable};
use crate::ui::{Page, Panel};

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/join", get(join))
        .route("/reset-password", get(reset_password))
        .route("/account", get(own_account))
        .route("/usage", get(usage))
        .route("/team", get(team))
        .route("/team/{user}", get(user))
        .route("/doctor", get(doctor))
}

/// After a change, the page asks for its content alone.
async fn show(app: &App, panel: Result<Panel, Failure>, request: Request) -> Response {
    if request.uri().query() == Some("content") {
        return panel.map(|panel| Html(panel.html)).into_response();
    }
    documents::render(app, panel.map(Page::Panel), request).await
}

async fn join(State(app): AppState, request: Request) -> Response {
    show(&app, Ok(parts::join(&locale(request.headers()), MIN_PASSWORD_CHARS)), request).await
}

async fn reset_password(State(app): AppState, request: Request) -> Response {
    show(&app, Ok(parts::reset_password(&locale(request.headers()), MIN_PASSWORD_CHARS)), request).await
}

async fn own_account(State(app): AppState, member: Result<Member, Failure>, request: Request) -> Response {
    let (words, session) = (&locale(request.headers()), access::session_id(request.headers()));
    let panel = async {
        Ok(parts::account(
            words,
            &account::standing(&app, &member?.0.id).await?,
            (app.config.auth != Auth::None).then_some(&*session),
            MIN_PASSWORD_CHARS,
        ))
    };
    show(&app, panel.await, request).await
}

async fn usage(
    State(app): AppState,
    member: Result<Member, Failure>,
    query: Result<Query<UsageQuery>, Failure>,
    request: Request,
) -> Response {
    let words = &locale(request.headers());
    let panel = async {
        let (Member(viewer), Query(UsageQuery { days, by })) = (member?, query?);
        Ok(parts::usage(words, &viewer, &usage::rows(&app, &viewer, days).await?, (days, now_ms()), by))
    };
    show(&app, panel.await, request).await
}

async fn team(State(app): AppState, admin: Result<Admin, Failure>, request: Request) -> Response {
    let words = &locale(request.headers());
    let panel = async { Ok(parts::team(words, &admin?.0, &team::team(&app).await?, &grantable(&app))) };
    show(&app, panel.await, request).await
}

async fn user(
    State(app): AppState,
    admin: Result<Admin, Failure>,
    Path(id): Path<String>,
    request: Request,
) -> Response {
    let words = &locale(request.headers());
    let panel = async { Ok(parts::user(words, &admin?.0, &account::standing(&app, &id).await?, &grantable(&app))) };
    show(&app, panel.await, request).await
}

async fn doctor(State(app): AppState, admin: Result<Admin, Failure>, request: Request) -> Response {
    show(&app, admin.map(|Admin(admin)| parts::doctor(&locale(request.headers()), &admin)), request).await
}

fn grantable(app: &App) -> Grantable {
    let servers = app.config.mcp.servers.iter().map(|server| server.name.clone()).collect();
    Grantable { connections: app.providers.ids(), servers }
}
