//! Builds a `streamGenerateContent` request.

use std::sync::Arc;

use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use crate::providers::facts::thinking_budget;
use crate::providers::media::Media;
use crate::providers::transcript::{Item, Replayed, Turn};
use crate::providers::{Prompt, Thinking};

/// Stands in for the signature of a call that another model made.
const UNSIGNED: &str = "skip_thought_signature_validator";

/// The model's name comes from a client, and must not lead to another path.
pub fn path(model: &str) -> String {
    let name: String = byte_serialize(model.trim_prefix("models/").as_bytes()).collect();
    format!("v1beta/models/{name}:streamGenerateContent?alt=sse")
}

pub fn request_body(prompt: &Prompt) -> Value {
    // The models that think by levels, from Gemini 3 on, want a tool's images in its result. Older ones refuse that.
    let nests_images = !prompt.facts.efforts().is_empty() && prompt.facts.thinking != Some(Thinking::Budget);
    let mut contents = Vec::new();
    for turn in &prompt.transcript.turns {
        match turn {
            Turn::User { text, media } => {
                let parts: Value = media.iter().map(file).chain([json!({ "text": text })]).collect();
                contents.push(json!({ "role": "user", "parts": parts }));
            }
            Turn::Assistant(reply) => {
                let mut parts: Vec<_> = reply.items().into_iter().map(part).collect();
                // Of parallel calls, only the first is signed.
                if let Some(first) = parts.iter_mut().find(|part| part["functionCall"].is_object())
                    && first["thoughtSignature"].is_null()
                {
                    first["thoughtSignature"] = UNSIGNED.into();
                }
                contents.push(json!({ "role": "model", "parts": parts }));
                if !reply.calls.is_empty() {
                    let results = reply.calls.iter().map(|call| result(call, nests_images));
                    let parts: Value = results.chain(reply.images().filter(|_| !nests_images).map(file)).collect();
                    contents.push(json!({ "role": "user", "parts": parts }));
                }
            }
        }
    }

    let mut body = json!({ "generationConfig": config(prompt) });
    body["contents"] = contents.into();
    body["systemInstruction"] =
        prompt.options.system.as_ref().map(|text| json!({ "parts": [{ "text": text }] })).into();
    let declarations = prompt.tools_as(
        |spec| json!({ "name": spec.name, "description": spec.description, "parametersJsonSchema": spec.parameters }),
    );
    if !declarations.is_null() {
        body["tools"] = json!([{ "functionDeclarations": declarations }]);
    }
    body
}

fn config(Prompt { options, facts, schema, .. }: &Prompt) -> Value {
    let mut config = json!({});
    set(&mut config, "temperature", &options.temperature.into());
    set(&mut config, "maxOutputTokens", &options.max_tokens.into());
    if !facts.efforts().is_empty() {
        let thinking = &mut config["thinkingConfig"];
        thinking["includeThoughts"] = true.into();
        match (options.effort, facts.thinking) {
            (Some(effort), Some(Thinking::Budget)) => thinking["thinkingBudget"] = thinking_budget(effort).into(),
            (Some(effort), _) => thinking["thinkingLevel"] = effort.as_str().to_uppercase().into(),
            (None, _) => {}
        }
    }
    if let Some(schema) = schema {
        config["responseMimeType"] = "application/json".into();
        config["responseJsonSchema"] = (*schema).clone();
    }
    config
}

fn file(media: &Arc<Media>) -> Value {
    json!({ "inlineData": { "mimeType": media.media_type, "data": media.base64 } })
}

fn part(item: Item) -> Value {
    let (mut part, signature) = match item {
        Item::Sealed(part) => return part.clone(),
        Item::Text { text, mark } => (json!({ "text": text }), mark),
        Item::Call(call) => {
            let mut function = json!({ "name": call.name, "args": call.arguments });
            set(&mut function, "id", &call.mark["id"]);
            (json!({ "functionCall": function }), &call.mark["thoughtSignature"])
        }
    };
    set(&mut part, "thoughtSignature", signature);
    part
}

fn result(call: &Replayed, nests_images: bool) -> Value {
    let response =
        call.result.as_ref().map_or_else(|error| json!({ "error": error }), |text| json!({ "output": text }));
    let mut function = json!({ "name": call.name, "response": response });
    set(&mut function, "id", &call.mark["id"]);
    if nests_images && !call.images.is_empty() {
        function["parts"] = call.images.iter().map(file).collect();
    }
    json!({ "functionResponse": function })
}

fn set(object: &mut Value, field: &str, value: &Value) {
    if !value.is_null() {
        object[field] = value.clone();
    }
}
