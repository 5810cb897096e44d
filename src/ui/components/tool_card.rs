//! One tool call: its arguments, the question whether it may run, and its result.

use leptos::prelude::*;

use super::attachments::files;
use super::composer::return_focus;
use super::untrusted;
use crate::chat::api::Decision;
use crate::chat::json;
use crate::chat::{Block, CallState, MessageView, Status, ToolCall, ToolResult};
use crate::markdown::escape;
use crate::ui::json_tree;
use crate::ui::state::session;
use crate::ui::text::{Texts, texts};

/// Longer arguments and results are cut in their card. The API has them whole.
const MAX_SHOWN_BYTES: usize = 20_000;
const ONE_LINE_BYTES: usize = 80;
const ASKING: &str = "needs_approval";

#[component]
pub fn ToolCard(view: RwSignal<MessageView>, index: usize) -> impl IntoView {
    let texts = texts();
    // Compared on every delta, so it must not hold the arguments.
    let stage = Memo::new(move |_| {
        view.with(|view| match view.blocks.get(index) {
            Some(Block::Tool { call, result }) => stage(call, result.as_ref(), view.status, texts),
            _ => Default::default(),
        })
    });
    // A card that shrinks pulls the view up, which must not be taken for the user's scrolling.
    let following = session().following;
    Effect::watch(move || stage.track(), move |(), _, _| following.notify(), false);
    move || {
        let ((status, label), view) = (stage.get(), view.read_untracked());
        let Block::Tool { call, result } = view.blocks.get(index)? else { return None };
        let row = |name: &'static str, html: String| view! { <dt>{name}</dt><dd tabindex="0" inner_html=html></dd> };
        let arguments = call.state.arguments().map(|arguments| {
            let text = Some(arguments.to_string()).filter(|line| line.len() <= ONE_LINE_BYTES);
            let text = text.unwrap_or_else(|| format!("{arguments:#}"));
            // Nobody can allow what they cannot read.
            row(texts.tool_arguments, if status == ASKING { escape(&text) } else { beginning(&text) })
        });
        let result = result.as_ref().filter(|_| matches!(call.state, CallState::Ready { .. }));
        let text = result.map(|result| &result.content).filter(|text| !text.is_empty());
        let content = text.map(|text| row(texts.tool_result, result_html(text)));
        let reason = if let CallState::Invalid { reason } = &call.state { Some(reason) } else { None };
        Some(view! {
            <div class="tool" data-tool-status=status>
                <div class="tool-head"><code>{untrusted(&call.name)}</code><span class="tool-status">{label}</span></div>
                {arguments.map(|arguments| view! { <dl>{arguments}{content}</dl> })}
                {result.and_then(|result| files(&result.images))}
                {reason.map(|reason| view! { <p lang="en">{untrusted(reason)}</p> })}
                {(status == ASKING).then(|| choices(&view.id, &call.id))}
            </div>
        })
    }
}

fn choices(answer: &str, call: &str) -> AnyView {
    let session = session();
    let choice = |class: &'static str, label: &'static str, decision| {
        let (answer, call) = (answer.to_owned(), call.to_owned());
        let decide = move |event: web_sys::MouseEvent| {
            // By the second half of a double click, the next card's button has moved under the pointer.
            if event.detail() < 2 {
                session.decide(answer.clone(), call.clone(), decision);
                return_focus();
            }
        };
        view! { <button type="button" class=class on:click=decide>{label}</button> }
    };
    view! {
        <div class="approval">
            {choice("action", session.texts.allow_once, Decision::Once)}
            {choice("chip", session.texts.allow_always, Decision::Always)}
            {choice("chip", session.texts.refuse, Decision::Refuse)}
        </div>
    }
    .into_any()
}

fn result_html(text: &str) -> String {
    match json::parse(text).filter(|value| text.len() <= MAX_SHOWN_BYTES && json_tree::is_branch(value)) {
        Some(value) => format!("<div class=\"tree\">{}</div>", json_tree::render(&value)),
        None => beginning(text),
    }
}

fn beginning(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(MAX_SHOWN_BYTES)];
    escape(shown) + if shown.len() < text.len() { "…" } else { "" }
}

fn stage(call: &ToolCall, result: Option<&ToolResult>, status: Status, texts: &Texts) -> (&'static str, &'static str) {
    match (&call.state, result, status) {
        (CallState::NeedsApproval { .. }, Some(_), _) => ("refused", texts.tool_refused),
        (_, Some(result), _) if result.ok => ("done", texts.tool_done),
        (_, Some(_), _) => ("failed", texts.tool_failed),
        (CallState::Invalid { .. }, ..) => ("invalid", texts.tool_not_run),
        (CallState::Receiving, _, Status::Streaming) => ("receiving", texts.tool_receiving),
        (CallState::NeedsApproval { .. }, _, Status::Streaming) => (ASKING, texts.tool_asking),
        (CallState::Ready { .. }, _, Status::Streaming) => ("running", texts.tool_running),
        (CallState::Ready { .. }, ..) => ("cancelled", texts.tool_cancelled),
        _ => ("cancelled", texts.tool_not_run),
    }
}
