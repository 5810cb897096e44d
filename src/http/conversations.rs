//! The routes that read and delete chats.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use super::access::User;
use super::extract::{Body, Path, Query};
use super::{App, AppState};
use crate::chat::api::{Branch, ConversationList, SelectRequest};
use crate::chat::{Conversation, Cost, Failure, MessageView, Summary};

/// How many messages a page gets at a time.
const BRANCH_PAGE: usize = 20;

#[derive(Deserialize)]
pub struct BranchQuery {
    /// The last message wanted; by default, the current one.
    until: Option<String>,
}

#[derive(Deserialize)]
pub struct ListQuery {
    #[serde(default)]
    q: String,
    after: Option<String>,
}

#[derive(Serialize)]
pub struct Whole {
    #[serde(flatten)]
    summary: Summary,
    cost: Cost,
    messages: Vec<WithText>,
}

#[derive(Serialize)]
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
    app.store.conversations(&user, &query.q, query.after.as_deref()).await.map(Json)
}

pub async fn whole(State(app): AppState, User(user): User, Path(id): Path<String>) -> Result<Json<Whole>, Failure> {
    let conversation = app.generations.conversation(&user, &id).await?;
    let views = conversation.views(&conversation.messages, app.config.answers.reasoning).into_iter();
    let messages =
        views.zip(&conversation.messages).map(|(view, message)| WithText { view, text: message.text() }).collect();
    Ok(Json(Whole { cost: conversation.cost(), summary: conversation.summary, messages }))
}

pub async fn delete(State(app): AppState, User(user): User, Path(id): Path<String>) -> Result<StatusCode, Failure> {
    app.generations.delete_conversation(&user, &id).await.map(|()| StatusCode::NO_CONTENT)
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

/// Makes the newest branch through a message the current one.
pub async fn select(
    State(app): AppState,
    User(user): User,
    Path(id): Path<String>,
    Body(request): Body<SelectRequest>,
) -> Result<Json<Branch>, Failure> {
    let mut conversation = app.generations.conversation(&user, &id).await?;
    let leaf = conversation.newest_leaf_under(&request.message_id).ok_or_else(|| Failure::not_found("message"))?;
    conversation.summary.current_id = leaf.to_owned();
    app.store.set_current(&user, &id, &conversation.summary.current_id).await?;
    Ok(Json(current_branch(&app, conversation)))
}

/// For a page, which will subscribe to what is running.
pub fn current_branch(app: &App, conversation: Conversation) -> Branch {
    app.generations.expect_viewer(&conversation);
    let current_id = conversation.summary.current_id.clone();
    branch_until(app, conversation, &current_id, BRANCH_PAGE)
}

/// The last `count` messages on the way to `id`.
pub fn branch_until(app: &App, conversation: Conversation, id: &str, count: usize) -> Branch {
    let path = conversation.path_to(id);
    let messages =
        conversation.views(path[path.len().saturating_sub(count)..].iter().copied(), app.config.answers.reasoning);
    Branch { cost: conversation.cost(), summary: conversation.summary, messages }
}
