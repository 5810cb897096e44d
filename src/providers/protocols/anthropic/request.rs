//! Builds the body of a Messages request.

use serde_json::{Value, json};

use crate::chat::{Effort, FileKind};
use crate::providers::facts::thinking_budget;
use crate::providers::media::{Media, text_or_parts};
use crate::providers::transcript::{Item, Replayed, Turn, portable_id};
use crate::providers::{Prompt, Thinking, strict_schema};

/// The request must have a limit. Every current Claude takes this one.
const DEFAULT_MAX_TOKENS: u64 = 8192;
const MIN_BUDGET: u64 = 1024;

pub fn request_body(prompt: &Prompt) -> Value {
    let Prompt { options, facts, .. } = prompt;
    let mut messages = Vec::new();
    for turn in &prompt.transcript.turns {
        match turn {
            Turn::User { text, media } => {
                messages.push(json!({ "role": "user", "content": text_or_parts(text, "text", media, file) }))
            }
            Turn::Assistant(reply) => {
                let content: Value = reply.items().into_iter().map(block).collect();
                messages.push(json!({ "role": "assistant", "content": content }));
                if !reply.calls.is_empty() {
                    messages
                        .push(json!({ "role": "user", "content": reply.calls.iter().map(result).collect::<Value>() }));
                }
            }
        }
    }

    let max_tokens = options.max_tokens.or(facts.max_output).unwrap_or(DEFAULT_MAX_TOKENS);
    let mut body = json!({
        "model": prompt.model,
        "stream": true,
        "max_tokens": max_tokens,
        "system": options.system,
        "temperature": options.temperature,
        // Each turn repeats the one before, which then costs a tenth.
        "cache_control": { "type": "ephemeral" },
    });
    body["messages"] = messages.into();
    body["tools"] = prompt.tools_as(
        |spec| json!({ "name": spec.name, "description": spec.description, "input_schema": spec.parameters }),
    );
    match (facts.thinking, options.effort) {
        (_, Some(Effort::None)) => body["thinking"] = json!({ "type": "disabled" }),
        (Some(Thinking::Budget), Some(effort)) => {
            // The budget is a part of the limit, and must leave room for the answer.
            let budget = thinking_budget(effort).min(max_tokens / 2);
            if budget >= MIN_BUDGET {
                body["thinking"] = json!({ "type": "enabled", "budget_tokens": budget });
            }
        }
        (thinking, effort) => {
            if thinking == Some(Thinking::Adaptive) {
                body["thinking"] = json!({ "type": "adaptive", "display": "summarized" });
            }
            body["output_config"] = effort.map(|effort| json!({ "effort": effort })).into();
        }
    }
    if let Some(schema) = prompt.schema.and_then(strict_schema::closed) {
        body["output_config"]["format"] = json!({ "type": "json_schema", "schema": schema });
    }
    body
}

fn file(media: &Media) -> Value {
    let kind = if media.file.kind == FileKind::Pdf { "document" } else { "image" };
    json!({ "type": kind, "source": { "type": "base64", "media_type": media.media_type, "data": media.base64 } })
}

fn block(item: Item) -> Value {
    match item {
        Item::Sealed(block) => block.clone(),
        Item::Text { text, .. } => json!({ "type": "text", "text": text }),
        Item::Call(call) => {
            json!({ "type": "tool_use", "id": portable_id(&call.id), "name": call.name, "input": call.arguments })
        }
    }
}

fn result(call: &Replayed) -> Value {
    let (Ok(content) | Err(content)) = &call.result;
    let content = text_or_parts(content, "text", &call.images, file);
    json!({ "type": "tool_result", "tool_use_id": portable_id(&call.id), "content": content, "is_error": call.result.is_err() })
}
