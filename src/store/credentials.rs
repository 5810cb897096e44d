//! Single-use sign-in links, and the sessions that they open.

use std::time::Duration;

use sha2::{Digest, Sha256};
use sqlx::AnyConnection;

use super::{Store, storage_failure};
use crate::chat::{Code, Failure};

const DAY: u64 = 24 * 60 * 60;
pub const LINK_LIFETIME: Duration = Duration::from_secs(DAY);
/// The longest that browsers keep a cookie.
pub const SESSION_LIFETIME: Duration = Duration::from_secs(400 * DAY);

impl Store {
    /// Returns the link's secret.
    pub async fn create_link(&self, user: &str, now: i64) -> Result<String, Failure> {
        let secret = new_secret()?;
        let (hash, user) = (hash(&secret), user.to_owned());
        self.writer
            .write(move |connection| {
                Box::pin(async move {
                    sqlx::query("DELETE FROM credentials WHERE expires_at <= $1")
                        .bind(now)
                        .execute(&mut *connection)
                        .await?;
                    insert(connection, "link", &hash, &user, now, LINK_LIFETIME).await
                })
            })
            .await?;
        Ok(secret)
    }

    /// Spends a link, and returns the secret of a new session. `None` if the link is unknown, used or expired.
    pub async fn redeem_link(&self, link_secret: &str, now: i64) -> Result<Option<String>, Failure> {
        let secret = new_secret()?;
        let spend = sqlx::query_scalar::<_, String>(
            "DELETE FROM credentials WHERE secret_hash = $1 AND kind = 'link' AND expires_at > $2 RETURNING user_id",
        )
        .bind(hash(link_secret))
        .bind(now);
        self.writer
            .write(move |connection| {
                Box::pin(async move {
                    let Some(user) = spend.fetch_all(&mut *connection).await?.pop() else { return Ok(None) };
                    insert(connection, "session", &hash(&secret), &user, now, SESSION_LIFETIME).await?;
                    Ok(Some(secret))
                })
            })
            .await
    }

    pub async fn session_user(&self, secret: &str, now: i64) -> Result<Option<String>, Failure> {
        sqlx::query_scalar(
            "SELECT user_id FROM credentials WHERE secret_hash = $1 AND kind = 'session' AND expires_at > $2",
        )
        .bind(hash(secret))
        .bind(now)
        .fetch_optional(&self.pool)
        .await
        .map_err(storage_failure)
    }
}

async fn insert(
    connection: &mut AnyConnection,
    kind: &str,
    hash: &str,
    user: &str,
    now: i64,
    lifetime: Duration,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO credentials (secret_hash, kind, user_id, created_at, expires_at) VALUES ($1, $2, $3, $4, $5)",
    )
    .bind(hash)
    .bind(kind)
    .bind(user)
    .bind(now)
    .bind(now + lifetime.as_millis() as i64)
    .execute(connection)
    .await
    .map(drop)
}

pub(super) fn new_secret() -> Result<String, Failure> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes)
        .map_err(|error| Failure::new(Code::Internal, format!("The system gave no random numbers: {error}.")))?;
    Ok(hex::encode(bytes))
}

fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}
