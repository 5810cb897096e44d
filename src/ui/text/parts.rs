//! The words of the parts that only the server renders. They are apart, so that the wasm does not carry them.

use super::team::TeamWords;
use super::{Language, Texts, WORDS, en};

#[cfg_attr(test, derive(Debug))]
pub struct Words {
    pub texts: &'static Texts,
    pub team: TeamWords,
    pub no_chats: &'static str,
    pub more_chats: &'static str,
    pub pinned: &'static str,
    pub folders: &'static str,
    pub recent: &'static str,
    pub months: [&'static str; 12],
    pub month_and_year: &'static str,
    pub show_all: &'static str,
    pub archived: &'static str,
    pub none_here: &'static str,
    pub no_hits: &'static str,
    pub manage: &'static str,
    pub close: &'static str,
    pub this_chat: &'static str,
    pub title: &'static str,
    pub folder: &'static str,
    pub no_folder: &'static str,
    pub save: &'static str,
    pub pin: &'static str,
    pub unpin: &'static str,
    pub archive: &'static str,
    pub unarchive: &'static str,
    pub fork: &'static str,
    pub markdown: &'static str,
    pub delete: &'static str,
    pub links: &'static str,
    pub share_hint: &'static str,
    pub share: &'static str,
    pub copy_link: &'static str,
    pub revoke: &'static str,
    pub shared_on: &'static str,
    pub not_whole: &'static str,
    pub instructions_hint: &'static str,
    pub instructions_example: &'static str,
    pub presets_hint: &'static str,
    pub preset_name: &'static str,
    pub use_preset: &'static str,
    pub confirm_preset_deletion: &'static str,
    pub import: &'static str,
    pub import_hint: &'static str,
    pub choose_file: &'static str,
    pub importing: &'static str,
    pub import_counts: &'static str,
    pub missing_files: &'static str,
    pub import_failed: &'static str,
    pub export: &'static str,
    pub export_hint: &'static str,
    pub download_all: &'static str,
}

impl Words {
    /// Those of the command line.
    pub const ENGLISH: &Self = &en::parts::WORDS;

    pub fn of(language: Language) -> &'static Self {
        WORDS[language.0]
    }
}
