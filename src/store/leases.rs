//! Which servers are alive on a PostgreSQL database. Times are the database's, so servers' clocks need not agree.
//!
//! These statements pass the writer by, so that a long write elsewhere cannot cost a server its lease.

use std::time::Duration;

use super::{Store, storage_failure};
use crate::chat::Failure;

pub const RENEWAL_INTERVAL: Duration = Duration::from_secs(2);
pub const LEASE_TIME: Duration = Duration::from_secs(10);

macro_rules! with_now {
    ($before:literal, $after:literal) => {
        concat!($before, " CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT) ", $after)
    };
}

impl Store {
    /// Says whether this server had one until now.
    pub async fn renew_lease(&self, has_bus: bool) -> Result<bool, Failure> {
        let renew = sqlx::query_scalar::<_, i64>(with_now!(
            "WITH held AS (SELECT id FROM servers WHERE id = $1) INSERT INTO servers (id, has_bus, seen_at) VALUES ($1, $2,",
            ") ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at RETURNING (SELECT COUNT(*) FROM held)"
        ));
        Ok(renew
            .bind(&*self.server_id)
            .bind(i64::from(has_bus))
            .fetch_one(&self.pool)
            .await
            .map_err(storage_failure)?
            > 0)
    }

    pub async fn end_lapsed_leases(&self) -> Result<(), Failure> {
        let delete = sqlx::query(with_now!("DELETE FROM servers WHERE seen_at <", "- $1"));
        delete.bind(LEASE_TIME.as_millis() as i64).execute(&self.pool).await.map(drop).map_err(storage_failure)
    }

    pub async fn end_lease(&self) -> Result<(), Failure> {
        let delete = sqlx::query("DELETE FROM servers WHERE id = $1").bind(&*self.server_id);
        delete.execute(&self.pool).await.map(drop).map_err(storage_failure)
    }

    /// Whether there is another that this one cannot tell anything, because one of them has no Redis.
    pub async fn has_unreachable_server(&self) -> Result<bool, Failure> {
        let query = sqlx::query(
            "SELECT 1 FROM servers a JOIN servers b ON b.id <> a.id WHERE a.id = $1 AND 0 IN (a.has_bus, b.has_bus) LIMIT 1",
        )
        .bind(&*self.server_id);
        Ok(query.fetch_optional(&self.pool).await.map_err(storage_failure)?.is_some())
    }

    /// For an answer that another server is writing. That one finds it even while Redis is down.
    pub async fn ask_to_stop(&self, id: &str) -> Result<(), Failure> {
        let update = sqlx::query("UPDATE messages SET stop_asked = 1 WHERE id = $1 AND status = 'streaming'");
        self.execute(update.bind(id.to_owned())).await
    }

    pub async fn asked_to_stop(&self) -> Result<Vec<String>, Failure> {
        let query = sqlx::query_scalar(
            "SELECT id FROM messages WHERE status = 'streaming' AND server_id = $1 AND stop_asked = 1",
        );
        query.bind(&*self.server_id).fetch_all(&self.pool).await.map_err(storage_failure)
    }
}
