//! Better titles, from the model that the operator has named for them.

use std::sync::Arc;
use std::time::Duration;

use super::Generations;
use super::tally::Tally;
use crate::chat::history::ChatChange;
use crate::chat::team::Account;
use crate::chat::{
    Code, Effort, Failure, Message, Options, Part, Role, Setup, Status, is_temporary, one_line, title_from,
};
use crate::providers::{Extras, ModelName, Output, Prompt};
use crate::store::{Charge, now_ms};

const TIME_LIMIT: Duration = Duration::from_secs(60);
const MAX_QUESTION_CHARS: usize = 2000;
/// With room for some reasoning.
const MAX_TOKENS: u64 = 1000;
const TASK: &str = "The user's message opens a chat. Do not answer it. Reply with only a title for the chat, \
    of at most six words, in the language of the message.";

impl Generations {
    /// In the background. If it fails, or the user renames the chat first, the title stays.
    pub(super) fn write_title(self: &Arc<Self>, account: &Account, question: &Message) {
        let (text, chat) = (question.text(), question.conversation_id.clone());
        let Some(name) = self.policy.title_model.clone().filter(|_| !is_temporary(&chat) && !text.trim().is_empty())
        else {
            return;
        };
        // A budget is the user's to spend.
        if account.allowance.budget.is_some() || !account.may_use_model(&name.connection, &name.model) {
            return;
        }
        let (generations, user) = (self.clone(), account.id.clone());
        tokio::spawn(async move {
            let too_slow = Err(Failure::new(Code::Timeout, ""));
            match tokio::time::timeout(TIME_LIMIT, generations.ask_for_title(&user, &name, &text))
                .await
                .unwrap_or(too_slow)
            {
                Ok(title) => {
                    let change = ChatChange { title: Some(title), ..ChatChange::default() };
                    let _ = generations.store.change(&user, &chat, change, Some(title_from(&text))).await;
                }
                Err(failure) => tracing::warn!(error = ?failure.code, "BROOKLET_TITLE_MODEL gave no title"),
            }
        });
    }

    async fn ask_for_title(&self, user: &str, name: &ModelName, text: &str) -> Result<String, Failure> {
        let connection = self.providers.connection(Some(&name.connection))?;
        let facts = connection.facts(&name.model).await;
        let effort = Effort::ALL.into_iter().find(|effort| facts.efforts().contains(effort));
        let options = Options { system: Some(TASK.into()), effort, max_tokens: Some(MAX_TOKENS), temperature: None };
        let question =
            Message { parts: vec![Part::Text(one_line(text, MAX_QUESTION_CHARS))], ..Message::blank(Role::User) };
        let answer = Message { setup: Setup { options, ..Setup::default() }, ..Message::blank(Role::Assistant) };
        let mut call =
            connection.call(&Prompt::new((&connection, &name.model, &facts), Extras::default(), &[question], &answer));
        let mut outputs = Vec::new();
        while call.read(&mut outputs).await? {}
        let mut tally = Tally::new();
        tally.add_call(&call.close(&mut outputs), facts.price);
        let done = tally.done(Status::Complete, &name.model);
        self.store.charge(Charge::new(user, (&connection.id, &name.model), &done), now_ms()).await?;

        let text: String = outputs
            .into_iter()
            .filter_map(|output| if let Output::Text(text) = output { Some(text) } else { None })
            .collect();
        let line = text.trim().lines().next().unwrap_or_default().trim_matches(['"', '*', '#', '“', '”', '.', ' ']);
        if line.is_empty() { Err(Failure::new(Code::EmptyAnswer, "")) } else { Ok(title_from(line)) }
    }
}
