//! Shows a block of Markdown, and as it grows changes only the nodes that differ. So selections survive.

use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, Node};

use super::selection::KeptSelection;
use crate::chat::{Block, MessageView};
use crate::markdown::{self, Ending, Options, Stream, Token};
use crate::ui::text::texts;

const MATHML: &str = "http://www.w3.org/1998/Math/MathML";
/// Before an answer that must fit a schema, so that its text shows as it is. No model closes a fence this long.
const JSON_FENCE: &str = "~~~~~~~~~~~~~~~~json\n";

#[component]
pub fn LiveMarkdown(
    view: RwSignal<MessageView>,
    index: usize,
    is_growing: Memo<bool>,
    is_content: bool,
) -> impl IntoView {
    let options = Options {
        id_prefix: view.with_untracked(|view| format!("{}-{index}", view.id)),
        labels: &texts().markdown,
        has_script: true,
    };
    let root = NodeRef::<Div>::new();
    let context = Owner::current_shared_context();
    let is_server = context.as_ref().is_some_and(|context| !context.is_browser());
    let opening = if is_content && view.read_untracked().has_schema() { JSON_FENCE } else { "" };
    let text_from = move |view: &MessageView, start: usize| {
        let rest = text(view, index).get(start.saturating_sub(opening.len())..);
        [opening.get(start..), rest].map(Option::unwrap_or_default).concat()
    };
    let html = view.with_untracked(|view| match (is_growing.get_untracked(), is_server) {
        (true, true) => markdown::render_unfinished(&text_from(view, 0), options.clone()),
        // The effect below takes over, or the server's HTML is there already.
        (true, false) => String::new(),
        (false, false) if context.is_some_and(|context| context.during_hydration()) => String::new(),
        (false, _) => markdown::render(&text_from(view, 0), options.clone()),
    });

    if is_growing.get_untracked() {
        let (mut stream, mut tail) = (Some(Stream::new(options)), None);
        Effect::new(move |_: Option<Result<(), JsValue>>| {
            let (Some(root), Some(pushed)) = (root.get(), stream.as_ref().map(Stream::pushed)) else { return Ok(()) };
            let tail = tail.get_or_insert_with(|| Tail::new(&root));
            let more = view.with(|view| text_from(view, pushed));
            match stream.take_if(|_| !is_growing.get()).map(|stream| stream.finish(&more)) {
                Some(Ending::Rest(tokens)) => tail.replace(tokens, Vec::new()),
                Some(Ending::Whole(tokens)) => replace_changed_blocks(&root, &markdown::to_html(&tokens)),
                None => stream
                    .as_mut()
                    .map(|stream| stream.push(&more))
                    .map_or(Ok(()), |new| tail.replace(new.settled, new.tail)),
            }
        });
    }
    view! { <div class="markdown" dir="auto" data-content=is_content.then_some("") node_ref=root inner_html=html></div> }
}

fn text(view: &MessageView, index: usize) -> &str {
    match view.blocks.get(index) {
        Some(Block::Text { text } | Block::Thinking { text }) => text,
        _ => "",
    }
}

/// The part of the DOM that may still change.
struct Tail {
    /// The elements that settled tokens have left open, from the root down.
    open: Vec<Node>,
    /// Each token with the node that it made or closed.
    nodes: Vec<(Token, Node)>,
}

impl Tail {
    fn new(root: &Element) -> Self {
        root.set_text_content(None);
        Self { open: vec![root.clone().into()], nodes: Vec::new() }
    }

    fn replace(&mut self, settled: Vec<Token>, tail: Vec<Token>) -> Result<(), JsValue> {
        let (settled_count, mut open) = (settled.len(), self.open.clone());
        let selection = KeptSelection::within(&self.nodes);
        let mut old = std::mem::take(&mut self.nodes).into_iter().peekable();
        for (index, token) in settled.into_iter().chain(tail).enumerate() {
            let node = match old.next_if(|(before, _)| is_same_kind(before, &token)) {
                Some((before, node)) if before == token => node,
                Some((before, node)) => update(&node, &before, &token).map(|()| node)?,
                None => {
                    // From the first difference on, everything is made anew.
                    old.by_ref().for_each(remove);
                    append(open.last().ok_or(JsValue::NULL)?, &token)?
                }
            };
            match token {
                Token::Open(_) => open.push(node.clone()),
                Token::Close => drop(open.pop()),
                Token::Text(_) => {}
            }
            if index + 1 == settled_count {
                self.open.clone_from(&open);
            }
            self.nodes.push((token, node));
        }
        old.for_each(remove);
        if let Some(selection) = selection {
            selection.restore(&self.nodes);
        }
        self.nodes.drain(..settled_count);
        Ok(())
    }
}

fn is_same_kind(before: &Token, after: &Token) -> bool {
    match (before, after) {
        (Token::Open(before), Token::Open(after)) => before.name == after.name,
        _ => std::mem::discriminant(before) == std::mem::discriminant(after),
    }
}

fn append(parent: &Node, token: &Token) -> Result<Node, JsValue> {
    match token {
        Token::Open(wanted @ markdown::Element { name, attributes }) => {
            let element = if wanted.is_math() {
                document().create_element_ns(Some(MATHML), name)
            } else {
                document().create_element(name)
            }?;
            attributes.iter().try_for_each(|(name, value)| element.set_attribute(name, value))?;
            parent.append_child(&element)
        }
        Token::Text(text) => parent.append_child(&document().create_text_node(text)),
        Token::Close => Ok(parent.clone()),
    }
}

fn update(node: &Node, before: &Token, after: &Token) -> Result<(), JsValue> {
    match (before, after) {
        (Token::Text(before), Token::Text(after)) => {
            let same = before.chars().zip(after.chars()).take_while(|(old, new)| old == new);
            let (bytes, units) =
                same.fold((0, 0), |(bytes, units), (c, _)| (bytes + c.len_utf8(), units + c.len_utf16()));
            node.unchecked_ref::<web_sys::Text>().replace_data(units as u32, before.len() as u32, &after[bytes..])
        }
        (Token::Open(before), Token::Open(after)) => {
            let element = node.unchecked_ref::<Element>();
            before.attributes.iter().try_for_each(|(name, _)| element.remove_attribute(name))?;
            after.attributes.iter().try_for_each(|(name, value)| element.set_attribute(name, value))
        }
        _ => Ok(()),
    }
}

fn remove((token, node): (Token, Node)) {
    if token != Token::Close {
        let _ = node.parent_node().map(|parent| parent.remove_child(&node));
    }
}

/// For a late definition: blocks that it does not affect are left alone.
fn replace_changed_blocks(root: &Element, html: &str) -> Result<(), JsValue> {
    let wanted = document().create_element("div")?;
    wanted.set_inner_html(html);
    sync_children(root, &wanted)
}

fn sync_children(shown: &Element, wanted: &Element) -> Result<(), JsValue> {
    let is_group = |element: &Element| element.matches("div.group, div.groups");
    let (mut old, mut new) = (shown.first_element_child(), wanted.first_element_child());
    while old.is_some() || new.is_some() {
        let next = |element: &Option<Element>| element.as_ref()?.next_element_sibling();
        let (next_old, next_new) = (next(&old), next(&new));
        match (old, new) {
            (Some(old), Some(new)) if old.is_equal_node(Some(&new)) => {}
            (Some(old), Some(new)) if is_group(&old)? && is_group(&new)? && old.class_name() == new.class_name() => {
                sync_children(&old, &new)?
            }
            (Some(old), Some(new)) => old.replace_with_with_node_1(&new)?,
            (Some(old), None) => old.remove(),
            (None, new) => new.map_or(Ok(()), |new| shown.append_with_node_1(&new))?,
        }
        (old, new) = (next_old, next_new);
    }
    Ok(())
}
