//! The routes that read and change chats.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use super::AppState;
use super::access::User;
use super::extract::{Body, Path, Query};
use crate::chat::api::{Branch, SelectRequest};
use crate::chat::history::{ChatChange, ConversationList, ListQuery};
use crate::chat::{Cost, Failure, MessageView, Summary};
use crate::store::now_ms;

pub const LIST_PAGE: usize = 50;

#[derive(Deserialize)]
pub struct BranchQuery {
    /// The last message wanted; by default, the current one.
    until: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DeleteQuery {
    /// Removes it at once, past undoing.
    #[serde(default)]
    forever: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ForkRequest {
    /// The last to copy; by default, the current one.
    message_id: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Conversation"))]
pub struct Whole {
    #[serde(flatten)]
    summary: Summary,
    cost: Cost,
    messages: Vec<WithText>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Message"))]
struct WithText {
    #[serde(flatten)]
    view: MessageView,
    text: String,
}

pub async fn list(
    State(app): AppState,
    User(user): User,
    Query(query): Query<ListQuery>,
) -> Result<Json<ConversationList>, Failure> {
    app.store.conversations(&user, &query, LIST_PAGE).await.map(Json)
}

pub async fn whole(State(app): AppState, User(user): User, Path(id): Path<String>) -> Result<Json<Whole>, Failure> {
    let conversation = app.generations.conversation(&user, &id).await?;
    let views = conversation.views(&conversation.messages, app.config.answers.reasoning).into_iter();
    let messages =
        views.zip(&conversation.messages).map(|(view, message)| WithText { view, text: message.text() }).collect();
    Ok(Json(Whole { cost: conversation.cost(), summary: conversation.summary, messages }))
}

pub async fn change(
    State(app): AppState,
    User(user): User,
    Path(id): Path<String>,
    Body(change): Body<ChatChange>,
) -> Result<Json<Summary>, Failure> {
    app.store.change(&user, &id, change, None).await?;
    app.store.summary(&user, &id).await.map(Json)
}

pub async fn fork(
    State(app): AppState,
    User(user): User,
    Path(id): Path<String>,
    Body(request): Body<ForkRequest>,
) -> Result<Json<Summary>, Failure> {
    app.generations.fork(&user, &id, request.message_id.as_deref()).await.map(Json)
}

pub async fn delete(
    State(app): AppState,
    User(user): User,
    Path(id): Path<String>,
    Query(query): Query<DeleteQuery>,
) -> Result<StatusCode, Failure> {
    app.generations.delete_conversation(&user, &id, if query.forever { 0 } else { now_ms() }).await?;
    if query.forever {
        app.store.purge(now_ms()).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

pub async fn restore(State(app): AppState, User(user): User, Path(id): Path<String>) -> Result<Json<Summary>, Failure> {
    app.store.set_deleted(&user, &id, None).await?;
    app.store.summary(&user, &id).await.map(Json)
}

pub async fn delete_message(
    State(app): AppState,
    User(user): User,
    Path(id): Path<String>,
) -> Result<StatusCode, Failure> {
    app.generations.delete_message(&user, &id).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn restore_message(
    State(app): AppState,
    User(user): User,
    Path(id): Path<String>,
) -> Result<StatusCode, Failure> {
    app.store.set_message_deleted(&user, &id, None).await.map(|_| StatusCode::NO_CONTENT)
}

pub async fn cost(State(app): AppState, User(user): User, Path(id): Path<String>) -> Result<Json<Cost>, Failure> {
    Ok(Json(app.store.outline(&user, &id).await?.cost()))
}

pub async fn branch(
    State(app): AppState,
    User(user): User,
    Path(id): Path<String>,
    Query(query): Query<BranchQuery>,
) -> Result<Json<Branch>, Failure> {
    app.generations.branch(&user, &id, query.until.as_deref()).await.map(Json)
}

pub async fn select(
    State(app): AppState,
    User(user): User,
    Path(id): Path<String>,
    Body(request): Body<SelectRequest>,
) -> Result<Json<Branch>, Failure> {
    app.generations.select(&user, &id, &request.message_id).await.map(Json)
}
