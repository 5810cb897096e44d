//! The search index: FTS5 on SQLite, and GIN on PostgreSQL. Messages are indexed after they are stored, so that no
//! answer waits for it.

use std::collections::BTreeSet;

use sqlx::{AnyConnection, AssertSqlSafe};

use super::terms::{self, Phrase};
use super::{Engine, Store, rows, storage_failure};
use crate::chat::{Failure, Part};

/// Bounds how long the writer is kept from answers.
const INDEX_BATCH: i64 = 100;
/// PostgreSQL limits the size of a word, and of all of a message's together.
const MAX_WORD_BYTES: usize = 64;
const MAX_INDEXED_BYTES: usize = 300_000;
/// In place of the words of a message that has longer terms. Every search looks at such a message.
const ANY_WORD: &str = "*";

macro_rules! from_unindexed {
    () => {
        "FROM search_entries e CROSS JOIN messages m
        WHERE m.id = e.message_id AND e.id > COALESCE((SELECT rowid FROM search ORDER BY rowid DESC LIMIT 1), 0) ORDER BY e.id"
    };
}

impl Store {
    pub async fn index_all(&self) -> Result<(), Failure> {
        while self.index_some().await? {}
        Ok(())
    }

    /// After many chats have come at once. Until PostgreSQL has looked at them, each search reads them all.
    pub async fn update_statistics(&self) -> Result<(), Failure> {
        if self.engine == Engine::Postgres {
            let analyze = sqlx::raw_sql("ANALYZE conversations, messages, search_entries, search");
            analyze.execute(&self.pool).await.map_err(storage_failure)?;
        }
        Ok(())
    }

    /// Says whether there was anything to index.
    pub(super) async fn index_some(&self) -> Result<bool, Failure> {
        let waiting = sqlx::query(concat!("SELECT 1 ", from_unindexed!(), " LIMIT 1")).fetch_optional(&self.pool).await;
        if waiting.map_err(storage_failure)?.is_none() {
            return Ok(false);
        }
        let engine = self.engine;
        self.writer.write(move |connection| Box::pin(index_batch(engine, connection))).await.map(|()| true)
    }
}

/// The condition on `search` for the rows that have all the phrases, and its parameter `$1`.
pub(super) fn condition(engine: Engine, phrases: &[Phrase]) -> (String, String) {
    if engine == Engine::Sqlite {
        let quoted = |phrase: &Phrase| format!("\"{}\"{} ", phrase.terms, if phrase.is_open { "*" } else { "" });
        return ("search MATCH $1".into(), phrases.iter().map(quoted).collect());
    }
    let all_of = |phrase: &Phrase| {
        let words: Vec<_> = words(&phrase.terms).map(|word| format!("'{word}'")).collect();
        words.join(" & ") + if phrase.is_open { ":*" } else { "" }
    };
    let words = phrases.iter().map(all_of).collect::<Vec<_>>().join(" & ");
    let patterns = phrases.iter().map(Phrase::pattern).collect::<Vec<_>>().join(",");
    let wanted = format!("({words}) | '{ANY_WORD}';{patterns}");
    let has_words = "search.words @@ CAST(split_part($1, ';', 1) AS tsquery)";
    let has_phrases = "search.terms || ' ' LIKE ALL (string_to_array(split_part($1, ';', 2), ','))";
    // Reading the terms takes ten times as long, and mostly the words say all.
    let is_one_word = |phrase: &Phrase| phrase.terms.len() < MAX_WORD_BYTES - 4 && !phrase.terms[1..].contains(' ');
    let exact_below = if phrases.iter().all(is_one_word) { MAX_INDEXED_BYTES } else { 0 };
    (format!("{has_words} AND (octet_length(search.terms) < {exact_below} OR {has_phrases})"), wanted)
}

fn words(terms: &str) -> impl Iterator<Item = &str> {
    terms.split(' ').skip(1).map(|term| &term[..term.floor_char_boundary(MAX_WORD_BYTES)])
}

fn distinct_words(terms: &str) -> String {
    if terms.len() < MAX_INDEXED_BYTES {
        Vec::from_iter(BTreeSet::from_iter(words(terms))).join(" ")
    } else {
        ANY_WORD.into()
    }
}

async fn index_batch(engine: Engine, connection: &mut AnyConnection) -> sqlx::Result<()> {
    let query = sqlx::query_as(concat!("SELECT e.id, m.parts ", from_unindexed!(), " LIMIT $1"));
    let entries: Vec<(i64, String)> = query.bind(INDEX_BATCH).fetch_all(&mut *connection).await?;
    if entries.is_empty() {
        return Ok(());
    }
    let sql = match engine {
        Engine::Sqlite => format!("INSERT INTO search (rowid, terms) VALUES {}", rows::placeholders(entries.len(), 2)),
        Engine::Postgres => format!(
            "INSERT INTO search (rowid, terms, words)
            SELECT id, terms, array_to_tsvector(string_to_array(words, ' ')) FROM (VALUES {}) AS batch (id, terms, words)",
            rows::placeholders(entries.len(), 3)
        ),
    };
    let mut insert = sqlx::query(AssertSqlSafe(sql)).persistent(false);
    for (id, parts) in entries {
        // One damaged message must not keep all later ones out.
        let terms = terms::of(&visible_text(&rows::from_json::<Vec<Part>>(&parts).unwrap_or_default()));
        let words = (engine == Engine::Postgres).then(|| distinct_words(&terms));
        insert = words.into_iter().fold(insert.bind(id).bind(terms), |insert, words| insert.bind(words));
    }
    insert.execute(connection).await.map(drop)
}

/// For a message whose text has changed.
pub(super) async fn index_again(connection: &mut AnyConnection, chat: &str, message: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM search_entries WHERE message_id = $1").bind(message).execute(&mut *connection).await?;
    let insert = sqlx::query("INSERT INTO search_entries (conversation_id, message_id) VALUES ($1, $2)");
    insert.bind(chat).bind(message).execute(connection).await.map(drop)
}

/// Never reasoning, which may be hidden.
pub(super) fn visible_text(parts: &[Part]) -> String {
    let pieces = parts.iter().flat_map(|part| match part {
        Part::Text(text) => [&**text, ""],
        Part::File(file) => [&file.name, "\n"],
        Part::ToolCall(_) => ["\n", ""],
        _ => ["", ""],
    });
    pieces.collect()
}
