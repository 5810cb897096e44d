//! Turns the bytes of a provider's stream into output. Does no IO.

use serde_json::Value;

use super::errors::stream_failure;
use super::frames::Frames;
use super::transcript::Slot;
use super::{Output, Report};
use crate::chat::{CallFragment, Code, Failure, Source, Usage};

/// Bounds the names that a provider can put in our log.
const MAX_LABEL_BYTES: usize = 256;
/// Of what a provider wants back with one turn, such as signed reasoning. It is weighed after every so many bytes.
const MAX_ECHO_BYTES: usize = 16 << 20;
const WEIGH_AFTER_BYTES: usize = 256 << 10;
const FAILED: [&str; 2] = ["error", "insufficient_system_resource"];

/// One protocol's reading of the payloads of a stream.
pub trait Format: Send + Sync {
    /// `None` if the payload is not in this format.
    fn read(&mut self, payload: &str, sink: &mut Sink) -> Option<Result<(), Failure>>;

    /// Gives up whatever is being held back.
    fn flush(&mut self, _out: &mut Vec<Output>) {}
}

/// Where a [`Format`] puts what it finds.
pub struct Sink<'a> {
    pub out: &'a mut Vec<Output>,
    pub report: &'a mut Report,
    /// Set at the protocol's end marker. A finish reason is not that: usage, errors and text may come after it.
    pub ended: &'a mut bool,
}

pub struct Decoder {
    frames: Frames,
    format: Box<dyn Format>,
    report: Report,
    ended: bool,
    unweighed_bytes: usize,
}

impl Decoder {
    pub(super) fn new(format: Box<dyn Format>) -> Self {
        Self { frames: Frames::new(), format, report: Report::default(), ended: false, unweighed_bytes: 0 }
    }

    /// Says whether more can follow.
    pub fn push(&mut self, mut bytes: &[u8], out: &mut Vec<Output>) -> Result<bool, Failure> {
        while let Some(payload) = self.frames.next(&mut bytes)? {
            // The parser's message is left out, because it quotes the chunk and so perhaps reasoning.
            let unreadable = || Failure::new(Code::ProviderError, "A chunk was not in this protocol's format.");
            self.read(&payload, out).ok_or_else(unreadable)??;
            self.bound_echo(payload.len())?;
            if self.ended {
                return self.verdict().map(|()| false);
            }
        }
        Ok(true)
    }

    /// The body has ended without an end marker and its blank line.
    pub fn end(&mut self, out: &mut Vec<Output>) -> Result<(), Failure> {
        if let Some(payload) = self.frames.end()? {
            // If it cannot be read, it was cut.
            self.read(&payload, out).transpose()?;
        }
        self.verdict()
    }

    /// Whether the model had finished, so that the usage that it reported is final.
    pub fn has_finished(&self) -> bool {
        self.ended || self.report.finish_reason.is_some()
    }

    pub fn close(mut self, out: &mut Vec<Output>) -> Report {
        self.format.flush(out);
        self.report
    }

    fn read(&mut self, payload: &str, out: &mut Vec<Output>) -> Option<Result<(), Failure>> {
        match payload.trim() {
            "" => {}
            // Only Chat Completions has it, but gateways add it to every protocol.
            "[DONE]" => self.ended = true,
            payload => {
                self.report.chunks += 1;
                return self.format.read(payload, &mut Sink { out, report: &mut self.report, ended: &mut self.ended });
            }
        }
        Some(Ok(()))
    }

    fn bound_echo(&mut self, more_bytes: usize) -> Result<(), Failure> {
        self.unweighed_bytes += more_bytes;
        if self.unweighed_bytes >= WEIGH_AFTER_BYTES {
            self.unweighed_bytes = 0;
            if self.report.echo.weight() > MAX_ECHO_BYTES {
                let message = format!("The model's reasoning data passed {} MiB. Ask for less.", MAX_ECHO_BYTES >> 20);
                return Err(Failure::new(Code::TooLarge, message));
            }
        }
        Ok(())
    }

    fn verdict(&self) -> Result<(), Failure> {
        match self.report.finish_reason.as_deref() {
            Some(reason) if FAILED.contains(&reason) => Err(stream_failure(&serde_json::json!({ "error": reason }))),
            None if !self.ended => {
                Err(Failure::new(Code::Truncated, "The connection closed before the answer had ended. Try again."))
            }
            _ => Ok(()),
        }
    }
}

impl Sink<'_> {
    /// Text whose place among the turn's other pieces is recorded.
    pub fn text(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        match self.report.echo.layout.last_mut() {
            Some(Slot::Text { bytes, mark: Value::Null }) => *bytes += text.len(),
            _ => self.report.echo.layout.push(Slot::Text { bytes: text.len(), mark: Value::Null }),
        }
        self.out.push(Output::Text(text.into()));
    }

    /// Attaches opaque data to the text that came last.
    pub fn mark_text(&mut self, data: Value) {
        if let Some(Slot::Text { mark, .. }) = self.report.echo.layout.last_mut() {
            *mark = data;
        }
    }

    /// Blank reasoning counts too: it tells that the model is thinking, where the provider keeps its thoughts back.
    pub fn reasoning(&mut self, text: &str) {
        self.out.push(Output::Reasoning(text.into()));
    }

    /// Takes a citation, or a bare address. One that is not of a web page is passed over.
    pub fn source(&mut self, link: &Value) {
        let url = [link, &link["url"], &link["uri"]].into_iter().find_map(Value::as_str);
        self.out.extend(url.and_then(|url| Source::new(url, text_of(&link["title"]))).map(Output::Source));
    }

    pub fn seal(&mut self, reasoning: Value) {
        self.report.echo.layout.push(Slot::Sealed(reasoning));
    }

    pub fn open_call(&mut self, fragment: CallFragment) {
        self.report.echo.layout.push(Slot::Call);
        self.out.push(Output::CallFragment(fragment));
    }

    pub fn arguments(&mut self, index: Option<i64>, arguments: &str) {
        self.out.push(Output::CallFragment(CallFragment { index, arguments: arguments.into(), ..Default::default() }));
    }

    pub fn model(&mut self, name: Option<&str>) {
        if self.report.model.is_none() {
            self.report.model = name.and_then(label);
        }
    }

    /// In the words of Chat Completions, where it has one.
    pub fn finish(&mut self, reason: &str) {
        self.report.finish_reason = label(reason).or(self.report.finish_reason.take());
    }

    /// The normal ending of a protocol that has no other word for one with calls.
    pub fn finish_normally(&mut self) {
        self.finish(if self.report.echo.layout.contains(&Slot::Call) { "tool_calls" } else { "stop" });
    }

    /// Reports repeat, some as running totals, so each replaces the one before.
    pub fn usage(&mut self, usage: Usage) {
        if !usage.is_none() {
            self.report.usage = Some(usage);
        }
    }
}

fn label(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text[..text.floor_char_boundary(MAX_LABEL_BYTES)].into())
}

/// A text field, which is blank if it is absent or null.
pub fn text_of(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}

pub fn given(field: &Value) -> Option<String> {
    field.as_str().filter(|text| !text.is_empty()).map(Into::into)
}

/// A count of tokens, which is zero if it is absent.
pub fn count(field: &Value) -> u64 {
    field.as_u64().unwrap_or_default()
}

/// OpenRouter's figure. With the user's own key for the vendor, `cost` is only its fee.
pub fn reported_cost(usage: &Value) -> Option<f64> {
    let vendors = usage["cost_details"]["upstream_inference_cost"].as_f64();
    Some(usage["cost"].as_f64()? + if usage["is_byok"] == true { vendors? } else { 0.0 })
}

pub fn extend_text(value: &mut Value, more: &str) {
    match value {
        Value::String(text) => text.push_str(more),
        other => *other = more.into(),
    }
}
