//! Claude. All branches are in one list, and the export has neither a model's name nor a file's bytes.

use std::collections::HashSet;

use serde_json::Value;

use crate::chat::Role;
use crate::transfer::draft::{Content, Draft, Node, first, items, text, time};

pub fn read(chat: &Value) -> Draft {
    let mut nodes = Vec::<Node>::new();
    for (index, message) in items(&chat["chat_messages"]).iter().enumerate() {
        let id = message["uuid"].as_str().map_or_else(|| index.to_string(), Into::into);
        // Older exports are one thread. A root's parent is null, or an id that no message has.
        let parent = message.get("parent_message_uuid").map_or(nodes.last().map(|last| &*last.id), Value::as_str);
        nodes.push(node(&id, parent, message));
    }
    Draft {
        key: format!("claude {}", text(&chat["uuid"])),
        title: text(&chat["name"]).into(),
        created_at: time(&chat["created_at"]),
        updated_at: time(&chat["updated_at"]),
        nodes,
        ..Draft::default()
    }
}

fn node(id: &str, parent: Option<&str>, message: &Value) -> Node {
    let role = if message["sender"] == "human" { Role::User } else { Role::Assistant };
    let mut node = Node::new(id, parent, role, &message["created_at"]);
    for block in items(&message["content"]) {
        match text(&block["type"]) {
            "text" => {
                node.text(text(&block["text"]));
                items(&block["citations"]).iter().for_each(|citation| node.source(&citation["details"]));
            }
            "thinking" => node.reasoning(text(&block["thinking"])),
            "tool_use" => node.call(&block["id"], text(&block["name"]), &block["input"]),
            "tool_result" => {
                let entries = items(&block["content"]).iter().map(|entry| first([&entry["text"], &entry["title"]]));
                let content = entries.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n");
                node.result(&block["tool_use_id"], text(&block["name"]), block["is_error"] != true, content);
            }
            _ => {}
        }
    }
    // The flat text has placeholders where the other kinds of block are.
    if !node.has_text() && items(&message["content"]).iter().all(|block| block["type"] == "text") {
        node.text(text(&message["text"]));
    }
    let attachments = items(&message["attachments"]);
    for attachment in attachments {
        node.file(text(&attachment["file_name"]), Content::text(text(&attachment["extracted_content"])));
    }
    let attached: HashSet<_> = attachments.iter().map(|attachment| text(&attachment["file_name"])).collect();
    for name in items(&message["files"]).iter().map(|file| text(&file["file_name"])) {
        if !attached.contains(name) {
            node.file(name, Content::Absent);
        }
    }
    node
}
