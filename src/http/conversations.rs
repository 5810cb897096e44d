//! The routes that read and change chats.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use super::access::User;
use super::extract::{Body, Path, Query};
use super::{App, AppState};
use crate::chat::api::{Branch, SelectRequest};
use crate::chat::history::{ChatChange, ConversationList, ListQuery};
use crate::chat::{Conversation, Cost, Failure, MessageView, Summary};
use crate::store::now_ms;

pub const LIST_PAGE: usize = 50;
/// How many messages a page gets at a time.
const BRANCH_PAGE: usize = 20;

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
    Ok(Json(app.store.conversation(&user, &id).await?.cost()))
}

pub async fn branch(
    State(app): AppState,
    User(user): User,
    Path(id): Path<String>,
    Query(query): Query<BranchQuery>,
) -> Result<Json<Branch>, Failure> {
    let conversation = app.generations.conversation(&user, &id).await?;
    Ok(Json(match query.until {
        Some(until) => branch_until(&app, conversation, &until, BRANCH_PAGE),
        None => current_branch(&app, conversation),
    }))
}

pub async fn select(
    State(app): AppState,
    User(user): User,
    Path(id): Path<String>,
    Body(request): Body<SelectRequest>,
) -> Result<Json<Branch>, Failure> {
    Ok(Json(current_branch(&app, app.generations.select(&user, &id, &request.message_id).await?)))
}

/// For a page, which will subscribe to what is running.
pub fn current_branch(app: &App, conversation: Conversation) -> Branch {
    app.generations.expect_viewer(&conversation);
    let current_id = conversation.summary.current_id.clone();
    branch_until(app, conversation, &current_id, BRANCH_PAGE)
}

/// The last `count` messages on the way to `id`.
pub fn branch_until(app: &App, conversation: Conversation, id: &str, count: usize) -> Branch {
    let mut path = conversation.path_to(id);
    path.drain(..path.len().saturating_sub(count));
    let rivals = if conversation.summary.comparing { conversation.rivals() } else { Vec::new() };
    if rivals.iter().any(|rival| rival.id == id) {
        path.pop();
        path.extend(rivals);
    }
    let messages = conversation.views(path, app.config.answers.reasoning);
    Branch { cost: conversation.cost(), summary: conversation.summary, messages }
}
