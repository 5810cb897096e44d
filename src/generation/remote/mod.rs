//! Answers across replicas. The one that writes an answer forwards its log, and the others mirror it.
//!
//! A mirror is an [`Answer`](super::Answer) like any other, so viewers do not know the difference.

mod forward;
mod mirror;

use std::sync::Arc;

use super::Generations;
use super::answer::Cause;
use crate::bus::{Bus, Signal};
use crate::store::Store;

pub(super) struct Remote {
    pub bus: Bus,
    store: Store,
    mirrors: mirror::Mirrors,
    followers: forward::Followers,
}

impl Remote {
    pub fn new(bus: Bus, store: Store) -> Arc<Self> {
        Arc::new(Self { bus, store, mirrors: Default::default(), followers: Default::default() })
    }
}

impl Generations {
    /// Most signals go to all replicas, and concern only the one that is writing the answer.
    pub fn heed(&self, signal: Signal) -> Option<()> {
        match signal {
            Signal::Follow { answer, by, wish } => self.remote.as_ref()?.serve(self.running(&answer)?, by, wish),
            Signal::Progress { answer, progress } => self.remote.as_ref()?.receive(&answer, *progress),
            Signal::Stop { answer } => self.running(&answer)?.cancel(Cause::Stop),
            Signal::Decide { answer, verdict } => self.running(&answer)?.decide(&verdict),
            Signal::Hold { answer, page: Some(page) } => self.hold(&*self.running(&answer)?, &page),
            Signal::Hold { answer, page: None } => self.running(&answer)?.presence.touch(),
            Signal::Leave { page } => self.release_holds(&page),
            Signal::ChatsChanged { .. } | Signal::ConnectionsChanged | Signal::Ping => {}
        }
        Some(())
    }

    /// Viewers on other replicas cannot be heard from while Redis is down.
    pub fn presume_viewers_if_cut_off(&self) {
        self.tell_replicas(Signal::Ping);
        if self.remote.as_ref().is_some_and(|remote| !remote.bus.is_up()) {
            self.registry.borrow().running.values().for_each(|answer| answer.presence.touch());
        }
    }

    pub fn give_up_all(&self) {
        self.registry.borrow().running.values().for_each(|answer| answer.cancel(Cause::LeaseLost));
    }

    pub(super) fn tell_replicas(&self, signal: Signal) {
        self.remote.as_ref().inspect(|remote| remote.bus.tell_all(signal));
    }
}
