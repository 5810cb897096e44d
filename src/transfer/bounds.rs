//! Chats that are small in an export, but would take far more memory or time to store or to show.

use std::collections::HashMap;

use super::MAX_CHAT_BYTES;
use crate::chat::{Conversation, Message, Part};

const MAX_MESSAGES: usize = 100_000;
/// Each result is matched with its call by a search. One of our own answers has up to 800, in three states each.
pub const MAX_CALLS: usize = 2500;

/// Before the messages are made. `copied_bytes` are those that the export has once, and we have in each answer.
pub fn check_size(messages: usize, copied_bytes: usize) -> Result<(), String> {
    if messages > MAX_MESSAGES {
        return Err(format!("it has over {MAX_MESSAGES} messages"));
    }
    if copied_bytes > MAX_CHAT_BYTES {
        return Err(format!("with its system prompt in each answer, it is over {} MB", MAX_CHAT_BYTES / 1_000_000));
    }
    Ok(())
}

pub fn check_shape(chat: &Conversation) -> Result<(), String> {
    let mut versions = HashMap::<_, usize>::new();
    chat.messages.iter().for_each(|message| *versions.entry(&message.parent_id).or_default() += 1);
    if versions.values().map(|count| count * (count - 1)).sum::<usize>()
        > Message::MAX_VERSIONS * (Message::MAX_VERSIONS - 1)
    {
        return Err("its messages have too many versions".into());
    }
    let calls = |message: &Message| message.parts.iter().filter(|part| matches!(part, Part::ToolCall(_))).count();
    if chat.messages.iter().any(|message| calls(message) > MAX_CALLS) {
        return Err(format!("one of its answers has over {MAX_CALLS} tool calls"));
    }
    // One of our own that was cut at the limit has a few more, which end its calls.
    if chat.messages.iter().any(|message| message.parts.len() > 2 * Message::MAX_PARTS) {
        return Err("one of its messages has too many parts".into());
    }
    Ok(())
}
