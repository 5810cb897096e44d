//! Builds the body of a Chat Completions request.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::chat::{Effort, FileKind};
use crate::providers::media::{Media, text_or_parts};
use crate::providers::transcript::{Replayed, Reply, Turn, portable_id, short_id};
use crate::providers::{Prompt, Quirks, strict_schema};

pub fn request_body(prompt: &Prompt, quirks: Quirks) -> Value {
    let options = &prompt.options;
    let id = if quirks.short_call_ids { short_id } else { portable_id };
    // A router in DeepSeek's dialect also serves other makers' models.
    let is_deepseek = quirks.reasoning_content && prompt.model.to_lowercase().contains("deepseek");

    let mut messages: Vec<_> = options.system.iter().map(|text| json!({ "role": "system", "content": text })).collect();
    for turn in &prompt.transcript.turns {
        match turn {
            Turn::User { text, media } => messages.push(user(text, media)),
            Turn::Assistant(reply) => {
                messages.push(assistant(reply, id, is_deepseek));
                let result = |call: &Replayed| json!({ "role": "tool", "tool_call_id": id(&call.id), "content": call.result_text() });
                messages.extend(reply.calls.iter().map(result));
                let images: Vec<_> = reply.images().cloned().collect();
                if !images.is_empty() {
                    messages.push(user("These images are from the tools above.", &images));
                }
            }
        }
    }

    let mut body = json!({ "model": prompt.model, "stream": true, "temperature": options.temperature });
    body["messages"] = messages.into();
    body["tools"] = prompt.tools_as(|spec| json!({ "type": "function", "function": spec }));
    body[if quirks.max_completion_tokens { "max_completion_tokens" } else { "max_tokens" }] = options.max_tokens.into();
    if !quirks.no_stream_options {
        body["stream_options"] = json!({ "include_usage": true });
    }
    match options.effort {
        Some(Effort::None) if quirks.thinking_switch => body["thinking"] = json!({ "type": "disabled" }),
        Some(effort) if quirks.reasoning_object => body["reasoning"] = json!({ "effort": effort }),
        effort => body["reasoning_effort"] = json!(effort),
    }
    // Local servers hold the whole reply to the schema, so that no tool could be called.
    body["response_format"] = match prompt.schema.filter(|_| prompt.tools.is_empty()) {
        Some(schema) if !is_deepseek => {
            let strict = strict_schema::for_openai(schema).as_ref() == Some(schema);
            json!({ "type": "json_schema", "json_schema": { "name": "answer", "schema": schema, "strict": strict } })
        }
        Some(schema) if schema["type"] == "object" => json!({ "type": "json_object" }),
        _ => Value::Null,
    };
    body
}

fn user(text: &str, media: &[Arc<Media>]) -> Value {
    let part = |media: &Media| match media.file.kind {
        FileKind::Pdf => {
            json!({ "type": "file", "file": { "filename": media.file.name, "file_data": media.data_url() } })
        }
        _ => json!({ "type": "image_url", "image_url": { "url": media.data_url() } }),
    };
    json!({ "role": "user", "content": text_or_parts(text, "text", media, part) })
}

fn assistant(reply: &Reply, id: fn(&str) -> String, needs_reasoning: bool) -> Value {
    let call = |call: &Replayed| {
        let function = json!({ "name": call.name, "arguments": call.arguments.to_string() });
        let mut replayed = json!({ "id": id(&call.id), "type": "function", "function": function });
        if !call.mark.is_null() {
            replayed["extra_content"] = call.mark.clone();
        }
        replayed
    };
    let mut message = Value::Object(reply.fields().clone());
    message["role"] = "assistant".into();
    message["content"] = reply.text.clone().into();
    if !reply.calls.is_empty() {
        message["tool_calls"] = reply.calls.iter().map(call).collect();
    }
    if needs_reasoning && message["reasoning_content"].is_null() {
        message["reasoning_content"] = "".into();
    }
    message
}
