//! Moving between chats and branches without loading the page again.

use leptos::prelude::*;
use leptos::task::{spawn_local, tick};
use wasm_bindgen::JsValue;

use super::choosing::carried_on;
use super::{Session, Shown, drafts};
use crate::chat::api::Branch;
use crate::chat::{MessageView, Summary};
use crate::ui::browser::Storage;
use crate::ui::text::window_title;
use crate::ui::{api, browser};

const MESSAGE_ID_BYTES: usize = 36;
const TEMPORARY_KEY: &str = "brooklet.temporary";

impl Session {
    pub(super) fn start_navigation(self) {
        let chat_in_address = || window().location().pathname().ok()?.strip_prefix("/c/").map(str::to_owned);
        window_event_listener(leptos::ev::popstate, move |_| {
            // A footnote's link changes only the fragment.
            if chat_in_address() != self.chat_id() {
                self.open(chat_in_address(), None);
            }
        });
        Effect::new(move || {
            document().set_title(&self.chat.with(|chat| window_title(chat.as_ref())));
            self.mark_open_chat();
        });
        // A reload must not turn a new temporary chat into a stored one.
        if self.chat_id().is_none() && !Storage::Tab.get(TEMPORARY_KEY).is_empty() {
            self.wants_temporary.set(true);
        }
        Effect::new(move || Storage::Tab.set(TEMPORARY_KEY, if self.wants_temporary.get() { "on" } else { "" }));
        // A search hit that was opened in a new tab.
        let fragment = window().location().hash().unwrap_or_default();
        if fragment.len() == "#".len() + MESSAGE_ID_BYTES && self.chat_id().is_some() {
            // Or each reload would go back to that branch.
            let path = window().location().pathname().ok();
            let _ = window()
                .history()
                .and_then(|history| history.replace_state_with_url(&wasm_bindgen::JsValue::NULL, "", path.as_deref()));
            self.open(self.chat_id(), Some(fragment[1..].into()));
        }
    }

    /// Opens a stored chat, or a new one. With a message, it goes to that one on its branch.
    pub fn open(self, id: Option<String>, message: Option<String>) {
        // Until the chat arrives, the old one stays on the screen; only the latest click counts.
        self.visit.update_untracked(|visit| *visit += 1);
        let visit = self.visit.get_untracked();
        spawn_local(async move {
            let branch = match (&id, &message) {
                (Some(id), Some(message)) => api::select(id, message.clone()).await.map(Some),
                (Some(id), None) => api::branch(id, None).await.map(Some),
                (None, _) => Ok(None),
            };
            if self.visit.get_untracked() != visit {
                return;
            }
            self.pending.set(None);
            self.notice.set(None);
            let Some(branch) = branch.map_err(|error| self.notice.set(Some(error))).ok() else {
                // After Back, the address names the chat that could not be opened.
                return self.enter(self.chat.get_untracked());
            };
            self.cost.set(branch.as_ref().map_or_default(|branch| branch.cost));
            let (summary, views) = branch.map(|branch| (branch.summary, branch.messages)).unzip();
            let views = views.unwrap_or_default();
            self.setup.set(carried_on(self.setup.get_untracked(), &views, &self.catalog.read_untracked()));
            self.wants_temporary.set(false);
            self.rivals.write().clear();
            self.enter(summary);
            self.recall_choices();
            self.show(0, views);
            self.following.set(message.is_none());
            self.visit.notify();
            self.reload_if_outdated();
            if let Some(message) = message {
                self.reveal(&message).await;
            }
        });
    }

    async fn reveal(self, id: &str) {
        let mut count = 0;
        // Until it is there, or nothing more comes.
        while self.messages.with_untracked(|all| {
            all.iter().all(|shown| shown.id != id) && std::mem::replace(&mut count, all.len()) < count
        }) {
            self.load_earlier().await;
        }
        tick().await;
        if let Some(article) = browser::find(&format!("article[id='{id}']")) {
            let _ = article.set_attribute("data-found", "");
            article.scroll_into_view();
        }
    }

    /// Switches to the newest branch through a message.
    pub async fn select(self, message_id: String) {
        let (Some(id), visit) = (self.chat_id(), self.visit.get_untracked()) else { return };
        let branch = self.report(api::select(&id, message_id).await);
        if let Some(branch) = branch.filter(|_| self.visit.get_untracked() == visit) {
            // After a comparison, the chat goes on with the model that was picked.
            if untrack(|| self.is_comparing()) {
                self.setup.set(carried_on(
                    self.setup.get_untracked(),
                    &branch.messages,
                    &self.catalog.read_untracked(),
                ));
                drafts::save_setup(Some(&id), None);
            }
            self.graft(branch);
        }
    }

    /// The id of the message before the first one shown. Reactive.
    pub fn earlier(self) -> Option<String> {
        self.messages.with(|messages| messages.first()?.view.with_untracked(|view| view.parent_id.clone()))
    }

    pub async fn load_earlier(self) {
        let (Some(id), Some(until)) = (self.chat_id(), untrack(|| self.earlier())) else { return };
        let branch = self.report(api::branch(&id, Some(&until)).await);
        if let Some(branch) = branch.filter(|_| untrack(|| self.earlier()) == Some(until)) {
            self.messages.update(|messages| drop(messages.splice(..0, branch.messages.into_iter().map(Shown::new))));
        }
    }

    /// The server adds it up, because other branches count too.
    pub(super) fn refresh_cost(self) {
        let Some(id) = self.chat_id() else { return };
        spawn_local(async move {
            if let Ok(cost) = api::cost(&id).await
                && self.chat_id() == Some(id)
            {
                self.cost.set(cost);
            }
        });
    }

    /// Puts messages in place of whatever follows their parent.
    pub(super) fn graft(self, branch: Branch) {
        let parent = branch.messages.first().and_then(|first| first.parent_id.as_ref());
        let kept = self.messages.with_untracked(|messages| messages.iter().position(|shown| Some(&shown.id) == parent));
        self.enter(Some(branch.summary));
        self.cost.set(branch.cost);
        self.show(kept.map_or(0, |parent| parent + 1), branch.messages);
    }

    fn enter(self, chat: Option<Summary>) {
        let path = chat.as_ref().map_or("/".into(), |chat| format!("/c/{}", chat.id));
        if window().location().pathname().is_ok_and(|current| current != path) {
            let _ = window().history().and_then(|history| history.push_state_with_url(&JsValue::NULL, "", Some(&path)));
        }
        if *self.chat.read_untracked() != chat {
            self.chat.set(chat);
        }
    }

    /// Keeps the first `kept` messages. One that is on the screen already stays as it is, along with its feed.
    fn show(self, kept: usize, views: Vec<MessageView>) {
        let old = self.messages.get_untracked();
        let mut added = Vec::new();
        let adopt = |view: MessageView| match old.iter().find(|shown| shown.id == view.id) {
            Some(shown) => {
                if shown.view.read_untracked().siblings != view.siblings {
                    shown.view.write().siblings = view.siblings;
                }
                shown.clone()
            }
            None => {
                added.push(Shown::new(view));
                added[added.len() - 1].clone()
            }
        };
        self.messages.set(old[..kept].iter().cloned().chain(views.into_iter().map(adopt)).collect());
        if self.messages.read_untracked().last().map(|last| &last.id) != old.last().map(|last| &last.id) {
            self.stop_requested.set(false);
        }
        added.iter().for_each(|shown| shown.view.with_untracked(|view| self.watch(view)));
    }
}
