//! Decides where text has settled.
//!
//! A cut may fall inside a code block, table, list or quote. The text after it is then parsed behind a few made-up
//! lines that open the same blocks again, and the events of those lines are skipped. A cut is made only after a trial
//! parse has shown that it changes nothing. The one visible cut is in a paragraph of over 3,000 characters.

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use super::builder::LONG_TABLE_ROWS;
use super::parse::{References, Spanned, is_inline, parse};
use super::unfinished;

/// A cut is looked for each time this many bytes have arrived.
const STEP: usize = 256;
const LONG_PARAGRAPH_CHARS: usize = 3000;
/// The made-up lines grow with the square of the depth.
const MAX_DEPTH: usize = 24;

pub struct Segment {
    pub events: Vec<Spanned>,
    /// The next segment opens with the rest of this one's last paragraph.
    pub splits_paragraph: bool,
}

pub struct Segments {
    text: String,
    /// Everything before this offset has settled.
    start: usize,
    /// The made-up lines, and how many events they give.
    prefix: String,
    skip: usize,
    /// The offset up to which a cut was last looked for.
    checked: usize,
    step: usize,
}

struct Cut {
    /// In the window.
    at: usize,
    /// The indexes of the events that opened the blocks around it.
    ancestors: Vec<usize>,
    /// The first event that must come out the same after the cut.
    rest: usize,
    /// For a cut in a paragraph, where that starts.
    paragraph: Option<usize>,
}

impl Default for Segments {
    fn default() -> Self {
        Self { text: String::new(), start: 0, prefix: String::new(), skip: 0, checked: 0, step: STEP }
    }
}

impl Segments {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub fn next(&mut self, references: &mut References) -> Option<Segment> {
        loop {
            // Backing off keeps the total work linear in a text that has nowhere to cut, or long made-up lines.
            let end = self.checked + self.step.max((self.prefix.len() + self.checked - self.start) / 4);
            if end > self.text.len() {
                return None;
            }
            self.checked = self.text.ceil_char_boundary(end);
            if let Some(segment) = self.cut(references) {
                return Some(segment);
            }
        }
    }

    /// The events of the tail, as if its unfinished syntax were complete.
    pub fn preview(&self, references: &References) -> Vec<Spanned> {
        let tail = unfinished::complete(self.window(self.text.len()), self.prefix.len(), references);
        tail.into_iter().skip(self.skip).collect()
    }

    /// The events of the tail, now that no more text will come.
    pub fn last(&self, references: &mut References) -> Vec<Spanned> {
        let mut parsed = parse(&self.window(self.text.len()), references);
        references.learn(&mut parsed, usize::MAX);
        parsed.events.into_iter().skip(self.skip).collect()
    }

    fn window(&self, end: usize) -> String {
        [&self.prefix, &self.text[self.start..end]].concat()
    }

    fn cut(&mut self, references: &mut References) -> Option<Segment> {
        let mut window = self.window(self.checked);
        // What a line is can change until it ends, but not after thousands of characters.
        let last_line = line_start(&window, window.len());
        if window.len() - last_line < LONG_PARAGRAPH_CHARS {
            window.truncate(last_line);
        }
        let mut parsed = parse(&window, references);
        let cut =
            self.find_cut(&window, &parsed.events).filter(|cut| parsed.open_math.is_none_or(|open| cut.at <= open))?;

        let mut prefix: String = cut.ancestors.iter().map(|&index| reopening(&window, &parsed.events[index])).collect();
        if let Some(start) = cut.paragraph {
            let indent = |byte| if matches!(byte, b'>' | b'\t') { byte as char } else { ' ' };
            prefix.extend(window[line_start(&window, start)..start].bytes().map(indent));
        }
        let trial = parse(&[&prefix, &window[cut.at..]].concat(), references).events;
        let rest = &parsed.events[cut.rest..];
        let mut skip = trial.len().checked_sub(rest.len())?;
        if !trial[skip..].iter().zip(rest).all(|(new, old)| new.0 == old.0) {
            return None;
        }

        let mut events = if cut.paragraph.is_some() {
            skip = trial[..skip]
                .iter()
                .rposition(|event| *event == (Event::Start(Tag::Paragraph), prefix.len()..event.1.end))?;
            let mut events = parse(&window[..cut.at], references).events;
            events.truncate(events.len().checked_sub(cut.ancestors.len())?);
            events
        } else {
            parsed.events.truncate(cut.rest);
            std::mem::take(&mut parsed.events)
        };
        references.learn(&mut parsed, cut.at);
        events.drain(..self.skip.min(events.len()));
        self.start += cut.at - self.prefix.len();
        (self.prefix, self.skip) = (prefix, skip);
        Some(Segment { events, splits_paragraph: cut.paragraph.is_some() })
    }

    /// The last place where a block, a table row or a line of code begins a line, or a long paragraph can be split.
    fn find_cut(&self, window: &str, events: &[Spanned]) -> Option<Cut> {
        let (mut open, mut rows, mut best) = (Vec::<usize>::new(), 0, None);
        for (index, (event, range)) in events.iter().enumerate() {
            let parent = open.last().map(|&parent| &events[parent]);
            let begins = match (event, parent) {
                (Event::Start(Tag::TableHead | Tag::TableCell) | Event::End(_), _) => false,
                // Column widths come from a table's first rows, which must therefore settle together.
                (Event::Start(Tag::TableRow), _) => rows >= LONG_TABLE_ROWS || open.last() < Some(&self.skip),
                (Event::Text(_), Some((Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock), _))) => true,
                _ => !is_inline(event),
            };
            let may_cut = index >= self.skip && open.len() <= MAX_DEPTH;
            if begins && may_cut {
                let at = line_start(window, range.start);
                if at > self.prefix.len() && parent.is_none_or(|(_, parent)| parent.start < at) {
                    best = Some(Cut { at, ancestors: open.clone(), rest: index, paragraph: None });
                }
            }
            match event {
                Event::Start(Tag::Paragraph) if may_cut && range.len() > LONG_PARAGRAPH_CHARS => {
                    if let Some((at, length)) = paragraph_cut(window, &events[index..]) {
                        return Some(Cut { at, ancestors: open, rest: index + length, paragraph: Some(range.start) });
                    }
                }
                Event::Start(Tag::Table(_)) => rows = 0,
                Event::Start(Tag::TableRow) => rows += 1,
                _ => {}
            }
            match event {
                Event::Start(_) => open.push(index),
                Event::End(_) => _ = open.pop(),
                _ => {}
            }
        }
        best
    }

    #[cfg(test)]
    pub fn with_step(step: usize) -> Self {
        Self { step, ..Self::default() }
    }

    #[cfg(test)]
    pub fn tail_bytes(&self) -> usize {
        self.prefix.len() + self.text.len() - self.start
    }
}

pub fn line_start(text: &str, offset: usize) -> usize {
    text.as_bytes()[..offset].iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1)
}

/// The lines that open a block again. An empty heading keeps a container open, and nothing can continue it.
fn reopening(window: &str, (event, range): &Spanned) -> String {
    let line = line_start(window, range.start);
    let lines = |count| window[line..].split_inclusive('\n').take(count).collect();
    let marker = window[range.start..].trim_start_matches([' ', '\t']);
    let after_marker = match event {
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)) | Tag::HtmlBlock) => return lines(1),
        Event::Start(Tag::Table(_)) => return lines(2),
        Event::Start(Tag::BlockQuote(_)) => marker.trim_start_matches('>'),
        Event::Start(Tag::FootnoteDefinition(_)) => marker.split_once("]:").map_or(marker, |(_, rest)| rest),
        Event::Start(Tag::Item) => marker.trim_start_matches(|c: char| !c.is_ascii_whitespace()),
        _ => return String::new(),
    };
    let content = after_marker.trim_start_matches([' ', '\t']);
    let gap = &after_marker[..after_marker.len() - content.len()];
    // CommonMark's rule for how far an item's content is indented.
    let gap = if (1..=4).contains(&gap.len()) && !content.starts_with(['\r', '\n']) { gap } else { " " };
    format!("{}{gap}#\n", &window[line..window.len() - after_marker.len()])
}

/// The best place to split the paragraph that `events` begins with, and how many events it has before its end.
/// The place is in its second thousand characters, so that any emphasis around it has had time to close.
fn paragraph_cut(window: &str, events: &[Spanned]) -> Option<(usize, usize)> {
    let whole = events[0].1.clone();
    let offset_of = |chars| Some(whole.start + window[whole.clone()].char_indices().nth(chars)?.0);
    offset_of(LONG_PARAGRAPH_CHARS)?;
    let earliest = offset_of(LONG_PARAGRAPH_CHARS / 3)?;
    let length = events.iter().position(|(event, _)| *event == Event::End(TagEnd::Paragraph))?;
    let latest = window.floor_char_boundary(whole.end - LONG_PARAGRAPH_CHARS / 3).min(offset_of(LONG_PARAGRAPH_CHARS)?);

    let (mut depth, mut best) = (0, None);
    for (index, (event, range)) in events.iter().enumerate().take(length).skip(1) {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            Event::Text(_) if depth == 0 => {
                let Some(text) = window.get(range.start.max(earliest)..range.end.min(latest)) else { continue };
                for (offset, _) in text.char_indices().filter(|(_, c)| c.is_alphanumeric()) {
                    let at = range.start.max(earliest) + offset;
                    let before = &window[..at];
                    let rank = match () {
                        () if at == range.start && events[index - 1].0 == Event::SoftBreak => 3,
                        () if [". ", "? ", "! ", "。"].iter().any(|end| before.ends_with(end)) => 2,
                        () if before.ends_with(' ') => 1,
                        () if before.ends_with(char::is_alphanumeric) => 0,
                        () => continue,
                    };
                    best = best.max(Some((rank, at)));
                }
            }
            _ => {}
        }
    }
    best.map(|(_, at)| (at, length))
}
