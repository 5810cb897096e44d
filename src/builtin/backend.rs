//! The installed models as one more provider.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::engine::{Engine, Ticket};
use super::folder::Installed;
use super::gguf::ModelFile;
use super::in_background;
use super::model::{Request, Step};
use crate::chat::{Code, Failure, Notice, Price, Usage};
use crate::providers::transcript::Turn;
use crate::providers::{Backend, Call, Facts, Models, Output, Prompt, Report, ThinkTags};

/// Small models wander at the usual 1.
const DEFAULT_TEMPERATURE: f64 = 0.6;
/// They also fall into loops.
const DEFAULT_MAX_TOKENS: u64 = 2048;
/// Reading this many tokens takes long enough to be worth a word.
const LONG_READ: usize = 128;

pub struct Local {
    pub models: Vec<Installed>,
    pub engine: Arc<Engine>,
}

impl Backend for Local {
    fn models(&self) -> BoxFuture<'_, Result<Models, Failure>> {
        let describe = |model: Installed| {
            let context = ModelFile::open(&model.path).and_then(|file| file.context()).ok().map(|count| count as u64);
            let (name, price) = (Some(model.name().into()), Some(Price::default()));
            let (usual_output, tools, vision) = (Some(DEFAULT_MAX_TOKENS), Some(false), Some(false));
            (model.id, Facts { name, context, price, usual_output, tools, vision, ..Facts::default() })
        };
        let models = self.models.clone();
        let described = in_background(move || Ok(models.into_iter().map(describe).collect()));
        Box::pin(async { described.await.map_err(|error| failure(format!("{error:#}"))) })
    }

    fn call(self: Arc<Self>, prompt: &Prompt) -> Box<dyn Call> {
        let model = self.models.iter().find(|model| model.id == prompt.model);
        Box::new(LocalCall {
            wait: self.engine.is_busy().then_some(Notice::Queued),
            ticket: model.map(|model| self.engine.submit(model.path.clone(), request(prompt))),
            has_waited: false,
            think_tags: ThinkTags::new(false),
            report: Report::default(),
        })
    }
}

fn request(prompt: &Prompt) -> Request {
    let mut turns: Vec<_> = prompt.options.system.iter().map(|text| ("system", text.clone())).collect();
    for turn in &prompt.transcript.turns {
        match (turn, turns.last_mut()) {
            (Turn::User { text, .. }, _) => turns.push(("user", text.clone())),
            // Another model's tool rounds become one turn, with only their text.
            (Turn::Assistant(reply), Some(("assistant", text))) => text.push_str(&reply.text),
            (Turn::Assistant(reply), _) => turns.push(("assistant", reply.text.clone())),
        }
    }
    let temperature = prompt.options.temperature.unwrap_or(DEFAULT_TEMPERATURE) as f32;
    Request { turns, temperature, max_tokens: prompt.options.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS) as usize }
}

struct LocalCall {
    /// `None` if there is no such model.
    ticket: Option<Ticket>,
    wait: Option<Notice>,
    has_waited: bool,
    think_tags: ThinkTags,
    report: Report,
}

impl Call for LocalCall {
    fn read<'a>(&'a mut self, out: &'a mut Vec<Output>) -> BoxFuture<'a, Result<bool, Failure>> {
        Box::pin(async {
            let ticket = self.ticket.as_mut().ok_or_else(|| failure("it is not installed. Pick another".into()))?;
            if self.wait.is_none() {
                let step = ticket.steps.recv().await.ok_or_else(|| failure("its thread has ended".into()))?;
                self.take(step, out)?;
            }
            self.has_waited |= self.wait.is_some();
            out.extend(self.wait.take().map(Output::Notice));
            Ok(self.report.finish_reason.is_none())
        })
    }

    fn close(mut self: Box<Self>, out: &mut Vec<Output>) -> Report {
        self.think_tags.flush(out);
        self.report
    }
}

impl LocalCall {
    fn take(&mut self, step: Step, out: &mut Vec<Output>) -> Result<(), Failure> {
        match step {
            Step::Loading => self.wait = Some(Notice::Loading),
            Step::Reading { tokens, cached, opens_thinking } => {
                let new = tokens - cached;
                self.wait = (self.has_waited || new >= LONG_READ).then_some(Notice::Reading { tokens: new });
                self.think_tags = ThinkTags::new(opens_thinking);
                self.report.usage =
                    Some(Usage { input_tokens: tokens as u64, cache_read_tokens: cached as u64, ..Usage::default() });
            }
            Step::Token(text) => {
                self.report.chunks += 1;
                self.report.usage.get_or_insert_default().output_tokens += 1;
                self.think_tags.push(text, out);
            }
            Step::Finished { is_cut } => {
                self.report.finish_reason = Some(if is_cut { "length" } else { "stop" }.into())
            }
            Step::TooLong => {
                let message = "This message is too long for the built-in model. Shorten it, or pick a larger model.";
                return Err(Failure::new(Code::ContextTooLong, message));
            }
            Step::Failed(reason) => return Err(failure(reason)),
        }
        Ok(())
    }
}

fn failure(reason: String) -> Failure {
    Failure::new(Code::ProviderError, format!("The built-in model cannot run: {reason}."))
}
