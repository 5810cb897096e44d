//! Other apps' exports. None has a specification, so every field is optional and every tag is of an open set.

mod chatgpt;
mod claude;
mod librechat;
mod open_webui;

use serde_json::Value;

use super::draft::Draft;

/// By what is in it, since the files of several apps have the same name.
pub fn read(chat: &Value) -> Option<Draft> {
    if chat["mapping"].is_object() {
        Some(chatgpt::read(chat))
    } else if chat["chat_messages"].is_array() {
        Some(claude::read(chat))
    } else if chat["conversationId"].is_string() && (chat["messages"].is_array() || chat["messagesTree"].is_array()) {
        Some(librechat::read(chat))
    } else {
        open_webui::read(chat)
    }
}
