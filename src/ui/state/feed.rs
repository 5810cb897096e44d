//! Reads the events of every answer that this tab has sent or seen running, whichever chat is open,
//! and hears which chats have changed.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use gloo_timers::callback::Interval;
use gloo_timers::future::TimeoutFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;
use sse_core::{MessageEvent, SseDecoder, SseEvent};
use web_sys::AbortController;

use super::{Session, slots};
use crate::chat::api::{CHANGED, FEED_ID_SEPARATOR, FeedRequest, Subscription};
use crate::chat::json;
use crate::chat::{CallState, Event, MessageView, Position, Status, ToolCall};
use crate::ui::api;
use crate::ui::browser::{self, Storage};

/// The answers that the tab holds, so that a reload takes them all up again.
const HELD_KEY: &str = "brooklet.held";
const VISIBLE_POLL_MS: u32 = 250;
const SLOW_POLL_MS: u32 = 2000;
const RECONNECT_MS: [u32; 4] = [100, 500, 1000, 3000];

#[derive(Default)]
struct Feed {
    page: String,
    watched: Vec<Subscription>,
    /// Counts restarts. A reader from before the last one does nothing more.
    epoch: u32,
    request: Option<AbortController>,
    is_following: bool,
    /// Between `pagehide` and `pageshow`. A request in that time would take a new hold, which nothing would give up.
    is_away: bool,
}

thread_local! {
    static FEED: RefCell<Feed> = RefCell::new(Feed { page: browser::random_id(), ..Feed::default() });
}

pub fn page_id() -> String {
    FEED.with_borrow(|feed| feed.page.clone())
}

impl Feed {
    fn change_watched(&mut self, id: &str, subscription: Option<Subscription>) {
        self.watched.retain(|watched| watched.id != id);
        self.watched.extend(subscription);
        Storage::Tab.set(HELD_KEY, &self.watched.iter().map(|watched| &*watched.id).collect::<Vec<_>>().join(" "));
    }

    fn halt(&mut self) {
        self.epoch += 1;
        self.is_following = false;
        self.request.take().inspect(|request| request.abort());
    }
}

impl Session {
    pub(super) fn start_feed(self) {
        // Their text is not on the screen, so only their end matters.
        let only_the_end = Position::Error.to_string();
        let subscribe = |id: &str| Subscription { id: id.into(), last_event_id: only_the_end.clone() };
        FEED.with_borrow_mut(|feed| {
            feed.watched = Storage::Tab.get(HELD_KEY).split_whitespace().map(subscribe).collect()
        });
        self.messages.get_untracked().iter().for_each(|shown| shown.view.with_untracked(|view| self.watch(view)));
        self.restart_feed();

        for event in ["visibilitychange", "online"] {
            window_event_listener_untyped(event, move |_| self.restart_feed());
        }
        window_event_listener_untyped("focus", move |_| {
            if !FEED.with_borrow(|feed| feed.is_following) {
                self.restart_feed();
            }
        });
        window_event_listener(leptos::ev::storage, move |event| {
            let was_displaced = || FEED.with_borrow(|feed| feed.is_following && !slots::keep_or_take_free(&feed.page));
            if event.key().as_deref() == Some(slots::KEY) && was_displaced() {
                self.reopen_feed();
            }
        });
        window_event_listener_untyped("pagehide", move |_| {
            FEED.with_borrow_mut(|feed| {
                if !feed.watched.is_empty() || self.pending.with_untracked(Option::is_some) {
                    api::leave(&feed.page);
                }
                slots::release(&feed.page);
                feed.halt();
                // The browser may bring this page back from its cache, and the old id has left for good.
                feed.page = browser::random_id();
                feed.is_away = true;
            });
        });
        window_event_listener_untyped("pageshow", move |_| {
            if FEED.with_borrow_mut(|feed| std::mem::take(&mut feed.is_away)) {
                self.restart_feed();
            }
        });
    }

    /// Takes up a message from where `view` stands, or lets it go if it has ended.
    pub(super) fn watch(self, view: &MessageView) {
        let is_running = view.status == Status::Streaming;
        if is_running || FEED.with_borrow(|feed| feed.watched.iter().any(|watched| watched.id == view.id)) {
            let subscription = Subscription { id: view.id.clone(), last_event_id: view.last_event_id.clone() };
            FEED.with_borrow_mut(|feed| feed.change_watched(&view.id, is_running.then_some(subscription)));
            self.restart_feed();
        }
    }

    /// For when the user has turned to this tab.
    fn restart_feed(self) {
        if !document().hidden() {
            slots::claim(&page_id());
        }
        self.reopen_feed();
    }

    fn reopen_feed(self) {
        FEED.with_borrow_mut(Feed::halt);
        spawn_local(self.run_feed(FEED.with_borrow(|feed| feed.epoch)));
    }

    async fn run_feed(self, epoch: u32) {
        let mut failures = 0;
        while is_current(epoch) {
            let (page, answers) = FEED.with_borrow(|feed| (feed.page.clone(), feed.watched.clone()));
            let is_idle = answers.is_empty();
            let follow = !document().hidden() && slots::keep_or_take_free(&page);
            FEED.with_borrow_mut(|feed| feed.is_following = follow);
            if !follow {
                slots::release(&page);
            }
            if is_idle && document().hidden() {
                return self.connection_lost.set(false);
            }

            let version = Some(self.version.get_value());
            let result = self.read_feed(epoch, &page, FeedRequest { answers, follow, version }, &mut failures).await;
            let delay = match result {
                _ if !is_current(epoch) => return,
                Ok(()) if is_idle || document().hidden() => SLOW_POLL_MS,
                Ok(()) => VISIBLE_POLL_MS,
                Err(error) => {
                    // A connection that comes straight back is not worth a word.
                    let is_missed = FEED.with_borrow(|feed| !feed.watched.is_empty());
                    self.connection_lost.set(is_missed && failures > 0 && error == api::Error::Network);
                    if is_missed && error != api::Error::Network {
                        self.report::<()>(Err(error));
                    }
                    failures += 1;
                    RECONNECT_MS[failures.min(RECONNECT_MS.len()) - 1]
                }
            };
            TimeoutFuture::new(delay).await;
        }
    }

    async fn read_feed(self, epoch: u32, page: &str, request: FeedRequest, failures: &mut usize) -> api::Result<()> {
        let abort = AbortController::new().map_err(|_| api::Error::Network)?;
        FEED.with_borrow_mut(|feed| feed.request = Some(abort.clone()));
        // A link that has died without closing shows only in its missing heartbeats.
        let heard = Rc::new(Cell::new(true));
        let _watchdog = Interval::new(self.heartbeat_ms + 2000, {
            let (heard, abort) = (heard.clone(), abort.clone());
            move || {
                if !heard.replace(false) {
                    abort.abort();
                }
            }
        });

        let chunks = api::feed(page, &request, &abort.signal()).await?;
        if std::mem::take(failures) > 0 {
            self.notice.maybe_update(|notice| notice.take_if(|error| *error == api::Error::Network).is_some());
        }
        self.connection_lost.set(false);
        self.reload_if_outdated();
        // The server bounds its own events.
        let mut decoder = SseDecoder::with_limit(std::num::NonZeroUsize::MAX);
        while let Some(bytes) = chunks.next().await?.filter(|_| is_current(epoch)) {
            heard.set(true);
            let mut bytes = &bytes[..];
            while let Some(event) = decoder.next(&mut bytes) {
                if let Ok(SseEvent::Message(event)) = event {
                    self.receive(event);
                }
            }
        }
        Ok(())
    }

    fn receive(self, event: MessageEvent) {
        if event.event == CHANGED {
            self.version.set_value(event.last_event_id.as_deref().unwrap_or_default().into());
            return self.catch_up(json::parse(&event.data));
        }
        let Some((id, event_id)) = event.last_event_id.as_ref().and_then(|id| id.split_once(FEED_ID_SEPARATOR)) else {
            return;
        };
        FEED.with_borrow_mut(|feed| match feed.watched.iter_mut().find(|watched| watched.id == id) {
            Some(_) if event_id.parse() == Ok(Position::Done) => feed.change_watched(id, None),
            Some(watched) => event_id.clone_into(&mut watched.last_event_id),
            None => {}
        });

        let shown = self.messages.with_untracked(|messages| messages.iter().rfind(|shown| shown.id == id).cloned());
        let (Some(shown), Some(event)) = (shown, Event::parse(&event.event, &event.data)) else { return };
        match &event {
            Event::Delta { text } => {
                shown.arrivals.update_value(|arrivals| arrivals.push((browser::now_ms(), text.len())))
            }
            Event::ToolCall(ToolCall { state: CallState::NeedsApproval { .. }, .. }) => {
                self.announcement.set(self.texts.approval_needed)
            }
            Event::Done(done) => {
                self.announcement.set(match done.status {
                    Status::Stopped => self.texts.stopped,
                    Status::Interrupted => self.texts.interrupted,
                    Status::Failed => self.texts.failed,
                    Status::Complete | Status::Streaming => self.texts.answered,
                });
                if done.cost_usd.or(self.cost.get_untracked().usd).is_some() {
                    self.refresh_cost();
                }
            }
            _ => {}
        }
        shown.view.update(|view| view.apply(event_id.into(), event));
    }
}

fn is_current(epoch: u32) -> bool {
    FEED.with_borrow(|feed| feed.epoch == epoch && !feed.is_away)
}
