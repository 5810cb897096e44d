//! Whole copies of a database. A backup is always a SQLite file, and restores into either engine.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use sqlx::any::{AnyArguments, AnyRow, AnyTypeInfoKind};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AnyConnection, Arguments, AssertSqlSafe, Column, ConnectOptions, Connection, Executor, Row, ValueRef};
use tempfile::{NamedTempFile, TempDir};

use super::folder::DATABASE;
use super::opening::plainly;
use super::{FolderLock, Location, Store, VERSION, private_file};

/// Each after those that it refers to. The search index is built anew, and the rest concerns only running servers.
pub const TABLES: [&str; 15] = [
    "users",
    "credentials",
    "team",
    "team_presets",
    "connections",
    "allowed_tools",
    "presets",
    "usage",
    "claims",
    "conversations",
    "messages",
    "pieces",
    "files",
    "conversation_files",
    "shares",
];
const ROWS_PER_STATEMENT: usize = 200;
const BYTES_PER_STATEMENT: usize = 4 << 20;
const SCRATCH_PREFIX: &str = ".brooklet-";

/// Writes the database as it is at one moment, while it is in use. The file is private, and appears only when whole.
pub async fn write(source: &Location, path: &Path) -> Result<()> {
    ensure!(!path.exists(), "{} exists already. Name another file", path.display());
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    let (mut sqlite, mut _scratch) = (source.clone(), None);
    if let Location::Postgres(_) = source {
        let advice = "Use the Brooklet that serves it, or pg_dump";
        ensure!(source.version().await? == VERSION, "{source} is from an older Brooklet. {advice}");
        sqlite = Location::in_folder(_scratch.insert(TempDir::with_prefix_in(SCRATCH_PREFIX, folder)?).path());
        copy(source, &Box::pin(Store::open(&sqlite, None)).await?).await?;
    }
    let file = NamedTempFile::with_prefix_in(SCRATCH_PREFIX, folder)?;
    let name = file.path().to_str().context("its path is not UTF-8")?;
    let mut connection = sqlite.reader().await?;
    sqlx::query("VACUUM INTO $1").bind(name).execute(&mut connection).await.map_err(plainly)?;
    connection.close().await?;
    file.as_file().sync_all()?;
    Ok(file.persist_noclobber(&path).map(drop)?)
}

/// A SQLite database that is there already is set aside, and its new path is given. PostgreSQL must be unused.
pub async fn restore(backup: &Path, target: &Location, data_dir: &Path) -> Result<Option<PathBuf>> {
    let _lock = FolderLock::acquire(data_dir)?;
    ensure!(backup.is_file(), "there is no such file");
    let source = Location::Sqlite(backup.into());
    ensure!(source.version().await? > 0, "it is not a backup of Brooklet's");
    // Reading every row into a copy also shows that the backup is whole.
    let scratch = TempDir::with_prefix_in(SCRATCH_PREFIX, data_dir)?;
    write(&source, &scratch.path().join(DATABASE)).await?;

    let keeps_revocations = match target {
        // It may be damaged, which is a reason to restore.
        Location::Sqlite(path) if path.exists() => keep_revocations(scratch.path(), path).await.unwrap_or(false),
        _ => false,
    };
    if !keeps_revocations {
        tracing::warn!(
            "accounts, passwords, tokens and links are as in the backup. End again any that you ended since"
        );
    }

    let Location::Sqlite(path) = target else {
        let source = Location::in_folder(scratch.path());
        Store::open(&source, None).await?;
        return fill(target, &source).await.map(|()| None);
    };
    let kept = path.exists().then(|| kept_in(data_dir, "before-restore")).transpose()?;
    for suffix in ["-shm", "-wal", ""] {
        let with_suffix = |path: &Path| PathBuf::from(format!("{}{suffix}", path.display()));
        match &kept {
            _ if !with_suffix(path).exists() => {}
            Some(kept) => fs::rename(with_suffix(path), with_suffix(kept))?,
            None => fs::remove_file(with_suffix(path))?,
        }
    }
    fs::rename(scratch.path().join(DATABASE), path)?;
    Ok(kept)
}

/// Takes away in a restored copy what access the present database no longer gives, if both are of one installation.
async fn keep_revocations(folder: &Path, present: &Path) -> sqlx::Result<bool> {
    let mut copy = SqliteConnectOptions::new().filename(folder.join(DATABASE)).connect().await?;
    sqlx::query("ATTACH $1 AS present").bind(present.to_string_lossy()).execute(&mut copy).await?;
    let in_both = "SELECT 1 FROM conversations JOIN present.conversations USING (id)
        UNION ALL SELECT 1 FROM users JOIN present.users USING (id) WHERE id <> 'owner'
        UNION ALL SELECT 1 FROM credentials JOIN present.credentials USING (secret_hash) LIMIT 1";
    let is_related = copy.fetch_optional(in_both).await?.is_some();
    if is_related {
        copy.execute(
            "BEGIN;
            DELETE FROM main.credentials WHERE secret_hash NOT IN (SELECT secret_hash FROM present.credentials);
            DELETE FROM main.shares WHERE token NOT IN (SELECT token FROM present.shares);
            UPDATE main.users SET disabled = 1 WHERE id NOT IN (SELECT id FROM present.users);
            UPDATE main.users AS old SET is_admin = now.is_admin, disabled = now.disabled,
                password_hash = now.password_hash, allowance = now.allowance
            FROM present.users AS now WHERE now.id = old.id;
            COMMIT",
        )
        .await?;
    }
    copy.close().await.map(|()| is_related)
}

/// Copies a database of our version into one that is unused.
pub async fn fill(target: &Location, source: &Location) -> Result<()> {
    let store = Store::open(target, None).await?;
    copy(source, &store).await?;
    store.index_all().await?;
    Ok(store.update_statistics().await?)
}

/// A new path among the copies that Brooklet makes unasked.
pub(super) fn kept_in(data_dir: &Path, reason: &str) -> Result<PathBuf> {
    let folder = data_dir.join("backups");
    let name = format!("{}-{reason}.db", jiff::Timestamp::now().strftime("%F-%H%M%S%.3f"));
    // For the folder's sake.
    private_file(&folder, &name)?;
    fs::remove_file(folder.join(&name))?;
    Ok(folder.join(name))
}

/// In one transaction on each side.
async fn copy(source: &Location, target: &Store) -> Result<()> {
    let mut from = source.reader().await?;
    let begin = if let Location::Postgres(_) = source { "BEGIN ISOLATION LEVEL REPEATABLE READ" } else { "BEGIN" };
    from.execute(begin).await?;
    // Not through the writer, which gives a transaction only so long.
    let mut to = target.pool.unlimited.begin_with(target.engine.begin_writing()).await.map_err(plainly)?;
    let used = "SELECT id FROM conversations UNION ALL SELECT id FROM connections
        UNION ALL SELECT id FROM users WHERE id <> 'owner' LIMIT 1";
    let is_unused = to.fetch_optional(used).await.map_err(plainly)?.is_none();
    ensure!(is_unused, "the database to copy into has chats, users or connections already. Give an empty one");
    for table in TABLES.iter().rev() {
        to.execute(AssertSqlSafe(format!("DELETE FROM {table}"))).await.map_err(plainly)?;
    }
    for table in TABLES {
        copy_table(table, &mut from, &mut to).await.map_err(plainly)?;
    }
    to.commit().await.map_err(plainly)
}

async fn copy_table(table: &str, from: &mut AnyConnection, to: &mut AnyConnection) -> sqlx::Result<()> {
    let (mut rows, mut batch) = (from.fetch(AssertSqlSafe(format!("SELECT * FROM {table}"))), Batch::default());
    while let Some(row) = rows.try_next().await? {
        batch.add(&row)?;
        if batch.rows.len() == ROWS_PER_STATEMENT || batch.bytes >= BYTES_PER_STATEMENT {
            std::mem::take(&mut batch).insert(table, to).await?;
        }
    }
    batch.insert(table, to).await
}

#[derive(Default)]
struct Batch {
    columns: Vec<String>,
    rows: Vec<String>,
    arguments: AnyArguments,
    bytes: usize,
}

impl Batch {
    fn add(&mut self, row: &AnyRow) -> sqlx::Result<()> {
        if self.columns.is_empty() {
            self.columns.extend(row.columns().iter().map(|column| column.name().into()));
        }
        let mut values = Vec::new();
        for index in 0..row.len() {
            let value = row.try_get_raw(index)?;
            let added = match value.type_info().kind() {
                // Written out, because PostgreSQL wants a type even for a null parameter.
                _ if value.is_null() => {
                    values.push("NULL".into());
                    continue;
                }
                AnyTypeInfoKind::Text => {
                    self.arguments.add(row.try_get(index).inspect(|text: &String| self.bytes += text.len())?)
                }
                AnyTypeInfoKind::Blob => {
                    self.arguments.add(row.try_get(index).inspect(|data: &Vec<u8>| self.bytes += data.len())?)
                }
                AnyTypeInfoKind::Double => self.arguments.add(row.try_get::<f64, _>(index)?),
                _ => self.arguments.add(row.try_get::<i64, _>(index)?),
            };
            added.map_err(sqlx::Error::Encode)?;
            values.push(format!("${}", self.arguments.len()));
        }
        self.rows.push(format!("({})", values.join(", ")));
        Ok(())
    }

    async fn insert(self, table: &str, connection: &mut AnyConnection) -> sqlx::Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let sql = format!("INSERT INTO {table} ({}) VALUES {}", self.columns.join(", "), self.rows.join(", "));
        sqlx::query_with(AssertSqlSafe(sql), self.arguments).persistent(false).execute(connection).await.map(drop)
    }
}
