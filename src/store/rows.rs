//! Between rows and the types of `chat`.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::Row;
use sqlx::any::{AnyArguments, AnyRow};

use crate::chat::history::Preset;
use crate::chat::{Message, Role, Summary};

/// A query for rows that [`message`] reads, from `messages m`.
macro_rules! select_messages {
    ($rest:literal) => {
        concat!(
            "SELECT m.id, m.parent_id, m.role, m.outcome, m.conversation_id, m.created_at, m.setup, m.parts ",
            "FROM messages m ",
            $rest
        )
    };
}

/// A query for rows that [`summary`] reads, from `conversations c`.
macro_rules! select_summaries {
    ($rest:literal) => {
        concat!("SELECT c.id, c.title, c.current_id, c.created_at, c.updated_at, c.pinned, c.archived, c.folder, c.comparing ", "FROM conversations c ", $rest)
    };
}

pub(super) use {select_messages, select_summaries};

pub type Statement = sqlx::query::Query<'static, sqlx::Any, AnyArguments>;

pub fn message(row: AnyRow) -> sqlx::Result<Message> {
    Ok(Message {
        conversation_id: row.try_get(4)?,
        created_at: row.try_get(5)?,
        setup: from_json(row.try_get(6)?)?,
        parts: from_json(row.try_get(7)?)?,
        ..outline(row)?
    })
}

/// From the first four columns of [`select_messages`].
pub fn outline(row: AnyRow) -> sqlx::Result<Message> {
    let role: &str = row.try_get(2)?;
    Ok(Message {
        id: row.try_get(0)?,
        parent_id: row.try_get(1)?,
        outcome: row.try_get::<Option<&str>, _>(3)?.map(from_json).transpose()?,
        ..Message::blank(if role == Role::User.as_str() { Role::User } else { Role::Assistant })
    })
}

pub fn summary(row: AnyRow) -> sqlx::Result<Summary> {
    Ok(Summary {
        id: row.try_get(0)?,
        title: row.try_get(1)?,
        current_id: row.try_get(2)?,
        created_at: row.try_get(3)?,
        updated_at: row.try_get(4)?,
        pinned: row.try_get::<i64, _>(5)? != 0,
        archived: row.try_get::<i64, _>(6)? != 0,
        folder: row.try_get(7)?,
        comparing: row.try_get::<i64, _>(8)? != 0,
    })
}

pub fn preset(row: AnyRow) -> sqlx::Result<Preset> {
    Ok(Preset { name: row.try_get(0)?, setup: from_json(row.try_get(1)?)? })
}

pub fn to_json(value: &impl Serialize) -> sqlx::Result<String> {
    serde_json::to_string(value).map_err(|error| sqlx::Error::Encode(error.into()))
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> sqlx::Result<T> {
    // The parser's message may quote a chat, and this error is logged.
    let describe = |error: serde_json::Error| format!("stored JSON is damaged at column {}", error.column());
    serde_json::from_str(text).map_err(|error| sqlx::Error::Decode(describe(error).into()))
}

/// `($1, $2), ($3, $4)`, for so many rows of so many columns.
pub fn placeholders(rows: usize, columns: usize) -> String {
    let row = |row| (1..=columns).map(|column| format!("${}", row * columns + column)).collect::<Vec<_>>().join(", ");
    (0..rows).map(|index| format!("({})", row(index))).collect::<Vec<_>>().join(", ")
}
