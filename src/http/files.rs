//! Uploading files, and serving them so that none can run as a page.

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::http::header::{CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE, VARY};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::access::User;
use super::extract::{self, Path, Query};
use super::{App, AppState};
use crate::chat::{Failure, FileInfo, FileKind, is_temporary};
use crate::store::new_id;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct UploadQuery {
    #[serde(default)]
    name: String,
    /// For a temporary chat.
    #[serde(default)]
    temporary: bool,
}

pub async fn upload(
    State(app): AppState,
    User(user): User,
    Query(query): Query<UploadQuery>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<FileInfo>, Failure> {
    app.generations.check_temporary(query.temporary)?;
    let bytes = body.map_err(|rejection| extract::unread(rejection, FileInfo::too_large))?;
    let file = app.files.read(new_id(query.temporary), &query.name, bytes.into()).await?;
    app.store.add_file(&user, file, None).await.map(Json)
}

pub async fn download(State(app): AppState, User(user): User, Path(id): Path<String>) -> Result<Response, Failure> {
    let mut response = serve(&app, &user, &id).await?;
    if !is_temporary(&id) {
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("private, max-age=86400, immutable"));
        // The browser's next user must not find it in the cache.
        response.headers_mut().insert(VARY, HeaderValue::from_static("cookie, authorization"));
    }
    Ok(response)
}

/// The media type is one of ours, never the uploader's: HTML and SVG go out as plain text.
pub async fn serve(app: &App, user: &str, id: &str) -> Result<Response, Failure> {
    let (info, (media_type, bytes)) = tokio::try_join!(app.store.file_info(user, id), app.store.file_data(user, id))?;
    // A PDF can hold scripts.
    let disposition = if matches!(info.kind, FileKind::Pdf | FileKind::Other) { "attachment" } else { "inline" };
    let headers = [
        (CONTENT_TYPE, media_type),
        (CONTENT_DISPOSITION, named(disposition, &info.name)),
        (
            CONTENT_SECURITY_POLICY,
            "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'".into(),
        ),
    ];
    Ok((headers, bytes).into_response())
}

/// A `Content-Disposition`, in which a name stays a name.
pub fn named(disposition: &str, name: &str) -> String {
    format!("{disposition}; filename*=UTF-8''{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

pub async fn discard(State(app): AppState, User(user): User, Path(id): Path<String>) -> Result<StatusCode, Failure> {
    app.store.discard_file(&user, &id).await.map(|()| StatusCode::NO_CONTENT)
}
