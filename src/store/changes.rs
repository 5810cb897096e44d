//! Tells a user's open pages which chats have changed.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::now_ms;

const REMEMBERED: usize = 64;

#[derive(Default)]
pub struct Changes(Mutex<HashMap<String, watch::Sender<ChangeLog>>>);

pub struct ChangeLog {
    /// Counts up, from a time, so that no version of an earlier process is taken for one of ours.
    pub version: u64,
    /// The server is shutting down.
    pub is_closed: bool,
    /// The chat of each of the latest versions, newest first.
    chats: VecDeque<String>,
}

impl Changes {
    pub fn watch(&self, user: &str) -> watch::Receiver<ChangeLog> {
        let begin = || {
            watch::Sender::new(ChangeLog { version: now_ms() as u64 * 1000, is_closed: false, chats: VecDeque::new() })
        };
        self.0.lock().entry(user.into()).or_insert_with(begin).subscribe()
    }

    pub fn close(&self) {
        self.0.lock().values().for_each(|log| log.send_modify(|log| log.is_closed = true));
    }

    pub(super) fn note(&self, user: &str, chat: &str) {
        if let Some(log) = self.0.lock().get(user) {
            log.send_modify(|log| {
                log.version += 1;
                log.chats.truncate(REMEMBERED - 1);
                log.chats.push_front(chat.into());
            });
        }
    }
}

impl ChangeLog {
    /// `None` if that is too long ago to say.
    pub fn chats_since(&self, version: u64) -> Option<Vec<String>> {
        let count =
            usize::try_from(self.version.checked_sub(version)?).ok().filter(|&count| count <= self.chats.len())?;
        Some(self.chats.iter().take(count).cloned().collect())
    }
}
