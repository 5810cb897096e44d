//! Keeps the list and the open chat in step with the user's other tabs and devices.

use std::cell::{Cell, RefCell};

use gloo_timers::future::TimeoutFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::Session;
use crate::chat::{Code, Failure, is_temporary};
use crate::ui::{api, browser};

const LIST: &str = ".sidebar .chats";
const RETRY_MS: u32 = 100;
const OFFLINE_RETRY_MS: u32 = 2000;

thread_local! {
    static PAGES: Cell<u32> = const { Cell::new(1) };
    /// How many lists have been asked for, and the last that came.
    static LISTS: RefCell<(u32, String)> = const { RefCell::new((0, String::new())) };
    /// The chat that was last brought into view, and its folder.
    static REVEALED: RefCell<(String, Option<String>)> = const { RefCell::new((String::new(), None)) };
}

impl Session {
    /// `None` if any chat may have changed.
    pub fn catch_up(self, changed: Option<Vec<String>>) {
        self.refresh_list();
        if let Some(id) = self.chat_id().filter(|id| changed.is_none_or(|changed| changed.contains(id))) {
            spawn_local(self.refresh_chat(id));
        }
    }

    pub fn show_more_chats(self) {
        PAGES.set(PAGES.get() + 1);
        self.refresh_list();
    }

    pub(super) fn refresh_list(self) {
        let number = LISTS.with_borrow_mut(|(count, _)| {
            *count += 1;
            *count
        });
        spawn_local(async move {
            let html = api::part(&format!("sidebar?pages={}", PAGES.get())).await;
            self.reload_if_outdated();
            // The feed will not tell of this change again.
            if html == Err(api::Error::Network) {
                TimeoutFuture::new(OFFLINE_RETRY_MS).await;
                if LISTS.with_borrow(|(count, _)| *count == number) {
                    self.refresh_list();
                }
            }
            LISTS.with_borrow_mut(|(count, shown)| {
                if let Some(html) = html.ok().filter(|html| *count == number && html != shown) {
                    browser::replace_html(LIST, &html);
                    *shown = html;
                }
            });
            self.mark_open_chat();
        });
    }

    pub(super) fn mark_open_chat(self) {
        while browser::find(".chats [aria-current]").is_some_and(|link| link.remove_attribute("aria-current").is_ok()) {
        }
        if self.chat_id().and_then(mark).is_none() {
            REVEALED.take();
        }
    }

    /// A temporary chat that has ended stays on the screen, or what is being typed would go to a stored one.
    fn lose(self, chat: &str) {
        let was_deleted_here = self.undo.read_untracked().contains(chat);
        if was_deleted_here || !is_temporary(chat) {
            return self.open(None, None);
        }
        let message = "This temporary chat has ended. Copy what you need, and start another.";
        self.notice.set(Some(api::Error::Refused(Failure::new(Code::NotFound, message))));
    }

    async fn refresh_chat(self, id: String) {
        // `None` while a message is on its way. What was fetched before the page last changed is stale.
        let end = || {
            let last = self.messages.read_untracked().last().map_or_default(|last| last.id.clone());
            self.pending.read_untracked().is_none().then_some(last)
        };
        let visit = self.visit.get_untracked();
        let is_open = || self.visit.get_untracked() == visit && self.chat_id().as_ref() == Some(&id);
        while is_open() {
            if let Some(before) = end() {
                match api::branch(&id, None).await {
                    _ if !is_open() || end() != Some(before) => continue,
                    Ok(branch) => self.graft(branch),
                    Err(api::Error::Refused(failure)) if failure.code == Code::NotFound => self.lose(&id),
                    Err(api::Error::Network) => {
                        TimeoutFuture::new(OFFLINE_RETRY_MS).await;
                        continue;
                    }
                    Err(_) => {}
                }
                return;
            }
            TimeoutFuture::new(RETRY_MS).await;
        }
    }
}

/// Brings it into view only once, so that the user can close its folder or scroll away.
fn mark(chat: String) -> Option<()> {
    let selector = format!("{LIST} [href='/c/{chat}']");
    let link = browser::find(&selector)?;
    let folder = link.closest("details").ok()?;
    let place = (chat, folder.as_ref().and_then(|folder| folder.get_attribute("data-folder")));
    if REVEALED.replace(place.clone()) != place {
        folder.inspect(|folder| _ = folder.set_attribute("open", ""));
        browser::reveal(&selector);
    }
    link.set_attribute("aria-current", "page").ok()
}
