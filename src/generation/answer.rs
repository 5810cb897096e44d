//! What a generation and its viewers share.

use tokio::sync::{SetOnce, watch};

use super::presence::Presence;
use crate::chat::{Mark, Message, Outcome, Part};

/// Why an answer was cancelled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    Stop,
    NoViewer,
    Shutdown,
    LeaseLost,
}

pub struct Answer {
    pub(super) user: String,
    /// The log. There is one copy of it however many watch, and each viewer keeps only a position.
    pub(super) log: watch::Sender<Message>,
    pub(super) presence: Presence,
    /// How much of the log is on disk.
    pub(super) saved: watch::Sender<Mark>,
    /// Another replica is writing it, and only that one's word changes it.
    pub(super) is_mirror: bool,
    cause: SetOnce<Cause>,
    ended: SetOnce<()>,
}

impl Answer {
    pub(super) fn running(user: &str, message: Message) -> Self {
        let (log, presence) = (watch::Sender::new(message), Presence::new());
        Self {
            user: user.into(),
            log,
            presence,
            saved: watch::Sender::default(),
            is_mirror: false,
            cause: SetOnce::new(),
            ended: SetOnce::new(),
        }
    }

    pub(super) fn mirror(user: &str, message: Message) -> Self {
        Self { is_mirror: true, ..Self::running(user, message) }
    }

    pub(super) fn stored(user: &str, message: Message) -> Self {
        Self { ended: SetOnce::new_with(Some(())), ..Self::running(user, message) }
    }

    /// Locks the log, so it must not be kept across an await.
    pub fn message(&self) -> watch::Ref<'_, Message> {
        self.log.borrow()
    }

    pub(super) fn append(&self, part: Part) {
        self.log.send_modify(|message| message.append(part));
    }

    /// The first cause wins.
    pub(super) fn cancel(&self, cause: Cause) {
        let _ = self.cause.set(cause);
    }

    pub(super) async fn cancelled(&self) -> Cause {
        *self.cause.wait().await
    }

    pub(super) fn is_ending(&self) -> bool {
        self.cause.initialized() || self.ended.initialized()
    }

    /// Viewers send `done` as soon as they see this, so the outcome is stored first.
    pub(super) fn end(&self, outcome: Outcome) {
        self.log.send_modify(|message| message.outcome = Some(outcome));
        let _ = self.ended.set(());
    }

    pub(super) async fn ended(&self) {
        self.ended.wait().await;
    }
}
