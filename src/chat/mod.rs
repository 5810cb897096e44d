//! The vocabulary that the server and the page share. Nothing here does IO or reads a clock.

pub mod api;
mod catalog;
pub mod connecting;
mod event;
mod failure;
mod file;
pub mod history;
pub mod json;
mod mcp;
mod message;
mod notice;
pub mod probe;
mod replay;
mod setup;
mod source;
pub mod team;
mod tool;
mod tree;
mod usage;
mod view;

pub use catalog::{Catalog, ConnectionInfo, ModelInfo, Price};
pub use event::{Cut, Done, Event, Start};
pub use failure::{Code, Failure};
pub use file::{FileInfo, FileKind, Obstacle};
pub use mcp::{ServerInfo, ServerState, ToolInfo};
#[cfg(test)]
pub(crate) use message::tests::message as test_message;
pub use message::{Mark, Message, Outcome, Part, Role, Status};
pub use notice::Notice;
pub use replay::{Position, Reasoning};
pub use setup::{Effort, Options, Setup};
pub use source::Source;
pub use tool::{CallFragment, CallState, ToolCall, ToolResult, ToolSpec};
pub use tree::{Conversation, Summary, TEMPORARY, is_temporary, one_line, title_from};
pub use usage::{Billing, Cost, Usage};
pub use view::{Block, MessageView};
