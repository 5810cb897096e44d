//! Pieces of the chat page that the server renders, so that the wasm need not know how.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Html;
use axum::routing::{get, post};
use serde::Deserialize;

use super::access::{Admin, Member, User};
use super::conversations::LIST_PAGE;
use super::documents::locale;
use super::extract::{Body, Path, Query};
use super::{App, AppState};
use crate::chat::Failure;
use crate::chat::history::ListQuery;
use crate::chat::probe::{self, Observation};
use crate::ui::parts::{self, Shelves};

/// The rest of a folder is in a list of its own.
const SHOWN_IN_FOLDER: usize = 20;
const MAX_SHOWN: usize = 5000;

type Part = Result<Html<String>, Failure>;

#[derive(Deserialize)]
struct Pages {
    pages: usize,
}

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/sidebar", get(sidebar))
        .route("/hits", get(hits))
        .route("/chats", get(chats))
        .route("/chat/{id}", get(chat))
        .route("/instructions", get(instructions))
        .route("/presets", get(presets))
        .route("/data", get(data))
        .route("/diagnosis", post(diagnosis))
}

pub async fn shelves(app: &App, user: &str, pages: usize) -> Result<Shelves, Failure> {
    let list = async |pinned, folder: Option<&str>, count| {
        let query = ListQuery { pinned: Some(pinned), folder: folder.map(Into::into), ..ListQuery::default() };
        app.store.conversations(user, &query, count).await
    };
    let count = pages.saturating_mul(LIST_PAGE).clamp(LIST_PAGE, MAX_SHOWN);
    let (pinned, recent, names) =
        tokio::try_join!(list(true, None, MAX_SHOWN), list(false, Some(""), count), app.store.folders(user))?;
    let mut folders = Vec::new();
    for name in names {
        let query = ListQuery { folder: Some(name.clone()), ..ListQuery::default() };
        folders.push((name, app.store.conversations(user, &query, SHOWN_IN_FOLDER).await?));
    }
    Ok(Shelves { pinned, folders, recent })
}

async fn sidebar(
    State(app): AppState,
    User(user): User,
    headers: HeaderMap,
    Query(Pages { pages }): Query<Pages>,
) -> Part {
    Ok(Html(parts::sidebar(&locale(&headers), &shelves(&app, &user, pages).await?, "")))
}

async fn hits(State(app): AppState, User(user): User, headers: HeaderMap, Query(query): Query<ListQuery>) -> Part {
    Ok(Html(parts::hits(&locale(&headers), &query, &app.store.conversations(&user, &query, SHOWN_IN_FOLDER).await?)))
}

async fn chats(State(app): AppState, User(user): User, headers: HeaderMap, Query(query): Query<ListQuery>) -> Part {
    Ok(Html(parts::chats(&locale(&headers), &query, &app.store.conversations(&user, &query, LIST_PAGE).await?)))
}

async fn chat(State(app): AppState, User(user): User, headers: HeaderMap, Path(id): Path<String>) -> Part {
    let (summary, folders, mut shares) =
        tokio::try_join!(app.store.summary(&user, &id), app.store.folders(&user), app.store.shares(&user))?;
    shares.retain(|share| share.conversation_id == id);
    Ok(Html(parts::chat(&locale(&headers), &summary, &folders, (&shares, app.store.rules().await?.links_for_members))))
}

async fn instructions(State(app): AppState, User(user): User, headers: HeaderMap) -> Part {
    Ok(Html(parts::instructions(&locale(&headers), &app.store.instructions(&user).await?)))
}

async fn presets(State(app): AppState, Member(account): Member, headers: HeaderMap) -> Part {
    let (own, shared, users) =
        tokio::try_join!(app.store.profile(&account.id), app.store.team_presets(), app.store.accounts())?;
    Ok(Html(parts::presets(&locale(&headers), (&own.presets, &shared), account.is_admin() && users.len() > 1)))
}

async fn data(State(app): AppState, User(user): User, headers: HeaderMap) -> Part {
    let (import, shares) = tokio::try_join!(app.store.import_report(&user), app.store.shares(&user))?;
    Ok(Html(parts::data(&locale(&headers), import.as_ref(), &shares)))
}

async fn diagnosis(_: Admin, headers: HeaderMap, Body(mut seen): Body<Observation>) -> Part {
    seen.arrivals_ms.truncate(probe::TICKS as usize);
    Ok(Html(parts::diagnosis(&locale(&headers), &seen)))
}
