//! Every word that the page shows. To add a language, add a file, a row to `LANGUAGES`, and its `parts`.

mod en;
mod ko;
#[cfg(feature = "ssr")]
pub mod parts;
#[cfg(feature = "ssr")]
mod team;

use serde::{Deserialize, Serialize};

use crate::chat::{Code, Summary, is_temporary};
use crate::markdown::Labels;

/// The first is the default.
const LANGUAGES: [&Texts; 2] = [&en::TEXTS, &ko::TEXTS];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Language(usize);

impl Language {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..LANGUAGES.len()).map(Self)
    }

    pub fn from_code(code: &str) -> Option<Self> {
        Self::all().find(|language| language.code().eq_ignore_ascii_case(code))
    }

    pub fn code(self) -> &'static str {
        self.texts().code
    }

    pub fn texts(self) -> &'static Texts {
        LANGUAGES[self.0 % LANGUAGES.len()]
    }
}

pub fn texts() -> &'static Texts {
    leptos::prelude::expect_context()
}

pub fn window_title(chat: Option<&Summary>) -> String {
    // A browser's history keeps titles.
    chat.filter(|chat| !is_temporary(&chat.id)).map_or("Brooklet".into(), |chat| format!("{} · Brooklet", chat.title))
}

/// Puts the values where the text has `{}`, in order.
pub fn fill(text: &str, values: &[&str]) -> String {
    text.split("{}").enumerate().flat_map(|(index, piece)| [piece, values.get(index).unwrap_or(&"")]).collect()
}

/// In a text, `{}` stands for a value.
pub struct Texts {
    pub code: &'static str,
    pub language_name: &'static str,
    pub markdown: Labels,
    /// What happened and what to do. `None` where the server's own message serves.
    pub failure: fn(Code) -> Option<&'static str>,
    pub network_error: &'static str,
    pub reconnecting: &'static str,
    pub dismiss: &'static str,

    pub chats: &'static str,
    pub new_chat: &'static str,
    pub toggle_sidebar: &'static str,
    pub conversation: &'static str,
    pub earlier_messages: &'static str,
    pub jump_to_end: &'static str,

    pub search: &'static str,
    pub archived_chats: &'static str,
    pub your_data: &'static str,
    pub instructions: &'static str,
    pub presets: &'static str,
    pub chat_menu: &'static str,
    pub temporary: &'static str,
    pub temporary_hint: &'static str,
    pub deleted: &'static str,
    pub undo: &'static str,
    pub edit_message: &'static str,
    pub edited_message: &'static str,
    pub send_edit: &'static str,
    pub delete_message: &'static str,
    pub fork_here: &'static str,
    pub compare: &'static str,
    pub comparing_with: &'static str,
    pub pick_hint: &'static str,
    pub pick: &'static str,
    pub stop_one: &'static str,

    pub welcome: &'static str,
    pub welcome_hint: &'static str,
    /// Each is a label and the text that it puts in the composer.
    pub suggestions: [(&'static str, &'static str); 3],
    pub no_provider: &'static str,

    pub message: &'static str,
    pub placeholder: &'static str,
    pub send: &'static str,
    pub stop: &'static str,
    pub model: &'static str,
    pub tools: &'static str,
    /// The labels of built-in tools, by name.
    pub tool_labels: [(&'static str, &'static str); 2],
    pub servers: &'static str,
    pub servers_hint: &'static str,
    /// In the order of `ServerState`.
    pub server_states: [&'static str; 4],
    /// So many, of so many.
    pub tools_on: &'static str,
    pub ask_again: &'static str,
    pub attach: &'static str,
    pub uploading: &'static str,
    pub remove_file: &'static str,
    pub pasted_name: &'static str,
    pub paste_as_text: &'static str,
    /// In the order of `Obstacle`.
    pub obstacles: [&'static str; 3],

    pub choose_model: &'static str,
    pub search_models: &'static str,
    pub loading_models: &'static str,
    pub more_models: &'static str,
    pub unlisted_model: &'static str,
    pub context: &'static str,
    /// Tools, images, reasoning.
    pub abilities: [&'static str; 3],
    pub price: &'static str,
    pub free: &'static str,
    pub manage_connections: &'static str,

    pub options: &'static str,
    pub options_hint: &'static str,
    pub system_prompt: &'static str,
    pub system_hint: &'static str,
    pub effort: &'static str,
    /// In the order of `Effort::ALL`.
    pub efforts: [&'static str; 7],
    pub temperature: &'static str,
    pub length_limit: &'static str,
    pub by_default: &'static str,
    pub schema: &'static str,
    pub schema_hint: &'static str,

    pub you_said: &'static str,
    pub model_said: &'static str,
    pub regenerate: &'static str,
    pub continue_answer: &'static str,
    pub continue_prompt: &'static str,
    pub copy: &'static str,
    pub copied: &'static str,
    pub previous_version: &'static str,
    pub next_version: &'static str,
    pub answering: &'static str,
    pub answered: &'static str,
    pub thinking: &'static str,
    pub thought: &'static str,
    pub thought_for: &'static str,
    pub stopped: &'static str,
    pub interrupted: &'static str,
    pub failed: &'static str,
    pub cut_by_length: &'static str,
    pub cut_by_filter: &'static str,
    pub sources: &'static str,
    pub fits_schema: &'static str,
    pub raw_json: &'static str,
    pub copy_json: &'static str,
    pub download_json: &'static str,
    pub correct: &'static str,
    /// What was wrong.
    pub correct_prompt: &'static str,

    /// The model, a cause, the wait.
    pub retrying: &'static str,
    /// A cause, the other model.
    pub fallback: &'static str,
    pub cause_rate_limit: &'static str,
    pub cause_unreachable: &'static str,
    pub cause_other: &'static str,
    pub trimmed: &'static str,
    pub tools_missing: &'static str,
    pub files_left_out: &'static str,
    pub queued: &'static str,
    pub loading_model: &'static str,
    pub reading: &'static str,

    pub tool_receiving: &'static str,
    pub tool_running: &'static str,
    pub tool_done: &'static str,
    pub tool_failed: &'static str,
    pub tool_not_run: &'static str,
    pub tool_asking: &'static str,
    pub tool_refused: &'static str,
    pub tool_cancelled: &'static str,
    pub approval_needed: &'static str,
    pub allow_once: &'static str,
    pub allow_always: &'static str,
    pub refuse: &'static str,
    pub tool_arguments: &'static str,
    pub tool_result: &'static str,

    pub details: &'static str,
    pub input_tokens: &'static str,
    pub output_tokens: &'static str,
    pub estimated: &'static str,
    pub first_token: &'static str,
    pub speed: &'static str,
    pub tokens_per_second: &'static str,
    pub total_time: &'static str,
    pub seconds: &'static str,
    pub arrivals: &'static str,
    pub cached_tokens: &'static str,
    pub cost: &'static str,
    pub chat_cost: &'static str,
    pub at_least: &'static str,
    pub billing_continues: &'static str,
    pub billing_may_continue: &'static str,

    pub settings: &'static str,
    pub language: &'static str,
    pub theme: &'static str,
    /// In the order of `Theme::ALL`.
    pub themes: [&'static str; 3],
    pub keep_answering: &'static str,
    pub keep_answering_hint: &'static str,
    pub shortcuts: &'static str,
    pub new_line: &'static str,
    pub focus_composer: &'static str,

    pub connect_title: &'static str,
    pub connect_hint: &'static str,
    pub to_chat: &'static str,
    pub with_key: &'static str,
    pub with_key_hint: &'static str,
    pub with_server: &'static str,
    pub with_server_hint: &'static str,
    pub with_builtin: &'static str,
    pub with_builtin_hint: &'static str,
    pub provider: &'static str,
    pub choose_provider: &'static str,
    pub address: &'static str,
    pub api_key: &'static str,
    pub default_model: &'static str,
    pub if_needed: &'static str,
    pub key_is_saved: &'static str,
    pub connect: &'static str,
    pub connected: &'static str,
    pub one_moment: &'static str,
    pub connections: &'static str,
    pub from_settings: &'static str,
    pub connection_works: &'static str,
    pub test: &'static str,
    pub edit: &'static str,
    pub save: &'static str,
    pub remove: &'static str,
    pub confirm_removal: &'static str,
    pub confirm_uninstall: &'static str,
    /// By id.
    pub offer_merits: [(&'static str, &'static str); 3],
    pub download: &'static str,
    /// The model, the size so far, the whole size.
    pub downloading: &'static str,
    pub preparing: &'static str,
    pub cancel: &'static str,
    pub use_model: &'static str,
    pub own_model: &'static str,
    pub model_path: &'static str,

    pub account: &'static str,
    pub cannot_open: &'static str,
}
