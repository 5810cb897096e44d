//! One answer from its first provider call to its stored end, with the tool rounds between.

mod calls;
mod opening;

use std::collections::HashSet;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use serde_json::json;
use tracing::{Instrument, Span};

use super::answer::Cause;
use super::tally::Tally;
use super::target::Target;
use super::ticket::Ticket;
use super::{Answer, Generations, structured};
use crate::chat::{Billing, CallState, Code, Failure, Message, Notice, Outcome, Part, Source, Status, ToolCall};
use crate::providers::transcript::Echo;
use crate::providers::{Call, Extras, Output, Report};
use crate::store::{Charge, Parent, Turn};
use crate::tools::{Accumulator, Schema, Toolbox};

pub const MAX_TOOL_ROUNDS: usize = 25;
const MAX_SOURCES: usize = 100;
const SAVE_RETRY: Duration = Duration::from_secs(1);
/// How long viewers wait for a database that fails, as it does while it restarts.
const SAVE_PATIENCE: Duration = Duration::from_secs(5);

/// What an answer may use, and must fit.
pub(super) struct Equipment {
    pub tools: Toolbox,
    pub missing_servers: Vec<String>,
    pub schema: Option<Schema>,
}

/// Everything is kept here rather than in a future, because cancelling drops the future.
pub(super) struct Run<'a> {
    generations: &'a Generations,
    answer: &'a Answer,
    target: Target,
    equipment: Equipment,
    ticket: Ticket,
    call: Option<Box<dyn Call>>,
    /// Of the last call's prompt.
    fingerprint: String,
    outputs: Vec<Output>,
    fragments: Accumulator,
    tally: Tally,
    round_has_text: bool,
    source_urls: HashSet<String>,
    /// What other answers to the same question have called.
    calls_made: Vec<ToolCall>,
    instructions: String,
}

impl<'a> Run<'a> {
    pub fn new(
        generations: &'a Generations,
        answer: &'a Answer,
        target: Target,
        equipment: Equipment,
        ticket: Ticket,
    ) -> Self {
        let (call, fingerprint, outputs, fragments, round_has_text, source_urls, calls_made, instructions) =
            Default::default();
        let tally = Tally::new();
        Self {
            generations,
            answer,
            target,
            equipment,
            ticket,
            call,
            fingerprint,
            outputs,
            fragments,
            tally,
            round_has_text,
            source_urls,
            calls_made,
            instructions,
        }
    }

    pub async fn until_stored(mut self, turn: Arc<Turn>, keep_answering: bool, request: Span) {
        let (answer, patience) = (self.answer, self.generations.policy.patience);
        let crashed = |_| Err(Failure::new(Code::Internal, "Brooklet hit a bug. The server's log has the details."));
        let ending = tokio::select! {
            biased;
            cause = answer.cancelled() => Err(cause),
            () = answer.presence.deserted(patience.grace, patience.hold), if !keep_answering => Err(Cause::NoViewer),
            result = AssertUnwindSafe(self.converse(turn)).catch_unwind() => Ok(result.unwrap_or_else(crashed)),
        };
        if ending.is_err() && self.call.is_some() {
            self.tally.billing_after_stop = Some(self.target.facts.billing_after_stop.unwrap_or(Billing::Stops));
        }
        // The answer is ending whatever this returns.
        let _ = self.close_call();
        self.reject_calls("The answer ended before this call was complete.");

        let (status, ended_by, error) = match ending {
            Ok(Ok(())) => (Status::Complete, "model", None),
            Ok(Err(failure)) => (Status::Failed, "error", Some(failure)),
            Err(Cause::Stop) => (Status::Stopped, "stop", None),
            Err(Cause::NoViewer) => (Status::Interrupted, "no_viewer", None),
            Err(Cause::Shutdown) => (Status::Interrupted, "shutdown", None),
            Err(Cause::LeaseLost) => (Status::Interrupted, "lease", None),
        };
        self.store(status, ended_by, error).instrument(request).await;
    }

    async fn store(&mut self, status: Status, ended_by: &str, error: Option<Failure>) {
        let store = &self.generations.store;
        let mut message = self.answer.message().clone();
        let mut outcome = Outcome { error, done: self.tally.done(status, &self.target.model) };
        message.outcome = Some(outcome.clone());
        let charge = Charge::new(&self.answer.user, message.author(), &outcome.done);
        let (start, mut stored) = (Instant::now(), store.finish(&message, charge.clone()).await);
        while stored.is_err() && start.elapsed() < SAVE_PATIENCE {
            tokio::time::sleep(SAVE_RETRY).await;
            stored = store.finish(&message, charge.clone()).await;
        }
        // Viewers must never be told "complete" of an answer that is not on disk.
        match &stored {
            Ok(status) => outcome.done.status = *status,
            Err(failure) => (outcome.error, outcome.done.status) = (Some(failure.clone()), Status::Failed),
        }
        message.outcome = Some(outcome.clone());
        self.tally.log(&message, &outcome, ended_by);
        self.generations.metrics.count(message.author().0, &outcome.done, ended_by);
        self.answer.end(outcome);
        while stored.is_err() {
            tokio::time::sleep(SAVE_RETRY).await;
            stored = store.finish(&message, charge.clone()).await;
        }
        self.ticket.settled();
    }

    async fn converse(&mut self, turn: Arc<Turn>) -> Result<(), Failure> {
        self.instructions = self.generations.store.instructions(&turn.user).await?;
        let history = self.history(turn).await?;
        if !self.equipment.missing_servers.is_empty() {
            self.answer.append(Part::Notice(Notice::ToolsMissing { servers: self.equipment.missing_servers.clone() }));
        }
        let (mut report, mut tool_rounds) = (self.open(&history).await?, 0);
        loop {
            if self.fragments.is_empty() && !self.round_has_text {
                return Err(empty_answer(&report));
            }
            if self.fragments.is_empty() || report.was_cut_short() {
                return self.conclude(report).await;
            }
            if tool_rounds == MAX_TOOL_ROUNDS {
                self.reject_calls("The limit on tool rounds was reached.");
                let message = format!("The model still wanted tools after {MAX_TOOL_ROUNDS} rounds. Ask it to go on.");
                return Err(Failure::new(Code::ToolLimit, message));
            }
            tool_rounds += 1;
            self.run_tools(report.echo).await?;
            report = self.ask(&history).await?;
        }
    }

    /// The model has had its last word.
    async fn conclude(&mut self, report: Report) -> Result<(), Failure> {
        let to_judge =
            self.equipment.schema.as_ref().map(|schema| (schema, structured::final_text(&self.answer.message())));
        let is_whole = !report.was_cut_short();
        if self.fragments.is_empty() && report.echo.is_needed() {
            self.answer.append(self.handover(report.echo));
        }
        match to_judge {
            Some((schema, text)) if is_whole => {
                self.answer.append(Part::Structured(structured::judge(schema, &text).await?))
            }
            Some(_) => return Err(structured::cut_short()),
            None => {}
        }
        Ok(())
    }

    async fn history(&mut self, turn: Arc<Turn>) -> Result<Vec<Message>, Failure> {
        if let Some((question, Parent::NewConversation | Parent::None)) = &turn.question {
            return Ok(vec![question.clone()]);
        }
        let conversation = self.generations.store.conversation(&turn.user, &turn.answer.conversation_id).await?;
        let question_id = turn.answer.parent_id.as_deref().unwrap_or_default();
        let siblings = conversation.messages.iter().filter(|message| message.parent_id == turn.answer.parent_id);
        self.calls_made.extend(siblings.flat_map(|answer| &answer.parts).filter_map(|part| match part {
            Part::ToolCall(call @ ToolCall { state: CallState::Ready { .. }, .. }) => Some(call.clone()),
            _ => None,
        }));
        Ok(conversation.path_to(question_id).into_iter().cloned().collect())
    }

    /// One provider call, read to its normal end.
    async fn ask(&mut self, history: &[Message]) -> Result<Report, Failure> {
        self.round_has_text = false;
        let schema = self.equipment.schema.as_ref().map(|schema| &*schema.source);
        let extras = Extras {
            instructions: &self.instructions,
            tools: &self.equipment.tools.specs(),
            schema,
            ..Extras::default()
        };
        self.target.fit(history, self.answer, &extras);
        let (earlier, earlier_bytes) = (self.tally.spent(), self.tally.bytes);
        let asked = self.answer.message().setup.options.max_tokens;
        self.target.max_tokens = self.ticket.open_call(&self.target, earlier, asked).await?;
        let (call, fingerprint) = self.target.call(self.generations, history, self.answer, extras).await?;
        (self.call, self.fingerprint) = (Some(call), fingerprint);
        while let Some(call) = &mut self.call {
            let more = call.read(&mut self.outputs).await;
            self.record_outputs()?;
            if !more? {
                break;
            }
            self.ticket.cover(&self.target, earlier, self.tally.bytes - earlier_bytes).await?;
        }
        self.close_call()
    }

    fn close_call(&mut self) -> Result<Report, Failure> {
        let Some(call) = self.call.take() else { return Ok(Report::default()) };
        let report = call.close(&mut self.outputs);
        self.tally.add_call(&report, self.target.facts.price);
        self.record_outputs().map(|()| report)
    }

    fn record_outputs(&mut self) -> Result<(), Failure> {
        for output in self.outputs.drain(..) {
            self.tally.add_output(&output)?;
            if self.answer.message().parts.len() >= Message::MAX_PARTS {
                let message = format!("The answer was cut at its limit of {} parts. Ask for less.", Message::MAX_PARTS);
                return Err(Failure::new(Code::TooLarge, message));
            }
            match output {
                Output::Text(text) => {
                    self.round_has_text |= !text.trim().is_empty();
                    self.answer.append(Part::Text(text));
                }
                Output::Reasoning(text) => self.answer.append(Part::Reasoning(text)),
                Output::Source(source) => cite(self.answer, &mut self.source_urls, source),
                Output::Notice(notice) => self.answer.append(Part::Notice(notice)),
                Output::CallFragment(fragment) => {
                    if let Some(call) = self.fragments.push(fragment)? {
                        self.answer.append(call_part(&call.id, &call.name, CallState::Receiving));
                    }
                }
            }
        }
        Ok(())
    }

    fn handover(&self, echo: Echo) -> Part {
        Part::Handover(json!(Echo { prefix: self.fingerprint.clone(), ..echo }))
    }

    fn reject_calls(&mut self, reason: &str) {
        for call in self.fragments.take() {
            self.answer.append(call_part(&call.id, &call.name, CallState::Invalid { reason: reason.into() }));
        }
    }
}

fn cite(answer: &Answer, known_urls: &mut HashSet<String>, source: Source) {
    if known_urls.len() < MAX_SOURCES && known_urls.insert(source.url.clone()) {
        answer.append(Part::Source(source));
    }
}

fn call_part(id: &str, name: &str, state: CallState) -> Part {
    Part::ToolCall(ToolCall { id: id.into(), name: name.into(), state })
}

fn empty_answer(report: &Report) -> Failure {
    let message = if report.was_cut_short() {
        "The model was cut off, by its length limit or a content filter, before it wrote anything. Try again."
    } else {
        "The model ended without writing anything. Try again; if the chat is long, it may not fit the model."
    };
    Failure::new(Code::EmptyAnswer, message)
}
