//! What the chat page knows. It lives as long as the page, so no answer depends on the component that shows it.

mod asking;
pub mod drafts;
mod feed;
mod navigation;
mod slots;

use leptos::prelude::*;

use super::browser::Storage;
use super::text::{Texts, texts};
use super::{ChatData, Preferences, api};
use crate::chat::api::{Catalog, ConnectionInfo, ConversationList};
use crate::chat::{MessageView, Setup, Status, Summary};

const MODEL_KEY: &str = "brooklet.model";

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
    pub preferences: RwSignal<Preferences>,
    pub catalog: RwSignal<Catalog>,
    pub list: RwSignal<ConversationList>,
    /// `None` until a new chat's first message is stored.
    pub chat: RwSignal<Option<Summary>>,
    pub messages: RwSignal<Vec<Shown>>,
    /// Counts the chats that have been opened, so that a late response can tell that the user has moved on.
    pub visit: RwSignal<u32>,
    /// For the next answer. A blank model leaves the choice to the server.
    pub setup: RwSignal<Setup>,
    pub pending: RwSignal<Option<Pending>>,
    pub stop_requested: RwSignal<bool>,
    /// Whether the view keeps to the end of the chat.
    pub following: RwSignal<bool>,
    pub connection_lost: RwSignal<bool>,
    pub notice: RwSignal<Option<api::Error>>,
    /// For screen readers.
    pub announcement: RwSignal<&'static str>,
    build: StoredValue<String>,
    heartbeat_ms: u32,
}

pub fn session() -> Session {
    expect_context()
}

impl Session {
    pub fn new(data: ChatData, preferences: Preferences, build: String, heartbeat_ms: u32) -> Self {
        let (chat, views) = data.branch.map(|branch| (branch.summary, branch.messages)).unzip();
        let views = views.unwrap_or_default();
        Self {
            texts: texts(),
            preferences: RwSignal::new(preferences),
            setup: RwSignal::new(last_setup(&views, &data.catalog).unwrap_or_default()),
            catalog: RwSignal::new(data.catalog),
            list: RwSignal::new(data.list),
            chat: RwSignal::new(chat),
            messages: RwSignal::new(views.into_iter().map(Shown::new).collect()),
            visit: RwSignal::new(0),
            pending: RwSignal::new(None),
            stop_requested: RwSignal::new(false),
            following: RwSignal::new(true),
            connection_lost: RwSignal::new(false),
            notice: RwSignal::new(None),
            announcement: RwSignal::new(""),
            build: StoredValue::new(build),
            heartbeat_ms,
        }
    }

    /// Runs once, in the browser, after hydration.
    pub fn start(self) {
        self.start_feed();
        self.start_navigation();
        self.recall_model();
        leptos::task::spawn_local(async move {
            let Ok(catalog) = api::catalog().await else { return };
            let error = catalog
                .connections
                .iter()
                .find(|connection| connection.models.is_empty())
                .and_then(|c| c.error.clone());
            if let Some(failure) = error {
                self.notice.set(Some(api::Error::Refused(failure)));
            }
            self.catalog.set(catalog);
            self.recall_model();
        });
    }

    pub fn choose_model(self, connection: &str, model: &str) {
        self.setup.update(|setup| (setup.connection, setup.model) = (connection.into(), model.into()));
        Storage::Browser.set(MODEL_KEY, &format!("{connection} {model}"));
    }

    /// A new chat starts with the model that was picked last, if its provider still lists it.
    fn recall_model(self) {
        let picked = Storage::Browser.get(MODEL_KEY);
        let Some((connection, model)) = picked.split_once(' ') else { return };
        let lists_it = |known: &ConnectionInfo| known.id == connection && known.models.iter().any(|id| id == model);
        if self.setup.read_untracked().model.is_empty()
            && self.catalog.read_untracked().connections.iter().any(lists_it)
        {
            self.choose_model(connection, model);
        }
    }

    pub fn chat_id(self) -> Option<String> {
        self.chat.with_untracked(|chat| chat.as_ref().map(|chat| chat.id.clone()))
    }

    /// The id of the answer that is being written at the end of the branch. Reactive.
    pub fn running(self) -> Option<String> {
        let is_running = |shown: &&Shown| shown.view.with(|view| view.status == Status::Streaming);
        self.messages.with(|messages| messages.last().filter(is_running).map(|shown| shown.id.clone()))
    }

    /// Whether Stop has anything to stop. Reactive.
    pub fn is_busy(self) -> bool {
        self.pending.with(Option::is_some) || self.running().is_some() && !self.stop_requested.get()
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

    fn report<T>(self, result: api::Result<T>) -> Option<T> {
        self.reload_if_outdated();
        result.map_err(|error| self.notice.set(Some(error))).ok()
    }
}

/// A chat goes on with the model and tools of its last answer, if that connection still exists.
fn last_setup(views: &[MessageView], catalog: &Catalog) -> Option<Setup> {
    let setup = views.last()?.setup.clone()?;
    catalog.connections.iter().any(|connection| connection.id == setup.connection).then_some(setup)
}
