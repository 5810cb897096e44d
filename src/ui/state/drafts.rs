//! Unsent text, choices and files, kept for each chat. `None` is the new chat.

use std::sync::OnceLock;

use crate::chat::json;
use crate::chat::{FileInfo, Setup, is_temporary};
use crate::ui::browser::Storage;

/// Set in the browser. A sign-in can end without a word, and its drafts are not for the next one to read.
pub static USER: OnceLock<String> = OnceLock::new();

fn key(kind: &str, chat: Option<&str>) -> String {
    format!("brooklet.{kind}.{}.{}", USER.get().map_or("", String::as_str), chat.unwrap_or("new"))
}

/// A temporary chat leaves nothing on this disk either.
fn store(kind: &str, chat: Option<&str>, text: &str) {
    if !chat.is_some_and(is_temporary) {
        Storage::Browser.set(&key(kind, chat), text);
    }
}

pub fn load(chat: Option<&str>) -> String {
    Storage::Browser.get(&key("draft", chat))
}

pub fn save(chat: Option<&str>, text: &str) {
    store("draft", chat, text);
}

pub(super) fn load_setup(chat: Option<&str>) -> Option<Setup> {
    json::parse(&Storage::Browser.get(&key("setup", chat)))
}

pub(super) fn save_setup(chat: Option<&str>, setup: Option<&Setup>) {
    let text = setup.and_then(|setup| serde_json::to_string(setup).ok());
    store("setup", chat, &text.unwrap_or_default());
}

pub(super) fn load_files(chat: Option<&str>) -> Vec<FileInfo> {
    json::parse(&Storage::Browser.get(&key("files", chat))).unwrap_or_default()
}

pub(super) fn change_files(chat: Option<&str>, change: &dyn Fn(&mut Vec<FileInfo>)) {
    let mut files = load_files(chat);
    change(&mut files);
    let text = serde_json::to_string(&files).ok().filter(|_| !files.is_empty());
    store("files", chat, &text.unwrap_or_default());
}
