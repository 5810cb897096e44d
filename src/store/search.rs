//! Search, on SQLite's FTS5. Messages are indexed after they are stored, so that no answer waits for it.

use std::cmp::Reverse;

use sqlx::{AnyConnection, AssertSqlSafe};

use super::listing::bad_cursor;
use super::rows::{self, select_summaries};
use super::terms::{self, Phrase};
use super::{Store, storage_failure};
use crate::chat::history::{ConversationList, Listed};
use crate::chat::{Code, Failure, Part};

const MAX_QUERY_BYTES: usize = 500;
/// For one page: so many chats by their titles, and so many by their messages.
const HITS: usize = 20;
/// Bounds the work for a page where one chat has thousands of matches.
const CANDIDATES: i64 = 500;
/// Bounds how long the writer is kept from answers.
const INDEX_BATCH: i64 = 100;

macro_rules! from_unindexed {
    () => {
        "FROM search_entries e CROSS JOIN messages m ON m.id = e.message_id
        WHERE e.id > COALESCE((SELECT rowid FROM search ORDER BY rowid DESC LIMIT 1), 0) ORDER BY e.id"
    };
}

impl Store {
    /// The chats with every word of the query in their title, or in one message. The latest messages come first.
    pub(super) async fn search(
        &self,
        user: &str,
        query: &str,
        after: Option<&str>,
    ) -> Result<ConversationList, Failure> {
        if query.len() > MAX_QUERY_BYTES {
            return Err(Failure::new(Code::TooLarge, format!("A search takes at most {MAX_QUERY_BYTES} bytes.")));
        }
        let phrases = terms::phrases(query);
        let before = after.map_or(Ok(i64::MAX), str::parse).map_err(|_| bad_cursor())?;
        if phrases.is_empty() {
            return Ok(ConversationList::default());
        }
        // So that what was said a moment ago is found.
        self.index_some().await?;
        let mut list = self.search_messages(user, query, &phrases, before).await?;
        if after.is_none() {
            for titled in self.search_titles(user, &phrases).await? {
                if list.conversations.iter().all(|known| known.summary.id != titled.summary.id) {
                    list.conversations.push(titled);
                }
            }
        }
        list.conversations.sort_by_key(|listed| Reverse(listed.summary.updated_at));
        Ok(list)
    }

    async fn search_messages(
        &self,
        user: &str,
        query: &str,
        phrases: &[Phrase],
        before: i64,
    ) -> Result<ConversationList, Failure> {
        let quoted = |phrase: &Phrase| format!("\"{}\"{} ", phrase.terms, if phrase.is_open { "*" } else { "" });
        let candidates: Vec<(i64, String, String)> = sqlx::query_as(
            "SELECT e.id, e.conversation_id, e.message_id
            FROM search CROSS JOIN search_entries e ON e.id = search.rowid CROSS JOIN conversations c ON c.id = e.conversation_id
            WHERE search MATCH $1 AND search.rowid < $2 AND c.user_id = $3 AND c.deleted_at IS NULL
            ORDER BY search.rowid DESC LIMIT $4",
        )
        .bind(phrases.iter().map(quoted).collect::<String>())
        .bind(before)
        .bind(user)
        .bind(CANDIDATES)
        .fetch_all(&self.pool)
        .await
        .map_err(storage_failure)?;

        let mut next = candidates.get(CANDIDATES as usize - 1).map(|(entry, ..)| *entry);
        let mut hits = Vec::<Listed>::new();
        for (entry, chat, message_id) in candidates {
            if hits.iter().any(|hit| hit.summary.id == chat) {
                continue;
            }
            if hits.len() == HITS {
                next = Some(entry + 1);
                break;
            }
            match tokio::try_join!(self.summary(user, &chat), self.message(user, &message_id)) {
                Ok((summary, message)) => {
                    let snippet = terms::snippet(&visible_text(&message.parts), query);
                    hits.push(Listed { summary, message_id: Some(message_id), snippet });
                }
                Err(deleted) if deleted.code == Code::NotFound => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(ConversationList { conversations: hits, next: next.map(|entry| entry.to_string()) })
    }

    async fn search_titles(&self, user: &str, phrases: &[Phrase]) -> Result<Vec<Listed>, Failure> {
        let conditions: String =
            (0..phrases.len()).map(|index| format!(" AND c.title_terms || ' ' LIKE ${}", index + 2)).collect();
        let sql = select_summaries!("WHERE c.user_id = $1 AND c.deleted_at IS NULL");
        let mut query =
            sqlx::query(AssertSqlSafe(format!("{sql}{conditions} ORDER BY c.updated_at DESC LIMIT {HITS}"))).bind(user);
        for Phrase { terms, is_open } in phrases {
            query = query.bind(format!("%{terms}{}%", if *is_open { "" } else { " " }));
        }
        query.try_map(|row| rows::summary(row).map(Listed::from)).fetch_all(&self.pool).await.map_err(storage_failure)
    }

    pub async fn index_all(&self) -> Result<(), Failure> {
        while self.index_some().await? {}
        Ok(())
    }

    /// Says whether there was anything to index.
    async fn index_some(&self) -> Result<bool, Failure> {
        let waiting = sqlx::query(concat!("SELECT 1 ", from_unindexed!(), " LIMIT 1")).fetch_optional(&self.pool).await;
        if waiting.map_err(storage_failure)?.is_none() {
            return Ok(false);
        }
        self.writer.write(|connection| Box::pin(index_batch(connection))).await.map(|()| true)
    }
}

async fn index_batch(connection: &mut AnyConnection) -> sqlx::Result<()> {
    let query = sqlx::query_as(concat!("SELECT e.id, m.parts ", from_unindexed!(), " LIMIT $1"));
    let entries: Vec<(i64, String)> = query.bind(INDEX_BATCH).fetch_all(&mut *connection).await?;
    if entries.is_empty() {
        return Ok(());
    }
    let sql = format!("INSERT INTO search (rowid, terms) VALUES {}", rows::placeholders(entries.len(), 2));
    let mut insert = sqlx::query(AssertSqlSafe(sql)).persistent(false);
    for (id, parts) in entries {
        // One damaged message must not keep all later ones out.
        insert =
            insert.bind(id).bind(terms::of(&visible_text(&rows::from_json::<Vec<Part>>(&parts).unwrap_or_default())));
    }
    insert.execute(connection).await.map(drop)
}

/// Never reasoning, which may be hidden.
fn visible_text(parts: &[Part]) -> String {
    let pieces = parts.iter().flat_map(|part| match part {
        Part::Text(text) => [&**text, ""],
        Part::File(file) => [&file.name, "\n"],
        Part::ToolCall(_) => ["\n", ""],
        _ => ["", ""],
    });
    pieces.collect()
}
