//! Turns events into tokens. Model output is untrusted: raw HTML stays text, and nothing loads by itself.
//!
//! Long blocks are written in groups, which the styles isolate, so that the browser lays out only the last one.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, Tag, TagEnd};

use super::highlight::Highlighter;
use super::parse::Spanned;
use super::segments::Segment;
use super::tokens::Tokens;
use super::{Options, Token, mathml};

const GROUP_SIZE: usize = 32;
/// The browser still steps over each full group, so these are grouped in turn.
const OUTER_GROUP_SIZE: usize = GROUP_SIZE * GROUP_SIZE;
/// A table with this many rows gets fixed columns, since fitting them to its content costs a pass over every row.
pub const LONG_TABLE_ROWS: usize = 16;
/// Deeper blocks and spans are flattened, as browsers' own parsers would do further on.
const MAX_DEPTH: usize = 64;
const LINK_SCHEMES: [&str; 3] = ["https://", "http://", "mailto:"];

#[derive(Clone, Default)]
pub struct Builder {
    root: Frame,
    open: Vec<Frame>,
    /// How many open tags are too deep to be written.
    flattened: usize,
    continues_paragraph: bool,
}

#[derive(Clone, Default)]
struct Frame {
    kind: Kind,
    /// How many elements it has open.
    elements: usize,
    children: usize,
}

impl Frame {
    fn close(&mut self, out: &mut Tokens) {
        self.elements -= 1;
        out.close();
    }
}

#[derive(Clone, Default)]
enum Kind {
    #[default]
    Blocks,
    List {
        first_number: Option<u64>,
    },
    Table {
        alignments: Vec<Alignment>,
    },
    Row {
        is_head: bool,
    },
    Lines(Highlighter),
    Link,
    Inline,
}

impl Builder {
    pub fn settle(&mut self, segment: &Segment, options: &Options) -> Vec<Token> {
        let out = self.write(&segment.events, options);
        self.continues_paragraph = segment.splits_paragraph;
        out.0
    }

    pub fn finish(mut self, events: &[Spanned], options: &Options) -> Vec<Token> {
        let mut out = self.write(events, options);
        (0..self.open.iter().chain([&self.root]).map(|frame| frame.elements).sum()).for_each(|_: usize| out.close());
        out.0
    }

    fn write(&mut self, events: &[Spanned], options: &Options) -> Tokens {
        let (mut out, mut index) = (Tokens::default(), 0);
        while let Some((event, _)) = events.get(index) {
            index += 1;
            match event {
                Event::Start(_) if self.open.len() == MAX_DEPTH => self.flattened += 1,
                Event::End(_) if self.flattened > 0 => self.flattened -= 1,
                Event::Start(Tag::Image { dest_url, .. }) => {
                    index += image(dest_url, &events[index..], options, &mut out)
                }
                Event::Start(tag) => {
                    self.next_child(&mut out);
                    let before = out.0.len();
                    let kind = self.start(tag, &events[index..], options, &mut out);
                    let balance = |sum, token: &Token| match token {
                        Token::Open(_) => sum + 1,
                        Token::Close => sum - 1,
                        Token::Text(_) => sum,
                    };
                    self.open.push(Frame { kind, elements: out.0[before..].iter().fold(0, balance), children: 0 });
                }
                Event::End(_) => (0..self.open.pop().map_or(0, |frame| frame.elements)).for_each(|_| out.close()),
                event => self.leaf(event, options, &mut out),
            }
        }
        out
    }

    /// Counts a child of the innermost block, and starts a new group when one is full.
    fn next_child(&mut self, out: &mut Tokens) {
        let frame = self.open.last_mut().unwrap_or(&mut self.root);
        let count = frame.children;
        frame.children += 1;
        let (index, outer, is_in_group) = match frame.kind {
            Kind::Blocks if count > 0 => (count, "div", count > GROUP_SIZE),
            Kind::List { .. } if count > 0 => (count, "div", true),
            // The head is the first child.
            Kind::Table { .. } if count > 0 => (count - 1, "table", count > 1),
            Kind::Lines(_) => (count, "span", count > 0),
            _ => return,
        };
        if !index.is_multiple_of(GROUP_SIZE) {
            return;
        }
        if is_in_group {
            frame.close(out);
        }
        if index > 0 && index.is_multiple_of(OUTER_GROUP_SIZE) {
            // Row groups cannot nest, so a table goes on as another table.
            let is_table = outer == "table";
            if is_table || index > OUTER_GROUP_SIZE {
                frame.close(out);
            }
            frame.elements += 1;
            out.open(outer, &[("class", if is_table { "long groups" } else { "groups" })]);
        }
        frame.elements += 1;
        match frame.kind {
            Kind::List { first_number } => open_list(first_number.map(|first| first + count as u64), "group", out),
            Kind::Table { .. } => out.open("tbody", &[("class", "group")]),
            _ => out.open(outer, &[("class", "group")]),
        }
    }

    /// `ahead` is what follows the tag in this segment.
    fn start(&mut self, tag: &Tag, ahead: &[Spanned], options: &Options, out: &mut Tokens) -> Kind {
        let mut plain = |name, kind| {
            out.open(name, &[]);
            kind
        };
        match tag {
            Tag::Paragraph if !std::mem::take(&mut self.continues_paragraph) => plain("p", Kind::Inline),
            Tag::Paragraph => {
                out.open("p", &[("class", "continued")]);
                Kind::Inline
            }
            Tag::Heading { level, .. } => {
                plain(["h1", "h2", "h3", "h4", "h5", "h6"][*level as usize - 1], Kind::Inline)
            }
            Tag::BlockQuote(_) => plain("blockquote", Kind::Blocks),
            Tag::Item => plain("li", Kind::Blocks),
            Tag::Emphasis => plain("em", Kind::Inline),
            Tag::Strong => plain("strong", Kind::Inline),
            Tag::Strikethrough => plain("del", Kind::Inline),
            Tag::TableRow => plain("tr", Kind::Row { is_head: false }),
            Tag::TableHead => {
                out.open("thead", &[]);
                out.open("tr", &[]);
                Kind::Row { is_head: true }
            }
            Tag::TableCell => self.open_cell(out),
            Tag::Table(alignments) => {
                let columns = long_table_columns(alignments.len(), ahead);
                let style = format!("--columns:{}", columns.as_deref().unwrap_or_default());
                let attributes = [("class", "table"), ("tabindex", "0"), ("style", &style)];
                out.open("div", &attributes[..if columns.is_some() { 3 } else { 2 }]);
                out.open("table", if columns.is_some() { &[("class", "long")] } else { &[] });
                Kind::Table { alignments: alignments.clone() }
            }
            Tag::List(first_number) => {
                open_list(*first_number, "", out);
                Kind::List { first_number: *first_number }
            }
            Tag::CodeBlock(kind) => open_code(kind, options, out),
            Tag::HtmlBlock => {
                out.open("p", &[("class", "raw")]);
                Kind::Lines(Highlighter::new(""))
            }
            Tag::FootnoteDefinition(label) => {
                out.open("div", &[("class", "footnote"), ("id", &footnote_id(label, options))]);
                out.leaf("span", &[], label);
                out.open("div", &[]);
                Kind::Blocks
            }
            Tag::Link { dest_url, title, link_type, .. } => {
                let url = if *link_type == pulldown_cmark::LinkType::Email {
                    &format!("mailto:{dest_url}")
                } else {
                    &**dest_url
                };
                // HTML cannot nest links.
                let is_nested = self.open.iter().any(|frame| matches!(frame.kind, Kind::Link));
                if !is_nested && LINK_SCHEMES.iter().any(|scheme| has_scheme(url, scheme)) {
                    let attributes =
                        [("href", url), ("target", "_blank"), ("rel", "noopener noreferrer"), ("title", title)];
                    out.open("a", &attributes[..if title.is_empty() { 3 } else { 4 }]);
                }
                Kind::Link
            }
            _ => Kind::Inline,
        }
    }

    fn open_cell(&self, out: &mut Tokens) -> Kind {
        if let [
            ..,
            Frame { kind: Kind::Table { alignments }, .. },
            Frame { kind: Kind::Row { is_head }, children, .. },
        ] = &self.open[..]
        {
            let attributes: &[_] = match alignments.get(children - 1) {
                Some(Alignment::Center) => &[("class", "center")],
                Some(Alignment::Right) => &[("class", "right")],
                _ => &[],
            };
            out.open(if *is_head { "th" } else { "td" }, attributes);
        }
        Kind::Inline
    }

    fn leaf(&mut self, event: &Event, options: &Options, out: &mut Tokens) {
        if *event == Event::Rule || matches!(self.open.last(), Some(Frame { kind: Kind::Lines(_), .. })) {
            self.next_child(out);
        }
        let is_in_link = self.open.iter().any(|frame| matches!(frame.kind, Kind::Link));
        match (event, self.open.last_mut()) {
            (Event::Text(line), Some(Frame { kind: Kind::Lines(highlighter), .. })) => {
                out.open("span", &[]);
                highlighter.line(line, out);
                out.close();
            }
            (Event::Text(text), _) => out.text(text),
            (Event::Code(code), _) => out.leaf("code", &[], code),
            (Event::InlineMath(tex), _) => mathml::write(tex, false, out),
            (Event::DisplayMath(tex), _) => mathml::write(tex, true, out),
            (Event::SoftBreak, _) => out.text("\n"),
            (Event::HardBreak, _) => out.leaf("br", &[], ""),
            (Event::Rule, _) => out.leaf("hr", &[], ""),
            (Event::FootnoteReference(label), _) if is_in_link => out.leaf("sup", &[], label),
            (Event::FootnoteReference(label), _) => {
                out.open("sup", &[]);
                out.leaf("a", &[("href", &format!("#{}", footnote_id(label, options)))], label);
                out.close();
            }
            (&Event::TaskListMarker(done), _) => {
                let label = if done { options.labels.task_done } else { options.labels.task_open };
                let attributes = [("type", "checkbox"), ("disabled", ""), ("aria-label", label), ("checked", "")];
                out.leaf("input", &attributes[..if done { 4 } else { 3 }], "");
            }
            _ => {}
        }
    }
}

fn open_list(first_number: Option<u64>, class: &str, out: &mut Tokens) {
    let start = first_number.filter(|&number| number != 1).map(|number| number.to_string());
    let attributes = [start.as_deref().map(|start| ("start", start)), (!class.is_empty()).then_some(("class", class))];
    out.open(if first_number.is_some() { "ol" } else { "ul" }, &attributes.into_iter().flatten().collect::<Vec<_>>());
}

fn open_code(kind: &CodeBlockKind, options: &Options, out: &mut Tokens) -> Kind {
    let info = if let CodeBlockKind::Fenced(info) = kind { &**info } else { "" };
    let language = info.split([' ', ',', ':', '{']).next().unwrap_or_default();
    out.open("div", &[("class", "code")]);
    out.open("div", &[("class", "code-bar")]);
    out.leaf("span", &[], language);
    let label = options.labels.copy_code;
    out.leaf("button", &[("type", "button"), ("class", "icon copy"), ("aria-label", label), ("title", label)], "");
    out.close();
    out.open("pre", &[("tabindex", "0")]);
    out.open("code", &[]);
    Kind::Lines(Highlighter::new(language))
}

/// A CSS grid's columns for a long table, in proportion to the text of its first rows.
fn long_table_columns(columns: usize, ahead: &[Spanned]) -> Option<String> {
    let (mut widths, mut rows, mut column, mut width) = (vec![0; columns], 0, 0, 0);
    for (event, _) in ahead {
        match event {
            Event::Text(text) | Event::Code(text) | Event::InlineMath(text) => {
                width += text.chars().map(|c| if c.is_ascii() { 1 } else { 2 }).sum::<usize>();
            }
            Event::End(TagEnd::TableCell) => {
                let widest = widths.get_mut(column)?;
                (*widest, column, width) = (width.max(*widest), column + 1, 0);
            }
            Event::End(TagEnd::TableRow) if rows + 1 == LONG_TABLE_ROWS => {
                let track =
                    |&width: &usize| format!(" minmax({}ch,{}fr)", width.clamp(8, 14) + 4, width.clamp(5, 60) + 4);
                return Some(widths.iter().map(track).collect());
            }
            Event::End(TagEnd::TableRow) => (rows, column) = (rows + 1, 0),
            Event::End(TagEnd::TableHead) => column = 0,
            Event::End(TagEnd::Table) => break,
            _ => {}
        }
    }
    None
}

/// Writes a placeholder that names the image's host. Returns how many events its description took.
fn image(url: &str, ahead: &[Spanned], options: &Options, out: &mut Tokens) -> usize {
    let (mut description, mut depth) = (String::new(), 0);
    let inside = ahead.iter().take_while(|(event, _)| {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            Event::Text(text) | Event::Code(text) => description.push_str(text),
            _ => {}
        }
        depth >= 0
    });
    let length = inside.count() + 1;
    match image_host(url) {
        Some(host) => {
            if options.has_script {
                let data = [("type", "button"), ("class", "image"), ("data-src", url), ("data-alt", &description)];
                out.open("button", &data);
            } else {
                out.open(
                    "a",
                    &[("class", "image"), ("href", url), ("target", "_blank"), ("rel", "noopener noreferrer")],
                );
            }
            out.leaf("span", &[], &description);
            out.leaf("small", &[], &options.labels.load_image.replace("{}", host));
            out.close();
        }
        None => out.text(&description),
    }
    length
}

/// Only a host that reads the same to a person as to a browser is accepted.
fn image_host(url: &str) -> Option<&str> {
    let scheme = LINK_SCHEMES[..2].iter().find(|scheme| has_scheme(url, scheme))?;
    let host = url[scheme.len()..].split(['/', '?', '#']).next()?;
    (!host.is_empty() && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte)))
        .then_some(host)
}

fn has_scheme(url: &str, scheme: &str) -> bool {
    url.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
}

fn footnote_id(label: &str, options: &Options) -> String {
    format!("{}-note-{}", options.id_prefix, label.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-"))
}
