//! All SQL. It goes through sqlx's `Any` driver and keeps to what SQLite and PostgreSQL share, except for search.

mod allowed_tools;
mod answers;
mod changes;
mod connections;
mod conversations;
mod copies;
mod credentials;
mod deletion;
mod files;
mod listing;
mod mending;
mod profiles;
mod rows;
mod search;
mod shares;
mod terms;
mod writer;

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures_util::future::BoxFuture;
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AnyPool, Executor, SqlStr};
use tokio::sync::OnceCell;
use url::Url;

pub use answers::{Begun, Parent, Piece, Turn};
pub use changes::{Changed, Changes};
pub use connections::SavedConnection;
pub use copies::Added;
pub use credentials::{LINK_LIFETIME, SESSION_LIFETIME};
pub use deletion::{TEMPORARY_LIFETIME, UNDO_TIME};
pub use files::{StoredFile, UNSENT_LIFETIME};
pub use shares::Snapshot;
use writer::Writer;

use crate::chat::{Code, Failure, TEMPORARY, is_temporary};

/// The user that every installation starts with.
pub const OWNER: &str = "owner";

/// Released migrations never change: their checksums are stored.
const MIGRATIONS: &[(&str, &str)] = &[
    ("chats", include_str!("migrations/0001_chats.sql")),
    ("connections", include_str!("migrations/0002_connections.sql")),
    ("files and approvals", include_str!("migrations/0003_files_and_approvals.sql")),
    ("history", include_str!("migrations/0004_history.sql")),
    ("search", include_str!("migrations/0005_search.sql")),
    ("changes", include_str!("migrations/0006_changes.sql")),
];
const SQLITE_SETUP: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON";
const MEMORY_SETUP: &str = "PRAGMA temp_store = MEMORY";
const HOUSEKEEPING: Duration = Duration::from_secs(5);
const DATABASE: &str = "brooklet.db";
const MAX_CONNECTIONS: u32 = 5;

#[derive(Clone)]
pub struct Store {
    pool: AnyPool,
    writer: Writer,
    pub changes: Arc<Changes>,
    /// A second database, in memory, for temporary chats. It is opened for the first of them.
    temporary: Arc<OnceCell<Store>>,
}

/// The right to run answers in a data folder. The system releases it however the process ends,
/// so its holder knows that any answer still marked as running has lost its owner.
pub struct Lease {
    _locked: fs::File,
}

impl Lease {
    pub fn acquire(data_dir: &Path) -> anyhow::Result<Self> {
        let file = private_file(data_dir, "serve.lock")?;
        match file.try_lock() {
            Ok(()) => Ok(Self { _locked: file }),
            Err(fs::TryLockError::WouldBlock) => anyhow::bail!(
                "another Brooklet is serving {}. Stop it, or set BROOKLET_DATA_DIR to another folder",
                data_dir.display()
            ),
            Err(fs::TryLockError::Error(error)) => Err(error).context("could not lock the data folder"),
        }
    }
}

impl Store {
    pub fn exists(data_dir: &Path) -> bool {
        data_dir.join(DATABASE).exists()
    }

    pub async fn open(data_dir: &Path) -> anyhow::Result<Self> {
        // SQLite gives its other files the permissions of this one.
        private_file(data_dir, DATABASE)?;
        let path = std::path::absolute(data_dir.join(DATABASE))?;
        let url = Url::from_file_path(&path).ok().context("the data folder's path cannot be written as a URL")?;

        let opened = Self::connect(&format!("sqlite://{}", url.path()), SQLITE_SETUP, Arc::default()).await;
        opened.map_err(|error| match error {
            sqlx::Error::Migrate(error) if matches!(*error, MigrateError::VersionMissing(_)) => {
                anyhow::anyhow!("{} was written by a newer Brooklet. Upgrade to open it", path.display())
            }
            other => anyhow::Error::new(other).context(format!("could not open {}", path.display())),
        })
    }

    /// Indexes new messages, and removes what has outlived its time.
    pub async fn keep_house(self) -> ! {
        loop {
            tokio::time::sleep(HOUSEKEEPING).await;
            // A failure is in the log, and is tried again.
            let _ = self.purge(now_ms()).await;
            let _ = self.index_all().await;
        }
    }

    async fn connect(url: &str, setup: &'static str, changes: Arc<Changes>) -> sqlx::Result<Self> {
        sqlx::any::install_default_drivers();
        let pool = AnyPoolOptions::new()
            .max_connections(MAX_CONNECTIONS)
            .test_before_acquire(false)
            .after_connect(move |connection, _| Box::pin(async move { connection.execute(setup).await.map(drop) }))
            .acquire_timeout(Duration::from_secs(10))
            .connect(url)
            .await?;
        let migration = |(version, &(name, sql)): (i64, &(&'static str, &'static str))| {
            Migration::new(version, name.into(), MigrationType::Simple, SqlStr::from_static(sql), false)
        };
        Migrator::with_migrations((1..).zip(MIGRATIONS).map(migration).collect()).run(&pool).await?;
        Ok(Self { writer: Writer::spawn(pool.acquire().await?), pool, changes, temporary: Arc::default() })
    }

    async fn execute(&self, statement: rows::Statement) -> Result<(), Failure> {
        self.writer.write(|connection| Box::pin(statement.execute(connection))).await.map(drop)
    }

    /// The database that the chat, message or file with this id belongs in.
    async fn holding(&self, id: &str) -> Result<&Self, Failure> {
        if !is_temporary(id) {
            return Ok(self);
        }
        // Boxed, because every query's future would otherwise have room for it.
        let open = || -> BoxFuture<'static, _> {
            let (url, changes) = (format!("sqlite:///{}?vfs=memdb&mode=rwc", new_id(true)), self.changes.clone());
            Box::pin(async move { Self::connect(&url, MEMORY_SETUP, changes).await })
        };
        self.temporary.get_or_try_init(open).await.map_err(storage_failure)
    }
}

pub fn new_id(is_temporary: bool) -> String {
    format!("{}{}", if is_temporary { TEMPORARY } else { "" }, uuid::Uuid::now_v7())
}

/// Opens a file in the data folder, creating both so that only this user can read them.
pub fn private_file(data_dir: &Path, name: &str) -> anyhow::Result<fs::File> {
    let open = || {
        fs::create_dir_all(data_dir)?;
        let mut options = fs::File::options();
        #[cfg(unix)]
        {
            use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
            // Only the folder's owner may do this, which a mounted volume's user need not be. The files are private anyway.
            let _ = fs::set_permissions(data_dir, fs::Permissions::from_mode(0o700));
            options.mode(0o600);
        }
        options.create(true).append(true).open(data_dir.join(name))
    };
    open()
        .with_context(|| format!("cannot write to {}. Set BROOKLET_DATA_DIR to a writable folder", data_dir.display()))
}

/// Logs the cause, which clients do not get.
fn storage_failure(error: sqlx::Error) -> Failure {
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
