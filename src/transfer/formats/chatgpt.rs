//! ChatGPT. One answer is a chain of nodes: thoughts, calls, their results, and text.

use std::collections::HashSet;

use serde_json::Value;

use crate::chat::{Role, Status};
use crate::transfer::draft::{Content, Draft, Node, first, items, model, text, time};

const FRAME_START: char = '\u{e200}';
const FRAME_END: char = '\u{e201}';
const FRAME_SEPARATOR: char = '\u{e202}';

pub fn read(chat: &Value) -> Draft {
    let mapping = chat["mapping"].as_object().into_iter().flatten();
    Draft {
        key: format!("chatgpt {}", first([&chat["conversation_id"], &chat["id"]])),
        title: text(&chat["title"]).into(),
        created_at: time(&chat["create_time"]),
        updated_at: time(&chat["update_time"]),
        pinned: chat["is_starred"] == true || !chat["pinned_time"].is_null(),
        archived: chat["is_archived"] == true,
        system: None,
        model: model(&chat["default_model_slug"]),
        current: chat["current_node"].as_str().map(Into::into),
        nodes: mapping.map(|(id, entry)| node(id, entry)).collect(),
    }
}

fn node(id: &str, entry: &Value) -> Node {
    let message = &entry["message"];
    let (content, metadata, author) = (&message["content"], &message["metadata"], text(&message["author"]["role"]));
    let role = if author == "user" { Role::User } else { Role::Assistant };
    let mut node = Node::new(id, entry["parent"].as_str(), role, &message["create_time"]);
    let kind = text(&content["content_type"]);
    let is_hidden = metadata["is_visually_hidden_from_conversation"] == true || kind.ends_with("_editable_context");
    if is_hidden || !matches!(author, "user" | "assistant" | "tool") || kind == "reasoning_recap" {
        return node;
    }
    node.model = model(&metadata["model_slug"]);
    if metadata["finish_details"]["type"] == "interrupted" {
        node.status = Status::Stopped;
    }

    // A spoken message has its text in an object.
    let parts = items(&content["parts"]).iter().map(|part| first([part, &part["text"]]));
    let texts: Vec<_> =
        parts.chain([first([&content["text"], &content["result"]])]).filter(|text| !text.is_empty()).collect();
    let said = texts.join("\n\n");
    match (author, text(&message["recipient"])) {
        ("user", _) => node.text(&said),
        ("tool", _) if said.is_empty() => {}
        ("tool", _) => {
            node.result(&Value::Null, text(&message["author"]["name"]), kind != "system_error", unframed(&said))
        }
        (_, "" | "all") if kind == "code" => node.text(&format!("~~~{}\n{said}\n~~~", text(&content["language"]))),
        (_, "" | "all") => node.text(&unframed(&said)),
        (_, tool) => node.call(&Value::Null, tool, &said.into()),
    }
    for thought in items(&content["thoughts"]) {
        node.reasoning(first([&thought["content"], &thought["summary"]]));
    }
    add_files(&mut node, content, metadata);

    // Their offsets are in an unknown unit, so only their links are taken.
    let references = items(&metadata["content_references"]).iter();
    let links = references.flat_map(|reference| items(&reference["items"]).iter().chain([reference]));
    links
        .chain(items(&metadata["citations"]).iter().map(|citation| &citation["metadata"]))
        .for_each(|link| node.source(link));
    node
}

/// An uploaded image is both a part and an attachment, and a generated one is only a part.
fn add_files(node: &mut Node, content: &Value, metadata: &Value) {
    let attachments = items(&metadata["attachments"]);
    for attachment in attachments {
        node.file(text(&attachment["name"]), Content::Asset(text(&attachment["id"]).into()));
    }
    let attached: HashSet<_> = attachments.iter().filter_map(|attachment| attachment["id"].as_str()).collect();
    for image in items(&content["parts"]).iter().filter(|part| part["content_type"] == "image_asset_pointer") {
        let id = text(&image["asset_pointer"]).rsplit("://").next().unwrap_or_default();
        if !attached.contains(id) {
            node.file("image", Content::Asset(id.into()));
        }
    }
}

/// Citations are frames of private characters, and once were 【1†source】. Two kinds of frame hold words of the answer.
fn unframed(framed: &str) -> String {
    let mut pieces = framed.split(FRAME_START);
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (frame, after) = piece.split_once(FRAME_END).unwrap_or(("", piece));
        match frame.split(FRAME_SEPARATOR).collect::<Vec<_>>()[..] {
            ["entity", names] => plain += text(&serde_json::from_str::<Value>(names).unwrap_or_default()[1]),
            ["url", label, url] if url.starts_with("http") => plain += &format!("[{label}]({url})"),
            ["url", label, ..] => plain += label,
            _ => {}
        }
        plain += after;
    }
    let is_citation = |piece: &&str| piece.starts_with('【') && piece.contains('†');
    let pieces =
        plain.split_inclusive('】').flat_map(|piece| <[_; 2]>::from(piece.split_at(piece.rfind('【').unwrap_or(0))));
    pieces
        .filter(|piece| !(is_citation(piece) && piece.ends_with('】')))
        .collect::<String>()
        .replace(|c| matches!(c, '\u{e200}'..='\u{e206}'), "")
}
