//! Reads the events of a Responses stream. Items are known by their index, because gateways change their ids.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::chat::{CallFragment, Failure, Usage};
use crate::providers::decoder::{Format, Sink, count, given, reported_cost, text_of};
use crate::providers::errors::stream_failure;

#[derive(Default)]
pub struct Events {
    /// Whether each call that has begun has had any of its arguments.
    calls: HashMap<Option<i64>, bool>,
}

impl Format for Events {
    fn read(&mut self, payload: &str, sink: &mut Sink) -> Option<Result<(), Failure>> {
        let event: Value = serde_json::from_str(payload).ok()?;
        let (index, item, delta) = (event["output_index"].as_i64(), &event["item"], text_of(&event["delta"]));
        sink.model(event["response"]["model"].as_str());
        match (text_of(&event["type"]).trim_prefix("response."), text_of(&item["type"])) {
            ("output_text.delta" | "refusal.delta", _) => sink.text(delta),
            ("output_text.annotation.added", _) => sink.source(&event["annotation"]),
            ("reasoning_summary_text.delta" | "reasoning_text.delta", _) => sink.reasoning(delta),
            ("reasoning_summary_part.added", _) if count(&event["summary_index"]) > 0 => sink.reasoning("\n\n"),
            ("output_item.added", "reasoning") => sink.reasoning(""),
            ("output_item.added", "function_call") => self.open_call(index, item, sink),
            ("function_call_arguments.delta", _) if !delta.is_empty() => {
                self.calls.insert(index, true);
                sink.arguments(index, delta);
            }
            ("output_item.done", "function_call") => {
                self.open_call(index, item, sink);
                // LM Studio sends no fragments.
                if self.calls.remove(&index) == Some(false) {
                    sink.arguments(index, text_of(&item["arguments"]));
                }
            }
            ("output_item.done", "reasoning") if item["encrypted_content"].is_string() => {
                sink.seal(
                    json!({ "type": "reasoning", "summary": [], "encrypted_content": item["encrypted_content"] }),
                );
            }
            ("output_item.done", "message") => sink.mark_text(item["phase"].clone()),
            (ending @ ("completed" | "incomplete" | "failed"), _) => {
                return Some(end(ending, &event["response"], sink));
            }
            ("error", _) => return Some(Err(stream_failure(&event))),
            _ if !event["error"].is_null() => return Some(Err(stream_failure(&event))),
            _ => {}
        }
        Some(Ok(()))
    }
}

impl Events {
    fn open_call(&mut self, index: Option<i64>, item: &Value, sink: &mut Sink) {
        self.calls.entry(index).or_insert_with(|| {
            let (id, name) = (given(&item["call_id"]), given(&item["name"]));
            sink.open_call(CallFragment { index, id, name, ..CallFragment::default() });
            false
        });
    }
}

fn end(ending: &str, response: &Value, sink: &mut Sink) -> Result<(), Failure> {
    let usage = &response["usage"];
    sink.usage(Usage {
        input_tokens: count(&usage["input_tokens"]),
        output_tokens: count(&usage["output_tokens"]),
        estimated: false,
        cache_read_tokens: count(&usage["input_tokens_details"]["cached_tokens"]),
        cache_write_tokens: count(&usage["input_tokens_details"]["cache_write_tokens"]),
    });
    sink.report.cost_usd = reported_cost(usage);
    *sink.ended = true;
    match ending {
        "failed" => return Err(stream_failure(response)),
        _ if response["incomplete_details"]["reason"] == "content_filter" => sink.finish("content_filter"),
        _ if ending == "incomplete" || response["status"] == "incomplete" => sink.finish("length"),
        _ => sink.finish_normally(),
    }
    Ok(())
}
