//! Tells a user's open pages which chats have changed.

use std::collections::HashMap;
use std::sync::OnceLock;

use parking_lot::Mutex;
use sqlx::AnyConnection;
use tokio::sync::watch;

use super::{Store, storage_failure};
use crate::chat::Failure;

const REMEMBERED: i64 = 64;

/// Wakes those who wait for a user's changes. The changes themselves are in the database.
#[derive(Default)]
pub struct Changes {
    /// Each holds whether the server is shutting down.
    waiting: Mutex<HashMap<String, watch::Sender<bool>>>,
    relay: OnceLock<Box<Relay>>,
}

type Relay = dyn Fn(&str) + Send + Sync;

pub struct Changed {
    pub version: String,
    /// Newest first. `None` if the version that was asked about is too old to say.
    pub chats: Option<Vec<String>>,
}

impl Changes {
    pub fn watch(&self, user: &str) -> watch::Receiver<bool> {
        self.waiting.lock().entry(user.into()).or_default().subscribe()
    }

    pub fn wake(&self, user: &str) {
        self.waiting.lock().get(user).inspect(|waiting| waiting.send_modify(|_| {}));
    }

    pub fn close(&self) {
        self.waiting.lock().values().for_each(|waiting| _ = waiting.send_replace(true));
    }

    /// `relay` is given the user of each change that this process makes.
    pub fn relay_to(&self, relay: impl Fn(&str) + Send + Sync + 'static) {
        let _ = self.relay.set(Box::new(relay));
    }

    /// After the commit of what [`note`] has written.
    pub(super) fn announce(&self, user: &str) {
        self.wake(user);
        self.relay.get().inspect(|relay| relay(user));
    }
}

impl Store {
    /// One number for the stored chats, and one for the temporary ones.
    pub async fn version(&self, user: &str) -> Result<String, Failure> {
        let temporary = if let Some(store) = self.temporary.get() { store.latest(user).await? } else { 0 };
        Ok(format!("{}.{temporary}", self.latest(user).await?))
    }

    pub async fn changed_since(&self, user: &str, known: &str) -> Result<Option<Changed>, Failure> {
        let version = self.version(user).await?;
        if version == known {
            return Ok(None);
        }
        let numbers = |version: &str| {
            let (stored, temporary) = version.split_once('.')?;
            Some([stored.parse::<u32>().ok()?, temporary.parse().ok()?].map(i64::from))
        };
        let Some((then, now)) = numbers(known).zip(numbers(&version)) else {
            return Ok(Some(Changed { version, chats: None }));
        };
        let mut chats = Vec::new();
        for (store, (then, now)) in [Some(self), self.temporary.get()].into_iter().zip(then.into_iter().zip(now)) {
            let query = sqlx::query_scalar(
                "SELECT conversation_id FROM changes WHERE user_id = $1 AND version > $2 AND version <= $3 ORDER BY version DESC",
            );
            let found: Vec<String> = match store.filter(|_| then < now) {
                Some(store) => {
                    query.bind(user).bind(then).bind(now).fetch_all(&store.pool).await.map_err(storage_failure)?
                }
                None => Vec::new(),
            };
            if found.len() as i64 != now - then {
                return Ok(Some(Changed { version, chats: None }));
            }
            chats.extend(found);
        }
        Ok(Some(Changed { version, chats: Some(chats) }))
    }

    async fn latest(&self, user: &str) -> Result<i64, Failure> {
        let query = sqlx::query_scalar("SELECT COALESCE(MAX(version), 0) FROM changes WHERE user_id = $1");
        query.bind(user).fetch_one(&self.pool).await.map_err(storage_failure)
    }
}

pub(super) async fn note(connection: &mut AnyConnection, user: &str, chat: &str) -> sqlx::Result<()> {
    let insert = sqlx::query(
        "INSERT INTO changes (user_id, slot, version, conversation_id)
        SELECT $1, (COALESCE(MAX(version), 0) + 1) % $3, COALESCE(MAX(version), 0) + 1, $2 FROM changes WHERE user_id = $1
        ON CONFLICT (user_id, slot) DO UPDATE SET version = excluded.version, conversation_id = excluded.conversation_id",
    );
    insert.bind(user).bind(chat).bind(REMEMBERED).execute(connection).await.map(drop)
}
