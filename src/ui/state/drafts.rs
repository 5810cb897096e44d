//! Unsent text, kept for each chat. `None` is the new chat.

use crate::ui::browser::Storage;

fn key(chat: Option<&str>) -> String {
    format!("brooklet.draft.{}", chat.unwrap_or("new"))
}

pub fn load(chat: Option<&str>) -> String {
    Storage::Browser.get(&key(chat))
}

pub fn save(chat: Option<&str>, text: &str) {
    Storage::Browser.set(&key(chat), text);
}
