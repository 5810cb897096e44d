//! Deleting chats and messages. Each is hidden at once, and removed once the time to undo that is over.

use std::collections::HashSet;
use std::time::Duration;

use sqlx::AnyConnection;

use super::{Store, changes, files, storage_failure};
use crate::chat::history::UNDO_TIME;
use crate::chat::{Code, Failure};

/// From a temporary chat's last message.
pub const TEMPORARY_LIFETIME: Duration = Duration::from_secs(6 * 60 * 60);

/// A message's id, its parent's, and when it was deleted.
type Node = (String, Option<String>, Option<i64>);

impl Store {
    /// `None` undoes it.
    pub async fn set_deleted(&self, user: &str, id: &str, at_ms: Option<i64>) -> Result<(), Failure> {
        let update = sqlx::query("UPDATE conversations SET deleted_at = $3 WHERE id = $1 AND user_id = $2");
        self.update(user, id, update.bind(id.to_owned()).bind(user.to_owned()).bind(at_ms)).await
    }

    /// With all that follows from it, and gives their ids. `None` undoes it.
    pub async fn set_message_deleted(
        &self,
        user: &str,
        id: &str,
        at_ms: Option<i64>,
    ) -> Result<HashSet<String>, Failure> {
        let store = self.holding(id).await?;
        let query = sqlx::query_scalar::<_, String>(
            "SELECT c.id FROM messages m JOIN conversations c ON c.id = m.conversation_id WHERE m.id = $1 AND c.user_id = $2",
        );
        let chat = query.bind(id).bind(user).fetch_optional(&store.pool).await.map_err(storage_failure)?;
        let chat = chat.ok_or_else(|| Failure::not_found("message"))?;
        let (owner, id) = (user.to_owned(), id.to_owned());
        let changed = store.writer.write(move |connection| {
            Box::pin(async move {
                changes::note(connection, &owner, &chat).await?;
                mark(connection, &chat, &id, at_ms).await
            })
        });
        changed.await?.inspect(|_| self.changes.announce(user))
    }

    pub async fn purge(&self, now_ms: i64) -> Result<(), Failure> {
        let before = |time: Duration| now_ms - time.as_millis() as i64;
        if let Some(oldest) = self.rules().await?.keeps_from(now_ms) {
            self.expire(oldest, now_ms).await?;
        }
        self.purge_before(before(UNDO_TIME)).await?;
        if let Some(store) = self.temporary.get() {
            let expire = sqlx::query("UPDATE conversations SET deleted_at = 0 WHERE updated_at < $1")
                .bind(before(TEMPORARY_LIFETIME));
            store.execute(expire).await?;
            store.purge_before(before(UNDO_TIME)).await?;
            store.sweep_files(before(TEMPORARY_LIFETIME)).await?;
        }
        self.sweep_files(before(files::UNSENT_LIFETIME)).await
    }

    /// Deletes the chats whose last message is from before a time.
    async fn expire(&self, before_ms: i64, now_ms: i64) -> Result<(), Failure> {
        let query = sqlx::query_as::<_, (String, String)>(
            "SELECT user_id, id FROM conversations
            WHERE user_id IN (SELECT id FROM users) AND updated_at < $1 AND deleted_at IS NULL",
        );
        for (user, id) in query.bind(before_ms).fetch_all(&self.pool).await.map_err(storage_failure)? {
            // Unless it has been written in a moment ago.
            let update = sqlx::query("UPDATE conversations SET deleted_at = $1 WHERE id = $2 AND updated_at < $3");
            match self.update(&user, &id, update.bind(now_ms).bind(id.clone()).bind(before_ms)).await {
                Err(failure) if failure.code != Code::NotFound => return Err(failure),
                _ => {}
            }
        }
        Ok(())
    }

    async fn purge_before(&self, time_ms: i64) -> Result<(), Failure> {
        let chats = sqlx::query_scalar::<_, String>("SELECT id FROM conversations WHERE deleted_at < $1").bind(time_ms);
        for id in chats.fetch_all(&self.pool).await.map_err(storage_failure)? {
            self.writer
                .write(move |connection| Box::pin(async move { remove(connection, &id, time_ms).await }))
                .await?;
        }
        let any = sqlx::query("SELECT 1 FROM messages WHERE deleted_at < $1 LIMIT 1").bind(time_ms);
        if any.fetch_optional(&self.pool).await.map_err(storage_failure)?.is_some() {
            self.writer.write(move |connection| Box::pin(remove_messages(connection, time_ms))).await?;
        }
        Ok(())
    }
}

async fn remove(connection: &mut AnyConnection, id: &str, time_ms: i64) -> sqlx::Result<()> {
    // It may have been brought back a moment ago.
    let is_due = sqlx::query("SELECT 1 FROM conversations WHERE id = $1 AND deleted_at < $2").bind(id).bind(time_ms);
    if is_due.fetch_optional(&mut *connection).await?.is_some() {
        files::delete_with(connection, id).await?;
        sqlx::query("DELETE FROM conversations WHERE id = $1").bind(id).execute(connection).await?;
    }
    Ok(())
}

async fn remove_messages(connection: &mut AnyConnection, time_ms: i64) -> sqlx::Result<()> {
    let delete =
        sqlx::query_scalar::<_, String>("DELETE FROM messages WHERE deleted_at < $1 RETURNING conversation_id");
    for chat in HashSet::<_>::from_iter(delete.bind(time_ms).fetch_all(&mut *connection).await?) {
        files::delete_unnamed(connection, &chat).await?;
    }
    Ok(())
}

async fn mark(
    connection: &mut AnyConnection,
    chat: &str,
    id: &str,
    at_ms: Option<i64>,
) -> sqlx::Result<Result<HashSet<String>, Failure>> {
    let query =
        sqlx::query_as("SELECT id, parent_id, deleted_at FROM messages WHERE conversation_id = $1 ORDER BY ordinal");
    let mut nodes: Vec<Node> = query.bind(chat).fetch_all(&mut *connection).await?;
    let Some((_, parent, was)) = nodes.iter().find(|node| node.0 == id).cloned() else {
        return Ok(Err(Failure::not_found("message")));
    };
    if at_ms.is_none() && nodes.iter().any(|node| Some(&node.0) == parent.as_ref() && node.2.is_some()) {
        return Ok(Err(Failure::new(Code::Conflict, "The message before it is deleted too. Bring that back first.")));
    }
    if was.is_some() == at_ms.is_some() {
        return Ok(Ok(HashSet::new()));
    }

    // What was deleted at another time keeps its own.
    let changed = subtree(&nodes, Some(id), was).into_iter().collect::<HashSet<_>>();
    for node in nodes.iter_mut().filter(|node| changed.contains(&node.0)) {
        node.2 = at_ms;
        sqlx::query("UPDATE messages SET deleted_at = $1 WHERE id = $2")
            .bind(at_ms)
            .bind(&node.0)
            .execute(&mut *connection)
            .await?;
    }
    let shown = if at_ms.is_none() { Some(id) } else { parent.as_deref() };
    let current = subtree(&nodes, shown, None).pop().unwrap_or_default();
    let update = sqlx::query("UPDATE conversations SET current_id = $1, comparing = 0 WHERE id = $2");
    update.bind(current).bind(chat).execute(connection).await?;
    Ok(Ok(changed))
}

/// The messages at and below `root`, or all, that have this time of deletion. The newest is last.
fn subtree(nodes: &[Node], root: Option<&str>, deleted_at: Option<i64>) -> Vec<String> {
    let mut inside = HashSet::new();
    let is_inside = |(id, parent, _): &&Node| {
        let is_below =
            root.is_none_or(|root| root == id) || parent.as_ref().is_some_and(|parent| inside.contains(parent));
        is_below && inside.insert(id.clone())
    };
    nodes.iter().filter(|node| node.2 == deleted_at).filter(is_inside).map(|node| node.0.clone()).collect()
}
