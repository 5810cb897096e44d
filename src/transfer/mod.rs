//! Chats in and out: imports from other apps, our own archive, and Markdown.

mod archive;
mod bounds;
mod draft;
mod edits;
mod elements;
mod formats;
mod import;
mod markdown;
mod package;
mod tree;

pub use archive::{archive_name, export};
pub use elements::{MAX_CHAT_BYTES, MAX_DEPTH, MAX_VALUES};
pub use import::{Import, SCRATCH_PREFIX};
pub use markdown::markdown;
