//! Where models' Markdown parts ways with CommonMark, the parser is shown a copy with some characters replaced.
//! The copy has the same length, so the real text is found again by position.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Parser, Tag, TagEnd};

use super::math_spans::{self, MathSpans, range_at};
use super::parse::SYNTAX;

/// Punctuation to the parser, as a formula's own delimiters are, and otherwise without meaning.
const FILLER: u8 = b'%';
/// The parser fills up a short row with empty cells, so two bytes cost as much as the table is wide.
const MAX_COLUMNS: usize = 64;

pub struct Masked<'a> {
    pub text: Cow<'a, str>,
    pub math: MathSpans,
}

pub fn mask(source: &str) -> Masked<'_> {
    let text = mask_wide_tables(source);
    if !source.contains(['$', '~', '\\', '*', '`']) {
        return Masked { text, math: MathSpans::default() };
    }
    let literal = literal_ranges(&text);
    let math = math_spans::find(source, &literal);
    let mut bytes = text.into_owned().into_bytes();
    for span in &math.closed {
        bytes[span.range.clone()].fill(FILLER);
    }
    mask_delimiter_runs(source, &literal, &mut bytes);
    mask_pipes_in_code(source, &literal, &mut bytes);
    // Only whole characters were replaced.
    Masked { text: String::from_utf8(bytes).map_or(source.into(), Cow::Owned), math }
}

/// Without the line of dashes under its head, a table is text.
fn mask_wide_tables(source: &str) -> Cow<'_, str> {
    let (mut text, mut start) = (Cow::Borrowed(source), 0);
    for line in source.split_inclusive(['\n', '\r']) {
        if line.bytes().all(|byte| b" \t\r\n>|:-".contains(&byte))
            && line.split('|').filter(|cell| cell.contains('-')).count() > MAX_COLUMNS
            && let Some(dash) = line.rfind('-')
        {
            text.to_mut().replace_range(start + dash..=start + dash, char::from(FILLER).encode_utf8(&mut [0]));
        }
        start += line.len();
    }
    text
}

/// Code and link destinations, in which nothing is math or emphasis.
fn literal_ranges(source: &str) -> Vec<Range<usize>> {
    let (mut ranges, mut last_end) = (Vec::<Range<usize>>::new(), 0);
    let parser = Parser::new_ext(source, SYNTAX);
    let definitions: Vec<_> =
        parser.reference_definitions().iter().map(|(_, definition)| definition.span.clone()).collect();
    for (event, range) in parser.into_offset_iter() {
        match event {
            Event::Code(_) | Event::Start(Tag::CodeBlock(_) | Tag::Link { link_type: LinkType::Autolink, .. }) => {
                ranges.push(range.clone());
            }
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                last_end = range.start;
                continue;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => ranges.push(last_end..range.end),
            _ => {}
        }
        last_end = range.end;
    }
    ranges.extend(definitions);
    ranges.sort_by_key(|range| range.end);
    ranges
}

/// `3~5` is a range, not the start of a strikethrough. And CommonMark refuses a `**` that has punctuation inside it and a
/// letter outside, as in `**(a)**는`; in languages without spaces that is normal, so the two are made to look alike.
fn mask_delimiter_runs(source: &str, literal: &[Range<usize>], bytes: &mut [u8]) {
    let (mut at, mut is_open) = (0, [false; 4]);
    while let Some(&mark) = bytes.get(at) {
        let start = at;
        at += 1;
        match mark {
            b'\\' => at += 1,
            b'\n' => is_open = [false; 4],
            b'*' | b'~' => {
                at += bytes[at..].iter().take_while(|&&byte| byte == mark).count();
                if range_at(literal, start).is_some() {
                    continue;
                }
                if mark == b'~' && at - start == 1 {
                    bytes[start] = FILLER;
                    continue;
                }
                let before = source[..start].char_indices().next_back().unwrap_or((0, ' '));
                let after = (at, source[at..].chars().next().unwrap_or(' '));
                if before.1.is_whitespace() && after.1.is_whitespace() {
                    continue;
                }
                let is_open = &mut is_open[if mark == b'~' { 0 } else { (at - start).min(3) }];
                if mark == b'*' && !*is_open && is_operator(before.1, at - start, after.1) {
                    bytes[start..at].fill(FILLER);
                    continue;
                }
                let (inside, outside) = if *is_open { (before, after) } else { (after, before) };
                *is_open = !*is_open;
                if outside.1.is_alphanumeric() && !inside.1.is_alphanumeric() && !inside.1.is_whitespace() {
                    if is_cjk(outside.1) {
                        bytes[outside.0..][..outside.1.len_utf8()].fill(FILLER);
                    } else if is_cjk(inside.1) {
                        bytes[inside.0..][..inside.1.len_utf8()].fill(b'x');
                    }
                }
            }
            _ => {}
        }
    }
}

/// `2*3*4` and `2**10` are arithmetic, which would read wrongly without its stars.
fn is_operator(before: char, stars: usize, after: char) -> bool {
    (before.is_ascii_alphanumeric() || before == ')')
        && (stars <= 2 && after.is_ascii_digit() || stars == 1 && (after.is_ascii_alphabetic() || after == '('))
}

/// In a table, GitHub ends a cell even at the pipes of `a || b`, and drops the cells that are then too many.
fn mask_pipes_in_code(source: &str, literal: &[Range<usize>], bytes: &mut [u8]) {
    let mut line_end = 0;
    for line in source.split_inclusive('\n') {
        let mut at = line_end;
        line_end += line.len();
        if !line.trim_start_matches([' ', '>']).starts_with('|') {
            continue;
        }
        while let Some(found) = source[at..line_end].find('`') {
            let code = source[at + found..line_end].trim_start_matches('`');
            let (start, ticks) = (line_end - code.len(), &source[at + found..line_end - code.len()]);
            let Some(length) = code.find(ticks) else { break };
            for index in start..start + length {
                if bytes[index] == b'|' && bytes[index - 1] != b'\\' && range_at(literal, index).is_none() {
                    bytes[index] = FILLER;
                }
            }
            at = start + length + ticks.len();
        }
    }
}

/// Hangul, kana, Han characters, and their punctuation.
pub fn is_cjk(c: char) -> bool {
    matches!(c as u32, 0x1100..=0x11FF | 0x2E80..=0x9FFF | 0xAC00..=0xD7FF | 0xF900..=0xFAFF | 0xFF00..=0xFFEF | 0x20000..=0x3FFFF)
}
