//! What the chat page knows. It lives as long as the page, so no answer depends on the component that shows it.

mod asking;
mod attaching;
mod choosing;
pub mod drafts;
mod feed;
mod live;
mod navigation;
mod slots;
mod tools;

use leptos::prelude::*;

pub use attaching::{Stage, Upload};
pub use choosing::remember_model;

use super::text::{Texts, texts};
use super::{ChatData, Preferences, api};
use crate::chat::api::Rival;
use crate::chat::{Catalog, Cost, MessageView, Setup, Status, Summary, TEMPORARY, is_temporary};

/// A message on the screen.
#[derive(Clone)]
pub struct Shown {
    pub id: String,
    pub view: ArcRwSignal<MessageView>,
    /// When each delta reached this page, and how long it was.
    pub arrivals: ArcStoredValue<Vec<(f64, usize)>>,
}

impl Shown {
    fn new(view: MessageView) -> Self {
        Self { id: view.id.clone(), view: ArcRwSignal::new(view), arrivals: ArcStoredValue::default() }
    }
}

/// A request for an answer that the server has not yet confirmed.
#[derive(Clone, PartialEq)]
pub enum Pending {
    Question(String),
    Regeneration,
}

#[derive(Clone, Copy)]
pub struct Session {
    pub texts: &'static Texts,
    pub is_owner: bool,
    pub has_temporary: bool,
    pub preferences: RwSignal<Preferences>,
    pub catalog: RwSignal<Catalog>,
    /// `None` until a new chat's first message is stored.
    pub chat: RwSignal<Option<Summary>>,
    pub messages: RwSignal<Vec<Shown>>,
    pub cost: RwSignal<Cost>,
    /// Counts the chats that have been opened, so that a late response can tell that the user has moved on.
    pub visit: RwSignal<u32>,
    /// For the next answer. A blank model leaves the choice to the server.
    pub setup: RwSignal<Setup>,
    /// The other models that the next message goes to.
    pub rivals: RwSignal<Vec<Rival>>,
    /// For a new chat.
    pub wants_temporary: RwSignal<bool>,
    /// The path that brings back what has just been deleted, or blank.
    pub undo: RwSignal<String>,
    uploads: RwSignal<Vec<Upload>>,
    pub pending: RwSignal<Option<Pending>>,
    pub stop_requested: RwSignal<bool>,
    /// Whether the view keeps to the end of the chat.
    pub following: RwSignal<bool>,
    pub connection_lost: RwSignal<bool>,
    pub notice: RwSignal<Option<api::Error>>,
    /// For screen readers.
    pub announcement: RwSignal<&'static str>,
    is_refreshing_catalog: StoredValue<bool>,
    /// Of the user's chats, as far as this page knows them.
    version: StoredValue<String>,
    build: StoredValue<String>,
    heartbeat_ms: u32,
}

pub fn session() -> Session {
    expect_context()
}

impl Session {
    pub fn new(data: ChatData, preferences: Preferences, build: String, heartbeat_ms: u32) -> Self {
        let cost = data.branch.as_ref().map_or_default(|branch| branch.cost);
        let (chat, views) = data.branch.map(|branch| (branch.summary, branch.messages)).unzip();
        let views = views.unwrap_or_default();
        Self {
            texts: texts(),
            is_owner: data.is_owner,
            has_temporary: data.has_temporary,
            preferences: RwSignal::new(preferences),
            setup: RwSignal::new(choosing::carried_on(Setup::default(), &views, &data.catalog)),
            catalog: RwSignal::new(data.catalog),
            chat: RwSignal::new(chat),
            messages: RwSignal::new(views.into_iter().map(Shown::new).collect()),
            cost: RwSignal::new(cost),
            visit: RwSignal::new(0),
            rivals: RwSignal::new(Vec::new()),
            wants_temporary: RwSignal::new(false),
            undo: RwSignal::new(String::new()),
            version: StoredValue::new(data.version),
            uploads: RwSignal::new(Vec::new()),
            pending: RwSignal::new(None),
            stop_requested: RwSignal::new(false),
            following: RwSignal::new(true),
            connection_lost: RwSignal::new(false),
            notice: RwSignal::new(None),
            announcement: RwSignal::new(""),
            is_refreshing_catalog: StoredValue::new(false),
            build: StoredValue::new(build),
            heartbeat_ms,
        }
    }

    /// Runs once, in the browser, after hydration.
    pub fn start(self) {
        self.start_feed();
        self.start_navigation();
        self.recall_choices();
        self.refresh_catalog();
    }

    pub fn chat_id(self) -> Option<String> {
        self.chat.with_untracked(|chat| chat.as_ref().map(|chat| chat.id.clone()))
    }

    /// Whose draft is in the composer. A new temporary chat has one of its own, which is not stored.
    pub fn draft_id(self) -> Option<String> {
        self.chat_id().or(self.wants_temporary.get_untracked().then(|| TEMPORARY.into()))
    }

    /// Reactive.
    pub fn is_temporary(self) -> bool {
        self.chat.read().as_ref().map_or(self.wants_temporary.get(), |chat| is_temporary(&chat.id))
    }

    /// Reactive.
    pub fn is_comparing(self) -> bool {
        self.chat.read().as_ref().is_some_and(|chat| chat.comparing)
    }

    /// The ids of the answers that are being written at the end of the branch. Reactive.
    pub fn running(self) -> Vec<String> {
        let is_running = |shown: &&Shown| shown.view.with(|view| view.status == Status::Streaming);
        self.messages
            .read()
            .iter()
            .rev()
            .take(1 + Rival::MAX)
            .filter(is_running)
            .map(|shown| shown.id.clone())
            .collect()
    }

    /// Whether Stop has anything to stop. Reactive.
    pub fn is_busy(self) -> bool {
        self.pending.with(Option::is_some) || !self.running().is_empty() && !self.stop_requested.get()
    }

    pub fn change_preferences(self, change: impl FnOnce(&mut Preferences)) {
        self.preferences.update(change);
        self.preferences.get_untracked().save();
    }

    /// Loads the page again if the server has been upgraded. Drafts and running answers survive that.
    fn reload_if_outdated(self) {
        if self.pending.with_untracked(Option::is_none)
            && self.build.with_value(|build| api::server_is_other_than(build))
        {
            let _ = window().location().reload();
        }
    }

    pub fn report<T>(self, result: api::Result<T>) -> Option<T> {
        self.reload_if_outdated();
        result.map_err(|error| self.notice.set(Some(error))).ok()
    }
}
