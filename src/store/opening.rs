//! Finding a database, telling its version, and bringing it up to ours.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{AnyConnection, Connection, Executor, SqlStr};
use url::Url;

use super::folder::DATABASE;
use super::pool::{CONNECT_TIME, Pool};
use super::{Changes, Engine, FolderLock, Store, Writer, backup, new_id, private_file};
use crate::chat::one_line;

pub const VERSION: i64 = migrations(Engine::Sqlite).len() as i64;

/// Without the last two, the WAL would keep the size of its largest burst, and free pages the text that was deleted.
const SQLITE_SETUP: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
    PRAGMA journal_size_limit = 8000000; PRAGMA secure_delete = ON";
const MEMORY_SETUP: &str = "PRAGMA temp_store = MEMORY";
/// A replica that freezes while it writes must not keep the others waiting. Compiling a search takes longer than it.
const POSTGRES_SETUP: &str =
    "SET idle_in_transaction_session_timeout = '5s'; SET client_min_messages = warning; SET jit = off";

/// Released migrations never change: their checksums are stored.
const fn migrations(engine: Engine) -> [(&'static str, &'static str); 9] {
    let (search, search_by_user) = match engine {
        Engine::Sqlite => (include_str!("migrations/0005_search.sql"), include_str!("migrations/0009_search.sql")),
        Engine::Postgres => {
            (include_str!("migrations/0005_search_postgres.sql"), include_str!("migrations/0009_search_postgres.sql"))
        }
    };
    [
        ("chats", include_str!("migrations/0001_chats.sql")),
        ("connections", include_str!("migrations/0002_connections.sql")),
        ("files and approvals", include_str!("migrations/0003_files_and_approvals.sql")),
        ("history", include_str!("migrations/0004_history.sql")),
        ("search", search),
        ("changes", include_str!("migrations/0006_changes.sql")),
        ("team", include_str!("migrations/0007_team.sql")),
        ("shares", include_str!("migrations/0008_shares.sql")),
        ("search by user", search_by_user),
    ]
}

/// The URL may hold a password, and so this is not `Debug`.
#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(Url),
}

impl Location {
    pub fn in_folder(data_dir: &Path) -> Self {
        Self::Sqlite(data_dir.join(DATABASE))
    }

    /// Its schema's version, which is 0 before its first use. It changes nothing.
    pub async fn version(&self) -> Result<i64> {
        let no_entry = || format!("cannot read {self}. Run this as the server's user, or set BROOKLET_DATA_DIR");
        let has_table = match self {
            Self::Sqlite(path) if !path.try_exists().with_context(no_entry)? => return Ok(0),
            Self::Sqlite(_) => "SELECT 1 FROM sqlite_schema WHERE name = '_sqlx_migrations'",
            Self::Postgres(_) => "SELECT 1 WHERE to_regclass('_sqlx_migrations') IS NOT NULL",
        };
        let read = async {
            let mut connection = self.reader().await?;
            let mut version = 0;
            if connection.fetch_optional(has_table).await.map_err(plainly)?.is_some() {
                let latest = sqlx::query_scalar("SELECT COALESCE(MAX(version), 0) FROM _sqlx_migrations");
                version = latest.fetch_one(&mut connection).await.map_err(plainly)?;
            }
            connection.close().await?;
            anyhow::Ok(version)
        };
        let version = read.await.with_context(|| format!("could not open {self}"))?;
        ensure!(version <= VERSION, "{self} was written by a newer Brooklet. Upgrade to open it");
        Ok(version)
    }

    /// Reads a whole SQLite file for damage.
    pub async fn check_pages(&self) -> Result<()> {
        if let Self::Sqlite(_) = self {
            let verdict =
                sqlx::query_scalar::<_, String>("PRAGMA quick_check(1)").fetch_one(&mut self.reader().await?).await;
            let verdict = verdict.unwrap_or_else(|error| error.to_string());
            ensure!(
                verdict == "ok",
                "{self} is damaged ({}). `brooklet restore` puts a backup in its place",
                one_line(&verdict, 200)
            );
        }
        Ok(())
    }

    pub(super) async fn reader(&self) -> Result<AnyConnection> {
        sqlx::any::install_default_drivers();
        let url = self.url("?mode=ro")?;
        let connection = tokio::time::timeout(CONNECT_TIME, AnyConnection::connect(&url)).await;
        connection.context("it does not answer")?.map_err(plainly)
    }

    fn url(&self, sqlite_query: &str) -> Result<String> {
        match self {
            Self::Postgres(url) => Ok(url.to_string()),
            Self::Sqlite(path) => {
                // A URL would resolve `..` as text, which is wrong after a symbolic link.
                let url = Url::from_file_path(path.canonicalize()?);
                Ok(format!(
                    "sqlite://{}{sqlite_query}",
                    url.ok().context("its path cannot be written as a URL")?.path()
                ))
            }
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(f),
            Self::Postgres(url) => write!(f, "PostgreSQL at {}{}", url.host_str().unwrap_or_default(), url.path()),
        }
    }
}

impl Store {
    /// A SQLite file is backed up before it is migrated, which needs the lock on its folder: the caller's, or its own.
    pub async fn open(location: &Location, lock: Option<&FolderLock>) -> Result<Self> {
        let version = location.version().await?;
        let (mut engine, mut setup, mut _lock) = (Engine::Postgres, POSTGRES_SETUP, None);
        if let Location::Sqlite(path) = location {
            let folder = path.parent().unwrap_or(path);
            // SQLite gives its other files the permissions of this one.
            private_file(folder, DATABASE)?;
            if (1..VERSION).contains(&version) {
                _lock = lock
                    .is_none()
                    .then(|| FolderLock::acquire(folder))
                    .transpose()
                    .context("cannot upgrade the database")?;
                let copy = backup::kept_in(folder, &format!("before-version-{VERSION}"))?;
                backup::write(location, &copy).await.context("could not back the database up before upgrading it")?;
                tracing::info!(backup = %copy.display(), "upgrading the database");
            }
            (engine, setup) = (Engine::Sqlite, SQLITE_SETUP);
        }
        let opened = Self::connect(engine, &location.url("")?, setup, Arc::default()).await;
        opened.map_err(plainly).with_context(|| format!("could not open {location}"))
    }

    pub(super) async fn in_memory(changes: Arc<Changes>) -> sqlx::Result<Self> {
        Self::connect(Engine::Sqlite, &format!("sqlite:///{}?vfs=memdb&mode=rwc", new_id(true)), MEMORY_SETUP, changes)
            .await
    }

    async fn connect(engine: Engine, url: &str, setup: &'static str, changes: Arc<Changes>) -> sqlx::Result<Self> {
        let pool = Pool::connect(engine, url, setup).await?;
        let migration = |(version, (name, sql)): (i64, (&'static str, &'static str))| {
            Migration::new(version, name.into(), MigrationType::Simple, SqlStr::from_static(sql), false)
        };
        // On PostgreSQL it takes a lock, so replicas may start together.
        Migrator::with_migrations((1..).zip(migrations(engine)).map(migration).collect()).run(&pool.unlimited).await?;
        let writer = Writer::spawn(engine, pool.unlimited.clone()).await?;
        Ok(Self { engine, writer, pool, server_id: new_id(false).into(), changes, temporary: Arc::default() })
    }
}

/// sqlx repeats each cause in its own message.
pub(super) fn plainly(error: sqlx::Error) -> anyhow::Error {
    anyhow::anyhow!("{error}")
}
