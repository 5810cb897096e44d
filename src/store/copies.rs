//! Storing whole chats, from an import or a fork.

use std::collections::{HashMap, HashSet};

use sqlx::{AnyConnection, AssertSqlSafe};

use super::{Store, changes, files, mending, rows, storage_failure, terms};
use crate::chat::{Conversation, Failure, Part, Summary};

const MESSAGES_PER_STATEMENT: usize = 50;
const IDS_PER_STATEMENT: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Added {
    Chat,
    Messages,
    Nothing,
}

impl Store {
    /// Adds the chats and messages whose ids are new, in one transaction. A stored message can only gain.
    pub async fn add_chats(&self, user: &str, chats: Vec<Conversation>) -> Result<Vec<Added>, Failure> {
        let owner = user.to_owned();
        let added = self
            .writer
            .write(|connection| {
                Box::pin(async move {
                    let mut added = Vec::new();
                    for chat in &chats {
                        if *added.push_mut(add(connection, &owner, chat).await?) != Added::Nothing {
                            changes::note(connection, &owner, &chat.summary.id).await?;
                        }
                    }
                    Ok(added)
                })
            })
            .await?;
        self.changes.announce(user);
        Ok(added)
    }

    pub async fn message_ids(&self, chat: &str) -> Result<HashSet<String>, Failure> {
        let query = sqlx::query_scalar("SELECT id FROM messages WHERE conversation_id = $1").bind(chat);
        query.fetch_all(&self.pool).await.map(HashSet::from_iter).map_err(storage_failure)
    }

    /// Of a chat's messages, also the deleted ones.
    pub async fn parts_by_id(&self, chat: &str) -> Result<HashMap<String, Vec<Part>>, Failure> {
        let query = sqlx::query_as::<_, (String, String)>("SELECT id, parts FROM messages WHERE conversation_id = $1");
        let found = query.bind(chat).fetch_all(&self.pool).await.map_err(storage_failure)?;
        found.into_iter().map(|(id, parts)| Ok((id, rows::from_json(&parts).map_err(storage_failure)?))).collect()
    }

    /// Whether another user has a chat, message or file with any of these ids.
    pub async fn is_anothers(&self, user: &str, ids: &[String]) -> Result<bool, Failure> {
        for ids in ids.chunks(IDS_PER_STATEMENT) {
            let (list, own) = (rows::placeholders(1, ids.len()), ids.len() + 1);
            let query = sqlx::query(AssertSqlSafe(format!(
                "SELECT 1 FROM conversations WHERE id IN {list} AND user_id <> ${own}
                UNION ALL SELECT 1 FROM files WHERE id IN {list} AND user_id <> ${own}
                UNION ALL SELECT 1 FROM messages m CROSS JOIN conversations c
                    WHERE m.id IN {list} AND c.id = m.conversation_id AND c.user_id <> ${own} LIMIT 1"
            )));
            let query = ids.iter().fold(query.persistent(false), |query, id| query.bind(id)).bind(user);
            if query.fetch_optional(&self.pool).await.map_err(storage_failure)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

async fn add(
    connection: &mut AnyConnection,
    user: &str,
    Conversation { summary, messages }: &Conversation,
) -> sqlx::Result<Added> {
    let query = sqlx::query_as(
        "SELECT user_id, deleted_at, (SELECT COALESCE(MAX(ordinal), 0) FROM messages WHERE conversation_id = $1)
        FROM conversations WHERE id = $1",
    );
    let known: Option<(String, Option<i64>, i64)> = query.bind(&summary.id).fetch_optional(&mut *connection).await?;
    let was_there = known.is_some();
    let (is_new, mut ordinal) = match known {
        Some((owner, ..)) if owner != user => return Ok(Added::Nothing),
        Some((_, deleted_at, last)) => (deleted_at.is_some(), last),
        None => insert_conversation(connection, user, summary).await.map(|()| (true, 0))?,
    };
    let before = if was_there { mending::stored(connection, &summary.id).await? } else { Vec::new() };
    let mut count = 0;

    for messages in messages.chunks(MESSAGES_PER_STATEMENT) {
        let sql = format!(
            "INSERT INTO messages (id, conversation_id, ordinal, parent_id, role, status, created_at, setup, outcome, parts)
            VALUES {} ON CONFLICT DO NOTHING",
            rows::placeholders(messages.len(), 10)
        );
        let mut insert = sqlx::query(AssertSqlSafe(sql));
        for message in messages {
            ordinal += 1;
            insert = insert
                .bind(&message.id)
                .bind(&summary.id)
                .bind(ordinal)
                .bind(&message.parent_id)
                .bind(message.role.as_str())
                .bind(message.status().as_str())
                .bind(message.created_at)
                .bind(rows::to_json(&message.setup)?)
                .bind(message.outcome.as_ref().map(rows::to_json).transpose()?)
                .bind(rows::to_json(&message.parts)?);
        }
        count += insert.execute(&mut *connection).await?.rows_affected();
    }
    if was_there {
        count += mending::mend(connection, &summary.id, &before, messages).await?;
    }
    for file in messages.iter().flat_map(|message| message.files()) {
        files::link(connection, &summary.id, &file.id).await?;
    }
    if was_there && (count > 0 || is_new) {
        // A chat that has been carried on here stays on its own branch.
        let update = sqlx::query(
            "UPDATE conversations SET deleted_at = NULL, current_id = CASE WHEN updated_at <= $2 THEN $3 ELSE current_id END,
                updated_at = CASE WHEN updated_at <= $2 THEN $2 ELSE updated_at END WHERE id = $1",
        );
        update.bind(&summary.id).bind(summary.updated_at).bind(&summary.current_id).execute(connection).await?;
    }
    Ok(match count {
        _ if is_new => Added::Chat,
        0 => Added::Nothing,
        _ => Added::Messages,
    })
}

pub(super) async fn insert_conversation(
    connection: &mut AnyConnection,
    user: &str,
    summary: &Summary,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO conversations
            (id, user_id, title, title_terms, current_id, created_at, updated_at, pinned, archived, folder, comparing)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
    )
    .bind(&summary.id)
    .bind(user)
    .bind(&summary.title)
    .bind(terms::of(&summary.title))
    .bind(&summary.current_id)
    .bind(summary.created_at)
    .bind(summary.updated_at)
    .bind(i64::from(summary.pinned))
    .bind(i64::from(summary.archived))
    .bind(&summary.folder)
    .bind(i64::from(summary.comparing))
    .execute(connection)
    .await
    .map(drop)
}
