//! Search of titles and messages.

use std::cmp::Reverse;

use sqlx::AssertSqlSafe;

use super::index::{self, visible_text};
use super::listing::bad_cursor;
use super::rows::{self, select_summaries};
use super::terms::{self, Phrase};
use super::{Store, storage_failure};
use crate::chat::history::{ConversationList, Listed};
use crate::chat::{Code, Failure};

const MAX_QUERY_BYTES: usize = 500;
/// For one page: so many chats by their titles, and so many by their messages.
const HITS: usize = 20;
/// Bounds the work for a word that is everywhere: so many of its matches are put in order at a time.
const CANDIDATES: i64 = 4000;

/// Where a page begins.
#[derive(Clone, Copy)]
struct Cursor {
    /// The candidates are the entries below this one. 0 when none is left.
    before: i64,
    /// How many chats earlier pages had among these candidates, and by their titles.
    chats: i64,
    titles: i64,
}

impl Cursor {
    const FIRST: Self = Self { before: i64::MAX, chats: 0, titles: 0 };

    fn parse(text: &str) -> Option<Self> {
        let [before, chats, titles] = text.split('.').collect::<Vec<_>>()[..] else { return None };
        let count = |text: &str| text.parse::<u32>().ok().map(i64::from);
        Some(Self { before: before.parse().ok()?, chats: count(chats)?, titles: count(titles)? })
    }
}

impl Store {
    /// The chats with every word of the query in their title, or in one message. The latest come first.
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
        let mut cursor = after.map_or(Some(Cursor::FIRST), Cursor::parse).ok_or_else(bad_cursor)?;
        if phrases.is_empty() {
            return Ok(ConversationList::default());
        }
        // So that what was said a moment ago is found.
        self.index_some().await?;
        let mut hits = self.search_messages(user, query, &phrases, &mut cursor).await?;
        let titled = self.search_titles(user, &phrases, cursor.titles).await?;
        let has_more = cursor.before > 0 || titled.len() > HITS;
        for chat in titled.into_iter().take(HITS) {
            cursor.titles += 1;
            if hits.iter().all(|hit| hit.summary.id != chat.summary.id) {
                hits.push(chat);
            }
        }
        hits.sort_by_key(|hit| Reverse(hit.summary.updated_at));
        let next = has_more.then(|| format!("{}.{}.{}", cursor.before, cursor.chats, cursor.titles));
        Ok(ConversationList { conversations: hits, next })
    }

    /// Moves the cursor past what it gives.
    async fn search_messages(
        &self,
        user: &str,
        query: &str,
        phrases: &[Phrase],
        cursor: &mut Cursor,
    ) -> Result<Vec<Listed>, Failure> {
        let is_shown = "e.conversation_id NOT IN (SELECT id FROM conversations WHERE deleted_at >= 0)
            AND e.message_id NOT IN (SELECT id FROM messages WHERE deleted_at >= 0)";
        let (matches, wanted) = index::matches(self.engine, user, phrases, is_shown);
        // The index is in the order of storing, which after an import is not that of time.
        let chats: Vec<(i64, String, String, i64)> = sqlx::query_as(AssertSqlSafe(format!(
            "WITH found AS MATERIALIZED (SELECT e.id, e.conversation_id {matches} LIMIT $3),
            page AS MATERIALIZED (
                SELECT MAX(id) AS id, (SELECT updated_at FROM conversations WHERE id = found.conversation_id) AS updated_at
                FROM found GROUP BY conversation_id ORDER BY 2 DESC, 1 DESC LIMIT $4 OFFSET $5)
            SELECT e.id, e.conversation_id, e.message_id, (SELECT CASE COUNT(*) WHEN $3 THEN MIN(id) ELSE 0 END FROM found)
            FROM page CROSS JOIN search_entries e WHERE e.id = page.id ORDER BY page.updated_at DESC, 1 DESC"
        )))
        // PostgreSQL must plan for the table as large as it is now.
        .persistent(false)
        .bind(wanted)
        .bind(cursor.before)
        .bind(CANDIDATES)
        .bind(HITS as i64 + 1)
        .bind(cursor.chats)
        .fetch_all(&self.pool)
        .await
        .map_err(storage_failure)?;

        if chats.len() > HITS {
            cursor.chats += HITS as i64;
        } else {
            (cursor.before, cursor.chats) = (chats.first().map_or(0, |&(.., lowest)| lowest), 0);
        }
        let mut hits = Vec::new();
        for (_, chat, message_id, _) in chats.into_iter().take(HITS) {
            match tokio::try_join!(self.summary(user, &chat), self.message(user, &message_id)) {
                Ok((summary, message)) => {
                    let snippet = terms::snippet(&visible_text(&message.parts), query);
                    hits.push(Listed { summary, message_id: Some(message_id), snippet });
                }
                Err(deleted) if deleted.code == Code::NotFound => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(hits)
    }

    /// One more than a page takes, if there are that many.
    async fn search_titles(&self, user: &str, phrases: &[Phrase], skipped: i64) -> Result<Vec<Listed>, Failure> {
        let conditions: String =
            (0..phrases.len()).map(|index| format!(" AND c.title_terms || ' ' LIKE ${}", index + 2)).collect();
        let sql = select_summaries!("WHERE c.user_id = $1 AND c.deleted_at IS NULL");
        let sql =
            format!("{sql}{conditions} ORDER BY c.updated_at DESC, c.id DESC LIMIT {} OFFSET {skipped}", HITS + 1);
        let mut query = sqlx::query(AssertSqlSafe(sql)).bind(user);
        for phrase in phrases {
            query = query.bind(phrase.pattern());
        }
        query.try_map(|row| rows::summary(row).map(Listed::from)).fetch_all(&self.pool).await.map_err(storage_failure)
    }
}
