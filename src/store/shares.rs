//! Snapshots of chats, for anyone who has the link.

use super::credentials::new_secret;
use super::{Store, now_ms, rows, storage_failure};
use crate::chat::history::{Said, Share};
use crate::chat::{Code, Failure, Summary};

/// For a share `s` of a chat `c`. A message is deleted with all that follows it, so the last one tells for all.
macro_rules! is_not_deleted {
    () => {
        "c.deleted_at IS NULL AND NOT EXISTS (SELECT 1 FROM messages WHERE id = s.last_message_id AND deleted_at >= 0)"
    };
}

pub struct Snapshot {
    /// Whose files it shows.
    pub user: String,
    pub title: String,
    pub created_at: i64,
    pub messages: Vec<Said>,
}

impl Store {
    /// The caller has read `chat` as its owner.
    pub async fn share(&self, chat: &Summary, messages: &[Said]) -> Result<Share, Failure> {
        let share = Share {
            token: new_secret()?,
            conversation_id: chat.id.clone(),
            title: chat.title.clone(),
            created_at: now_ms(),
        };
        let insert = sqlx::query(
            "INSERT INTO shares (token, conversation_id, created_at, title, messages, last_message_id)
            SELECT $1, id, $3, $4, $5, (SELECT id FROM messages WHERE id = $6) FROM conversations WHERE id = $2",
        )
        .bind(share.token.clone())
        .bind(chat.id.clone())
        .bind(share.created_at)
        .bind(chat.title.clone())
        .bind(rows::to_json(&messages).map_err(storage_failure)?)
        .bind(chat.current_id.clone());
        self.execute(insert).await.map(|()| share)
    }

    /// Newest first.
    pub async fn shares(&self, user: &str) -> Result<Vec<Share>, Failure> {
        let query = sqlx::query_as(concat!(
            "SELECT s.token, c.id, s.title, s.created_at FROM shares s CROSS JOIN conversations c
            WHERE c.id = s.conversation_id AND c.user_id = $1 AND ",
            is_not_deleted!(),
            " ORDER BY s.created_at DESC",
        ));
        let found = query.bind(user).fetch_all(&self.pool).await.map_err(storage_failure)?;
        Ok(found
            .into_iter()
            .map(|(token, conversation_id, title, created_at)| Share { token, conversation_id, title, created_at })
            .collect())
    }

    pub async fn revoke_share(&self, user: &str, token: &str) -> Result<(), Failure> {
        let delete = sqlx::query(
            "DELETE FROM shares WHERE token = $1
            AND EXISTS (SELECT 1 FROM conversations c WHERE c.id = shares.conversation_id AND c.user_id = $2)",
        );
        self.execute(delete.bind(token.to_owned()).bind(user.to_owned())).await
    }

    pub async fn snapshot(&self, token: &str) -> Result<Snapshot, Failure> {
        let query = sqlx::query_as::<_, (String, String, i64, String)>(concat!(
            "SELECT c.user_id, s.title, s.created_at, s.messages FROM shares s JOIN conversations c ON c.id = s.conversation_id
            JOIN users u ON u.id = c.user_id WHERE s.token = $1 AND u.disabled = 0 AND ", is_not_deleted!(),
        ));
        let found = query.bind(token).fetch_optional(&self.pool).await.map_err(storage_failure)?;
        let (user, title, created_at, messages) =
            found.ok_or_else(|| Failure::new(Code::NotFound, "This link has been revoked, or never was one."))?;
        Ok(Snapshot { user, title, created_at, messages: rows::from_json(&messages).map_err(storage_failure)? })
    }
}
