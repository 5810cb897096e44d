//! Carries a selection over nodes that are made anew, as when a word in code turns out to be a function's name.

use leptos::prelude::*;
use web_sys::Node;

use crate::markdown::Token;

pub struct KeptSelection {
    selection: web_sys::Selection,
    ends: [End; 2],
}

struct End {
    node: Node,
    offset: u32,
    /// Its place in the text of the nodes that may change, if it is in one of them.
    position: Option<u32>,
}

impl KeptSelection {
    /// `None` unless a selection starts or ends in `nodes`.
    pub fn within(nodes: &[(Token, Node)]) -> Option<Self> {
        let selection = window().get_selection().ok()?.filter(|selection| !selection.is_collapsed())?;
        let end = |node: Node, offset| {
            let start = texts(nodes).find(|(text, _)| **text == node).map(|(_, span)| span.start);
            End { position: start.map(|start| start + offset), node, offset }
        };
        let anchor = end(selection.anchor_node()?, selection.anchor_offset());
        let ends = [anchor, end(selection.focus_node()?, selection.focus_offset())];
        ends.iter().any(|end| end.position.is_some()).then_some(Self { selection, ends })
    }

    /// `nodes` start where the earlier ones did.
    pub fn restore(self, nodes: &[(Token, Node)]) {
        let [anchor, focus] = self.ends.map(|end| {
            let moved = |position| {
                let mut holders = texts(nodes).filter(|(_, span)| (span.start..=span.end).contains(&position));
                // Between two nodes, the one that held it before.
                let first = holders.next()?;
                let (node, span) = holders.find(|(node, _)| **node == end.node).unwrap_or(first);
                Some((node.clone(), position - span.start))
            };
            end.position.and_then(moved).unwrap_or((end.node, end.offset))
        });
        let _ = self.selection.set_base_and_extent(&anchor.0, anchor.1, &focus.0, focus.1);
    }
}

/// Each text node with its span, in the UTF-16 units that the DOM counts.
fn texts(nodes: &[(Token, Node)]) -> impl Iterator<Item = (&Node, std::ops::Range<u32>)> {
    let mut end = 0;
    nodes.iter().filter_map(move |(token, node)| {
        let Token::Text(text) = token else { return None };
        let start = end;
        end += text.encode_utf16().count() as u32;
        Some((node, start..end))
    })
}
