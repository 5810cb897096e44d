//! Finds what CommonMark leaves as plain text: bare URLs, and footnote marks whose note is in another segment.

use linkify::{LinkFinder, LinkKind};
use pulldown_cmark::{Event, LinkType, Tag, TagEnd};

use super::parse::Spanned;

const MAX_LABEL_BYTES: usize = 64;

pub fn decorate(events: Vec<Spanned>, mut is_footnote: impl FnMut(&str) -> bool) -> Vec<Spanned> {
    let (mut out, mut plain_depth) = (Vec::with_capacity(events.len()), 0);
    let mut events = events.into_iter().peekable();
    while let Some((event, mut range)) = events.next() {
        match &event {
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock | Tag::Link { .. } | Tag::Image { .. }) => plain_depth += 1,
            Event::End(TagEnd::CodeBlock | TagEnd::HtmlBlock | TagEnd::Link | TagEnd::Image) => plain_depth -= 1,
            Event::Text(text) if plain_depth == 0 => {
                // The parser cuts text at every character that might have been syntax.
                let mut text = text.to_string();
                while let Some((Event::Text(more), next)) = events.next_if(|(event, _)| matches!(event, Event::Text(_)))
                {
                    text.push_str(&more);
                    range.end = next.end;
                }
                split_footnotes(&text, &mut is_footnote, &mut |event| out.push((event, range.clone())));
                continue;
            }
            _ => {}
        }
        out.push((event, range));
    }
    out
}

/// A numbered mark shows at once, so that it does not flash raw until its note arrives at the end.
fn split_footnotes(text: &str, is_footnote: &mut impl FnMut(&str) -> bool, emit: &mut impl FnMut(Event<'static>)) {
    let mut done = 0;
    for (start, _) in text.match_indices("[^") {
        let rest = &text[start + 2..];
        let Some((label, _)) = rest[..rest.floor_char_boundary(MAX_LABEL_BYTES)].split_once(']') else { continue };
        if start >= done && (label.parse::<u16>().is_ok() || is_footnote(label)) {
            split_urls(&text[done..start], emit);
            emit(Event::FootnoteReference(label.to_owned().into()));
            done = start + label.len() + 3;
        }
    }
    split_urls(&text[done..], emit);
}

fn split_urls(text: &str, emit: &mut impl FnMut(Event<'static>)) {
    // Korean particles follow a URL with no space.
    for span in LinkFinder::new().kinds(&[LinkKind::Url]).url_can_be_iri(false).spans(text) {
        let text = Event::Text(span.as_str().to_owned().into());
        if span.kind().is_none() {
            emit(text);
            continue;
        }
        let dest_url = span.as_str().to_owned().into();
        emit(Event::Start(Tag::Link { link_type: LinkType::Autolink, dest_url, title: "".into(), id: "".into() }));
        emit(text);
        emit(Event::End(TagEnd::Link));
    }
}
