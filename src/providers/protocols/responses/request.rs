//! Builds the body of a Responses request. Items are replayed without ids, which would name nothing.

use serde_json::{Value, json};

use crate::chat::FileKind;
use crate::providers::media::{Media, text_or_parts};
use crate::providers::transcript::{Item, Replayed, Turn, portable_id};
use crate::providers::{Prompt, strict_schema};

const MIN_OUTPUT_TOKENS: u64 = 16;

pub fn request_body(prompt: &Prompt) -> Value {
    let options = &prompt.options;
    let mut input = Vec::new();
    for turn in &prompt.transcript.turns {
        match turn {
            Turn::User { text, media } => {
                input.push(json!({ "role": "user", "content": text_or_parts(text, "input_text", media, file) }))
            }
            Turn::Assistant(reply) => {
                let mut items = reply.items();
                // Reasoning is refused without the item that followed it.
                while matches!(items.last(), Some(Item::Sealed(_))) {
                    items.pop();
                }
                input.extend(items.into_iter().map(item));
                input.extend(reply.calls.iter().map(result));
            }
        }
    }

    let mut body = json!({
        "model": prompt.model,
        "stream": true,
        // Otherwise OpenAI keeps the chat.
        "store": false,
        "instructions": options.system,
        "temperature": options.temperature,
        "max_output_tokens": options.max_tokens.map(|limit| limit.max(MIN_OUTPUT_TOKENS)),
    });
    body["input"] = input.into();
    // We validate calls ourselves, and strict mode would refuse a schema with an optional field.
    body["tools"] = prompt.tools_as(|spec| {
        json!({ "type": "function", "name": spec.name, "description": spec.description,
            "parameters": spec.parameters, "strict": false })
    });
    if !prompt.facts.efforts().is_empty() {
        body["include"] = json!(["reasoning.encrypted_content"]);
        // OpenAI refuses a summary to an organisation that it has not verified.
        if prompt.shows_reasoning {
            body["reasoning"]["summary"] = "auto".into();
        }
        if let Some(effort) = options.effort {
            body["reasoning"]["effort"] = json!(effort);
        }
    }
    if let Some(schema) = prompt.schema {
        let strict = strict_schema::for_openai(schema);
        body["text"]["format"] = json!({ "type": "json_schema", "name": "answer",
            "schema": strict.as_ref().unwrap_or(schema), "strict": strict.is_some() });
    }
    body
}

fn file(media: &Media) -> Value {
    match media.file.kind {
        FileKind::Pdf => json!({ "type": "input_file", "filename": media.file.name, "file_data": media.data_url() }),
        _ => json!({ "type": "input_image", "image_url": media.data_url(), "detail": "auto" }),
    }
}

fn item(item: Item) -> Value {
    match item {
        Item::Sealed(reasoning) => reasoning.clone(),
        Item::Text { text, mark } => {
            let mut message =
                json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": text }] });
            if !mark.is_null() {
                message["phase"] = mark.clone();
            }
            message
        }
        Item::Call(call) => json!({ "type": "function_call", "call_id": portable_id(&call.id), "name": call.name,
            "arguments": call.arguments.to_string() }),
    }
}

fn result(call: &Replayed) -> Value {
    let output = text_or_parts(&call.result_text(), "input_text", &call.images, file);
    json!({ "type": "function_call_output", "call_id": portable_id(&call.id), "output": output })
}
