//! Open WebUI. An answer is a list of items, or in older chats text with HTML for its reasoning and calls.

use base64::prelude::*;
use serde_json::Value;

use crate::chat::{Role, Status};
use crate::transfer::draft::{Content, Draft, Node, Piece, first, items, model, text, time};

pub fn read(entry: &Value) -> Option<Draft> {
    let chat = if entry["chat"].is_object() { &entry["chat"] } else { entry };
    let messages = chat["history"]["messages"].as_object()?;
    Some(Draft {
        key: format!("open-webui {}", first([&entry["id"], &chat["id"]])),
        title: first([&entry["title"], &chat["title"]]).into(),
        created_at: time(&entry["created_at"]).or(time(&chat["timestamp"])),
        updated_at: time(&entry["updated_at"]),
        pinned: entry["pinned"] == true,
        archived: entry["archived"] == true,
        system: chat["params"]["system"].as_str().map(Into::into),
        model: model(&chat["models"][0]),
        current: chat["history"]["currentId"].as_str().map(Into::into),
        nodes: messages.iter().map(|(id, message)| node(id, message)).collect(),
    })
}

fn node(id: &str, message: &Value) -> Node {
    let role = if message["role"] == "user" { Role::User } else { Role::Assistant };
    let mut node = Node::new(id, message["parentId"].as_str(), role, &message["timestamp"]);
    node.model = model(&message["model"]);
    if message["done"] == false {
        node.status = Status::Interrupted;
    }
    // Where both forms are there, they say the same.
    items(&message["output"]).iter().for_each(|item| add_item(&mut node, item));
    match text(&message["role"]) {
        "user" => node.text(text(&message["content"])),
        "assistant" if !node.has_text() => {
            let from_items = std::mem::take(&mut node.pieces);
            add_html(&mut node, text(&message["content"]));
            if !from_items.is_empty() {
                node.pieces.retain(|piece| matches!(piece, Piece::Text(_)));
                node.pieces.splice(..0, from_items);
            }
        }
        _ => {}
    }
    for file in items(&message["files"]) {
        let image = text(&file["url"]).split_once(";base64,").and_then(|(_, data)| BASE64_STANDARD.decode(data).ok());
        let content = image.map_or_else(
            || Content::text(text(&file["file"]["data"]["content"])),
            |bytes| Content::Inline(bytes.into()),
        );
        node.file(first([&file["name"], &file["type"]]), content);
    }
    node
}

fn add_item(node: &mut Node, item: &Value) {
    let joined =
        |parts: &Value| items(parts).iter().map(|part| text(&part["text"])).chain([text(parts)]).collect::<String>();
    match text(&item["type"]) {
        "message" => node.answer(&joined(&item["content"])),
        "reasoning" => node.reasoning(&joined(if items(&item["content"]).is_empty() {
            &item["summary"]
        } else {
            &item["content"]
        })),
        "function_call" => node.call(&item["call_id"], text(&item["name"]), &item["arguments"]),
        "function_call_output" => node.result(&item["call_id"], "", true, joined(&item["output"])),
        _ => {}
    }
}

fn add_html(node: &mut Node, mut rest: &str) {
    while let Some((before, element)) = rest.split_once("<details type=\"") {
        // An answer that was cut leaves it open.
        let (element, after) = element.split_once("</details>").unwrap_or((element, ""));
        node.answer(before.trim());
        let (tag, body) = element.split_once('>').unwrap_or_default();
        let body = unescaped(body.split_once("</summary>").map_or(body, |(_, body)| body));
        let attribute = |name: &str| {
            let value = unescaped(tag.split_once(&format!(" {name}=\""))?.1.split('"').next()?);
            // Some are JSON text, written as a JSON string.
            Some(serde_json::from_str(&value).unwrap_or(value))
        };
        match tag.split('"').next().unwrap_or_default() {
            "reasoning" => node.reasoning(
                &body.lines().map(|line| line.trim_prefix('>').trim_prefix(' ')).collect::<Vec<_>>().join("\n"),
            ),
            "tool_calls" => {
                node.call(&Value::Null, &attribute("name").unwrap_or_default(), &attribute("arguments").into());
                node.result(&Value::Null, "", true, attribute("result").unwrap_or(body.trim().into()));
            }
            _ => node.text(body.trim()),
        }
        rest = after.trim_start();
    }
    node.answer(rest);
}

/// Undoes Python's `html.escape`.
fn unescaped(html: &str) -> String {
    let entities = [("&quot;", "\""), ("&#x27;", "'"), ("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")];
    entities.into_iter().fold(html.into(), |text, (entity, character)| text.replace(entity, character))
}
