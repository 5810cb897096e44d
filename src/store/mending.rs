//! What a later export has for the messages that an earlier one brought: more of their content, or a turn between two.

use std::collections::{HashMap, HashSet};

use sqlx::AnyConnection;

use super::{index, rows};
use crate::chat::Message;

/// A message's id, its parent's, its size, and when it was deleted.
pub(super) type Stored = (String, Option<String>, i64, Option<i64>);

pub(super) async fn stored(connection: &mut AnyConnection, chat: &str) -> sqlx::Result<Vec<Stored>> {
    let sql = "SELECT id, parent_id, octet_length(parts), deleted_at FROM messages
        WHERE conversation_id = $1 AND status <> 'streaming' ORDER BY ordinal";
    sqlx::query_as(sql).bind(chat).fetch_all(connection).await
}

/// `before` is the chat as it was until the new ones of `messages` were added. Gives how many messages gained anything.
pub(super) async fn mend(
    connection: &mut AnyConnection,
    chat: &str,
    before: &[Stored],
    messages: &[Message],
) -> sqlx::Result<u64> {
    let known: HashMap<_, _> = before.iter().map(|stored| (&stored.0, stored)).collect();
    // For each new message, the nearest above it that is not new.
    let mut anchors = HashMap::new();
    let (mut count, mut has_moved) = (0, false);
    for message in messages {
        let anchor = message.parent_id.as_ref().and_then(|parent| anchors.get(parent)).copied();
        let Some((id, parent, bytes, deleted_at)) = known.get(&message.id) else {
            anchors.insert(&message.id, anchor.unwrap_or(&message.parent_id));
            continue;
        };
        let parts = rows::to_json(&message.parts)?;
        let (is_fuller, fills_gap) = (parts.len() as i64 > *bytes, anchor == Some(parent));
        if is_fuller {
            let update = sqlx::query("UPDATE messages SET parts = $1 WHERE id = $2");
            update.bind(parts).bind(id).execute(&mut *connection).await?;
            index::index_again(connection, chat, id).await?;
        }
        if fills_gap || deleted_at.is_some() {
            let update = sqlx::query("UPDATE messages SET parent_id = $1, deleted_at = NULL WHERE id = $2");
            update.bind(if fills_gap { &message.parent_id } else { parent }).bind(id).execute(&mut *connection).await?;
        }
        count += u64::from(is_fuller || deleted_at.is_some());
        has_moved |= fills_gap;
    }
    if has_moved {
        put_parents_first(connection, chat).await?;
    }
    Ok(count)
}

/// Whatever reads a chat counts on that order.
async fn put_parents_first(connection: &mut AnyConnection, chat: &str) -> sqlx::Result<()> {
    let query =
        sqlx::query_as("SELECT id, parent_id, ordinal FROM messages WHERE conversation_id = $1 ORDER BY ordinal");
    let all: Vec<(String, Option<String>, i64)> = query.bind(chat).fetch_all(&mut *connection).await?;
    let (mut order, mut placed, mut waiting) = (Vec::new(), HashSet::new(), HashMap::<_, Vec<_>>::new());
    for (id, parent, _) in &all {
        if let Some(parent) = parent.as_ref().filter(|parent| !placed.contains(parent)) {
            waiting.entry(parent).or_default().push(id);
            continue;
        }
        let mut next = order.len();
        order.push(id);
        while let Some(&id) = order.get(next) {
            placed.insert(id);
            order.extend(waiting.remove(id).unwrap_or_default());
            next += 1;
        }
    }
    for (ordinal, id) in (all.last().map_or(0, |last| last.2) + 1..).zip(order) {
        let update = sqlx::query("UPDATE messages SET ordinal = $1 WHERE id = $2");
        update.bind(ordinal).bind(id).execute(&mut *connection).await?;
    }
    Ok(())
}
