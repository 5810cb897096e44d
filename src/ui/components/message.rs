//! One message with its state and controls.

use leptos::prelude::*;
use leptos::task::{spawn_local, tick};

use super::attachments::files;
use super::blocks::Blocks;
use super::composer::return_focus;
use super::details::Details;
use super::editor::editor;
use super::notices::failure_text;
use super::progress::{Remarks, Waiting};
use super::results::{Sources, structured};
use super::{call_button, copy_from, icon_button, setup_link, text_button, untrusted};
use crate::chat::{Block, Code, Cut, MessageView, Role, Status, is_temporary};
use crate::markdown::escape;
use crate::ui::browser;
use crate::ui::figures::{dollars, seconds};
use crate::ui::state::{Shown, session};
use crate::ui::text::fill;

#[component]
pub fn Message(shown: Shown) -> impl IntoView {
    let session = session();
    let texts = session.texts;
    let view = RwSignal::from(shown.view.clone());
    let role = view.with_untracked(|view| view.role);
    let status = Memo::new(move |_| view.with(|view| view.status));
    let id = shown.id.clone();
    let is_rival = Memo::new(move |_| {
        let is_beside = |last: &Shown| last.view.read_untracked().parent_id == view.read_untracked().parent_id;
        session.is_comparing() && session.messages.read().last().is_some_and(is_beside)
    });
    let body = match role {
        Role::User => question(view),
        Role::Assistant => view! { <Answer shown view status is_rival /> }.into_any(),
    };
    view! {
        <article id=id class:rival=is_rival data-role=role.as_str() data-status=move || status.get().as_str()
            aria-label=if role == Role::User { texts.you_said } else { texts.model_said }>
            {body}
        </article>
    }
    .into_any()
}

fn question(view: RwSignal<MessageView>) -> AnyView {
    let (texts, is_editing, message) = (session().texts, RwSignal::new(false), view.read_untracked());
    view! {
        {files(&message.files)}
        {move || is_editing.get().then(|| editor(view, text_of(&view.read_untracked()), is_editing))}
        <div class="bubble" data-content="" dir="auto" inner_html=escape(&text_of(&message))></div>
        <div class="controls">
            <Versions view />
            {icon_button("icon edit", texts.edit_message, move |_| is_editing.set(true))}
            {copy_button(view)}
            {call_button("icon delete", texts.delete_message, format!("DELETE /api/messages/{}", message.id), String::new(), "undo")}
        </div>
    }
    .into_any()
}

/// Over an answer that is being compared: its model, its figures, its own Stop, and the choice.
fn rival_head(view: RwSignal<MessageView>, has_ended: bool) -> AnyView {
    let (session, message) = (session(), view.read_untracked());
    let (texts, id) = (session.texts, move || view.read_untracked().id.clone());
    let figures = message.done.as_ref().map(|done| {
        let first = done.ttft_ms.map(|ms| format!("{} {}", texts.first_token, seconds(ms, texts)));
        let figures = [
            first,
            Some(format!("{} {}", texts.total_time, seconds(done.elapsed_ms, texts))),
            done.cost_usd.map(dollars),
        ];
        figures.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    });
    view! {
        <header>
            <b>{untrusted(message.setup.as_ref().map_or("", |setup| &setup.model))}</b>
            {(!has_ended).then(|| icon_button("icon stop", texts.stop_one, move |_| session.stop_one(id())))}
            {text_button("chip", texts.pick, move || {
                spawn_local(session.select(id()));
                return_focus();
            })}
            <small>{figures}</small>
        </header>
    }
    .into_any()
}

#[component]
fn Answer(shown: Shown, view: RwSignal<MessageView>, status: Memo<Status>, is_rival: Memo<bool>) -> impl IntoView {
    let session = session();
    let texts = session.texts;
    let id = StoredValue::new(shown.id.clone());
    let has_ended = Memo::new(move |_| status.get() != Status::Streaming);
    let is_last = Memo::new(move |_| {
        session.messages.with(|all| all.last().is_some_and(|last| id.with_value(|id| last.id == *id)))
    });
    let can_go_on = Memo::new(move |_| {
        has_ended.get() && is_last.get() && !is_rival.get() && session.pending.with(Option::is_none)
    });
    let details_open = RwSignal::new(false);

    let regenerate = move |_| {
        session.regenerate(id.get_value());
        return_focus();
    };
    let follow_up = move |class, label, message: String| {
        text_button(class, label, move || {
            let message = message.clone();
            spawn_local(async move { drop(session.send(message, Vec::new(), None).await) });
            return_focus();
        })
    };
    let next_steps = move || {
        let view = view.read_untracked();
        let has_work =
            view.blocks.iter().any(|block| matches!(block, Block::Text { .. } | Block::Tool { result: Some(_), .. }));
        let was_cut = has_work && (view.status != Status::Complete || cut(&view) == Some(Cut::Length));
        let follow_up = match &view.error {
            Some(failure) if failure.code == Code::InvalidOutput => {
                Some(follow_up("quiet continue", texts.correct, fill(texts.correct_prompt, &[&failure.message])))
            }
            Some(failure) if matches!(failure.code, Code::AuthFailed | Code::Unreachable) && !has_work => {
                Some(setup_link("quiet"))
            }
            // The rest of a JSON value would fit no schema.
            _ if was_cut && !view.has_schema() => {
                Some(follow_up("quiet continue", texts.continue_answer, texts.continue_prompt.into()))
            }
            _ => None,
        };
        view! { <button type="button" class="quiet regenerate" on:click=regenerate>{texts.regenerate}</button>{follow_up} }
    };
    let ended_controls = move || {
        view! {
            {view.with_untracked(|view| !text_of(view).is_empty()).then(|| copy_button(view))}
            {fork_button(&id.get_value())}
            <button type="button" class="icon info" aria-label=texts.details title=texts.details
                aria-expanded=move || if details_open.get() { "true" } else { "false" }
                on:click=move |_| details_open.update(|open| *open = !*open)></button>
        }
    };
    view! {
        {move || is_rival.get().then(|| rival_head(view, has_ended.get()))}
        <Remarks view />
        <Blocks view />
        {files(&view.read_untracked().files)}
        <Waiting view />
        {move || has_ended.get().then(|| view.with_untracked(ending))}
        <Sources view />
        <div class="controls">
            {move || has_ended.get().then(ended_controls)}
            {move || can_go_on.get().then(next_steps)}
            {move || has_ended.get().then(|| view.with_untracked(byline))}
            // Last, so that its coming moves no button under the pointer that has just pressed Regenerate.
            <Versions view />
        </div>
        {move || details_open.get().then(|| view! { <Details shown=shown.clone() /> })}
    }
}

fn byline(view: &MessageView) -> Option<AnyView> {
    Some(view! { <span class="byline">{untrusted(&view.done.as_ref()?.model)}</span> }.into_any())
}

/// Says plainly why an answer is not whole, or shows the value that it has come to.
fn ending(view: &MessageView) -> Option<AnyView> {
    let texts = session().texts;
    let note = match (view.status, &view.error, cut(view)) {
        (_, Some(failure), _) => {
            return Some(view! { <div class="ending problem">{failure_text(failure, texts)}</div> }.into_any());
        }
        (Status::Stopped, ..) => texts.stopped,
        (Status::Interrupted, ..) => texts.interrupted,
        (.., Some(Cut::Length)) => texts.cut_by_length,
        (.., Some(Cut::Filter)) => texts.cut_by_filter,
        _ => return Some(structured(&view.id, view.structured.as_ref()?)),
    };
    Some(view! { <p class="ending">{note}</p> }.into_any())
}

/// "2 / 3", between the buttons that lead to a message's siblings.
#[component]
fn Versions(view: RwSignal<MessageView>) -> impl IntoView {
    let session = session();
    let count = Memo::new(move |_| view.with(|view| view.siblings.len()));
    let step = move |class: &'static str, label, index: Option<usize>| {
        let target = view.with_untracked(|view| view.siblings.get(index?).cloned());
        // Moving to another version would hide a running answer, and its Stop.
        let has_target = target.is_some();
        let disabled = Memo::new(move |_| !has_target || session.is_busy());
        let select = move |_| {
            let Some(id) = target.clone() else { return };
            spawn_local(async move {
                session.select(id.clone()).await;
                tick().await;
                browser::focus(&format!("[id='{id}'] .versions :enabled"));
                browser::focus(&format!("[id='{id}'] .versions [class='{class}']"));
            });
        };
        view! { <button type="button" class=class aria-label=label title=label disabled=disabled on:click=select></button> }
    };
    move || {
        let count = Some(count.get()).filter(|&count| count > 1)?;
        let index = view.with_untracked(|view| view.siblings.iter().position(|id| *id == view.id))?;
        Some(view! {
            <div class="versions">
                {step("icon previous", session.texts.previous_version, index.checked_sub(1))}
                <span>{format!("{} / {count}", index + 1)}</span>
                {step("icon next", session.texts.next_version, Some(index + 1))}
            </div>
        })
    }
}

fn fork_button(id: &str) -> Option<AnyView> {
    let session = session();
    let call = format!("POST /api/conversations/{}/fork", session.chat_id().filter(|chat| !is_temporary(chat))?);
    Some(call_button("icon fork", session.texts.fork_here, call, format!(r#"{{"message_id":"{id}"}}"#), "open"))
}

fn copy_button(view: RwSignal<MessageView>) -> AnyView {
    let session = session();
    icon_button("icon copy", session.texts.copy, move |event| {
        copy_from(&event_target(&event), &view.with_untracked(text_of), session)
    })
}

fn text_of(view: &MessageView) -> String {
    let texts =
        view.blocks.iter().filter_map(|block| if let Block::Text { text } = block { Some(&**text) } else { None });
    texts.collect::<Vec<_>>().join("\n\n")
}

fn cut(view: &MessageView) -> Option<Cut> {
    view.done.as_ref()?.cut()
}
