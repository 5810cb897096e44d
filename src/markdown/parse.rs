//! pulldown-cmark's events, made regular: a list item's text is always in a paragraph, code and raw HTML come a line
//! at a time, and masked text is put back.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use pulldown_cmark::{BrokenLink, Event, Options, Parser, Tag, TagEnd};

use super::inline;
use super::masks::{Masked, mask};

pub const SYNTAX: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS);

/// Each use of a link definition copies it. The parser's own limit on that begins anew in each segment.
const MAX_COPIED_BYTES: usize = 4 << 20;
/// How many more cells than bytes a row may have, once the parser has filled it up.
const SPARE_CELLS: usize = 8;

/// An event and the bytes of source that it came from.
pub type Spanned = (Event<'static>, Range<usize>);

/// Link definitions and footnotes, which reach across segments. A footnote's label starts with `^`.
#[derive(Default)]
pub struct References {
    /// The destination and title of each label.
    defined: HashMap<String, (String, String)>,
    missed: HashSet<String>,
    copied_bytes: usize,
}

pub struct Parsed {
    pub events: Vec<Spanned>,
    /// Where a formula has begun that more text could still close.
    pub open_math: Option<usize>,
    /// Each with the offset by which it is complete.
    definitions: Vec<(usize, String, (String, String))>,
    missed: Vec<String>,
    copied_bytes: usize,
}

impl References {
    /// Takes in what a parse found before `end`.
    pub fn learn(&mut self, parsed: &mut Parsed, end: usize) {
        for (_, label, target) in parsed.definitions.drain(..).filter(|(complete_at, ..)| *complete_at <= end) {
            self.defined.entry(label).or_insert(target);
        }
        self.missed.extend(parsed.missed.drain(..));
        self.copied_bytes += parsed.copied_bytes;
    }

    /// For going through the text again.
    pub fn rewound(self) -> Self {
        Self { copied_bytes: 0, ..self }
    }

    /// Whether a label was used before it was defined.
    pub fn came_late(&self) -> bool {
        self.missed.iter().any(|label| self.defined.contains_key(label))
    }
}

pub fn parse(source: &str, references: &References) -> Parsed {
    let masked = mask(source);
    let mut missed = Vec::new();
    let mut resolve = |label: &str| {
        let key = key(label);
        let target = references.defined.get(&key).cloned();
        missed.extend(target.is_none().then_some(key));
        target
    };

    let mut copied_bytes = 0;
    let resolve_link = |link: BrokenLink| {
        if link.reference.starts_with('^') || references.copied_bytes > MAX_COPIED_BYTES {
            return None;
        }
        let (url, title) = resolve(&link.reference)?;
        copied_bytes += url.len() + title.len();
        Some((url.into(), title.into()))
    };
    let parser = Parser::new_with_broken_link_callback(&masked.text, SYNTAX, Some(resolve_link));
    let mut definitions = Vec::new();
    for (label, link) in parser.reference_definitions().iter() {
        let title = link.title.as_deref().unwrap_or_default();
        definitions.push((link.span.end, key(label), (link.dest.to_string(), title.to_owned())));
    }

    let mut regular = Regular { source, masked: &masked, events: Vec::new(), open: Vec::new(), bare_paragraph: None };
    for (event, range) in parser.into_offset_iter() {
        if let Event::Start(Tag::FootnoteDefinition(label)) = &event {
            definitions.push((range.start, key(&format!("^{label}")), Default::default()));
        }
        regular.push(event, range);
    }
    let events = inline::decorate(regular.events, |label| resolve(&format!("^{label}")).is_some());
    Parsed { events, open_math: masked.math.open_at, definitions, missed, copied_bytes }
}

fn key(label: &str) -> String {
    label.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

pub fn is_inline(event: &Event) -> bool {
    let tag = match event {
        Event::Start(tag) => tag.to_end(),
        Event::End(tag) => *tag,
        other => return *other != Event::Rule,
    };
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image)
}

struct Regular<'a> {
    source: &'a str,
    masked: &'a Masked<'a>,
    events: Vec<Spanned>,
    /// The blocks that are open.
    open: Vec<TagEnd>,
    /// The index of the paragraph that was added around a tight item's text.
    bare_paragraph: Option<usize>,
}

impl Regular<'_> {
    fn push(&mut self, event: Event, range: Range<usize>) {
        if !is_inline(&event) {
            return self.push_block(event, range);
        }
        match (self.open.last(), &event) {
            (Some(TagEnd::CodeBlock | TagEnd::HtmlBlock), Event::Text(text) | Event::Html(text)) => {
                return self.push_lines(text, range);
            }
            (Some(TagEnd::Item), _) => {
                let index = *self.bare_paragraph.get_or_insert(self.events.len());
                match self.events.get_mut(index) {
                    Some((_, paragraph)) => paragraph.end = paragraph.end.max(range.end),
                    None => self.events.push((Event::Start(Tag::Paragraph), range.clone())),
                }
            }
            _ => {}
        }
        match event {
            Event::Text(text) if self.masked.text.get(range.clone()) == Some(&text) => self.push_text(range),
            Event::InlineHtml(html) => {
                // A table cell has no other way to break a line, and models use this one.
                let is_break =
                    self.open.last() == Some(&TagEnd::TableCell) && matches!(&*html, "<br>" | "<br/>" | "<br />");
                let html = self.unmasked(&html, &range).to_owned();
                self.events.push((if is_break { Event::HardBreak } else { Event::Text(html.into()) }, range));
            }
            // The masks may have changed what is code.
            Event::Code(code) if self.masked.text.get(range.clone()) != self.source.get(range.clone()) => {
                let code = self.source.get(range.clone()).map_or(&*code, |code| code.trim_matches('`')).to_owned();
                self.events.push((Event::Code(code.into()), range));
            }
            event => self.events.push((event.into_static(), range)),
        }
    }

    fn push_block(&mut self, event: Event, range: Range<usize>) {
        if let Some(index) = self.bare_paragraph.take() {
            self.events.push((Event::End(TagEnd::Paragraph), self.events[index].1.clone()));
        }
        if event == Event::End(TagEnd::TableRow) {
            self.shorten_row(range.len() + SPARE_CELLS);
        }
        match &event {
            Event::Start(tag) => self.open.push(tag.to_end()),
            Event::End(_) => _ = self.open.pop(),
            _ => {}
        }
        self.events.push((event.into_static(), range));
    }

    fn shorten_row(&mut self, cells: usize) {
        let row = self.events.iter().rposition(|(event, _)| *event == Event::Start(Tag::TableRow)).unwrap_or(0);
        let extra = (row..self.events.len()).filter(|&at| self.events[at].0 == Event::Start(Tag::TableCell)).nth(cells);
        self.events.truncate(extra.unwrap_or(usize::MAX));
    }

    fn push_lines(&mut self, text: &str, range: Range<usize>) {
        let is_verbatim = text.len() == range.len();
        let mut start = range.start;
        for line in self.unmasked(text, &range).to_owned().split_inclusive('\n') {
            let range = if is_verbatim { start..start + line.len() } else { range.clone() };
            start = range.end;
            match self.events.last_mut() {
                Some((Event::Text(before), _)) if !before.ends_with('\n') => *before = format!("{before}{line}").into(),
                _ => self.events.push((Event::Text(line.to_owned().into()), range)),
            }
        }
    }

    /// Splits a run of text around the formulas in it.
    fn push_text(&mut self, range: Range<usize>) {
        let formulas = &self.masked.math.closed;
        let formulas = &formulas[formulas.partition_point(|formula| formula.range.end <= range.start)..];
        let mut start = range.start;
        for formula in formulas.iter().take_while(|formula| formula.range.start < range.end) {
            self.push_source(start..formula.range.start);
            let tex = formula.tex.clone().into();
            self.events.push((
                if formula.display { Event::DisplayMath(tex) } else { Event::InlineMath(tex) },
                formula.range.clone(),
            ));
            start = formula.range.end;
        }
        self.push_source(start..range.end);
    }

    fn push_source(&mut self, range: Range<usize>) {
        if let Some(text) = self.source.get(range.clone()).filter(|text| !text.is_empty()) {
            self.events.push((Event::Text(text.to_owned().into()), range));
        }
    }

    fn unmasked<'t>(&'t self, text: &'t str, range: &Range<usize>) -> &'t str {
        let is_verbatim = self.masked.text.get(range.clone()) == Some(text);
        self.source.get(range.clone()).filter(|_| is_verbatim).unwrap_or(text)
    }
}
