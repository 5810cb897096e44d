//! Reads the chunks of a `streamGenerateContent` stream, which has no end marker.

use serde_json::{Value, json};

use crate::chat::{CallFragment, Code, Failure, Usage};
use crate::providers::decoder::{Format, Sink, count, given, text_of};
use crate::providers::errors::stream_failure;

const FILTERED: [&str; 8] =
    ["SAFETY", "RECITATION", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "LANGUAGE", "ESCALATION", "MODEL_ARMOR"];

pub struct Chunks;

impl Format for Chunks {
    fn read(&mut self, payload: &str, sink: &mut Sink) -> Option<Result<(), Failure>> {
        let chunk: Value = serde_json::from_str(payload).ok()?;
        if !chunk["error"].is_null() {
            return Some(Err(stream_failure(&chunk)));
        }
        sink.model(chunk["modelVersion"].as_str());
        read_usage(&chunk["usageMetadata"], sink);
        let candidate = &chunk["candidates"][0];
        candidate["content"]["parts"].as_array().into_iter().flatten().for_each(|part| read_part(part, sink));
        let grounds = candidate["groundingMetadata"]["groundingChunks"].as_array().into_iter().flatten();
        grounds.for_each(|ground| sink.source(&ground["web"]));

        match text_of(&candidate["finishReason"]) {
            _ if chunk["promptFeedback"]["blockReason"].is_string() => sink.finish("content_filter"),
            "" | "FINISH_REASON_UNSPECIFIED" => {}
            "STOP" => sink.finish_normally(),
            "MAX_TOKENS" | "CONTINUATION" => sink.finish("length"),
            reason if FILTERED.contains(&reason.trim_prefix("IMAGE_")) => sink.finish("content_filter"),
            reason => {
                sink.finish(reason);
                let message = format!("The model could not finish ({reason}). Try again.");
                return Some(Err(Failure { retryable: true, ..Failure::new(Code::ProviderError, message) }));
            }
        }
        Some(Ok(()))
    }
}

fn read_part(part: &Value, sink: &mut Sink) {
    let (text, signature, call) = (text_of(&part["text"]), &part["thoughtSignature"], &part["functionCall"]);
    // A stream may go on after a finish reason, and has then not finished.
    if !text.is_empty() || call.is_object() {
        sink.report.finish_reason = None;
    }
    if call.is_object() {
        sink.open_call(CallFragment {
            // Calls come whole, so each gets an index of its own.
            index: Some(sink.report.echo.layout.len() as i64),
            id: given(&call["id"]),
            name: given(&call["name"]),
            arguments: if call["args"].is_null() { "{}".into() } else { call["args"].to_string() },
            echo: Some(json!({ "id": call["id"], "thoughtSignature": signature })),
        });
    } else if part["thought"] == true {
        sink.reasoning(text);
        if signature.is_string() {
            sink.seal(part.clone());
        }
    } else if part["text"].is_string() {
        sink.text(text);
        if signature.is_string() {
            sink.mark_text(signature.clone());
        }
    }
}

fn read_usage(usage: &Value, sink: &mut Sink) {
    let sum = |first: &str, second: &str| count(&usage[first]).saturating_add(count(&usage[second]));
    sink.usage(Usage {
        input_tokens: sum("promptTokenCount", "toolUsePromptTokenCount"),
        output_tokens: sum("candidatesTokenCount", "thoughtsTokenCount"),
        cache_read_tokens: count(&usage["cachedContentTokenCount"]),
        ..Usage::default()
    });
}
