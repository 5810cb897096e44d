//! Another app's chat, in that app's own shape but in our words.

use serde_json::Value;

use crate::chat::history::MAX_NAME_CHARS;
use crate::chat::{Role, Source, Status, one_line};
use crate::tools::is_too_deep;

/// An id is copied and hashed for each of the node's children. No app's are near this.
const MAX_ID_BYTES: usize = 256;

#[derive(Default)]
pub struct Draft {
    /// With the app's name. The same chat in a later export has the same one.
    pub key: String,
    pub title: String,
    pub created_at: Option<i64>,
    pub updated_at: Option<i64>,
    pub pinned: bool,
    pub archived: bool,
    pub system: Option<String>,
    /// For answers that name none.
    pub model: String,
    pub current: Option<String>,
    /// In any order. Links may be broken.
    pub nodes: Vec<Node>,
}

pub struct Node {
    pub id: String,
    pub parent: Option<String>,
    pub role: Role,
    pub at: Option<i64>,
    pub model: String,
    pub status: Status,
    /// A node with none is dropped, and its children move up.
    pub pieces: Vec<Piece>,
}

#[derive(Clone)]
pub enum Piece {
    Text(String),
    Reasoning(String),
    Call {
        id: Option<String>,
        name: String,
        arguments: Value,
    },
    /// Without an id, it answers the last call.
    Result {
        id: Option<String>,
        name: String,
        ok: bool,
        text: String,
    },
    Source(Source),
    File(Attachment),
}

#[derive(Clone)]
pub struct Attachment {
    pub name: String,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    /// The id of a file in the ZIP.
    Asset(String),
    Inline(std::sync::Arc<[u8]>),
    Absent,
}

impl Node {
    pub fn new(id: &str, parent: Option<&str>, role: Role, at: &Value) -> Self {
        let short = |id: &str| id[..id.floor_char_boundary(MAX_ID_BYTES)].to_owned();
        let (id, parent) = (short(id), parent.map(short));
        Self { id, parent, role, at: time(at), model: String::new(), status: Status::Complete, pieces: Vec::new() }
    }

    pub fn text(&mut self, text: &str) {
        self.pieces.extend((!text.trim().is_empty()).then(|| Piece::Text(text.into())));
    }

    /// A model's text, which may open with its reasoning.
    pub fn answer(&mut self, text: &str) {
        let split = |(open, close)| {
            let rest = text.trim_start().strip_prefix::<&str>(open)?;
            Some(rest.split_once::<&str>(close).unwrap_or((rest, "")))
        };
        let marks = [("<think>", "</think>"), (":::thinking", "\n:::")];
        let Some((reasoning, rest)) = marks.into_iter().find_map(split) else { return self.text(text) };
        self.reasoning(reasoning);
        self.text(rest.trim_start());
    }

    pub fn has_text(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Text(_)))
    }

    pub fn reasoning(&mut self, text: &str) {
        self.pieces.extend((!text.trim().is_empty()).then(|| Piece::Reasoning(text.trim().into())));
    }

    /// Arguments may come as JSON text.
    pub fn call(&mut self, id: &Value, name: &str, arguments: &Value) {
        let text = arguments.as_str().map_or_else(|| arguments.to_string(), Into::into);
        let arguments = serde_json::from_str(&text).ok().filter(|value| !is_too_deep(value)).unwrap_or(text.into());
        self.pieces.push(Piece::Call { id: id.as_str().map(Into::into), name: name.into(), arguments });
    }

    pub fn result(&mut self, id: &Value, name: &str, ok: bool, text: String) {
        self.pieces.push(Piece::Result { id: id.as_str().map(Into::into), name: name.into(), ok, text });
    }

    /// From an object with a `url` and perhaps a `title`.
    pub fn source(&mut self, link: &Value) {
        self.pieces.extend(Source::new(text(&link["url"]), text(&link["title"])).map(Piece::Source));
    }

    pub fn file(&mut self, name: &str, content: Content) {
        self.pieces.push(Piece::File(Attachment { name: if name.is_empty() { "file" } else { name }.into(), content }));
    }
}

impl Content {
    pub fn text(text: &str) -> Self {
        if text.trim().is_empty() { Self::Absent } else { Self::Inline(text.as_bytes().into()) }
    }
}

/// Blank if it is not text.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn model(name: &Value) -> String {
    one_line(text(name), MAX_NAME_CHARS)
}

/// The first of these that is text, and not blank.
pub fn first<'a>(values: impl IntoIterator<Item = &'a Value>) -> &'a str {
    values.into_iter().map(text).find(|text| !text.trim().is_empty()).unwrap_or_default()
}

/// Empty if it is not a list.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// In milliseconds, from ISO 8601, seconds or milliseconds.
pub fn time(value: &Value) -> Option<i64> {
    // As seconds, this would be the year 5138.
    const LAST_SECOND: f64 = 1e11;
    let number = value.as_f64().map(|number| (if number < LAST_SECOND { number * 1000.0 } else { number }) as i64);
    let time = number.or_else(|| Some(value.as_str()?.parse::<jiff::Timestamp>().ok()?.as_millisecond()));
    time.filter(|&ms| ms > 0 && jiff::Timestamp::from_millisecond(ms).is_ok())
}
