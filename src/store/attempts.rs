//! Rate limits that all replicas share. Each is exact for any stretch of its length.

use std::time::Duration;

use sqlx::AnyConnection;

use super::{Store, hash, new_id};
use crate::chat::Failure;

pub struct Rate {
    /// What is counted, and for whom. Only its hash is stored.
    pub subject: String,
    pub limit: u32,
    pub window: Duration,
}

impl Store {
    /// Counts an attempt against every rate, and gives its id. If any has no room, it gives the time until it has.
    pub async fn attempt(&self, rates: Vec<Rate>, now: i64) -> Result<Result<String, Duration>, Failure> {
        let write = self.writer.write(move |connection| {
            Box::pin(async move {
                for rate in &rates {
                    if let Some(wait) = wait_for(connection, rate, 1, now).await? {
                        return Ok(Err(wait));
                    }
                }
                let id = new_id(false);
                for rate in &rates {
                    count(connection, rate, &id, now).await?;
                }
                Ok(Ok(id))
            })
        });
        write.await
    }

    pub async fn forget_attempt(&self, id: String) -> Result<(), Failure> {
        self.execute(sqlx::query("DELETE FROM attempts WHERE id = $1").bind(id)).await
    }
}

/// How long it is until so many more fit. They must be no more than the limit.
pub(super) async fn wait_for(
    connection: &mut AnyConnection,
    rate: &Rate,
    wanted: u32,
    now: i64,
) -> sqlx::Result<Option<Duration>> {
    let query = sqlx::query_scalar::<_, i64>(
        "SELECT expires_at FROM attempts WHERE subject = $1 AND expires_at > $2 ORDER BY expires_at DESC LIMIT 1 OFFSET $3",
    );
    let query = query.bind(hash(&rate.subject)).bind(now).bind(i64::from(rate.limit.saturating_sub(wanted)));
    Ok(query.fetch_optional(connection).await?.map(|end| Duration::from_millis(end.abs_diff(now))))
}

pub(super) async fn count(connection: &mut AnyConnection, rate: &Rate, id: &str, now: i64) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM attempts WHERE expires_at <= $1").bind(now).execute(&mut *connection).await?;
    let insert = sqlx::query("INSERT INTO attempts (id, subject, expires_at) VALUES ($1, $2, $3)");
    insert
        .bind(id)
        .bind(hash(&rate.subject))
        .bind(now + rate.window.as_millis() as i64)
        .execute(connection)
        .await
        .map(drop)
}
