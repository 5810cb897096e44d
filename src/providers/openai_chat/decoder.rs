//! Turns the bytes of a Chat Completions stream into output. Does no IO.

use serde_json::{Map, Value, json};

use super::think_tags::ThinkTags;
use super::{Dialect, wire};
use crate::chat::{CallFragment, Code, Failure, Usage};
use crate::providers::errors::stream_failure;
use crate::providers::frames::Frames;
use crate::providers::{Output, Report};

const CUT_SHORT: [&str; 4] = ["length", "model_length", "max_tokens", "content_filter"];
const FAILED: [&str; 2] = ["error", "insufficient_system_resource"];
/// Bounds the names that a provider can put in our log.
const MAX_LABEL_BYTES: usize = 256;

pub struct Decoder {
    frames: Frames,
    think_tags: ThinkTags,
    report: Report,
    /// Fields for the assistant message that replays this turn.
    echo: Map<String, Value>,
    saw_end_marker: bool,
}

impl Decoder {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            frames: Frames::new(),
            think_tags: ThinkTags::new(dialect == Dialect::OpenThink),
            report: Report::default(),
            echo: Map::new(),
            saw_end_marker: false,
        }
    }

    /// Says whether more can follow. A finish reason is not the end: usage, errors and text may come after it.
    pub fn push(&mut self, mut bytes: &[u8], out: &mut Vec<Output>) -> Result<bool, Failure> {
        while let Some(payload) = self.frames.next(&mut bytes)? {
            // The parser's message is left out, because it quotes the chunk and so perhaps reasoning.
            let unreadable = || Failure::new(Code::ProviderError, "A chunk was not in the Chat Completions format.");
            self.payload(&payload, out).ok_or_else(unreadable)??;
            if self.saw_end_marker {
                return self.verdict().map(|()| false);
            }
        }
        Ok(true)
    }

    /// The body has ended without `[DONE]` and its blank line.
    pub fn end(&mut self, out: &mut Vec<Output>) -> Result<(), Failure> {
        if let Some(payload) = self.frames.end()? {
            // If it cannot be read, it was cut.
            self.payload(&payload, out).transpose()?;
        }
        self.verdict()
    }

    pub fn close(mut self, out: &mut Vec<Output>) -> Report {
        self.think_tags.flush(out);
        let cut_short = self.report.finish_reason.as_deref().is_some_and(|reason| CUT_SHORT.contains(&reason));
        Report { cut_short, echo: self.echo.into(), ..self.report }
    }

    fn verdict(&self) -> Result<(), Failure> {
        match self.report.finish_reason.as_deref() {
            Some(reason) if FAILED.contains(&reason) => Err(stream_failure(&json!({ "error": reason }))),
            None if !self.saw_end_marker => {
                Err(Failure::new(Code::Truncated, "The connection closed before the answer had ended. Try again."))
            }
            _ => Ok(()),
        }
    }

    /// `None` if the payload is not a chunk.
    fn payload(&mut self, payload: &str, out: &mut Vec<Output>) -> Option<Result<(), Failure>> {
        match payload.trim() {
            "" => {}
            "[DONE]" => self.saw_end_marker = true,
            payload => {
                let mut chunk: wire::Chunk = serde_json::from_str(payload).ok()?;
                let groq = chunk.x_groq.take().unwrap_or_default();
                let has_error = chunk.error.is_some();
                self.chunk(chunk, &groq, out);
                if has_error {
                    return Some(Err(stream_failure(&serde_json::from_str(payload).ok()?)));
                }
                if groq["error"].is_string() {
                    return Some(Err(stream_failure(&groq)));
                }
            }
        }
        Some(Ok(()))
    }

    fn chunk(&mut self, chunk: wire::Chunk, groq: &Value, out: &mut Vec<Output>) {
        let label = |text: &str| (!text.is_empty()).then(|| text[..text.floor_char_boundary(MAX_LABEL_BYTES)].into());
        self.report.chunks += 1;
        if self.report.model.is_none() {
            self.report.model = chunk.model.and_then(|model| label(&model.0));
        }
        self.usage(&groq["usage"]);
        self.usage(&chunk.usage.unwrap_or_default());
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return };
        if let Some(reason) = choice.finish_reason.as_deref().and_then(label) {
            self.report.finish_reason = Some(reason);
        }
        if let Some(delta) = choice.delta {
            self.delta(delta, out);
        }
    }

    /// Reports repeat, some as running totals, so each replaces the one before.
    fn usage(&mut self, usage: &Value) {
        let count = |field: &str| usage[field].as_u64();
        if let (Some(input_tokens), Some(completion)) = (count("prompt_tokens"), count("completion_tokens"))
            && (input_tokens, completion) != (0, 0)
        {
            // xAI leaves reasoning out of `completion_tokens`, but not out of the total.
            let output_tokens = completion.max(count("total_tokens").unwrap_or(0).saturating_sub(input_tokens));
            self.report.usage = Some(Usage { input_tokens, output_tokens, estimated: false });
        }
        self.report.cost_usd = usage["cost"].as_f64().or(self.report.cost_usd);
    }

    fn delta(&mut self, delta: wire::Delta, out: &mut Vec<Output>) {
        if let Some(text) = &delta.reasoning_content {
            extend_text(self.echo.entry("reasoning_content").or_insert("".into()), text);
        }
        self.echo_pieces("reasoning_details", delta.reasoning_details);
        self.echo_pieces("thinking_blocks", delta.thinking_blocks);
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

    /// Signed reasoning comes as pieces of text, then its signature. It must go back as whole blocks.
    fn echo_pieces(&mut self, field: &str, pieces: Option<Vec<Value>>) {
        for piece in pieces.into_iter().flatten() {
            let Value::Array(blocks) = self.echo.entry(field).or_insert(json!([])) else { continue };
            let continues = |block: &&mut Value| {
                let is_signed = block["signature"].as_str().is_some_and(|signature| !signature.is_empty());
                block["type"] == piece["type"]
                    && block["index"] == piece["index"]
                    && !is_signed
                    && block["data"].is_null()
            };
            let (Some(Value::Object(block)), Value::Object(fields)) = (blocks.last_mut().filter(continues), &piece)
            else {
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
}

fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

fn extend_text(value: &mut Value, more: &str) {
    match value {
        Value::String(text) => text.push_str(more),
        other => *other = more.into(),
    }
}
