//! Text as it is indexed and searched for, whatever its letter case or normal form.
//!
//! A word is a term, and so is each sign. In scripts where a word cannot be told from the spaces, each character is a
//! term together with the next, so that any two are found inside a longer run.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

const SNIPPET_LEAD_CHARS: usize = 40;
const SNIPPET_CHARS: usize = 160;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Space,
    Letter,
    Unspaced,
    Sign,
}

fn kind(c: char) -> Kind {
    match c {
        _ if c.is_whitespace() || c.is_control() => Kind::Space,
        // Thai and Lao, Myanmar, Khmer; Hangul, kana and Han. Korean has spaces, but joins particles to its words.
        '\u{e00}'..='\u{eff}'
        | '\u{1000}'..='\u{11ff}'
        | '\u{1780}'..='\u{17ff}'
        | '\u{3040}'..='\u{d7ff}'
        | '\u{f900}'..='\u{faff}'
        | '\u{20000}'..='\u{3ffff}' => Kind::Unspaced,
        _ if c.is_alphanumeric() => Kind::Letter,
        _ => Kind::Sign,
    }
}

fn normalized(text: &str) -> String {
    if text.is_ascii() { text.into() } else { text.nfkc().collect() }
}

/// Through upper case, which makes ß and ss, and both sigmas, the same.
fn fold(c: char, out: &mut impl FnMut(char)) {
    match c {
        _ if c.is_ascii() => out(c.to_ascii_lowercase()),
        'İ' => out('i'),
        _ => c.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase).for_each(out),
    }
}

fn folded(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    normalized(text).chars().for_each(|c| fold(c, &mut |c| folded.push(c)));
    folded
}

/// With a space before each. None has an ASCII sign, so none means anything to LIKE or to FTS5.
pub fn of(text: &str) -> String {
    let (text, mut terms, mut before) = (folded(text), String::new(), Kind::Space);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match (std::mem::replace(&mut before, kind(c)), kind(c)) {
            (_, Kind::Space) => {}
            (Kind::Letter, Kind::Letter) => terms.push(c),
            (_, Kind::Unspaced) => terms
                .extend([' ', c].into_iter().chain(chars.peek().copied().filter(|&next| kind(next) == Kind::Unspaced))),
            // Its full-width twin, which normal form has removed from the text.
            _ if c.is_ascii_punctuation() => terms.extend([' '].into_iter().chain(char::from_u32(c as u32 + 0xfee0))),
            _ => terms.extend([' ', c]),
        }
    }
    terms
}

/// A term for all of a user's messages. No text has it, since normal form removes its first character.
pub fn of_user(id: &str) -> String {
    " Ⓤ".chars().chain(id.chars().filter(char::is_ascii_alphanumeric)).collect()
}

/// One word of a query: terms that must follow each other.
pub struct Phrase {
    /// In the form of [`of`].
    pub terms: String,
    /// The last term may be the beginning of a longer one, since it is still being typed.
    pub is_open: bool,
}

impl Phrase {
    /// For LIKE, on terms with a space after them.
    pub fn pattern(&self) -> String {
        format!("%{}{}%", self.terms, if self.is_open { "" } else { " " })
    }
}

pub fn phrases(query: &str) -> Vec<Phrase> {
    let phrase = |word: &str| {
        let (mut terms, mut last) = (of(word), word.chars().rev().map(kind));
        let is_open = match (last.next()?, last.next()) {
            // The pair before it has this character already.
            (Kind::Unspaced, Some(Kind::Unspaced)) => {
                terms.truncate(terms.rfind(' ')?);
                false
            }
            (last, _) => last != Kind::Sign,
        };
        Some(Phrase { terms, is_open })
    };
    folded(query).split(|c| kind(c) == Kind::Space).filter_map(phrase).collect()
}

/// The text around the first match, in pieces of which every second one is a match.
pub fn snippet(text: &str, query: &str) -> Vec<String> {
    let text = normalized(text);
    // For each byte of the folded text, where its character is in the text.
    let (mut haystack, mut origins) = (String::new(), Vec::new());
    for (at, c) in text.char_indices() {
        fold(c, &mut |c| haystack.push(c));
        origins.resize(haystack.len(), at);
    }
    let in_text = |at: usize| origins.get(at).copied().unwrap_or(text.len());
    let is_inside_a_word = |at: usize| {
        [haystack[..at].chars().next_back(), haystack[at..].chars().next()].map(|c| c.map(kind))
            == [Some(Kind::Letter); 2]
    };
    let query = folded(query);
    let found = query
        .split_whitespace()
        .flat_map(|word| haystack.match_indices(word).filter(|&(at, _)| !is_inside_a_word(at)).take(SNIPPET_CHARS));
    let mut matches: Vec<Range<usize>> = found.map(|(at, word)| in_text(at)..in_text(at + word.len())).collect();
    matches.sort_by_key(|found| found.start);

    let first = matches.first().map_or(0, |found| found.start);
    let start = text[..first].char_indices().nth_back(SNIPPET_LEAD_CHARS).map_or(0, |(at, _)| at);
    let end = text[start..].char_indices().nth(SNIPPET_CHARS).map_or(text.len(), |(at, _)| start + at);
    let (mut pieces, mut at) = (Vec::new(), start);
    for found in matches.into_iter().filter(|found| found.start < end) {
        if found.start >= at {
            pieces.extend([&text[at..found.start], &text[found.start..found.end.min(end)]].map(String::from));
            at = found.end.min(end);
        }
    }
    pieces.push(text[at..end].to_owned() + if end < text.len() { "…" } else { "" });
    pieces[0].insert_str(0, if start > 0 { "…" } else { "" });
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snippet_marks_matches_in_their_own_spelling() {
        assert_eq!(
            snippet("Die STRASSE, die Straße. Hauptstraße", "straße"),
            ["Die ", "STRASSE", ", die ", "Straße", ". Hauptstraße"]
        );
        let pieces = snippet(&format!("{0}\u{1112}\u{1161}\u{11ab}글{0}", "가".repeat(500)), "한글");
        assert!(pieces[0].starts_with('…') && pieces[1] == "한글" && pieces[2].ends_with('…'));
    }

    #[test]
    fn any_run_of_whole_words_or_unspaced_characters_is_found_in_its_text() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let units = ["한", "글", "東", "の", "%", "\"", "*", " ", "Word ", "ß.", "🙂", "\0", "İs-"];
            let units: Vec<_> = (0..rng.usize(1..12)).map(|_| rng.choice(units).unwrap()).collect();
            let start = rng.usize(..units.len());
            let (text, query) = (units.concat(), units[start..=rng.usize(start..units.len())].concat());
            for Phrase { terms, is_open } in phrases(&query) {
                assert!((of(&text) + " ").contains(&(terms + if is_open { "" } else { " " })), "{query:?} in {text:?}");
            }
            assert_eq!(snippet(&text, &query).concat(), text);
        }
    }
}
