//! A message as the server keeps it: an append-only list of parts.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Done, Failure, FileInfo, Notice, Setup, Source, ToolCall, ToolResult, Usage};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User,
    Assistant,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Streaming,
    Complete,
    Stopped,
    Interrupted,
    Failed,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Streaming => "streaming",
            Self::Complete => "complete",
            Self::Stopped => "stopped",
            Self::Interrupted => "interrupted",
            Self::Failed => "failed",
        }
    }
}

/// Only the last part ever changes, and only by growing. So a tool call is one part for each of its states.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Text(String),
    Reasoning(String),
    ToolCall(ToolCall),
    ToolResult(ToolResult),
    /// A provider call ended normally. The tool calls that it asked for, if any, are judged next.
    /// The value is what that provider wants echoed; no client sees it.
    Handover(Value),
    Notice(Notice),
    Source(Source),
    /// The answer, once it has ended normally and passed its schema.
    Structured(Value),
    /// Attached to a user's message, or to an imported answer.
    File(FileInfo),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub error: Option<Failure>,
    pub done: Done,
}

impl Outcome {
    /// For an answer whose ending we did not see.
    pub fn bare(status: Status, model: &str, usage: Usage) -> Self {
        let (finish_reason, cost_usd, ttft_ms, elapsed_ms, reasoning_ms, billing_after_stop) = Default::default();
        let model = model.into();
        let done = Done {
            status,
            finish_reason,
            model,
            usage,
            cost_usd,
            ttft_ms,
            elapsed_ms,
            reasoning_ms,
            billing_after_stop,
        };
        Self { error: None, done }
    }
}

/// Holds hidden reasoning, and so is not `Serialize`: clients get a [`super::MessageView`].
#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    pub id: String,
    pub conversation_id: String,
    pub parent_id: Option<String>,
    pub role: Role,
    /// Unix time in milliseconds.
    pub created_at: i64,
    /// Empty for a user's message.
    pub setup: Setup,
    pub parts: Vec<Part>,
    /// Set once an answer has ended.
    pub outcome: Option<Outcome>,
}

/// A place in a message's parts: everything before byte `offset` of part number `part`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark {
    pub part: usize,
    pub offset: usize,
}

impl Message {
    /// Each part costs a page some kilobytes of memory, however short it is.
    pub const MAX_PARTS: usize = 20_000;
    /// Each version's view lists all the others.
    pub const MAX_VERSIONS: usize = 1000;

    pub fn blank(role: Role) -> Self {
        let (id, conversation_id, setup, parts) = Default::default();
        Self { id, conversation_id, parent_id: None, role, created_at: 0, setup, parts, outcome: None }
    }

    pub fn status(&self) -> Status {
        match (&self.outcome, self.role) {
            (Some(outcome), _) => outcome.done.status,
            (None, Role::User) => Status::Complete,
            (None, Role::Assistant) => Status::Streaming,
        }
    }

    pub fn text(&self) -> String {
        self.parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(&**text) } else { None }).collect()
    }

    /// Its attachments, or its tools' images.
    pub fn files(&self) -> impl DoubleEndedIterator<Item = &FileInfo> {
        self.parts.iter().flat_map(|part| match part {
            Part::File(file) => std::slice::from_ref(file),
            Part::ToolResult(result) => &result.images,
            _ => &[],
        })
    }

    /// A tool call in its latest state, and its result.
    pub fn call(&self, id: &str) -> Option<(&ToolCall, Option<&ToolResult>)> {
        let mut result = None;
        for part in self.parts.iter().rev() {
            match part {
                Part::ToolResult(found) if found.id == id => result = Some(found),
                Part::ToolCall(call) if call.id == id => return Some((call, result)),
                _ => {}
            }
        }
        None
    }

    /// The connection and model that wrote it: those it was asked of, unless a fallback took over.
    pub fn author(&self) -> (&str, &str) {
        let fallback = self.parts.iter().rev().find_map(|part| match part {
            Part::Notice(Notice::Fallback { connection, model, .. }) => Some((&**connection, &**model)),
            _ => None,
        });
        fallback.unwrap_or((&self.setup.connection, &self.setup.model))
    }

    pub fn append(&mut self, part: Part) {
        match (self.parts.last_mut(), part) {
            (Some(Part::Text(text)), Part::Text(more)) | (Some(Part::Reasoning(text)), Part::Reasoning(more)) => {
                text.push_str(&more);
            }
            (_, part) => self.parts.push(part),
        }
    }

    pub fn end(&self) -> Mark {
        match self.parts.last() {
            Some(Part::Text(text) | Part::Reasoning(text)) => Mark { part: self.parts.len() - 1, offset: text.len() },
            _ => Mark { part: self.parts.len(), offset: 0 },
        }
    }

    /// What was appended since [`Self::end`] returned `mark`.
    pub fn parts_after(&self, mark: Mark) -> Vec<Part> {
        // A part may be blank, and still takes its place.
        let rest =
            |text: &str| text.get(mark.offset..).filter(|rest| !rest.is_empty() || mark.offset == 0).map(str::to_owned);
        let mut parts = self.parts.iter().skip(mark.part);
        let first = parts.next().and_then(|part| match part {
            Part::Text(text) => rest(text).map(Part::Text),
            Part::Reasoning(text) => rest(text).map(Part::Reasoning),
            whole => Some(whole.clone()),
        });
        first.into_iter().chain(parts.cloned()).collect()
    }

    /// Takes what a fuller copy had between two marks, which may overlap what is here. `false` if it would leave a gap.
    pub fn catch_up(&mut self, from: Mark, to: Mark, parts: Vec<Part>) -> bool {
        if (from..=to).contains(&self.end()) {
            self.parts.truncate(from.part + usize::from(from.offset > 0));
            if let Some(Part::Text(text) | Part::Reasoning(text)) = self.parts.get_mut(from.part) {
                text.truncate(text.floor_char_boundary(from.offset));
            }
            parts.into_iter().for_each(|part| self.append(part));
        }
        from <= self.end()
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::chat::CallState;

    pub fn message(id: &str, parent_id: Option<&str>, role: Role, parts: Vec<Part>) -> Message {
        Message { id: id.into(), parent_id: parent_id.map(Into::into), parts, ..Message::blank(role) }
    }

    pub fn random_part(rng: &mut fastrand::Rng) -> Part {
        let id = rng.u8(..3).to_string();
        match rng.u8(..10) {
            0 => Part::Handover("secret".into()),
            1 => Part::ToolCall(ToolCall { id, name: "calculate".into(), state: CallState::Receiving }),
            2 => Part::ToolResult(ToolResult { id, ok: true, content: "4".into(), images: vec![] }),
            3 | 4 => Part::Reasoning(rng.choice(["secret 생각", ""]).unwrap().into()),
            5 => Part::Notice(if rng.bool() { Notice::Queued } else { Notice::Trimmed { messages: 2, context: None } }),
            6 if rng.bool() => Part::Source(Source { url: id, title: "".into() }),
            _ => Part::Text(rng.choice([" a", "한글", "🙂", "\0\n"]).unwrap().into()),
        }
    }

    #[test]
    fn a_copy_only_grows_whichever_pieces_are_lost_late_or_repeated() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut live = message("a", None, Role::Assistant, vec![]);
            let (mut copy, mut states, mut pieces) = (live.clone(), vec![live.clone()], vec![]);
            for _ in 0..20 {
                (0..rng.u8(..3)).for_each(|_| live.append(random_part(&mut rng)));
                let from = rng.choice(&states).unwrap().end();
                pieces.push((from, live.end(), live.parts_after(from)));
                states.push(live.clone());
                let (before, (from, to, parts)) = (copy.end(), rng.choice(&pieces).unwrap().clone());
                assert_eq!(copy.catch_up(from, to, parts), from <= before, "seed {seed}");
                assert!(copy.end() >= before && states.contains(&copy), "seed {seed}");
            }
            copy.catch_up(copy.end(), live.end(), live.parts_after(copy.end()));
            assert_eq!(copy, live, "seed {seed}");
        }
    }

    #[test]
    fn pieces_taken_at_any_moments_rebuild_the_message() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut live = message("a", None, Role::Assistant, vec![]);
            let (mut saved, mut mark) = (live.clone(), live.end());
            for _ in 0..20 {
                (0..rng.u8(..4)).for_each(|_| live.append(random_part(&mut rng)));
                live.parts_after(mark).into_iter().for_each(|part| saved.append(part));
                mark = live.end();
                assert_eq!(saved, live, "seed {seed}");
            }
        }
    }
}
