//! The vocabulary that the server and the page share. Nothing here does IO or reads a clock.

pub mod api;
mod event;
mod failure;
mod message;
mod replay;
mod tool;
mod tree;
mod view;

pub use event::{Done, Event, Start, Usage};
pub use failure::{Code, Failure};
#[cfg(test)]
pub(crate) use message::tests::message as test_message;
pub use message::{Mark, Message, Outcome, Part, Role, Setup, Status};
pub use replay::{Position, Reasoning};
pub use tool::{CallFragment, CallState, ToolCall, ToolResult, ToolSpec};
pub use tree::{Conversation, Summary, title_from};
pub use view::{Block, MessageView};
