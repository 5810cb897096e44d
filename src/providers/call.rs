//! What every source of answers takes and gives, be it a remote provider or the built-in model.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::transcript::{Echo, Reader, Transcript};
use super::{Connection, Contents, Facts};
use crate::chat::{CallFragment, Cut, Failure, Message, Notice, Options, Source, ToolSpec, Usage};

/// Ids and what is known of each, in the provider's order.
pub type Models = Vec<(String, Facts)>;

pub trait Backend: Send + Sync {
    fn models(&self) -> BoxFuture<'_, Result<Models, Failure>>;
    fn call(self: Arc<Self>, prompt: &Prompt) -> Box<dyn Call>;
}

/// One request to a model. Dropping it stops the model.
pub trait Call: Send + Sync {
    /// Waits for more of the answer, and says whether any can follow. `out` may gain output even on an error.
    fn read<'a>(&'a mut self, out: &'a mut Vec<Output>) -> BoxFuture<'a, Result<bool, Failure>>;

    /// Stops the model, and adds to `out` any text that was being held back.
    fn close(self: Box<Self>, out: &mut Vec<Output>) -> Report;
}

/// What a model is asked. It has only the options and tools that the model takes.
pub struct Prompt<'a> {
    pub model: &'a str,
    pub facts: &'a Facts,
    pub options: Options,
    pub tools: &'a [&'a ToolSpec],
    pub transcript: Transcript,
    /// For the protocol's own mode of structured output. The system prompt has it too.
    pub schema: Option<&'a Value>,
    /// Whether anyone may read the reasoning.
    pub shows_reasoning: bool,
}

/// What an answer has beside its messages.
#[derive(Default)]
pub struct Extras<'a> {
    /// The user's own, for all their chats.
    pub instructions: &'a str,
    pub tools: &'a [&'a ToolSpec],
    pub schema: Option<&'a Value>,
    pub files: Contents,
}

impl<'a> Prompt<'a> {
    /// `history` is the branch that leads to `answer`.
    pub fn new(
        (connection, model, facts): (&Connection, &'a str, &'a Facts),
        Extras { instructions, tools, schema, files }: Extras<'a>,
        history: &[Message],
        answer: &Message,
    ) -> Self {
        let mut options = facts.accepted(&answer.setup.options);
        // A local server constrains the output without showing the schema to the model, and some models have no mode.
        let rule = schema.map_or_default(|schema| {
            format!("Your final answer must be only JSON, with no code fence and no other text. It must fit this JSON Schema: {schema}")
        });
        let paragraphs = [instructions, options.system.as_deref().unwrap_or_default(), &rule];
        let paragraphs: Vec<_> = paragraphs.into_iter().filter(|text| !text.trim().is_empty()).collect();
        options.system = (!paragraphs.is_empty()).then(|| paragraphs.join("\n\n"));
        let tools = if facts.tools == Some(false) { &[] } else { tools };
        let (account, system) = (&connection.account(), options.system.as_deref());
        let reader = Reader { connection: &connection.id, model, account, system, tools, files: &files };
        let transcript = Transcript::new(&reader, history, answer);
        Self { model, facts, tools, transcript, schema, options, shows_reasoning: false }
    }

    /// Null if there are none.
    pub(super) fn tools_as(&self, describe: impl Fn(&ToolSpec) -> Value) -> Value {
        if self.tools.is_empty() { Value::Null } else { self.tools.iter().map(|spec| describe(spec)).collect() }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Output {
    Text(String),
    Reasoning(String),
    CallFragment(CallFragment),
    /// The same one may come many times.
    Source(Source),
    /// Not the model's own: what the call is waiting for.
    Notice(Notice),
}

impl Output {
    /// In bytes of text.
    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Reasoning(text) => text.len(),
            Self::CallFragment(fragment) => fragment.arguments.len(),
            Self::Source(_) | Self::Notice(_) => 0,
        }
    }
}

/// What is known of one call once it is over, however it ended.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Report {
    pub finish_reason: Option<String>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    /// The provider's own figure.
    pub cost_usd: Option<f64>,
    pub chunks: u64,
    pub echo: Echo,
}

impl Report {
    /// If so, its tool calls may be incomplete even if they parse.
    pub fn was_cut_short(&self) -> bool {
        Cut::of(self.finish_reason.as_deref()).is_some()
    }
}
