//! Lists of a user's chats.

use sqlx::AssertSqlSafe;

use super::rows::{self, select_summaries};
use super::{Store, storage_failure};
use crate::chat::history::{ConversationList, ListQuery};
use crate::chat::{Code, Failure};

impl Store {
    /// Newest first.
    pub async fn conversations(
        &self,
        user: &str,
        wanted: &ListQuery,
        count: usize,
    ) -> Result<ConversationList, Failure> {
        if !wanted.q.trim().is_empty() {
            return self.search(user, &wanted.q, wanted.after.as_deref()).await;
        }
        let parse =
            |after: &'_ str| after.split_once('.').and_then(|(time, id)| Some((time.parse().ok()?, id.to_owned())));
        let (before_time, before_id) =
            wanted.after.as_deref().map_or(Some((i64::MAX, String::new())), parse).ok_or_else(bad_cursor)?;
        // Written out, because no index serves a condition that may be null.
        let pinned = wanted.pinned.map_or_default(|pinned| format!("AND c.pinned = {}", i64::from(pinned)));
        let folder = if wanted.folder.is_some() { "c.folder = $6" } else { "$6 = ''" };
        let sql = format!(
            "{} {pinned} AND {folder} ORDER BY c.updated_at DESC, c.id DESC LIMIT $5",
            select_summaries!(
                "WHERE c.user_id = $1 AND (c.updated_at, c.id) < ($2, $3) AND c.archived = $4 AND c.deleted_at IS NULL"
            )
        );
        let mut chats = sqlx::query(AssertSqlSafe(sql))
            .bind(user)
            .bind(before_time)
            .bind(before_id)
            .bind(i64::from(wanted.archived))
            .bind(count as i64 + 1)
            .bind(wanted.folder.as_deref().unwrap_or_default())
            .try_map(rows::summary)
            .fetch_all(&self.pool)
            .await
            .map_err(storage_failure)?;

        let has_more = chats.len() > count;
        chats.truncate(count);
        let next = chats.last().filter(|_| has_more).map(|last| format!("{}.{}", last.updated_at, last.id));
        Ok(ConversationList { conversations: chats.into_iter().map(Into::into).collect(), next })
    }

    /// A folder is there for as long as a chat that is not archived is in it.
    pub async fn folders(&self, user: &str) -> Result<Vec<String>, Failure> {
        let query = sqlx::query_scalar(
            "SELECT DISTINCT folder FROM conversations
            WHERE user_id = $1 AND archived = 0 AND pinned IN (0, 1) AND folder > '' AND deleted_at IS NULL ORDER BY folder",
        );
        query.bind(user).fetch_all(&self.pool).await.map_err(storage_failure)
    }

    /// Of all the user's chats, oldest first.
    pub async fn conversation_ids(&self, user: &str) -> Result<Vec<String>, Failure> {
        let query = sqlx::query_scalar(
            "SELECT id FROM conversations WHERE user_id = $1 AND deleted_at IS NULL ORDER BY updated_at, id",
        );
        query.bind(user).fetch_all(&self.pool).await.map_err(storage_failure)
    }
}

pub(super) fn bad_cursor() -> Failure {
    Failure::new(Code::BadRequest, "`after` must be the `next` of an earlier page.")
}
