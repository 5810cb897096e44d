//! The list of chats.

use leptos::prelude::*;

use crate::chat::Summary;
use crate::ui::state::session;

#[component]
pub fn Sidebar(open: Callback<Option<String>>) -> impl IntoView {
    let session = session();
    let texts = session.texts;
    // A click with a modifier is the browser's: it opens a tab or a window.
    let follow = move |event: web_sys::MouseEvent, id: Option<String>| {
        if !(event.ctrl_key() || event.meta_key() || event.shift_key() || event.alt_key()) {
            event.prevent_default();
            open.run(id);
        }
    };
    let link = move |chat: Summary| {
        let (id, href) = (chat.id.clone(), format!("/c/{}", chat.id));
        let current =
            move || session.chat.with(|open| open.as_ref().is_some_and(|open| open.id == id).then_some("page"));
        view! {
            <li>
                <a href=href aria-current=current on:click=move |event| follow(event, Some(chat.id.clone()))>{chat.title}</a>
            </li>
        }
    };
    view! {
        <nav class="sidebar" aria-label=texts.chats>
            <p class="brand"><span class="logo"></span>"Brooklet"</p>
            <a class="new-chat compose" href="/" on:click=move |event| follow(event, None)>{texts.new_chat}</a>
            <div class="chats">
                <ul>
                    <For each=move || session.list.get().conversations key=|chat| chat.id.clone() children=link />
                </ul>
                <p hidden=move || session.list.with(|list| !list.conversations.is_empty())>{texts.no_chats}</p>
                <button
                    type="button"
                    class="quiet"
                    hidden=move || session.list.with(|list| list.next.is_none())
                    on:click=move |_| session.load_more_chats()
                >
                    {texts.more_chats}
                </button>
            </div>
        </nav>
    }
    .into_any()
}
