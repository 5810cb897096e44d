//! Colours code a line at a time, carrying over only whether a comment or string is open. Languages are data.

mod languages;

use languages::{LANGUAGES, Language, Markup};

use super::tokens::Tokens;

/// A longer line is minified code or data, and is left plain.
const MAX_LINE_BYTES: usize = 2000;

#[derive(Clone)]
pub struct Highlighter {
    language: Option<&'static Language>,
    /// The class of what is open, and the text that closes it.
    open: Option<(&'static str, &'static str)>,
    in_tag: bool,
}

impl Highlighter {
    pub fn new(name: &str) -> Self {
        let is_named = |language: &&Language| language.names.split(' ').any(|known| known.eq_ignore_ascii_case(name));
        Self { language: LANGUAGES.iter().find(is_named), open: None, in_tag: false }
    }

    pub fn line(&mut self, line: &str, out: &mut Tokens) {
        let Some(language) = self.language.filter(|_| line.len() <= MAX_LINE_BYTES) else { return out.text(line) };
        let code = line.trim_end_matches('\n');
        let mut at = 0;
        while at < code.len() {
            let (class, length) = self.next(language, &code[..at], &code[at..]);
            match class {
                "" => out.text(&code[at..at + length]),
                class => out.leaf("span", &[("class", class)], &code[at..at + length]),
            }
            at += length;
        }
        out.text(&line[code.len()..]);
    }

    /// The class and the length of the token that `rest` begins with.
    fn next(&mut self, language: &Language, before: &str, rest: &str) -> (&'static str, usize) {
        if let Some((class, closer)) = self.open.take() {
            return self.spanning(class, closer, rest, 0);
        }
        if language.markup == Markup::Diff {
            let classes = [("+", "added"), ("-", "removed"), ("@@", "comment")];
            return (classes.iter().find(|(mark, _)| rest.starts_with(mark)).map_or("", |found| found.1), rest.len());
        }
        if let Some((opener, closer)) = language.block_comment.filter(|(opener, _)| rest.starts_with(opener)) {
            return self.spanning("comment", closer, rest, opener.len());
        }
        if let Some(quote) = language.long_quotes.iter().find(|quote| rest.starts_with(**quote)) {
            return self.spanning("string", quote, rest, quote.len());
        }
        // `$#` and `https://` are not comments.
        let is_attached =
            before.ends_with(['$', ':', '{']) || rest.starts_with('#') && before.ends_with(char::is_alphanumeric);
        if !language.line_comment.is_empty() && rest.starts_with(language.line_comment) && !is_attached {
            return ("comment", rest.len());
        }

        let first = rest.chars().next().unwrap_or_default();
        let word = &rest[..rest.find(|c: char| !language.is_word(c)).unwrap_or(rest.len())];
        if language.markup == Markup::Tags {
            self.in_tag = (self.in_tag || first == '<') && first != '>';
            if !self.in_tag {
                return ("", rest.find('<').unwrap_or(rest.len()));
            }
        }
        if language.quotes.contains(first) {
            let end = closing(rest, 1, &rest[..1]);
            // In Rust, a quote that does not close at once starts a lifetime.
            let is_lifetime =
                first == '\'' && language.short_chars && !rest.starts_with("'\\") && rest.chars().nth(2) != Some('\'');
            let is_apostrophe = first == '\'' && end.is_none() && before.ends_with(char::is_alphanumeric);
            if !is_lifetime && !is_apostrophe {
                let end = end.unwrap_or(rest.len());
                return (
                    if language.markup == Markup::Keys && rest[end..].starts_with(':') { "name" } else { "string" },
                    end,
                );
            }
        }
        if first.is_ascii_digit() {
            return (
                "number",
                rest.find(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c)).unwrap_or(rest.len()),
            );
        }
        if word.is_empty() {
            ("", first.len_utf8())
        } else {
            (language.class_of(word, before, &rest[word.len()..]), word.len())
        }
    }

    /// A comment or string that may go on in the next line.
    fn spanning(
        &mut self,
        class: &'static str,
        closer: &'static str,
        rest: &str,
        from: usize,
    ) -> (&'static str, usize) {
        let end = if class == "string" {
            closing(rest, from, closer)
        } else {
            rest[from..].find(closer).map(|at| from + at + closer.len())
        };
        self.open = end.is_none().then_some((class, closer));
        (class, end.unwrap_or(rest.len()))
    }
}

/// The offset just past the first `closer` that no backslash escapes.
fn closing(text: &str, mut at: usize, closer: &str) -> Option<usize> {
    while !text.as_bytes().get(at..)?.starts_with(closer.as_bytes()) {
        at += if *text.as_bytes().get(at)? == b'\\' { 2 } else { 1 };
    }
    Some(at + closer.len())
}

impl Language {
    fn is_word(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_' || c == '-' && self.markup != Markup::None
    }

    fn class_of(&self, word: &str, before: &str, after: &str) -> &'static str {
        let is_keyword = |keyword: &str| keyword == word || self.ignores_case && keyword.eq_ignore_ascii_case(word);
        match self.markup {
            Markup::Tags if before.ends_with(['<', '/']) => "keyword",
            Markup::Tags => "name",
            Markup::Keys if after.starts_with(": ") || after == ":" || after.trim_start().starts_with('=') => "name",
            _ if !before.ends_with('.') && self.keywords.split_ascii_whitespace().any(is_keyword) => "keyword",
            _ if after.starts_with('(') || after.starts_with("!(") => "name",
            Markup::None if !self.ignores_case && word.starts_with(char::is_uppercase) => "type",
            _ => "",
        }
    }
}
