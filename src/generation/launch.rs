//! Stores a turn, and starts a task for each of its answers.

use std::sync::Arc;

use tracing::{Instrument, Span};

use super::run::{Equipment, Run};
use super::target::Target;
use super::ticket::Ticket;
use super::{Answer, Generations};
use crate::chat::{Code, Failure, Message, Setup};
use crate::providers::Connection;
use crate::store::{Begun, Parent, Turn};

pub(super) struct Choice {
    pub connection: Arc<Connection>,
    pub equipment: Equipment,
    pub setup: Setup,
}

impl Generations {
    /// `entrants` has one for each answer of the turn, in their order. Gives the first answer.
    pub(super) async fn launch(
        self: &Arc<Self>,
        turn: Turn,
        entrants: Vec<(Choice, Ticket)>,
        keep_answering: bool,
    ) -> Result<Arc<Answer>, Failure> {
        // A task from here on, because this future is dropped if the client goes away.
        let begun = tokio::spawn(self.clone().begin(Arc::new(turn), entrants, keep_answering).in_current_span());
        begun.await.map_err(|_| Failure::new(Code::Internal, "The answer could not be started. Try again."))?
    }

    async fn begin(
        self: Arc<Self>,
        turn: Arc<Turn>,
        entrants: Vec<(Choice, Ticket)>,
        keep_answering: bool,
    ) -> Result<Arc<Answer>, Failure> {
        let running = |message: &Message| Arc::new(Answer::running(&turn.user, message.clone()));
        let answers: Vec<_> = [&turn.answer].into_iter().chain(&turn.rivals).map(running).collect();
        // Before they are stored, so that whoever finds one in the store also finds it running.
        self.register(&answers)?;
        if let Some(outcome) = self.commit(&turn).await.transpose() {
            answers.iter().for_each(|answer| self.unregister(answer));
            return outcome;
        }

        if let Some((question, Parent::NewConversation)) = &turn.question {
            self.write_title(&entrants[0].1.account, question);
        }
        for (answer, (choice, ticket)) in answers.iter().cloned().zip(entrants) {
            let (generations, turn, request) = (self.clone(), turn.clone(), Span::current());
            tokio::spawn(async move {
                let target = Target::new(choice.connection, choice.setup.model);
                let run = Run::new(&generations, &answer, target, choice.equipment, ticket);
                run.until_stored(turn, keep_answering, request).await;
                generations.unregister(&answer);
            });
        }
        Ok(answers[0].clone())
    }

    fn register(&self, answers: &[Arc<Answer>]) -> Result<(), Failure> {
        let entries: Vec<_> = answers.iter().map(|answer| (answer.message().id.clone(), answer.clone())).collect();
        let mut room = Ok(());
        self.registry.send_if_modified(|registry| {
            room = registry.room_for(entries.len(), self.policy.max_answers);
            room.as_ref().inspect(|()| registry.running.extend(entries)).is_ok()
        });
        room
    }

    fn unregister(&self, answer: &Answer) {
        let id = answer.message().id.clone();
        self.registry.send_modify(|registry| drop(registry.running.remove(&id)));
    }

    /// Stores the turn, unless its request id has begun an answer meanwhile. Then it gives that answer.
    async fn commit(&self, turn: &Arc<Turn>) -> Result<Option<Arc<Answer>>, Failure> {
        let mut begun = self.store.begin(turn.clone()).await?;
        // A message sent straight after Stop waits for the stopped answer to be stored.
        if let Begun::ParentRunning { parent_id } = &begun {
            let parent = self.answer(&turn.user, parent_id).await?;
            if parent.is_ending() {
                parent.ended().await;
                begun = self.store.begin(turn.clone()).await?;
            }
        }
        match begun {
            Begun::Stored => Ok(None),
            Begun::Repeated { answer_id } => self.answer(&turn.user, &answer_id).await.map(Some),
            Begun::ParentRunning { .. } => {
                Err(Failure::new(Code::Conflict, "The last answer is still being written. Wait for it, or stop it."))
            }
        }
    }
}
