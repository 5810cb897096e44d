//! One browser's choices. They live in a cookie, so that the server renders them and nothing flashes.

use serde::{Deserialize, Serialize};

use super::browser;
use super::text::Language;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Theme {
    System,
    Light,
    Dark,
}

impl Theme {
    pub const ALL: [Self; 3] = [Self::System, Self::Light, Self::Dark];

    pub fn code(self) -> &'static str {
        ["system", "light", "dark"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preferences {
    pub language: Language,
    /// Until the user picks a language, it follows the browser's.
    pub language_is_chosen: bool,
    pub theme: Theme,
    pub sidebar_folded: bool,
    pub keep_answering: bool,
}

impl Preferences {
    pub const COOKIE: &str = "brooklet_preferences";
    /// The browser's time zone, for the dates that the server writes.
    pub const ZONE_COOKIE: &str = "brooklet_zone";

    /// The cookie is a list of words, with dots between.
    pub fn read(cookie: &str, accept_language: &str) -> Self {
        let has = |word| cookie.split('.').any(|found| found == word);
        let chosen = cookie.split('.').find_map(Language::from_code);
        // Browsers list languages in order of preference.
        let asked = || {
            let mut tags = accept_language.split(',').filter_map(|tag| tag.split(';').next()).map(str::trim);
            tags.find_map(|tag| Language::from_code(tag).or(Language::from_code(tag.split('-').next()?)))
        };
        Self {
            language: chosen.or_else(asked).unwrap_or_default(),
            language_is_chosen: chosen.is_some(),
            theme: Theme::ALL.into_iter().find(|theme| has(theme.code())).unwrap_or(Theme::System),
            sidebar_folded: has("folded"),
            keep_answering: has("keep"),
        }
    }

    pub(super) fn save(self) {
        let words = [
            (true, self.theme.code()),
            (self.language_is_chosen, self.language.code()),
            (self.sidebar_folded, "folded"),
            (self.keep_answering, "keep"),
        ];
        let words: Vec<_> = words.into_iter().filter_map(|(is_set, word)| is_set.then_some(word)).collect();
        browser::set_cookie(Self::COOKIE, &words.join("."));
        browser::set_root_attribute("data-theme", self.theme.code());
    }
}
