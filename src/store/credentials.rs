//! Secrets that let someone in. Only the SHA-256 of each is kept.

use std::time::Duration;

use sha2::{Digest, Sha256};
use sqlx::AnyConnection;

use super::users::{self, select_accounts};
use super::{Store, storage_failure};
use crate::chat::history::MAX_NAME_CHARS;
use crate::chat::team::{Account, Credential, Rank};
use crate::chat::{Code, Failure, one_line};

const DAY: u64 = 24 * 60 * 60;
/// Of one kind, for one user.
const MAX_KEPT: i64 = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Signs its user in, once.
    Link,
    Session,
    Token,
    /// Makes a new account, once. Its user is the admin who made it.
    Invitation,
    /// Sets its user's password, once.
    Reset,
}

impl Kind {
    pub fn lifetime(self) -> Option<Duration> {
        let days = match self {
            Self::Link | Self::Reset => 1,
            Self::Invitation => 7,
            // The longest that browsers keep a cookie.
            Self::Session => 400,
            Self::Token => return None,
        };
        Some(Duration::from_secs(days * DAY))
    }

    pub(super) fn as_str(self) -> &'static str {
        ["link", "session", "token", "invitation", "reset"][self as usize]
    }
}

pub struct NewCredential {
    pub kind: Kind,
    pub lifetime: Option<Duration>,
    pub label: String,
    pub address: String,
    /// That of an invitation's new account.
    pub role: Rank,
}

impl From<Kind> for NewCredential {
    fn from(kind: Kind) -> Self {
        Self { kind, lifetime: kind.lifetime(), label: String::new(), address: String::new(), role: Rank::Member }
    }
}

impl Store {
    /// Returns its secret.
    pub async fn create_credential(
        &self,
        user: &str,
        new: impl Into<NewCredential>,
        now: i64,
    ) -> Result<String, Failure> {
        let (new, user) = (new.into(), user.to_owned());
        // So that scanners for leaked secrets can know a token.
        let secret = format!("{}{}", if new.kind == Kind::Token { "brooklet_" } else { "" }, new_secret()?);
        let hash = hash(&secret);
        self.writer
            .write(move |connection| Box::pin(async move { insert(connection, &hash, &user, &new, now).await }))
            .await??;
        Ok(secret)
    }

    /// Whose it is, unless it has expired or they are disabled.
    pub async fn holder(&self, kind: Kind, secret: &str, now: i64) -> Result<Option<Account>, Failure> {
        let query = sqlx::query(select_accounts!(
            "JOIN credentials c ON c.user_id = u.id
            WHERE c.secret_hash = $1 AND c.kind = $2 AND c.expires_at > $3 AND u.disabled = 0
                AND (u.vouched_until IS NULL OR u.vouched_until > $3)"
        ));
        let query = query.bind(hash(secret)).bind(kind.as_str()).bind(now).try_map(users::account);
        query.fetch_optional(&self.pool).await.map_err(storage_failure)
    }

    /// Uses up a single-use one, and gives its user. `None` if it is unknown, used or expired.
    pub async fn spend(&self, kind: Kind, secret: &str, now: i64) -> Result<Option<String>, Failure> {
        let delete = sqlx::query_scalar::<_, String>(
            "DELETE FROM credentials WHERE secret_hash = $1 AND kind = $2 AND expires_at > $3 RETURNING user_id",
        );
        let delete = delete.bind(hash(secret)).bind(kind.as_str()).bind(now);
        Ok(self.writer.write(|connection| Box::pin(delete.fetch_all(connection))).await?.pop())
    }

    /// Newest first. Without a user, everyone's. An id is a hash, and opens nothing.
    pub async fn credentials(&self, kind: Kind, user: Option<&str>, now: i64) -> Result<Vec<Credential>, Failure> {
        let query = sqlx::query_as(
            "SELECT secret_hash, label, address, created_at, expires_at FROM credentials
            WHERE kind = $1 AND user_id = COALESCE($2, user_id) AND expires_at > $3 ORDER BY created_at DESC",
        );
        let found =
            query.bind(kind.as_str()).bind(user).bind(now).fetch_all(&self.pool).await.map_err(storage_failure)?;
        let credential = |(id, label, address, created_at, end)| Credential {
            id,
            label,
            address,
            created_at,
            expires_at: Some(end).filter(|&end| end < i64::MAX),
        };
        Ok(found.into_iter().map(credential).collect())
    }

    /// Without a user, anyone's.
    pub async fn revoke(&self, kind: Kind, user: Option<&str>, id: &str) -> Result<(), Failure> {
        let delete = sqlx::query(
            "DELETE FROM credentials WHERE kind = $1 AND user_id = COALESCE($2, user_id) AND secret_hash = $3",
        );
        self.execute(delete.bind(kind.as_str()).bind(user.map(String::from)).bind(id.to_owned())).await
    }

    /// All of a user's of one kind, but for the one with the id `kept`.
    pub async fn revoke_all(&self, kind: Kind, user: &str, kept: &str) -> Result<(), Failure> {
        let delete = sqlx::query("DELETE FROM credentials WHERE kind = $1 AND user_id = $2 AND secret_hash <> $3");
        self.execute(delete.bind(kind.as_str()).bind(user.to_owned()).bind(kept.to_owned())).await
    }
}

async fn insert(
    connection: &mut AnyConnection,
    hash: &str,
    user: &str,
    new: &NewCredential,
    now: i64,
) -> sqlx::Result<Result<(), Failure>> {
    sqlx::query("DELETE FROM credentials WHERE expires_at <= $1").bind(now).execute(&mut *connection).await?;
    let count = sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM credentials WHERE user_id = $1 AND kind = $2");
    let is_full = count.bind(user).bind(new.kind.as_str()).fetch_one(&mut *connection).await? >= MAX_KEPT;
    if is_full && matches!(new.kind, Kind::Token | Kind::Invitation) {
        return Ok(Err(Failure::new(Code::TooLarge, format!("You have {MAX_KEPT} of these. Revoke some first."))));
    }
    sqlx::query(
        "INSERT INTO credentials (secret_hash, kind, user_id, created_at, expires_at, label, address, invites_admin)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
    )
    .bind(hash)
    .bind(new.kind.as_str())
    .bind(user)
    .bind(now)
    .bind(new.lifetime.map_or(i64::MAX, |lifetime| now + lifetime.as_millis() as i64))
    .bind(one_line(&new.label, MAX_NAME_CHARS))
    .bind(&new.address)
    .bind(i64::from(new.role == Rank::Admin))
    .execute(connection)
    .await
    .map(|_| Ok(()))
}

pub fn new_secret() -> Result<String, Failure> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes)
        .map_err(|error| Failure::new(Code::Internal, format!("The system gave no random numbers: {error}.")))?;
    Ok(hex::encode(bytes))
}

pub fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}
