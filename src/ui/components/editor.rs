//! Editing a question. The new text becomes a sibling, and the old one stays with all that followed it.

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::composer::{is_composing, is_send_key, return_focus};
use super::text_button;
use crate::chat::MessageView;
use crate::ui::browser;
use crate::ui::state::session;

pub fn editor(view: RwSignal<MessageView>, text: String, is_open: RwSignal<bool>) -> AnyView {
    let (session, id) = (session(), format!("edit-{}", view.read_untracked().id));
    let send = move || {
        let MessageView { id, parent_id, files, .. } = view.get_untracked();
        let text = browser::value_of(&format!("edit-{id}"));
        if !(untrack(|| session.is_busy()) || text.trim().is_empty() && files.is_empty()) {
            spawn_local(
                async move { _ = session.send(text, files, Some(parent_id)).await.inspect(|_| return_focus()) },
            );
        }
    };
    let cancel = move || {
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
    request_animation_frame(move || {
        browser::focus(&format!("#edit-{}", view.try_with_untracked(|view| view.id.clone()).unwrap_or_default()))
    });
    view! {
        <div class="editor">
            <textarea id=id rows="3" dir="auto" aria-label=session.texts.edited_message prop:value=text on:keydown=on_key></textarea>
            {text_button("quiet", session.texts.cancel, cancel)}{text_button("action", session.texts.send_edit, send)}
        </div>
    }
    .into_any()
}
