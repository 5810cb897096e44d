//! Making and revoking links to snapshots, and the pages that anyone with such a link can read.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{Html, IntoResponse, Response};

use super::access::{self, User};
use super::extract::Path;
use super::{App, AppState, assets, documents, files};
use crate::chat::history::{Said, Share};
use crate::chat::{Code, Failure, FileKind, Summary, is_temporary};
use crate::store::Snapshot;
use crate::ui;

const HEADERS: [(HeaderName, &str); 2] = [
    (
        CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; style-src-attr 'unsafe-inline'; img-src 'self' data:; \
        base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (HeaderName::from_static("x-robots-tag"), "noindex"),
];

/// The current branch, as others may see it.
pub async fn visible_branch(app: &App, user: &str, id: &str) -> Result<(Summary, Vec<Said>), Failure> {
    let chat = app.generations.conversation(user, id).await?;
    let messages = chat.path_to(&chat.summary.current_id).into_iter().map(Said::of).collect();
    Ok((chat.summary, messages))
}

pub async fn create(State(app): AppState, User(user): User, Path(id): Path<String>) -> Result<Json<Share>, Failure> {
    if is_temporary(&id) {
        return Err(Failure::new(Code::BadRequest, "A temporary chat cannot be shared."));
    }
    let (summary, messages) = visible_branch(&app, &user, &id).await?;
    app.store.share(&summary, &messages).await.map(Json)
}

pub async fn list(State(app): AppState, User(user): User) -> Result<Json<Vec<Share>>, Failure> {
    app.store.shares(&user).await.map(Json)
}

pub async fn revoke(State(app): AppState, User(user): User, Path(token): Path<String>) -> Result<StatusCode, Failure> {
    app.store.revoke_share(&user, &token).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn page(State(app): AppState, Path(token): Path<String>, request: Request) -> Response {
    match snapshot(&app, &token, request.headers()).await {
        Ok(snapshot) => {
            let (headers, about) = (request.headers(), (&*snapshot.title, snapshot.created_at));
            let (locale, theme) = (documents::locale(headers), documents::preferences(headers).theme);
            (HEADERS, Html(ui::parts::shared(&locale, theme, assets::ROOT, &token, about, &snapshot.messages)))
                .into_response()
        }
        Err(failure) => documents::render(&app, Err(failure), request).await,
    }
}

/// Of other files, a snapshot has only the names.
pub async fn image(
    State(app): AppState,
    Path((token, id)): Path<(String, String)>,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    let snapshot = snapshot(&app, &token, &headers).await?;
    let mut shown = snapshot.messages.iter().flat_map(|said| &said.files);
    shown.find(|file| file.id == id && file.kind == FileKind::Image).ok_or_else(|| Failure::not_found("image"))?;
    files::serve(&app, &snapshot.user, &id).await
}

async fn snapshot(app: &App, token: &str, headers: &HeaderMap) -> Result<Snapshot, Failure> {
    if app.store.rules().await?.links_for_members {
        access::account_of(app, headers).await?;
    }
    app.store.snapshot(token).await
}
