//! The model that an answer is being asked of.

use std::sync::Arc;

use super::window::Window;
use super::{Answer, Generations, attachments};
use crate::chat::{Failure, Message, Notice, Part, Reasoning};
use crate::providers::{Call, Connection, Extras, Facts, Prompt};

pub(super) struct Target {
    pub connection: Arc<Connection>,
    pub model: String,
    pub facts: Facts,
    pub window: Window,
    /// An estimate, for the call that was last fitted.
    pub input_tokens: u64,
    /// What its user's budget leaves for that call, if it is less than the model might write.
    pub max_tokens: Option<u64>,
    /// Until the provider refuses its protocol's mode of structured output.
    pub enforces_schema: bool,
    /// What viewers have been told is left out.
    announced_messages: usize,
    announced_files: usize,
}

impl Target {
    pub fn new(connection: Arc<Connection>, model: String) -> Self {
        let (facts, window, input_tokens, max_tokens) = Default::default();
        Self {
            connection,
            model,
            facts,
            window,
            input_tokens,
            max_tokens,
            enforces_schema: true,
            announced_messages: 0,
            announced_files: 0,
        }
    }

    pub async fn prepare(&mut self, history: &[Message]) {
        self.facts = self.connection.facts(&self.model).await;
        self.window = Window::resume(history, (&self.connection.id, &self.model), &self.facts);
    }

    /// Fits the chat into the model's context, and says in the answer what had to be left out.
    pub fn fit(&mut self, history: &[Message], answer: &Answer, extras: &Extras<'_>) {
        let tool_bytes = extras.tools.iter().map(|spec| spec.description.len() + spec.parameters.to_string().len());
        let schema_bytes = extras.schema.map_or(0, |schema| schema.to_string().len());
        let system_bytes =
            extras.instructions.len() + answer.message().setup.options.system.as_ref().map_or(0, String::len);
        let other_bytes = system_bytes + schema_bytes + tool_bytes.sum::<usize>();
        self.window.fit(history, &answer.message(), other_bytes);
        self.input_tokens = self.window.tokens(history, &answer.message(), other_bytes);
        if std::mem::replace(&mut self.announced_messages, self.window.start) != self.window.start {
            answer.append(Part::Notice(self.window.notice()));
        }
    }

    /// Gives the call and its prompt's fingerprint, and says in the answer which files had to be left out.
    pub async fn call(
        &mut self,
        generations: &Generations,
        history: &[Message],
        answer: &Answer,
        extras: Extras<'_>,
    ) -> Result<(Box<dyn Call>, String), Failure> {
        let (history, info) = (&history[self.window.start..], self.facts.clone().into_info(self.model.clone()));
        let wanted = attachments::wanted(history, &answer.message(), &self.connection, &info);
        let (files, left_out) = generations.load_files(&answer.user, wanted, &info).await?;
        if std::mem::replace(&mut self.announced_files, left_out) < left_out {
            answer.append(Part::Notice(Notice::FilesLeftOut { files: left_out }));
        }

        let model = (&*self.connection, &*self.model, &self.facts);
        let mut prompt = Prompt::new(model, Extras { files, ..extras }, history, &answer.message());
        prompt.options.max_tokens = self.max_tokens.or(prompt.options.max_tokens);
        prompt.shows_reasoning = generations.policy.reasoning == Reasoning::Shown;
        prompt.schema = prompt.schema.filter(|_| self.enforces_schema);
        Ok((self.connection.call(&prompt), prompt.transcript.fingerprint()))
    }
}
