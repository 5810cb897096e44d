//! Reading a chat, with its running answers as they stand now.

use super::Generations;
use crate::bus::Signal;
use crate::chat::api::Branch;
use crate::chat::{Conversation, Failure, Status};

/// How many messages a page gets at a time.
const BRANCH_PAGE: usize = 20;

impl Generations {
    pub async fn conversation(&self, user: &str, id: &str) -> Result<Conversation, Failure> {
        self.with_running(user, self.store.conversation(user, id).await?).await
    }

    /// The messages up to `until`; by default, the current one.
    pub async fn branch(&self, user: &str, id: &str, until: Option<&str>) -> Result<Branch, Failure> {
        let outline = self.store.outline(user, id).await?;
        match until {
            Some(until) => self.stretch(user, outline, until, BRANCH_PAGE).await,
            None => self.current_branch(user, outline).await,
        }
    }

    /// An answer with its question.
    pub async fn exchange(&self, user: &str, id: &str, answer_id: &str) -> Result<Branch, Failure> {
        self.stretch(user, self.store.outline(user, id).await?, answer_id, 2).await
    }

    /// For a page that will subscribe to the running answers, so their grace period restarts.
    pub(super) async fn current_branch(&self, user: &str, outline: Conversation) -> Result<Branch, Failure> {
        for message in outline.messages.iter().filter(|message| message.status() == Status::Streaming) {
            match self.running(&message.id) {
                Some(answer) => answer.presence.touch(),
                None => self.tell_replicas(Signal::Hold { answer: message.id.clone(), page: None }),
            }
        }
        let current_id = outline.summary.current_id.clone();
        self.stretch(user, outline, &current_id, BRANCH_PAGE).await
    }

    async fn stretch(
        &self,
        user: &str,
        mut outline: Conversation,
        until: &str,
        count: usize,
    ) -> Result<Branch, Failure> {
        let ids: Vec<_> = outline.shown_until(until, count).iter().map(|message| message.id.clone()).collect();
        self.store.fill(&mut outline, &ids).await?;
        let chat = self.with_running(user, outline).await?;
        let messages = chat.views(chat.shown_until(until, count), self.policy.reasoning);
        Ok(Branch { cost: chat.cost(), summary: chat.summary, messages })
    }

    async fn with_running(&self, user: &str, mut chat: Conversation) -> Result<Conversation, Failure> {
        for message in chat.messages.iter_mut().filter(|message| message.status() == Status::Streaming) {
            *message = self.answer(user, &message.id).await?.message().clone();
        }
        Ok(chat)
    }
}
