//! Every word that the page shows. To add a language, add a file and a row to `LANGUAGES`.

mod en;
mod ko;

use serde::{Deserialize, Serialize};

use crate::chat::{Code, Summary};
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
    chat.map_or("Brooklet".into(), |chat| format!("{} · Brooklet", chat.title))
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
    pub no_chats: &'static str,
    pub more_chats: &'static str,
    pub toggle_sidebar: &'static str,
    pub conversation: &'static str,
    pub earlier_messages: &'static str,
    pub jump_to_end: &'static str,

    pub welcome: &'static str,
    pub welcome_hint: &'static str,
    /// Each is a label and the text that it puts in the composer.
    pub suggestions: [(&'static str, &'static str); 3],
    pub no_provider: &'static str,
    pub no_provider_hint: &'static str,
    pub provider_examples: [&'static str; 3],

    pub message: &'static str,
    pub placeholder: &'static str,
    pub send: &'static str,
    pub stop: &'static str,
    pub model: &'static str,
    pub default_model: &'static str,
    pub tools: &'static str,
    /// The labels of built-in tools, by name.
    pub tool_labels: [(&'static str, &'static str); 2],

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

    pub tool_receiving: &'static str,
    pub tool_running: &'static str,
    pub tool_done: &'static str,
    pub tool_failed: &'static str,
    pub tool_not_run: &'static str,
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

    pub sign_in: &'static str,
    pub sign_in_hint: &'static str,
    pub link_spent: &'static str,
    pub cannot_open: &'static str,
}
