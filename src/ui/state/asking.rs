//! Send, Regenerate and Stop.

use std::cell::RefCell;

use gloo_timers::future::TimeoutFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::{Pending, Session, drafts, feed};
use crate::chat::FileInfo;
use crate::chat::api::{Branch, RegenerateRequest, SendRequest};
use crate::ui::{api, browser};

const RETRY_DELAYS_MS: [u32; 2] = [500, 1500];

thread_local! {
    /// A message that may have reached the server. Sent again under the same id, it cannot start a second answer.
    static UNCONFIRMED: RefCell<Option<SendRequest>> = const { RefCell::new(None) };
}

impl Session {
    /// Gives the chat's id once the message is stored. With a `parent`, it is a new version of an earlier message.
    pub async fn send(self, message: String, files: Vec<FileInfo>, parent: Option<Option<String>>) -> Option<String> {
        let (setup, stopping) = (self.setup.get_untracked(), untrack(|| self.running()));
        let mut request = SendRequest {
            message: message.clone(),
            files: files.iter().map(|file| file.id.clone()).collect(),
            conversation_id: self.chat_id(),
            // Named, so that a stale tab makes a visible branch rather than replying to turns that it has not shown.
            parent_id: parent.or(self.messages.read_untracked().last().map(|last| Some(last.id.clone()))),
            connection: given(setup.connection),
            model: given(setup.model),
            tools: Some(setup.tools),
            schema: setup.schema.map(Into::into),
            options: Some(setup.options),
            compare: self.rivals.get_untracked(),
            temporary: untrack(|| self.is_temporary()),
            request_id: None,
            keep_answering: self.preferences.get_untracked().keep_answering,
        };
        let is_same = |earlier: &SendRequest| {
            (&earlier.message, &earlier.files, &earlier.parent_id)
                == (&request.message, &request.files, &request.parent_id)
        };
        let earlier_id = UNCONFIRMED.take().filter(is_same).and_then(|earlier| earlier.request_id);
        request.request_id = Some(earlier_id.unwrap_or_else(browser::random_id));

        let send = async {
            // Stop was pressed a moment ago, and must arrive first.
            for answer in &stopping {
                retrying(|| api::stop(answer)).await?;
            }
            let page = feed::page_id();
            let result = retrying(|| api::send(&page, &request)).await;
            UNCONFIRMED.set(result.is_err().then(|| request.clone()));
            result
        };
        let shown = files.first().filter(|_| message.trim().is_empty()).map_or(message, |file| file.name.clone());
        self.ask(Pending::Question(shown), send).await
    }

    pub fn regenerate(self, answer: String) {
        let setup = self.setup.get_untracked();
        let request = RegenerateRequest {
            connection: given(setup.connection),
            model: given(setup.model),
            tools: Some(setup.tools),
            schema: Some(setup.schema.map(Into::into)),
            options: Some(setup.options),
            request_id: Some(browser::random_id()),
            keep_answering: self.preferences.get_untracked().keep_answering,
        };
        spawn_local(async move {
            let page = feed::page_id();
            self.ask(Pending::Regeneration, retrying(|| api::regenerate(&page, &answer, &request))).await;
        });
    }

    /// An answer that the server has not yet confirmed is stopped as soon as it has.
    pub fn stop(self) {
        self.stop_requested.set(true);
        untrack(|| self.running()).into_iter().for_each(|answer| self.stop_one(answer));
    }

    pub fn stop_one(self, answer: String) {
        spawn_local(async move {
            // However long the connection is gone, Stop must arrive.
            let result = loop {
                match retrying(|| api::stop(&answer)).await {
                    Err(api::Error::Network) => {}
                    settled => break settled,
                }
            };
            if self.report(result).is_none() {
                self.stop_requested.set(false);
            }
        });
    }

    async fn ask(self, pending: Pending, request: impl Future<Output = api::Result<Branch>>) -> Option<String> {
        let (visit, chat) = (self.visit.get_untracked(), self.draft_id());
        self.pending.set(Some(pending));
        self.stop_requested.set(false);
        self.notice.set(None);
        self.following.set(true);
        self.announcement.set(self.texts.answering);

        let result = request.await;
        let is_still_here = self.visit.get_untracked() == visit;
        if is_still_here {
            self.pending.set(None);
        }
        let branch = match result {
            Ok(branch) => branch,
            Err(error) => {
                self.announcement.set("");
                self.notice.set(Some(error));
                // It also finds out whether an upgrade was the cause, once the message is back in its draft.
                self.refresh_list();
                return None;
            }
        };

        let id = branch.summary.id.clone();
        drafts::save_setup(chat.as_deref(), None);
        if is_still_here {
            let stop = self.stop_requested.get_untracked();
            self.rivals.write().retain(|_| !branch.summary.comparing);
            self.graft(branch);
            self.keep_unsent_setup();
            if stop {
                self.stop();
            }
        } else {
            branch.messages.iter().for_each(|view| self.watch(view));
        }
        Some(id)
    }
}

fn given(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

/// Only for a request that is harmless to repeat.
pub(super) async fn retrying<T, F: Future<Output = api::Result<T>>>(request: impl Fn() -> F) -> api::Result<T> {
    for delay in RETRY_DELAYS_MS {
        match request().await {
            Err(api::Error::Network) => TimeoutFuture::new(delay).await,
            settled => return settled,
        }
    }
    request().await
}
