//! Finds the formulas in Markdown source, and tells them from prices.

use std::ops::Range;

/// A longer formula is taken for text. This also bounds how far an opening mark is searched from.
pub const MAX_MATH_BYTES: usize = 4096;

pub struct MathSpan {
    /// With its delimiters.
    pub range: Range<usize>,
    pub tex: String,
    pub display: bool,
}

#[derive(Default)]
pub struct MathSpans {
    pub closed: Vec<MathSpan>,
    /// Where a formula has begun that more text could still close.
    pub open_at: Option<usize>,
}

enum Search {
    ClosesAt(usize),
    StillOpen,
    Never,
}

/// `literal` holds the ranges of code and the like, in order.
pub fn find(source: &str, literal: &[Range<usize>]) -> MathSpans {
    let (bytes, mut spans, mut at) = (source.as_bytes(), MathSpans::default(), 0);
    while let Some(found) = bytes.get(at..).and_then(|rest| rest.iter().position(|byte| matches!(byte, b'$' | b'\\'))) {
        let start = at + found;
        if let Some(range) = range_at(literal, start) {
            at = range.end;
            continue;
        }
        let (closer, display) = match &bytes[start..] {
            [b'$', b'$', ..] => ("$$", true),
            [b'\\', b'[', ..] => ("\\]", true),
            [b'\\', b'(', ..] => ("\\)", false),
            [b'\\', ..] => {
                at = start + 2;
                continue;
            }
            _ => ("$", false),
        };
        at = start + closer.len();
        let (before, rest) = (&source[..start], &source[at..]);
        // R$ and US$ are currencies.
        if closer == "$" && before.ends_with(|c: char| c.is_ascii_alphanumeric()) {
            continue;
        }
        match search(rest, closer) {
            Search::ClosesAt(length) if is_math(closer, before, &rest[..length], &rest[length + closer.len()..]) => {
                at += length + closer.len();
                spans.closed.push(MathSpan { range: start..at, tex: unquote(&rest[..length], before), display });
            }
            Search::StillOpen if may_become_math(closer, rest) => _ = spans.open_at.get_or_insert(start),
            _ => {}
        }
    }
    spans
}

/// The one of these ordered ranges that holds `at`.
pub fn range_at(ranges: &[Range<usize>], at: usize) -> Option<&Range<usize>> {
    ranges.get(ranges.partition_point(|range| range.end <= at)).filter(|range| range.start <= at)
}

fn search(rest: &str, closer: &str) -> Search {
    let (bytes, mut at, mut line_is_blank) = (rest.as_bytes(), 0, false);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            _ if bytes[at..].starts_with(closer.as_bytes()) => return Search::ClosesAt(at),
            _ if at > MAX_MATH_BYTES => return Search::Never,
            b'`' => return Search::Never,
            b'~' if bytes[at..].starts_with(b"~~~") => return Search::Never,
            b'\n' if closer == "$" || line_is_blank => return Search::Never,
            // Opening again, where the marks differ, gives the first one up.
            b'\\' if matches!((closer, bytes.get(at + 1)), ("\\)", Some(b'(')) | ("\\]", Some(b'['))) => {
                return Search::Never;
            }
            b'\\' if bytes.get(at + 1) != Some(&b'\n') => at += 1,
            _ => {}
        }
        line_is_blank = byte == b'\n' || line_is_blank && byte.is_ascii_whitespace();
        at += 1;
    }
    Search::StillOpen
}

fn is_math(closer: &str, before: &str, tex: &str, after: &str) -> bool {
    let has_notation = tex.contains(['\\', '^', '_', '=', '{']);
    match closer {
        _ if tex.trim().is_empty() => false,
        // Markdown also escapes brackets this way, as in \[1\].
        "\\]" => has_notation || tex.contains(['+', '<', '>', '\n']) || tex.starts_with(' '),
        // Restaurants are rated $$ and $$$, and a shell keeps its process id in $$.
        "$$" => {
            let opens_line = before.trim_end_matches([' ', '\t', '>']).chars().next_back().is_none_or(|c| c == '\n');
            let is_rating = tex.starts_with([')', ',', ':', '*'])
                || !has_notation && (after.starts_with('$') || !opens_line && tex.contains('\n'));
            !is_rating && (opens_line || tex.contains('\\') || !has_sentence(tex))
        }
        "$" => match (tex.starts_with(char::is_whitespace), tex.ends_with(char::is_whitespace)) {
            // Some models pad every formula, as in `$ n $`. Some languages pad prices, as in `de $ 5 a $ 10`.
            (true, true) => {
                let is_beside_a_number = before.trim_end_matches(' ').ends_with(|c: char| c.is_ascii_digit())
                    || after.trim_start_matches(' ').starts_with(|c: char| c.is_ascii_digit());
                let has_variable = tex.contains(|c: char| c.is_ascii_alphabetic()) && !tex.contains('|');
                !has_words(tex) && (has_notation || has_variable && !is_beside_a_number)
            }
            (false, false) => {
                let opens_another = after.starts_with(|c: char| c.is_ascii_digit())
                    || after.starts_with(|c: char| c.is_ascii_alphabetic() || c == '{')
                        && tex.ends_with([':', '/', '.', '-']);
                let is_a_price = tex.starts_with(|c: char| c.is_ascii_digit())
                    && !has_notation
                    && (has_words(tex)
                        || tex.contains(" | ")
                        || tex.contains("**")
                        || tex.contains(", ") && tex.ends_with(char::is_uppercase));
                !opens_another && !is_a_price
            }
            _ => false,
        },
        _ => true,
    }
}

/// Text that may become math is held back, so a lone dollar sign gets the benefit of the doubt only briefly.
fn may_become_math(closer: &str, rest: &str) -> bool {
    let is_prose = || has_words(rest) && !rest.contains('\\');
    match closer {
        "$" => !(rest.starts_with(|c: char| c.is_ascii_digit()) && !rest.contains(['\\', '^', '_']) || is_prose()),
        _ => true,
    }
}

fn has_words(tex: &str) -> bool {
    let is_word = |word: &str| word.len() >= 2 && word.bytes().all(|byte| byte.is_ascii_alphabetic());
    tex.split(' ').skip(1).any(|word| is_word(word.trim_end_matches([',', '.'])))
        || tex.chars().any(super::masks::is_cjk)
}

/// Whether two real words stand together outside braces, as they hardly ever do in TeX.
pub fn has_sentence(tex: &str) -> bool {
    let (mut depth, mut words) = (0, 0);
    tex.split_whitespace().any(|token| {
        let word = token.trim_end_matches([',', '.', ':']);
        let is_plain = depth <= 0 && word.chars().all(char::is_alphabetic);
        depth += token.matches('{').count() as isize - token.matches('}').count() as isize;
        // In bytes, so that one syllable of Hangul is a word.
        words = if is_plain { words + usize::from(word.len() >= 3) } else { 0 };
        words == 2
    })
}

/// Inside a block quote, each line of a formula starts with the quote's marks.
fn unquote(tex: &str, before: &str) -> String {
    if !tex.contains('\n') || !before.rsplit('\n').next().unwrap_or_default().trim_start().starts_with('>') {
        return tex.into();
    }
    tex.lines().map(|line| line.trim_start_matches([' ', '>'])).collect::<Vec<_>>().join("\n")
}
