//! All SQL. It goes through sqlx's `Any` driver and keeps to what SQLite and PostgreSQL share, except where it asks
//! for the [`Engine`].

mod allowed_tools;
mod answers;
mod attempts;
pub mod backup;
mod changes;
mod claims;
mod connections;
mod conversations;
mod copies;
mod credentials;
mod deletion;
mod endings;
mod files;
mod folder;
mod imports;
mod index;
mod leases;
mod listing;
mod mending;
mod opening;
mod pool;
mod profiles;
mod rows;
mod scrubbing;
mod search;
mod shares;
mod team;
mod terms;
mod usage;
mod users;
mod writer;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::OnceCell;

pub use answers::{Begun, Parent, Piece, Turn};
pub use attempts::Rate;
pub use changes::{Changed, Changes};
pub use claims::Claim;
pub use connections::SavedConnection;
pub use copies::Added;
pub use credentials::{Kind, NewCredential, hash, new_secret};
pub use deletion::TEMPORARY_LIFETIME;
pub use files::{StoredFile, UNSENT_LIFETIME};
pub use folder::{FolderLock, private_file};
pub use leases::{LEASE_TIME, RENEWAL_INTERVAL};
pub use opening::{Location, VERSION};
use pool::Pool;
pub use shares::Snapshot;
pub use usage::Charge;
pub use users::UserChange;
use writer::Writer;

use crate::chat::{Code, Failure, TEMPORARY, is_temporary};

const HOUSEKEEPING: Duration = Duration::from_secs(5);
const DAY_MS: i64 = 24 * 60 * 60 * 1000;

#[derive(Clone)]
pub struct Store {
    engine: Engine,
    pool: Pool,
    writer: Writer,
    /// Marks what this process is running, which ends with it.
    pub server_id: Arc<str>,
    pub changes: Arc<Changes>,
    /// A second database, in memory, for temporary chats. It is opened for the first of them.
    temporary: Arc<OnceCell<Store>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Engine {
    Sqlite,
    Postgres,
}

impl Store {
    /// Indexes new messages, and removes what has outlived its time.
    pub async fn keep_house(self) {
        let tidy = async {
            loop {
                tokio::time::sleep(HOUSEKEEPING).await;
                // A failure is in the log, and is tried again.
                let _ = self.purge(now_ms()).await;
                let _ = self.index_all().await;
            }
        };
        tokio::join!(tidy, self.keep_scrubbing());
    }

    async fn execute(&self, statement: rows::Statement) -> Result<(), Failure> {
        self.count_changed(statement).await.map(drop)
    }

    async fn count_changed(&self, statement: rows::Statement) -> Result<u64, Failure> {
        Ok(self.writer.write(|connection| Box::pin(statement.execute(connection))).await?.rows_affected())
    }

    /// The database that the chat, message or file with this id belongs in.
    async fn holding(&self, id: &str) -> Result<&Self, Failure> {
        if !is_temporary(id) {
            return Ok(self);
        }
        // Boxed, because every query's future would otherwise have room for it.
        let open = || -> BoxFuture<'static, _> { Box::pin(Self::in_memory(self.changes.clone())) };
        self.temporary.get_or_try_init(open).await.map_err(storage_failure)
    }

    /// The same, for adding something that belongs to a user.
    async fn holding_for(&self, user: &str, id: &str) -> Result<&Self, Failure> {
        let store = self.holding(id).await?;
        if is_temporary(id) {
            store
                .execute(sqlx::query("INSERT INTO users (id) VALUES ($1) ON CONFLICT DO NOTHING").bind(user.to_owned()))
                .await?;
        }
        Ok(store)
    }
}

pub fn new_id(is_temporary: bool) -> String {
    format!("{}{}", if is_temporary { TEMPORARY } else { "" }, uuid::Uuid::now_v7())
}

/// Logs the cause, which clients do not get.
fn storage_failure(error: sqlx::Error) -> Failure {
    // PostgreSQL takes no NUL. Texts go as JSON, so this was in an id or a name, and none that is stored has one.
    if error.as_database_error().and_then(|error| error.code()).as_deref() == Some("22021") {
        return Failure::new(Code::NotFound, "Nothing has a NUL character in its id or name.");
    }
    tracing::error!(%error, "the database failed");
    unavailable()
}

fn unavailable() -> Failure {
    Failure::new(
        Code::StorageFailed,
        "The database failed. Check the server's log and free disk space, then try again.",
    )
}

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
