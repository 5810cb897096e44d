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
/// GIN gives all matches at once, in no order. So each word is stored with the number of its shelf of so many entries,
/// and a search reads shelves, from the newest, until it has enough.
const SHELF: i64 = 8192;

macro_rules! from_unindexed {
    () => {
        "FROM search_entries e WHERE e.id > COALESCE((SELECT rowid FROM search ORDER BY rowid DESC LIMIT 1), 0) ORDER BY e.id"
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
            analyze.execute(&self.pool.unlimited).await.map_err(storage_failure)?;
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

/// SQL from `FROM` on for the entries `e` of a user that are below `$2` and have all the phrases, the newest first.
/// With its parameter `$1`.
pub(super) fn matches(engine: Engine, user: &str, phrases: &[Phrase], condition: &str) -> (String, String) {
    let user = Phrase { terms: terms::of_user(user), is_open: false };
    if engine == Engine::Sqlite {
        let quoted = |phrase: &Phrase| format!("\"{}\"{} ", phrase.terms, if phrase.is_open { "*" } else { "" });
        let sql = format!(
            "FROM search CROSS JOIN search_entries e
            WHERE search MATCH $1 AND search.rowid < $2 AND e.id = search.rowid AND {condition} ORDER BY search.rowid DESC"
        );
        return (sql, phrases.iter().chain([&user]).map(quoted).collect());
    }
    let all_of = |phrase: &Phrase| {
        let words: Vec<_> = words(&phrase.terms).map(|word| format!("'#:{word}'")).collect();
        words.join(" & ") + if phrase.is_open { ":*" } else { "" }
    };
    let words = phrases.iter().map(all_of).collect::<Vec<_>>().join(" & ");
    let patterns = phrases.iter().map(Phrase::pattern).collect::<Vec<_>>().join(",");
    // Reading the terms takes ten times as long, and mostly the words say all.
    let is_one_word = |phrase: &Phrase| phrase.terms.len() < MAX_WORD_BYTES - 4 && !phrase.terms[1..].contains(' ');
    let exact_below = if phrases.iter().all(is_one_word) { MAX_INDEXED_BYTES } else { 0 };
    // Lateral joins keep their order. `+ 0` and `OFFSET 0` keep the planner from reading a whole table for them.
    let sql = format!(
        "FROM generate_series(LEAST($2, (SELECT COALESCE(MAX(rowid), 0) FROM search)) / {SHELF}, 0, -1) AS shelf
        CROSS JOIN LATERAL (SELECT rowid FROM search
            WHERE words @@ (SELECT CAST(replace(split_part($1, ';', 1), '#', CAST(shelf AS text)) AS tsquery))
                AND rowid + 0 < $2 AND (octet_length(terms) < {exact_below}
                    OR terms || ' ' LIKE ALL (string_to_array(split_part($1, ';', 2), ',')))
            ORDER BY rowid + 0 DESC) AS matches
        CROSS JOIN LATERAL (SELECT * FROM search_entries WHERE id = matches.rowid OFFSET 0) AS e WHERE {condition}"
    );
    (sql, format!("{} & (({words}) | '#:{ANY_WORD}');{patterns}", all_of(&user)))
}

fn words(terms: &str) -> impl Iterator<Item = &str> {
    terms.split(' ').skip(1).map(|term| &term[..term.floor_char_boundary(MAX_WORD_BYTES)])
}

/// `terms` begin with the user's.
fn shelved_words(entry: i64, terms: &str) -> String {
    let distinct = if terms.len() < MAX_INDEXED_BYTES {
        BTreeSet::from_iter(words(terms))
    } else {
        words(terms).take(1).chain([ANY_WORD]).collect()
    };
    let shelf = format!("{}:", entry / SHELF);
    shelf.clone() + &Vec::from_iter(distinct).join(&format!(" {shelf}"))
}

async fn index_batch(engine: Engine, connection: &mut AnyConnection) -> sqlx::Result<()> {
    let query = sqlx::query_as(concat!(
        "SELECT e.id, (SELECT user_id FROM conversations WHERE id = e.conversation_id),
            (SELECT parts FROM messages WHERE id = e.message_id) ",
        from_unindexed!(),
        " LIMIT $1"
    ));
    let entries: Vec<(i64, String, String)> = query.bind(INDEX_BATCH).fetch_all(&mut *connection).await?;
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
    for (id, user, parts) in entries {
        // One damaged message must not keep all later ones out.
        let text = visible_text(&rows::from_json::<Vec<Part>>(&parts).unwrap_or_default());
        let terms = terms::of_user(&user) + &terms::of(&text);
        let words = (engine == Engine::Postgres).then(|| shelved_words(id, &terms));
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
