//! An answer's figures, for its `done` event and its one line in the log.

use std::time::Instant;

use crate::chat::team::Spent;
use crate::chat::{Billing, Code, Done, Failure, Message, Outcome, Price, Status, Usage};
use crate::providers::{Output, Report};

/// Text, reasoning, and tools' arguments and results together: about two million tokens.
pub const MAX_ANSWER_BYTES: usize = 8 << 20;

pub(super) struct Tally {
    started: Instant,
    ttft_ms: Option<u64>,
    reasoning_ms: Option<u64>,
    /// When the reasoning that is going on was last counted.
    reasoning_at_ms: Option<u64>,
    pub bytes: usize,
    content_chunks: u64,
    reasoning_chunks: u64,
    calls: u32,
    chunks: u64,
    usage: Usage,
    /// Known only while that of every call is.
    cost_usd: Option<f64>,
    model: Option<String>,
    finish_reason: Option<String>,
    pub billing_after_stop: Option<Billing>,
}

impl Tally {
    pub fn new() -> Self {
        Self {
            started: Instant::now(),
            ttft_ms: None,
            reasoning_ms: None,
            reasoning_at_ms: None,
            bytes: 0,
            content_chunks: 0,
            reasoning_chunks: 0,
            calls: 0,
            chunks: 0,
            usage: Usage::default(),
            cost_usd: None,
            model: None,
            finish_reason: None,
            billing_after_stop: None,
        }
    }

    /// Refuses output that would take the answer past its limit.
    pub fn add_output(&mut self, output: &Output) -> Result<(), Failure> {
        if matches!(output, Output::Source(_) | Output::Notice(_)) {
            return Ok(());
        }
        let now = self.elapsed_ms();
        self.ttft_ms.get_or_insert(now);
        let since = std::mem::replace(&mut self.reasoning_at_ms, matches!(output, Output::Reasoning(_)).then_some(now));
        if let Some(since) = since.or(self.reasoning_at_ms) {
            *self.reasoning_ms.get_or_insert(0) += now - since;
        }
        self.content_chunks += u64::from(matches!(output, Output::Text(_)));
        self.reasoning_chunks += u64::from(matches!(output, Output::Reasoning(_)));
        self.add_bytes(output.size())
    }

    pub fn add_bytes(&mut self, bytes: usize) -> Result<(), Failure> {
        self.bytes += bytes;
        if self.bytes > MAX_ANSWER_BYTES {
            let message = format!("The answer was cut at its limit of {} MiB. Ask for less.", MAX_ANSWER_BYTES >> 20);
            return Err(Failure::new(Code::TooLarge, message));
        }
        Ok(())
    }

    pub fn has_output(&self) -> bool {
        self.ttft_ms.is_some()
    }

    /// The provider's own figure for the cost counts before `price`.
    pub fn add_call(&mut self, report: &Report, price: Option<Price>) {
        let usage = report.usage.unwrap_or_default();
        if !usage.is_none() {
            let so_far = if self.usage.is_none() { Some(0.0) } else { self.cost_usd };
            let cost = report.cost_usd.or(price.map(|price| usage.cost_usd(price)));
            self.cost_usd = so_far.zip(cost).map(|(sum, cost)| sum + cost).filter(|sum| sum.is_finite());
        }
        self.calls += 1;
        self.chunks += report.chunks;
        self.usage = self.usage.plus(usage);
        self.model = report.model.clone().or(self.model.take());
        self.finish_reason.clone_from(&report.finish_reason);
    }

    /// By the calls that have ended.
    pub fn spent(&self) -> Spent {
        let Usage { input_tokens, output_tokens, .. } = self.usage;
        Spent { input_tokens, output_tokens, cost_usd: self.cost_usd.unwrap_or(0.0) }
    }

    pub fn done(&self, status: Status, model_asked: &str) -> Done {
        Done {
            status,
            finish_reason: self.finish_reason.clone(),
            model: self.model.as_deref().unwrap_or(model_asked).into(),
            usage: self.usage,
            cost_usd: self.cost_usd,
            ttft_ms: self.ttft_ms,
            elapsed_ms: self.elapsed_ms(),
            reasoning_ms: self.reasoning_ms,
            billing_after_stop: self.billing_after_stop,
        }
    }

    /// Counts and codes only: an error's message may quote the chat.
    pub fn log(&self, answer: &Message, Outcome { error, done }: &Outcome, ended_by: &str) {
        tracing::info!(
            message_id = %answer.id,
            connection = %answer.author().0,
            model = done.model,
            status = %done.status.as_str(),
            ended_by = %ended_by,
            error = error.as_ref().map(|error| serde_json::json!(error.code)).as_ref().and_then(|code| code.as_str()),
            finish_reason = done.finish_reason,
            ttft_ms = done.ttft_ms,
            elapsed_ms = done.elapsed_ms,
            calls = self.calls,
            chunks = self.chunks,
            content_chunks = self.content_chunks,
            reasoning_chunks = self.reasoning_chunks,
            input_tokens = done.usage.input_tokens,
            output_tokens = done.usage.output_tokens,
            estimated = done.usage.estimated,
            cost_usd = done.cost_usd,
            "answer"
        );
    }

    fn elapsed_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }
}
