//! Editing a question. The new text becomes a sibling, and the old one stays with all that followed it.

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::composer::{is_composing, is_send_key, return_focus};
use super::{removable, text_button};
use crate::chat::MessageView;
use crate::ui::browser;
use crate::ui::state::{drafts, session};

pub fn editor(view: RwSignal<MessageView>, text: String, is_open: RwSignal<bool>) -> AnyView {
    let (session, id) = (session(), StoredValue::new(view.read_untracked().id.clone()));
    let field = move || format!("edit-{}", id.get_value());
    // It is kept under the message's id, for the next press of Edit.
    let keep = move |text: &str| drafts::save(Some(&id.get_value()), text);
    let text = Some(drafts::load(Some(&id.get_value()))).filter(|draft| !draft.is_empty()).unwrap_or(text);
    let files = RwSignal::new(view.read_untracked().files.clone());
    let chips = move || {
        let names = files.read().iter().map(|file| file.name.clone()).collect();
        removable(session.texts, names, move |index| _ = files.write().remove(index))
    };
    let send = move || {
        let MessageView { id, parent_id, .. } = view.get_untracked();
        let (text, files) = (browser::value_of(&field()), files.get_untracked());
        if !(untrack(|| session.is_busy()) || text.trim().is_empty() && files.is_empty()) {
            spawn_local(async move {
                if session.send(text, files, Some(parent_id)).await.is_some() {
                    drafts::save(Some(&id), "");
                    return_focus();
                }
            });
        }
    };
    let cancel = move || {
        keep("");
        is_open.set(false);
        return_focus();
    };
    let on_key = move |event: web_sys::KeyboardEvent| {
        match &*event.key() {
            _ if is_composing(&event) => return,
            _ if is_send_key(&event) => send(),
            "Escape" => cancel(),
            _ => return,
        }
        event.prevent_default();
        event.stop_propagation();
    };
    let selector = format!("#{}", field());
    request_animation_frame(move || browser::focus(&selector));
    view! {
        <div class="editor">
            <textarea id=field() rows="3" dir="auto" aria-label=session.texts.edited_message prop:value=text on:keydown=on_key
                on:input=move |_| keep(&browser::value_of(&field()))></textarea>
            <div class="chips">{chips}</div>
            {text_button("quiet", session.texts.cancel, cancel)}{text_button("action", session.texts.send_edit, send)}
        </div>
    }
    .into_any()
}
