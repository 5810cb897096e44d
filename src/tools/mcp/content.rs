//! From a server's result to text, images and sources.

use base64::prelude::*;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

use crate::chat::Source;
use crate::tools::Outcome;

/// About 25,000 tokens.
pub const MAX_RESULT_BYTES: usize = 100_000;
const MAX_IMAGES: usize = 8;

pub fn outcome(result: CallToolResult) -> Outcome {
    let mut outcome = Outcome { ok: result.is_error != Some(true), ..Outcome::default() };
    let mut texts: Vec<_> = result.content.into_iter().filter_map(|block| take(block, &mut outcome)).collect();
    // A server should repeat its structured content as text, and most do.
    if let Some(value) = result.structured_content.as_ref().filter(|_| texts.is_empty()) {
        texts.push(value.to_string());
    }
    if outcome.ok {
        result.structured_content.iter().for_each(|value| links_in_json(value, &mut outcome.sources));
        texts.iter().for_each(|text| links_in_text(text, &mut outcome.sources));
    }
    Outcome { text: texts.join("\n"), ..outcome }
}

pub fn cut(mut text: String) -> String {
    if text.len() > MAX_RESULT_BYTES {
        let note = format!("\n[Cut at {MAX_RESULT_BYTES} of {} bytes. Ask for less at a time.]", text.len());
        text.replace_range(text.floor_char_boundary(MAX_RESULT_BYTES).., &note);
    }
    text
}

/// Gives the block's text.
fn take(block: ContentBlock, outcome: &mut Outcome) -> Option<String> {
    let mut image = |base64: &str| match BASE64_STANDARD.decode(base64) {
        Ok(_) if outcome.images.len() == MAX_IMAGES => {
            Some(format!("[An image past the first {MAX_IMAGES} was left out.]"))
        }
        Ok(bytes) => {
            outcome.images.push(bytes);
            None
        }
        Err(_) => Some("[An image was left out: it is not valid base64.]".into()),
    };
    match block {
        ContentBlock::Text(block) => Some(block.text),
        ContentBlock::Image(block) => image(&block.data),
        ContentBlock::ResourceLink(link) => {
            let title = link.title.unwrap_or(link.name);
            outcome.sources.extend(Source::new(&link.uri, &title));
            Some(format!("{title} <{}> {}", link.uri, link.description.unwrap_or_default()).trim_end().into())
        }
        ContentBlock::Resource(block) => match block.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => {
                outcome.sources.extend(Source::new(&uri, ""));
                Some(text)
            }
            ResourceContents::BlobResourceContents { blob, mime_type: Some(kind), .. }
                if kind.starts_with("image/") =>
            {
                image(&blob)
            }
            _ => Some("[A binary resource was left out.]".into()),
        },
        _ => Some("[Content that is neither text nor an image was left out.]".into()),
    }
}

/// Search servers give their hits as JSON, or as lines such as `Title: …` and `URL: …`.
fn links_in_text(text: &str, sources: &mut Vec<Source>) {
    if let Ok(value) = serde_json::from_str(text) {
        return links_in_json(&value, sources);
    }
    let mut title = "";
    for line in text.lines().map(str::trim) {
        match line.split_once(' ') {
            Some(("URL:", url)) => sources.extend(Source::new(url.trim(), std::mem::take(&mut title))),
            Some(("Title:", rest)) => title = rest,
            Some((number, rest)) if number.strip_suffix('.').is_some_and(|digits| digits.parse::<u8>().is_ok()) => {
                title = rest;
            }
            _ => {}
        }
    }
}

/// An address counts only beside a title. APIs are full of others.
fn links_in_json(value: &Value, sources: &mut Vec<Source>) {
    let url = value["url"].as_str().or(value["link"].as_str());
    match (value, url.zip(value["title"].as_str())) {
        (_, Some((url, title))) => sources.extend(Source::new(url, title)),
        (Value::Array(items), _) => items.iter().for_each(|item| links_in_json(item, sources)),
        (Value::Object(fields), _) => fields.values().for_each(|field| links_in_json(field, sources)),
        _ => {}
    }
}
