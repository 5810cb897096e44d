//! Takes the words of deleted messages out of SQLite's files. FTS5 only marks them, and the WAL has old pages.

use std::time::Instant;

use sqlx::{AnyConnection, Executor};

use super::{Engine, HOUSEKEEPING, Store, storage_failure};
use crate::chat::Failure;

/// Bounds how long the writer is kept from answers.
const PAGES_AT_A_TIME: i64 = 200;
/// A scrub rewrites the whole index, so it gets only one part in so many of the time.
const REST_FACTOR: u32 = 100;
/// Without waiting for readers, since the writer would have to wait too. The second timeout is sqlx's own.
const EMPTY_THE_WAL: &str = "PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 5000";

impl Store {
    pub(super) async fn keep_scrubbing(&self) {
        if self.engine != Engine::Sqlite {
            return;
        }
        loop {
            tokio::time::sleep(HOUSEKEEPING).await;
            let start = Instant::now();
            // A failure is in the log, and is tried again.
            if self.scrub().await.is_ok_and(|has_scrubbed| has_scrubbed) {
                tokio::time::sleep(start.elapsed() * REST_FACTOR).await;
            }
        }
    }

    async fn scrub(&self) -> Result<bool, Failure> {
        let last = sqlx::query_scalar::<_, i64>("SELECT id FROM search_debris ORDER BY id DESC LIMIT 1");
        let Some(last) = last.fetch_optional(&self.pool).await.map_err(storage_failure)? else { return Ok(false) };
        // A negative number begins a merge of everything, and a positive one goes on with it.
        let mut pages = -PAGES_AT_A_TIME;
        while self.writer.write(move |connection| Box::pin(merge(connection, pages))).await? {
            pages = PAGES_AT_A_TIME;
        }
        self.execute(sqlx::query("DELETE FROM search_debris WHERE id <= $1").bind(last)).await?;
        // If it is in use, later writes go over those pages.
        self.pool.execute(EMPTY_THE_WAL).await.map(|_| true).map_err(storage_failure)
    }
}

/// Says whether there was anything to merge, which FTS5 tells by changing more than one row.
async fn merge(connection: &mut AnyConnection, pages: i64) -> sqlx::Result<bool> {
    let changes = || sqlx::query_scalar::<_, i64>("SELECT total_changes()");
    let before = changes().fetch_one(&mut *connection).await?;
    sqlx::query("INSERT INTO search (search, rank) VALUES ('merge', $1)").bind(pages).execute(&mut *connection).await?;
    Ok(changes().fetch_one(connection).await? - before > 1)
}
