//! Turns a message into stream events. All that a client learns of an answer passes through here.

use std::fmt;
use std::str::FromStr;

use super::{Code, Event, Failure, Mark, Message, Part, Start};

/// Whether clients may read a model's reasoning.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reasoning {
    Hidden,
    Shown,
}

/// How far a client has read. Written out, it is the id of the last event that it got.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Position {
    #[default]
    Beginning,
    At(Mark),
    Error,
    Done,
}

/// Bounds the memory that one event takes when a viewer catches up on a long answer.
const MAX_EVENT_TEXT: usize = 64 * 1024;

impl Message {
    /// The event that follows `position` and the position after it, or `None` if there is nothing new.
    pub fn event_after(&self, position: Position, reasoning: Reasoning) -> Option<(Position, Event)> {
        let done = || self.outcome.as_ref().map(|outcome| (Position::Done, Event::Done(outcome.done.clone())));
        let error = || Some((Position::Error, Event::Error(self.outcome.as_ref()?.error.clone()?)));
        match position {
            Position::Beginning => Some((Position::At(Mark::default()), Event::Start(self.start()))),
            Position::At(mark) => self.content_after(mark, reasoning).or_else(error).or_else(done),
            Position::Error => done(),
            Position::Done => None,
        }
    }

    fn start(&self) -> Start {
        Start {
            conversation_id: self.conversation_id.clone(),
            message_id: self.id.clone(),
            parent_id: self.parent_id.clone(),
            model: self.setup.model.clone(),
        }
    }

    fn content_after(&self, mark: Mark, reasoning: Reasoning) -> Option<(Position, Event)> {
        self.parts.iter().enumerate().skip(mark.part).find_map(|(index, part)| {
            let offset = if index == mark.part { mark.offset } else { 0 };
            let whole = |event| (offset == 0).then_some((Position::At(Mark { part: index + 1, offset: 0 }), event));
            let slice = |text: &str, event: fn(String) -> Event| {
                let rest = text.get(offset..).filter(|rest| !rest.is_empty())?;
                let rest = &rest[..rest.floor_char_boundary(MAX_EVENT_TEXT)];
                Some((Position::At(Mark { part: index, offset: offset + rest.len() }), event(rest.to_owned())))
            };
            match (part, reasoning) {
                (Part::Text(text), _) => slice(text, |text| Event::Delta { text }),
                (Part::Reasoning(text), Reasoning::Shown) => slice(text, |text| Event::Thinking { text }),
                (Part::Reasoning(_), Reasoning::Hidden) => whole(Event::Thinking { text: String::new() }),
                (Part::ToolCall(call), _) => whole(Event::ToolCall(call.clone())),
                (Part::ToolResult(result), _) => whole(Event::ToolResult(result.clone())),
                (Part::Notice(notice), _) => whole(Event::Notice(notice.clone())),
                (Part::Source(source), _) => whole(Event::Source(source.clone())),
                (Part::Structured(value), _) => whole(Event::Structured { value: value.clone() }),
                (Part::Handover(_) | Part::File(_), _) => None,
            }
        })
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Beginning => Ok(()),
            Self::At(Mark { part, offset }) => write!(f, "{part}.{offset}"),
            Self::Error => f.write_str("error"),
            Self::Done => f.write_str("done"),
        }
    }
}

impl FromStr for Position {
    type Err = Failure;

    fn from_str(id: &str) -> Result<Self, Failure> {
        let mark = || {
            let (part, offset) = id.split_once('.')?;
            Some(Self::At(Mark { part: part.parse().ok()?, offset: offset.parse().ok()? }))
        };
        match id {
            "" => Ok(Self::Beginning),
            "error" => Ok(Self::Error),
            "done" => Ok(Self::Done),
            _ => mark().ok_or_else(|| {
                Failure::new(Code::BadRequest, "That is not one of our event ids. Send the last id that you received.")
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chat::message::tests::{message, random_part};
    use crate::chat::{MessageView, Role};

    #[test]
    fn a_client_that_joins_at_any_moment_ends_with_the_same_view() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let reasoning = if rng.bool() { Reasoning::Shown } else { Reasoning::Hidden };
            let mut live = message("a", None, Role::Assistant, vec![]);
            (0..rng.u8(..9)).for_each(|_| live.append(random_part(&mut rng)));
            let mut client = MessageView::of(&live, reasoning, vec![]);
            for _ in 0..10 {
                (0..rng.u8(..4)).for_each(|_| live.append(random_part(&mut rng)));
                while let Some((position, event)) = live.event_after(client.last_event_id.parse().unwrap(), reasoning) {
                    let data = serde_json::to_string(&event).unwrap();
                    assert!(reasoning == Reasoning::Shown || !data.contains("secret"), "seed {seed}");
                    client.apply(position.to_string(), Event::parse(event.name(), &data).unwrap());
                }
            }
            assert_eq!(client, MessageView::of(&live, reasoning, vec![]), "seed {seed}");
        }
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        let text = "한".repeat(MAX_EVENT_TEXT);
        let answer = message("a", None, Role::Assistant, vec![Part::Text(text.clone())]);
        let (mut position, mut deltas) = (Position::At(Mark::default()), vec![]);
        while let Some((next, Event::Delta { text })) = answer.event_after(position, Reasoning::Hidden) {
            position = next;
            deltas.push(text);
        }
        assert_eq!((deltas.len(), deltas.concat()), (4, text));
    }

    #[test]
    fn ids_that_point_nowhere_give_no_text() {
        let answer = message("a", None, Role::Assistant, vec![Part::Text("한".into())]);
        for id in ["0.1", "0.99", "7.0", &format!("{0}.{0}", usize::MAX)] {
            assert_eq!(answer.event_after(id.parse().unwrap(), Reasoning::Hidden), None, "{id}");
        }
    }
}
