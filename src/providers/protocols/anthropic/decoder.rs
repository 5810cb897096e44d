//! Reads the events of a Messages stream. Unknown events and blocks are skipped, as its versioning asks.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use crate::chat::{CallFragment, Code, Failure, Usage};
use crate::providers::decoder::{Format, Sink, count, extend_text, given, text_of};
use crate::providers::errors::stream_failure;

#[derive(Default)]
pub struct Events {
    /// The blocks that have begun and not ended, by index.
    open: HashMap<Option<i64>, Value>,
    usage: Map<String, Value>,
}

impl Format for Events {
    fn read(&mut self, payload: &str, sink: &mut Sink) -> Option<Result<(), Failure>> {
        let event: Value = serde_json::from_str(payload).ok()?;
        let index = event["index"].as_i64();
        match text_of(&event["type"]) {
            "message_start" => {
                sink.model(event["message"]["model"].as_str());
                self.usage(&event["message"]["usage"], sink);
            }
            "content_block_start" => self.start(index, &event["content_block"], sink),
            "content_block_delta" => self.delta(index, &event["delta"], sink),
            "content_block_stop" => {
                let is_sealed = |block: &Value| given(&block["signature"]).is_some() || block["data"].is_string();
                if let Some(block) = self.open.remove(&index).filter(is_sealed) {
                    sink.seal(block);
                }
            }
            "message_delta" => {
                self.usage(&event["usage"], sink);
                return Some(finish(text_of(&event["delta"]["stop_reason"]), sink));
            }
            "message_stop" => *sink.ended = true,
            _ if !event["error"].is_null() => return Some(Err(stream_failure(&event))),
            _ => {}
        }
        Some(Ok(()))
    }
}

impl Events {
    fn start(&mut self, index: Option<i64>, block: &Value, sink: &mut Sink) {
        match text_of(&block["type"]) {
            "text" => return sink.text(text_of(&block["text"])),
            "thinking" | "redacted_thinking" => sink.reasoning(text_of(&block["thinking"])),
            "tool_use" => {
                // The input is a placeholder, except at servers that send a call whole.
                let whole = block["input"].as_object().filter(|input| !input.is_empty());
                let arguments = whole.map_or_default(|input| json!(input).to_string());
                let (id, name) = (given(&block["id"]), given(&block["name"]));
                sink.open_call(CallFragment { index, id, name, arguments, echo: None });
            }
            _ => return,
        }
        self.open.insert(index, block.clone());
    }

    fn delta(&mut self, index: Option<i64>, delta: &Value, sink: &mut Sink) {
        let block = self.open.get_mut(&index);
        match (text_of(&delta["type"]), block) {
            ("text_delta", _) => sink.text(text_of(&delta["text"])),
            ("thinking_delta", block) => {
                sink.reasoning(text_of(&delta["thinking"]));
                if let Some(block) = block {
                    extend_text(&mut block["thinking"], text_of(&delta["thinking"]));
                }
            }
            ("citations_delta", _) => sink.source(&delta["citation"]),
            ("signature_delta", Some(block)) => extend_text(&mut block["signature"], text_of(&delta["signature"])),
            ("input_json_delta", Some(_)) => sink.arguments(index, text_of(&delta["partial_json"])),
            _ => {}
        }
    }

    /// A later report has the totals so far, but may leave fields out.
    fn usage(&mut self, report: &Value, sink: &mut Sink) {
        let [uncached, read, written, output] =
            ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"].map(|field| {
                let total = self.usage.entry(field).or_insert(Value::Null);
                if report[field].is_u64() {
                    total.clone_from(&report[field]);
                }
                count(total)
            });
        sink.usage(Usage {
            input_tokens: uncached.saturating_add(read).saturating_add(written),
            output_tokens: output,
            estimated: false,
            cache_read_tokens: read,
            cache_write_tokens: written,
        });
    }
}

fn finish(reason: &str, sink: &mut Sink) -> Result<(), Failure> {
    sink.finish(match reason {
        "end_turn" | "stop_sequence" => "stop",
        "tool_use" => "tool_calls",
        "max_tokens" | "model_context_window_exceeded" | "pause_turn" => "length",
        "refusal" => "content_filter",
        other => other,
    });
    if reason == "schema_enforcement_failed" {
        return Err(Failure::new(Code::InvalidOutput, "The provider could not hold the answer to its schema."));
    }
    Ok(())
}
