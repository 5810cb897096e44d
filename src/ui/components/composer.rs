//! The text box. The browser owns its value, so what was typed before hydration stays.

use leptos::html::Textarea;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsCast;
use web_sys::{HtmlTextAreaElement, KeyboardEvent};

use super::attachments::{AttachButton, Uploads, accept_drops, obstacle, on_paste};
use super::options::ChatOptions;
use super::tool_picker::ToolPicker;
use crate::ui::browser;
use crate::ui::state::{Upload, drafts, session};

pub const COMPOSER: &str = ".composer > textarea";

/// Whether a key press belongs to an input method. Safari sends the Enter that confirms a word after
/// `compositionend`, and marks it only with this key code.
pub fn is_composing(event: &KeyboardEvent) -> bool {
    event.is_composing() || event.key_code() == 229
}

/// A phone's keyboard has no Shift+Enter, so there Enter breaks the line.
pub fn is_send_key(event: &KeyboardEvent) -> bool {
    let is_meant = event.ctrl_key() || event.meta_key() || !event.shift_key() && !browser::is_touch();
    event.key() == "Enter" && is_meant && !is_composing(event)
}

/// For when the focused button is about to go. Not on a phone, where the keyboard would come up over the chat.
pub fn return_focus() {
    if !browser::is_touch() {
        browser::focus(COMPOSER);
    }
}

/// Puts text in the box, as typing would.
pub fn type_text(text: &str) {
    browser::focus(COMPOSER);
    browser::insert_text(text);
}

/// The same, ahead of what is there.
pub fn type_before(text: &str) {
    let field = browser::find(COMPOSER).map(JsCast::unchecked_into::<HtmlTextAreaElement>);
    let _ = field.map(|field| field.set_selection_range(0, 0));
    type_text(text);
}

#[component]
pub fn Composer() -> impl IntoView {
    let session = session();
    let texts = session.texts;
    let field = NodeRef::<Textarea>::new();
    let has_text = RwSignal::new(false);
    let is_busy = Memo::new(move |_| session.is_busy());
    // A message never goes without a file that was meant for it.
    let can_send = Memo::new(move |_| {
        let uploads = session.uploads_here();
        let is_fit = |upload: &Upload| upload.file().is_some_and(|file| obstacle(session, file).is_none());
        (has_text.get() || !uploads.is_empty()) && uploads.iter().all(is_fit) && !session.is_comparing()
    });
    let value = move || field.get_untracked().map_or_default(|field| field.value());

    let fit = move || {
        let Some(field) = field.get_untracked() else { return };
        has_text.set(!field.value().trim().is_empty());
        let style = web_sys::HtmlElement::style(&field);
        let _ = style.remove_property("height");
        let _ = style.set_property("height", &format!("{}px", field.scroll_height()));
    };
    let set_value = move |text: &str| {
        if let Some(field) = field.get_untracked().filter(|field| field.value() != text) {
            field.set_value(text);
        }
        fit();
    };
    let save = move || drafts::save(session.draft_id().as_deref(), &value());

    Effect::new(move |earlier: Option<()>| {
        session.visit.track();
        let draft = drafts::load(session.draft_id().as_deref());
        // At first the box may hold what was typed early, or what the browser restored.
        let typed = if earlier.is_none() { value() } else { String::new() };
        set_value(&if typed.starts_with(&draft) { typed } else { join(&draft, &typed) });
        save();
        if earlier.is_some() {
            return_focus();
        }
    });
    Effect::new(move || {
        accept_drops(session);
        window_event_listener_untyped("resize", move |_| fit());
        // Another tab on the same chat may have written over this one's draft.
        window_event_listener_untyped("pagehide", move |_| _ = has_text.get_untracked().then(save));
    });

    let submit = move || {
        let (text, chat, visit) = (value(), session.draft_id(), session.visit.get_untracked());
        if !can_send.get_untracked() || untrack(|| session.is_busy()) {
            return;
        }
        let uploads = untrack(|| session.uploads_here());
        // The draft stays in storage until the server has the message.
        set_value("");
        spawn_local(async move {
            let sent =
                session.send(text.clone(), uploads.iter().filter_map(Upload::file).cloned().collect(), None).await;
            let typed_since = Some(drafts::load(chat.as_deref())).filter(|draft| *draft != text).unwrap_or_default();
            match sent {
                Some(id) => {
                    session.finish_sending(&uploads, chat.as_deref(), &id);
                    drafts::save(chat.as_deref(), "");
                    drafts::save(Some(&id), &typed_since);
                }
                None if session.visit.get_untracked() == visit => {
                    set_value(&join(&text, &value()));
                    save();
                }
                None => drafts::save(chat.as_deref(), &join(&text, &typed_since)),
            }
        });
    };
    let on_key = move |event: KeyboardEvent| {
        if is_send_key(&event) {
            event.prevent_default();
            submit();
        }
    };
    let on_button = move |event: web_sys::MouseEvent| {
        match (is_busy.get_untracked(), event.detail()) {
            // The first half of a double click has turned the button into its opposite.
            (true, 2) | (false, 2..) => {}
            (true, _) => session.stop(),
            (false, _) => submit(),
        }
        return_focus();
    };
    let label = move || if is_busy.get() { texts.stop } else { texts.send };

    view! {
        <div class="composer">
            <Uploads />
            <textarea node_ref=field rows="1" dir="auto" autofocus aria-label=texts.message placeholder=texts.placeholder
                on:input=move |_| { fit(); save(); }
                on:paste=move |event| on_paste(session, &event)
                on:keydown=on_key></textarea>
            <div class="composer-bar">
                <AttachButton />
                <ChatOptions />
                <ToolPicker />
                <button type="button" class=move || if is_busy.get() { "icon primary stop" } else { "icon primary send" }
                    aria-label=label title=label disabled=move || !is_busy.get() && !can_send.get() on:click=on_button></button>
            </div>
        </div>
    }
    .into_any()
}

fn join(first: &str, second: &str) -> String {
    if first.is_empty() || second.is_empty() { [first, second].concat() } else { [first, second].join("\n\n") }
}
