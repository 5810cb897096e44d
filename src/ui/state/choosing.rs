//! The model and the options of the next answer, and the lists to choose from.

use gloo_timers::future::TimeoutFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::{Session, drafts};
use crate::chat::{Catalog, MessageView, ModelInfo, Setup};
use crate::ui::api;
use crate::ui::browser::Storage;

const MODEL_KEY: &str = "brooklet.model";
const FIRST_POLL_MS: u32 = 200;
const LONGEST_POLL_MS: u32 = 3000;

/// For the new chats of this browser. A blank model is the connection's default.
pub fn remember_model(connection: &str, model: &str) {
    Storage::Browser.set(MODEL_KEY, &format!("{connection} {model}"));
}

/// A chat goes on as its last answer was asked. Without one, or once its connection is gone, the model in use stays.
pub(super) fn carried_on(in_use: Setup, views: &[MessageView], catalog: &Catalog) -> Setup {
    usable(in_use, views.iter().rev().find_map(|view| view.setup.clone()).unwrap_or_default(), catalog)
}

fn usable(in_use: Setup, mut wanted: Setup, catalog: &Catalog) -> Setup {
    wanted.tools.retain(|name| catalog.has_tool(name));
    if catalog.connections.iter().any(|connection| connection.id == wanted.connection) {
        wanted
    } else {
        Setup { connection: in_use.connection, model: in_use.model, ..wanted }
    }
}

impl Session {
    pub fn choose_model(self, connection: &str, model: &str) {
        self.change_setup(&|setup| (setup.connection, setup.model) = (connection.into(), model.into()));
        remember_model(connection, model);
    }

    /// The chosen model's connection, and what is known of the model. Reactive.
    pub fn chosen_model(self) -> Option<(String, ModelInfo)> {
        let (setup, catalog) = (self.setup.read(), self.catalog.read());
        let (connection, model) = catalog.find(&setup.connection, &setup.model)?;
        let unlisted = || ModelInfo { id: setup.model.clone(), ..ModelInfo::default() };
        Some((connection.id.clone(), model.cloned().unwrap_or_else(unlisted)))
    }

    pub fn use_preset(self, preset: Setup) {
        self.change_setup(&|setup| *setup = usable(setup.clone(), preset.clone(), &self.catalog.read_untracked()));
    }

    pub fn change_setup(self, change: &dyn Fn(&mut Setup)) {
        self.setup.update(change);
        self.keep_unsent_setup();
    }

    /// The model, tools, schema and options reach the server with the next answer. Until then they are a draft.
    pub(super) fn keep_unsent_setup(self) {
        let last = self.messages.with_untracked(|messages| messages.last()?.view.read_untracked().setup.clone());
        let (last, next) = (last.unwrap_or_default(), self.setup.get_untracked());
        let are_named = !last.model.is_empty() && !next.model.is_empty();
        let has_other_model = are_named && (&next.connection, &next.model) != (&last.connection, &last.model);
        let is_unsent =
            has_other_model || (&next.tools, &next.schema, &next.options) != (&last.tools, &last.schema, &last.options);
        drafts::save_setup(self.draft_id().as_deref(), is_unsent.then_some(&next));
    }

    /// Applies what only the browser knows: the model that was picked last, and this chat's unsent choices.
    pub(super) fn recall_choices(self) {
        if let Some((connection, model)) = Storage::Browser.get(MODEL_KEY).split_once(' ')
            && self.setup.read_untracked().connection.is_empty()
            && self.catalog.read_untracked().find(connection, model).is_some()
        {
            self.setup.update(|setup| (setup.connection, setup.model) = (connection.into(), model.into()));
        }
        if let Some(draft) = drafts::load_setup(self.draft_id().as_deref()) {
            self.setup.update(|setup| *setup = usable(setup.clone(), draft, &self.catalog.read_untracked()));
        }
        self.recall_files();
    }

    /// The server answers with the lists that it has, so this asks again while others are on their way.
    pub fn refresh_catalog(self) {
        if self.is_refreshing_catalog.get_value() {
            return;
        }
        self.is_refreshing_catalog.set_value(true);
        spawn_local(async move {
            let mut delay = FIRST_POLL_MS;
            while let Ok(catalog) = api::catalog().await {
                let is_whole = catalog.connections.iter().all(|connection| !connection.loading);
                if *self.catalog.read_untracked() != catalog {
                    self.catalog.set(catalog);
                }
                if is_whole {
                    break;
                }
                TimeoutFuture::new(delay).await;
                delay = (delay * 2).min(LONGEST_POLL_MS);
            }
            self.is_refreshing_catalog.set_value(false);
        });
    }
}
