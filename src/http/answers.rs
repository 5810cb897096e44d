//! The routes that stream one answer, for scripts and `EventSource`.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use serde::Serialize;

use super::access::{Member, User};
use super::extract::{Body, Path, text};
use super::{App, AppState, sse};
use crate::chat::api::{RegenerateRequest, SendRequest};
use crate::chat::{Code, Failure, Part, Position, Status};
use crate::generation::{Answer, Viewer};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Stopped {
    status: Status,
}

pub async fn send(
    State(app): AppState,
    Member(account): Member,
    headers: HeaderMap,
    Body(mut request): Body<SendRequest>,
) -> Result<Response, Failure> {
    request.request_id = request.request_id.or(proxys_id(&headers));
    Ok(stream(&app, app.generations.send(&account, request).await?, Position::Beginning))
}

pub async fn regenerate(
    State(app): AppState,
    Member(account): Member,
    Path(id): Path<String>,
    headers: HeaderMap,
    Body(mut request): Body<RegenerateRequest>,
) -> Result<Response, Failure> {
    request.request_id = request.request_id.or(proxys_id(&headers));
    Ok(stream(&app, app.generations.regenerate(&account, &id, request).await?, Position::Beginning))
}

pub async fn resume(
    State(app): AppState,
    User(user): User,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    let answer = app.generations.answer(&user, &id).await?;
    match text(&headers, HeaderName::from_static("last-event-id")).unwrap_or_default().parse()? {
        // The status that tells an EventSource not to reconnect.
        Position::Done => Ok(StatusCode::NO_CONTENT.into_response()),
        position => Ok(stream(&app, answer, position)),
    }
}

pub async fn stop(State(app): AppState, User(user): User, Path(id): Path<String>) -> Result<Json<Stopped>, Failure> {
    let status = app.generations.stop(&user, &id).await?.message().status();
    Ok(Json(Stopped { status }))
}

/// The value of the `structured` event, as a file to save.
pub async fn structured(State(app): AppState, User(user): User, Path(id): Path<String>) -> Result<Response, Failure> {
    let answer = app.generations.answer(&user, &id).await?;
    let Some(Part::Structured(value)) = answer.message().parts.last().cloned() else {
        return Err(Failure::new(Code::NotFound, "This answer has not passed a schema."));
    };
    let headers = [(CONTENT_TYPE, "application/json"), (CONTENT_DISPOSITION, "attachment; filename=answer.json")];
    Ok((headers, format!("{value:#}\n")).into_response())
}

/// A proxy that tries another replica sets it, so that the second try starts no second answer.
fn proxys_id(headers: &HeaderMap) -> Option<String> {
    text(headers, HeaderName::from_static("brooklet-request-id")).map(String::from)
}

fn stream(app: &App, answer: Arc<Answer>, position: Position) -> Response {
    let viewer = Viewer::new(answer, position, app.config.answers.reasoning, None);
    sse::respond(sse::events(viewer, true).map(sse::frame), app.config.heartbeat)
}
