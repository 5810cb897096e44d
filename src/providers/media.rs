//! What a model is given of a chat's files.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use base64::prelude::*;
use serde_json::{Value, json};

use crate::chat::FileInfo;

/// By file id. Of a file that is not here, the model learns only the name.
pub type Contents = HashMap<String, Content>;

pub enum Content {
    Text(String),
    Whole(Arc<Media>),
}

/// An image or a PDF.
pub struct Media {
    pub file: FileInfo,
    pub media_type: String,
    pub base64: String,
}

impl Content {
    pub fn whole(file: &FileInfo, media_type: String, bytes: &[u8]) -> Self {
        Self::Whole(Arc::new(Media { file: file.clone(), media_type, base64: BASE64_STANDARD.encode(bytes) }))
    }
}

impl Media {
    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

/// The files as paragraphs of text, and those that go beside it. The text names each, so it is never empty.
/// `sent` has the ids of those that the request holds already, since each was given room only once.
pub(super) fn present<'a>(
    files: impl Iterator<Item = &'a FileInfo>,
    contents: &Contents,
    sent: &mut HashSet<String>,
) -> (Vec<String>, Vec<Arc<Media>>) {
    let mut media = Vec::new();
    let describe = |file: &FileInfo| {
        let name = json!(file.name);
        match contents.get(&file.id) {
            Some(Content::Text(text)) => format!("<file name={name}>\n{}\n</file>", text.trim_end()),
            Some(Content::Whole(_)) if !sent.insert(file.id.clone()) => format!("[Attached again: {name}]"),
            Some(Content::Whole(whole)) => {
                media.push(whole.clone());
                format!("[Attached: {name}]")
            }
            None => format!("[{name} is here in the chat, but cannot be shown to you.]"),
        }
    };
    (files.map(describe).collect(), media)
}

/// A message's content in the form that three protocols share. Some servers take only plain text, so it stays that
/// where it can.
pub(super) fn text_or_parts(text: &str, text_type: &str, media: &[Arc<Media>], part: fn(&Media) -> Value) -> Value {
    if media.is_empty() {
        return text.into();
    }
    media.iter().map(|media| part(media)).chain([json!({ "type": text_type, "text": text })]).collect()
}
