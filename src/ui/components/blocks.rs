//! The body of an answer: its text, thinking and tool calls, in order.

use leptos::prelude::*;

use super::live_markdown::LiveMarkdown;
use super::tool_card::ToolCard;
use crate::chat::{Block, MessageView, Status};
use crate::ui::figures::seconds;
use crate::ui::text::{fill, texts};

#[component]
pub fn Blocks(view: RwSignal<MessageView>) -> impl IntoView {
    let count = Memo::new(move |_| view.with(|view| view.blocks.len()));
    let block = move |index: usize| {
        // Only the last block of a running answer can still grow.
        let is_growing =
            Memo::new(move |_| view.with(|view| view.status == Status::Streaming && index + 1 == view.blocks.len()));
        match view.read_untracked().blocks.get(index) {
            Some(Block::Text { .. }) => view! { <LiveMarkdown view index is_growing is_content=true /> }.into_any(),
            Some(Block::Thinking { .. }) => view! { <Thinking view index is_growing /> }.into_any(),
            _ => view! { <ToolCard view index /> }.into_any(),
        }
    };
    view! { <For each=move || 0..count.get() key=|index| *index children=block /> }
}

#[component]
fn Thinking(view: RwSignal<MessageView>, index: usize, is_growing: Memo<bool>) -> impl IntoView {
    let texts = texts();
    let (is_first, has_text) = view.with_untracked(|view| {
        let first = view.blocks.iter().position(|block| matches!(block, Block::Thinking { .. }));
        (first == Some(index), matches!(view.blocks.get(index), Some(Block::Thinking { text }) if !text.is_empty()))
    });
    // The duration is the whole answer's, so it is given once.
    let label = Memo::new(move |_| match view.with(|view| view.done.as_ref()?.reasoning_ms).filter(|_| is_first) {
        _ if is_growing.get() => texts.thinking.into(),
        Some(ms) => fill(texts.thought_for, &[&seconds(ms, texts)]),
        None => texts.thought.into(),
    });
    if !has_text {
        return view! { <p class="thinking" class:active=is_growing>{label}</p> }.into_any();
    }
    // Folded reasoning is not rendered at all.
    let is_open = RwSignal::new(false);
    view! {
        <details class="reasoning" on:toggle=move |event| is_open.set(event_target::<web_sys::Element>(&event).has_attribute("open"))>
            <summary class="thinking" class:active=is_growing>{label}</summary>
            {move || is_open.get().then(|| view! { <LiveMarkdown view index is_growing is_content=false /> })}
        </details>
    }
    .into_any()
}
