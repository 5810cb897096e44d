//! LibreChat. Its messages are a flat list with parents, or a tree.

use serde_json::Value;

use crate::chat::{Role, Status};
use crate::transfer::draft::{Content, Draft, Node, first, items, model, text};

pub fn read(chat: &Value) -> Draft {
    let roots = [&chat["messagesTree"], &chat["messages"]].map(items).into_iter().find(|list| !list.is_empty());
    let mut waiting: Vec<_> = roots.unwrap_or_default().iter().rev().map(|message| (message, None)).collect();
    let mut nodes = Vec::new();
    while let Some((message, above)) = waiting.pop() {
        let id = text(&message["messageId"]);
        waiting.extend(items(&message["children"]).iter().rev().map(|child| (child, Some(id))));
        nodes.push(node(id, above.or(message["parentMessageId"].as_str()), message));
    }
    // Its dates are those of its messages: `exportAt` is a time of day.
    Draft {
        key: format!("librechat {}", text(&chat["conversationId"])),
        title: text(&chat["title"]).into(),
        system: chat["options"]["promptPrefix"].as_str().map(Into::into),
        model: model(&chat["options"]["model"]),
        nodes,
        ..Draft::default()
    }
}

fn node(id: &str, parent: Option<&str>, message: &Value) -> Node {
    let role = if message["isCreatedByUser"] == true { Role::User } else { Role::Assistant };
    let mut node = Node::new(id, parent, role, &message["createdAt"]);
    node.model = model(&message["model"]);
    node.status = match (&message["error"], &message["unfinished"]) {
        (Value::Bool(true), _) => Status::Failed,
        (_, Value::Bool(true)) => Status::Stopped,
        _ => Status::Complete,
    };
    let say = if role == Role::User { Node::text } else { Node::answer };
    for part in items(&message["content"]) {
        let (kind, call) = (text(&part["type"]), &part["tool_call"]);
        let words = first([part, &part[kind], &part[kind]["value"]]);
        match kind {
            "" | "text" => say(&mut node, words),
            "think" => node.reasoning(words),
            "error" => node.status = Status::Failed,
            "image_file" => node.file(text(&part[kind]["filename"]), Content::Absent),
            "tool_call" => {
                node.call(&call["id"], text(&call["name"]), &call["args"]);
                if let Some(output) = call["output"].as_str() {
                    node.result(&call["id"], "", true, output.into());
                }
            }
            _ => {}
        }
    }
    if !node.has_text() {
        say(&mut node, text(&message["text"]));
    }
    items(&message["files"])
        .iter()
        .for_each(|file| node.file(text(&file["filename"]), Content::text(text(&file["text"]))));
    node
}
