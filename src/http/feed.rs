//! The page's transport: a send that returns at once, and one feed for all the answers that a page watches.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use futures_util::{Stream, StreamExt, stream};

use super::access::{self, Member, User};
use super::extract::{Body, Path};
use super::{App, AppState, sse};
use crate::chat::api::{Branch, CHANGED, FEED_ID_SEPARATOR, FeedRequest, RegenerateRequest, SendRequest};
use crate::chat::{Code, Event, Failure, Position};
use crate::generation::{Answer, Viewer};
use crate::store::Changed;

const MAX_PAGE_ID_BYTES: usize = 64;
const MAX_SUBSCRIPTIONS: usize = 100;
/// An import changes hundreds of chats a second.
const CHANGE_INTERVAL: Duration = Duration::from_millis(250);
/// For the changes that nothing announces, such as those of `brooklet import`.
const CHANGE_POLL: Duration = Duration::from_secs(2);
const SIGN_IN_CHECK: Duration = Duration::from_secs(5);

/// An id that a page makes up when it loads.
#[derive(serde::Deserialize)]
#[serde(try_from = "String")]
pub struct PageId(String);

impl PageId {
    /// So that no user speaks for another's page.
    fn of(&self, user: &str) -> String {
        format!("{user} {}", self.0)
    }
}

impl TryFrom<String> for PageId {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        if id.len() <= MAX_PAGE_ID_BYTES {
            Ok(Self(id))
        } else {
            Err(format!("a page id has at most {MAX_PAGE_ID_BYTES} bytes"))
        }
    }
}

pub async fn send(
    State(app): AppState,
    Member(account): Member,
    Path(page): Path<PageId>,
    Body(request): Body<SendRequest>,
) -> Result<Json<Branch>, Failure> {
    let answer = app.generations.send(&account, request).await?;
    begun(&app, &account.id, &page, &answer).await
}

pub async fn regenerate(
    State(app): AppState,
    Member(account): Member,
    Path((page, id)): Path<(PageId, String)>,
    Body(request): Body<RegenerateRequest>,
) -> Result<Json<Branch>, Failure> {
    let answer = app.generations.regenerate(&account, &id, request).await?;
    begun(&app, &account.id, &page, &answer).await
}

/// The question and its new answer.
async fn begun(app: &App, user: &str, page: &PageId, answer: &Answer) -> Result<Json<Branch>, Failure> {
    app.generations.hold(answer, &page.of(user));
    let (conversation_id, id) = {
        let message = answer.message();
        (message.conversation_id.clone(), message.id.clone())
    };
    app.generations.exchange(user, &conversation_id, &id).await.map(Json)
}

/// Carries the same events as an answer's own stream, with that answer's id before each event's.
pub async fn feed(
    State(app): AppState,
    User(user): User,
    Path(page): Path<PageId>,
    headers: HeaderMap,
    Body(request): Body<FeedRequest>,
) -> Result<Response, Failure> {
    if request.answers.len() > MAX_SUBSCRIPTIONS {
        return Err(Failure::new(Code::BadRequest, format!("A feed carries at most {MAX_SUBSCRIPTIONS} answers.")));
    }
    if request.answers.iter().any(|subscription| subscription.id.contains(char::is_control)) {
        return Err(Failure::not_found("message"));
    }
    let (mut streams, page) = (Vec::new(), page.of(&user));
    for subscription in request.answers {
        let events = match app.generations.answer(&user, &subscription.id).await {
            // An answer that is gone must not keep the others from their page.
            Err(failure) if failure.code == Code::NotFound => {
                stream::iter([(Position::Done.to_string(), Event::Error(failure))]).boxed()
            }
            found => {
                let (answer, position) = (found?, subscription.last_event_id.parse()?);
                app.generations.hold(&answer, &page);
                let viewer = Viewer::new(answer, position, app.config.answers.reasoning, Some(page.clone()));
                sse::events(viewer, request.follow).boxed()
            }
        };
        streams.push(events.map(move |(id, event)| (format!("{}{FEED_ID_SEPARATOR}{id}", subscription.id), event)));
    }
    let changes =
        stream::iter(request.version.map(|version| changes(app.clone(), user, version, request.follow))).flatten();
    let frames = stream::select(stream::select_all(streams).map(sse::frame), changes);
    Ok(sse::respond(frames.take_until(signed_out(app.clone(), headers)), app.config.heartbeat))
}

/// A feed has no end of its own, and must not outlive its sign-in.
async fn signed_out(app: Arc<App>, headers: HeaderMap) {
    loop {
        tokio::time::sleep(SIGN_IN_CHECK).await;
        if access::account_of(&app, &headers).await.is_err_and(|failure| failure.code == Code::Unauthorized) {
            return;
        }
    }
}

/// The `changed` events after `version`. Unless it is to `follow`, it ends once it has caught up.
fn changes(app: Arc<App>, user: String, version: String, follow: bool) -> impl Stream<Item = sse::Frame> {
    let wakes = app.store.changes.watch(&user);
    let events = stream::unfold((app, user, wakes, version, Duration::ZERO), move |state| async move {
        let (app, user, mut wakes, known, rest) = state;
        tokio::time::sleep(rest).await;
        while !*wakes.borrow_and_update() {
            match app.store.changed_since(&user, &known).await {
                Ok(Some(Changed { version, chats })) => {
                    return Some((
                        sse::named(CHANGED, version.clone(), chats),
                        (app, user, wakes, version, CHANGE_INTERVAL),
                    ));
                }
                _ if !follow => break,
                _ => drop(tokio::time::timeout(CHANGE_POLL, wakes.changed()).await),
            }
        }
        None
    });
    events.take(if follow { usize::MAX } else { 1 })
}

pub async fn leave(State(app): AppState, User(user): User, Path(page): Path<PageId>) -> StatusCode {
    app.generations.leave(&page.of(&user));
    StatusCode::NO_CONTENT
}
