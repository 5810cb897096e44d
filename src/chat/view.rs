//! A message as clients see it: its events, folded. The page goes on folding from `last_event_id`.

use std::mem::discriminant;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Done, Event, Failure, FileInfo, Message, Notice, Part, Position, Reasoning, Role, Setup, Source, Status, ToolCall,
    ToolResult,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct MessageView {
    pub id: String,
    pub parent_id: Option<String>,
    pub role: Role,
    pub status: Status,
    pub created_at: i64,
    /// The messages with the same parent, this one included, oldest first.
    pub siblings: Vec<String>,
    /// What an answer was asked with.
    pub setup: Option<Setup>,
    /// The latest of each kind that still holds.
    pub notices: Vec<Notice>,
    pub blocks: Vec<Block>,
    /// Its attachments.
    pub files: Vec<FileInfo>,
    pub sources: Vec<Source>,
    /// Absent unless the answer has passed a schema. It may be JSON's null.
    #[serde(default, deserialize_with = "super::api::present", skip_serializing_if = "Option::is_none")]
    pub structured: Option<Value>,
    pub error: Option<Failure>,
    pub done: Option<Done>,
    pub last_event_id: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
    },
    /// The text is empty unless the operator shows reasoning.
    Thinking {
        text: String,
    },
    Tool {
        call: ToolCall,
        result: Option<ToolResult>,
    },
}

impl MessageView {
    pub fn of(message: &Message, reasoning: Reasoning, siblings: Vec<String>) -> Self {
        let mut view = Self {
            id: message.id.clone(),
            parent_id: message.parent_id.clone(),
            role: message.role,
            status: message.status(),
            created_at: message.created_at,
            siblings,
            setup: (message.role == Role::Assistant).then(|| message.setup.clone()),
            notices: Vec::new(),
            blocks: Vec::new(),
            files: message
                .parts
                .iter()
                .filter_map(|part| if let Part::File(file) = part { Some(file.clone()) } else { None })
                .collect(),
            sources: Vec::new(),
            structured: None,
            error: None,
            done: None,
            last_event_id: String::new(),
        };
        let mut position = Position::Beginning;
        while let Some((next, event)) = message.event_after(position, reasoning) {
            position = next;
            view.apply(position.to_string(), event);
        }
        view
    }

    pub fn apply(&mut self, event_id: String, event: Event) {
        self.last_event_id = event_id;
        self.notices.retain(|notice| !notice.is_wait());
        match (event, self.blocks.last_mut()) {
            (Event::Start(_), _) => {}
            (Event::Notice(notice), _) => {
                // What was left out for one model says nothing of the next.
                let starts_over = matches!(notice, Notice::Fallback { .. });
                self.notices.retain(|earlier| !starts_over && discriminant(earlier) != discriminant(&notice));
                self.notices.push(notice);
            }
            (Event::Delta { text: more }, Some(Block::Text { text }))
            | (Event::Thinking { text: more }, Some(Block::Thinking { text })) => text.push_str(&more),
            (Event::Delta { text }, _) => self.blocks.push(Block::Text { text }),
            (Event::Thinking { text }, _) => self.blocks.push(Block::Thinking { text }),
            (Event::ToolCall(update), _) => match self.tool_block(&update.id) {
                Some((call, _)) => *call = update,
                None => self.blocks.push(Block::Tool { call: update, result: None }),
            },
            (Event::ToolResult(update), _) => {
                if let Some((_, result)) = self.tool_block(&update.id) {
                    *result = Some(update);
                }
            }
            (Event::Source(source), _) => self.sources.push(source),
            (Event::Structured { value }, _) => self.structured = Some(value),
            (Event::Error(failure), _) => self.error = Some(failure),
            (Event::Done(done), _) => {
                self.status = done.status;
                self.done = Some(done);
            }
        }
    }

    pub fn has_schema(&self) -> bool {
        self.setup.as_ref().is_some_and(|setup| setup.schema.is_some())
    }

    fn tool_block(&mut self, id: &str) -> Option<(&mut ToolCall, &mut Option<ToolResult>)> {
        self.blocks.iter_mut().rev().find_map(|block| match block {
            Block::Tool { call, result } if call.id == id => Some((call, result)),
            _ => None,
        })
    }
}
