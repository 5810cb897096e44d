//! Every word that the page shows. To add a language, copy the folder `en`, and name it in `languages!`.

mod en;
mod ko;
#[cfg(feature = "ssr")]
pub mod parts;
#[cfg(feature = "ssr")]
mod team;
mod texts;

use serde::{Deserialize, Serialize};

pub use texts::Texts;

use crate::chat::{Summary, is_temporary};

macro_rules! languages {
    ($($folder:ident),+) => {
        const TEXTS: &[&Texts] = &[$(&$folder::TEXTS),+];
        #[cfg(feature = "ssr")]
        const WORDS: &[&parts::Words] = &[$(&$folder::parts::WORDS),+];
    };
}

// The first is the default.
languages![en, ko];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Language(usize);

impl Language {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..TEXTS.len()).map(Self)
    }

    pub fn from_code(code: &str) -> Option<Self> {
        Self::all().find(|language| language.code().eq_ignore_ascii_case(code))
    }

    pub fn code(self) -> &'static str {
        self.texts().code
    }

    pub fn texts(self) -> &'static Texts {
        TEXTS[self.0 % TEXTS.len()]
    }
}

pub fn texts() -> &'static Texts {
    leptos::prelude::expect_context()
}

pub fn window_title(chat: Option<&Summary>) -> String {
    // A browser's history keeps titles.
    chat.filter(|chat| !is_temporary(&chat.id)).map_or("Brooklet".into(), |chat| format!("{} · Brooklet", chat.title))
}

/// Puts the values where the text has `{}`, in order. A language that needs another order has `{1}` and `{0}`.
pub fn fill(text: &str, values: &[&str]) -> String {
    let mut pieces = text.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for (place, (number, rest)) in pieces.filter_map(|piece| piece.split_once('}')).enumerate() {
        filled.extend([values.get(number.parse().unwrap_or(place)).unwrap_or(&""), rest]);
    }
    filled
}

#[cfg(all(test, feature = "ssr"))]
mod tests {
    use super::*;

    #[test]
    fn values_go_in_order_or_by_number_and_stay_text() {
        assert_eq!(fill("{} of {}.", &["{}", "b"]), "{} of b.");
        assert_eq!(fill("{1}개 중 {0}개", &["2", "13"]), "13개 중 2개");
    }

    #[test]
    fn every_translation_shows_the_values_that_english_does() {
        // One line for each text.
        let lines = |words| format!("{words:#?}").lines().filter(|line| line.contains('"')).map(String::from).collect();
        let values = |line| {
            let marks = ["<0>", "<1>", "<2>", "<3>"];
            marks.map(|mark| fill(line, &marks).contains(mark))
        };
        let all: Vec<Vec<String>> = WORDS.iter().map(lines).collect();
        for (english, translated) in all.iter().flat_map(|language| all[0].iter().zip(language)) {
            assert_eq!(values(english), values(translated), "{translated}");
        }
    }
}
