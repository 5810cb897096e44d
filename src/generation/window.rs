//! The part of a chat that fits a model's context. It begins at a question, so calls stay with their results.

use crate::chat::{CallState, FileInfo, Message, Notice, Part, Role, Status, Usage};
use crate::providers::Facts;

/// For a turn's role and delimiters.
const MESSAGE_OVERHEAD_BYTES: usize = 16;
const MAX_RESERVE: u64 = 32_000;

#[derive(Default)]
pub(super) struct Window {
    /// How many of the oldest messages are left out.
    pub start: usize,
    context: Option<u64>,
    takes_pdfs: bool,
}

impl Window {
    /// Begins where the same model's last answer did. A window that moved on every turn would defeat prompt caches.
    pub fn resume(history: &[Message], author: (&str, &str), facts: &Facts) -> Self {
        let (context, takes_pdfs) = (facts.context, facts.pdf == Some(true));
        let is_own = |message: &&Message| message.author() == author && message.status() != Status::Failed;
        let parts = history.iter().rfind(is_own).into_iter().flat_map(|answer| answer.parts.iter().rev());
        let start =
            parts.take_while(|part| !matches!(part, Part::Notice(Notice::Fallback { .. }))).find_map(
                |part| match part {
                    Part::Notice(Notice::Trimmed { messages, context: then }) if *then == context => Some(*messages),
                    _ => None,
                },
            );
        Self { start: start.filter(|&start| start < history.len()).unwrap_or(0), context, takes_pdfs }
    }

    /// `other_bytes` is what is sent beside the messages. Once turns must go, enough go to leave room for several more.
    pub fn fit(&mut self, history: &[Message], answer: &Message, other_bytes: usize) {
        let Some(context) = self.context else { return };
        let for_answer = answer.setup.options.max_tokens.unwrap_or(0).min(context / 2);
        // The reserve also covers the error of the estimate.
        let room = context - for_answer.max((context / 4).min(MAX_RESERVE));
        let room = room.saturating_sub(Usage::tokens_in(other_bytes) + self.size([answer]));
        if self.size(&history[self.start..]) > room {
            self.narrow(history, room / 4 * 3);
        }
    }

    /// An estimate of what is sent.
    pub fn tokens(&self, history: &[Message], answer: &Message, other_bytes: usize) -> u64 {
        self.size(history[self.start..].iter().chain([answer])) + Usage::tokens_in(other_bytes)
    }

    /// For a model that has refused the chat as too long. Says whether anything was left to drop.
    pub fn halve(&mut self, history: &[Message]) -> bool {
        let before = self.start;
        self.narrow(history, self.size(&history[before..]) / 2);
        self.start > before
    }

    pub fn notice(&self) -> Notice {
        Notice::Trimmed { messages: self.start, context: self.context }
    }

    fn size<'a>(&self, messages: impl IntoIterator<Item = &'a Message>) -> u64 {
        let of_file = if self.takes_pdfs { FileInfo::tokens_if_whole } else { FileInfo::tokens };
        messages.into_iter().map(|message| text_tokens(message) + message.files().map(of_file).sum::<u64>()).sum()
    }

    /// The newest question stays, whatever its size.
    fn narrow(&mut self, history: &[Message], room: u64) {
        let (mut size, mut start) = (0, None);
        for (index, message) in history.iter().enumerate().skip(self.start).rev() {
            size += self.size([message]);
            if size > room && start.is_some() {
                break;
            }
            start = (message.role == Role::User).then_some(index).or(start);
        }
        self.start = start.unwrap_or(self.start);
    }
}

fn text_tokens(message: &Message) -> u64 {
    let bytes = |part: &Part| match part {
        Part::Text(text) => text.len(),
        Part::ToolCall(call) => match &call.state {
            CallState::Ready { arguments } => call.name.len() + arguments.to_string().len(),
            CallState::Invalid { reason } => call.name.len() + reason.len(),
            CallState::Receiving | CallState::NeedsApproval { .. } => MESSAGE_OVERHEAD_BYTES,
        },
        Part::ToolResult(result) => result.content.len(),
        Part::Reasoning(_)
        | Part::Handover(_)
        | Part::Notice(_)
        | Part::Source(_)
        | Part::Structured(_)
        | Part::File(_) => 0,
    };
    Usage::tokens_in(MESSAGE_OVERHEAD_BYTES + message.parts.iter().map(bytes).sum::<usize>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chat::test_message;

    #[test]
    fn a_window_begins_at_a_question_and_fits_unless_only_the_last_is_left() {
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let context = rng.u64(1..3000);
            let turns = (0..2 * rng.usize(..12) + 1).map(|index| {
                let role = if index % 2 == 0 { Role::User } else { Role::Assistant };
                test_message("", None, role, vec![Part::Text("x".repeat(rng.usize(..2000)))])
            });
            let history: Vec<_> = turns.collect();
            let size = |window: &Window| window.size(&history[window.start..]);
            let mut window =
                Window::resume(&history, ("a", "b"), &Facts { context: Some(context), ..Facts::default() });
            let whole = size(&window);
            window.fit(&history, &Message::blank(Role::Assistant), 0);
            assert!(size(&window) < context || window.start == history.len() - 1, "seed {seed}");
            assert!(window.start == 0 || whole > context / 2, "seed {seed}");
            while window.halve(&history) {
                assert_eq!(history[window.start].role, Role::User, "seed {seed}");
            }
            assert_eq!(window.start, history.len() - 1, "seed {seed}");
        }
    }
}
