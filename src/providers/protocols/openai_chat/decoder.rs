//! Reads the chunks of a Chat Completions stream.

use serde_json::{Map, Value, json};

use super::wire;
use crate::chat::{CallFragment, Failure, Usage};
use crate::providers::decoder::{Format, Sink, count, extend_text, reported_cost};
use crate::providers::errors::stream_failure;
use crate::providers::{Output, ThinkTags};

pub struct Chunks {
    think_tags: ThinkTags,
}

impl Format for Chunks {
    fn read(&mut self, payload: &str, sink: &mut Sink) -> Option<Result<(), Failure>> {
        let chunk: wire::Chunk = serde_json::from_str(payload).ok()?;
        let groq = chunk.x_groq.unwrap_or_default();
        sink.model(chunk.model.as_ref().map(|model| &*model.0));
        read_usage(&groq["usage"], sink);
        read_usage(&chunk.usage.unwrap_or_default(), sink);
        items(&chunk.search_results).chain(items(&chunk.citations)).for_each(|link| sink.source(link));
        if let Some(choice) = chunk.choices.into_iter().flatten().next() {
            sink.finish(&choice.finish_reason.unwrap_or_default());
            if let Some(delta) = choice.delta {
                self.delta(delta, sink);
            }
        }
        Some(match chunk.error {
            Some(_) => Err(stream_failure(&serde_json::from_str(payload).ok()?)),
            None if groq["error"].is_string() => Err(stream_failure(&groq)),
            None => Ok(()),
        })
    }

    fn flush(&mut self, out: &mut Vec<Output>) {
        self.think_tags.flush(out);
    }
}

impl Chunks {
    pub fn new(open_think: bool) -> Self {
        Self { think_tags: ThinkTags::new(open_think) }
    }

    fn delta(&mut self, delta: wire::Delta, sink: &mut Sink) {
        items(&delta.annotations).for_each(|annotation| sink.source(&annotation["url_citation"]));
        let (echo, out) = (&mut sink.report.echo.turn, &mut *sink.out);
        // Between tool calls, a model needs its reasoning back under the server's name for it, but only once.
        let is_only_copy = delta.reasoning_content.is_none() && delta.reasoning_details.is_none();
        let reasoning = delta.reasoning.as_ref().filter(|text| is_only_copy && !text.is_empty());
        for (field, text) in [("reasoning_content", delta.reasoning_content.as_ref()), ("reasoning", reasoning)] {
            if let Some(text) = text {
                extend_text(echo.entry(field).or_insert("".into()), text);
            }
        }
        echo_pieces(echo, "reasoning_details", delta.reasoning_details);
        echo_pieces(echo, "thinking_blocks", delta.thinking_blocks);
        // Where a chunk has both fields, they hold the same text.
        out.extend(given(delta.reasoning_content).or(given(delta.reasoning)).map(Output::Reasoning));

        match delta.content {
            Some(Value::String(text)) => self.think_tags.push(text, out),
            Some(Value::Array(items)) => items.iter().for_each(|item| self.content_item(item, out)),
            _ => {}
        }
        out.extend(given(delta.refusal).map(Output::Text));

        for call in delta.tool_calls.into_iter().flatten() {
            let wire::Function { name, arguments } = call.function.unwrap_or_default();
            let arguments = match arguments {
                Some(Value::String(text)) => text,
                Some(whole) => whole.to_string(),
                None => String::new(),
            };
            let (index, id, name, echo) = (call.index, given(call.id), given(name), call.extra_content);
            out.push(Output::CallFragment(CallFragment { index, id, name, arguments, echo }));
        }
    }

    fn content_item(&mut self, item: &Value, out: &mut Vec<Output>) {
        let text = |item: &Value| given(item["text"].as_str().map(Into::into));
        match item["type"].as_str() {
            Some("text") => self.think_tags.push(text(item).unwrap_or_default(), out),
            Some("thinking") => {
                out.extend(item["thinking"].as_array().into_iter().flatten().filter_map(text).map(Output::Reasoning));
            }
            _ => {}
        }
    }
}

/// Signed reasoning comes as pieces of text, then its signature. It must go back as whole blocks.
fn echo_pieces(echo: &mut Map<String, Value>, field: &str, pieces: Option<Vec<Value>>) {
    for piece in pieces.into_iter().flatten() {
        let Value::Array(blocks) = echo.entry(field).or_insert(json!([])) else { continue };
        let continues = |block: &&mut Value| {
            let is_signed = block["signature"].as_str().is_some_and(|signature| !signature.is_empty());
            block["type"] == piece["type"] && block["index"] == piece["index"] && !is_signed && block["data"].is_null()
        };
        let (Some(Value::Object(block)), Value::Object(fields)) = (blocks.last_mut().filter(continues), &piece) else {
            blocks.push(piece);
            continue;
        };
        for (key, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            match (&**key, block.get_mut(key), value) {
                ("text" | "summary" | "thinking", Some(text), Value::String(more)) => extend_text(text, more),
                _ => drop(block.insert(key.clone(), value.clone())),
            }
        }
    }
}

fn items(list: &Option<Value>) -> impl Iterator<Item = &Value> {
    list.iter().filter_map(Value::as_array).flatten()
}

fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

fn read_usage(usage: &Value, sink: &mut Sink) {
    if let (Some(input_tokens), Some(completion)) =
        (usage["prompt_tokens"].as_u64(), usage["completion_tokens"].as_u64())
    {
        let details = &usage["prompt_tokens_details"];
        sink.usage(Usage {
            input_tokens,
            // xAI leaves reasoning out of `completion_tokens`, but not out of the total.
            output_tokens: completion.max(count(&usage["total_tokens"]).saturating_sub(input_tokens)),
            estimated: false,
            cache_read_tokens: count(&details["cached_tokens"]).max(count(&usage["prompt_cache_hit_tokens"])),
            cache_write_tokens: count(&details["cache_write_tokens"]).max(count(&usage["cache_creation_input_tokens"])),
        });
    }
    sink.report.cost_usd = reported_cost(usage).or(sink.report.cost_usd);
}
