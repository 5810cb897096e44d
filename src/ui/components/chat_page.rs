//! The frame of the chat page, and its keyboard shortcuts.

use leptos::prelude::*;

use super::actions;
use super::composer::{COMPOSER, Composer, is_composing, return_focus};
use super::details::ChatCost;
use super::dialogs::Dialogs;
use super::icon_button;
use super::model_picker::ModelPicker;
use super::notices::Notices;
use super::settings::Settings;
use super::sidebar;
use super::thread::Thread;
use crate::ui::browser;
use crate::ui::state::{Session, drafts, session};

/// Below this width the sidebar is a drawer. The styles have the same figure.
const NARROW: &str = "(max-width: 760px)";

#[component]
pub fn ChatPage(sidebar: String) -> impl IntoView {
    let session = session();
    let drawer_open = RwSignal::new(false);
    let dialogs = Dialogs::new(session);
    let new_chat = move || {
        drawer_open.set(false);
        dialogs.close();
        session.open(None, None);
    };
    let on_click = move |event| {
        if actions::on_click(session, dialogs, &event).is_some() {
            drawer_open.set(false);
        }
    };
    let toggle_sidebar = move || {
        if browser::matches(NARROW) {
            let opens = !drawer_open.get_untracked();
            drawer_open.set(opens);
            request_animation_frame(move || browser::focus(if opens { ".new-chat" } else { ".sidebar-toggle" }));
        } else {
            session.change_preferences(|preferences| preferences.sidebar_folded = !preferences.sidebar_folded);
        }
    };

    let on_key = move |event: web_sys::KeyboardEvent| {
        let with_modifiers = (event.ctrl_key() || event.meta_key()) && event.shift_key();
        let popover_is_open = || browser::find(":popover-open, dialog[open]").is_some();
        // By position, so that they work on a Korean layout too.
        match &*event.code() {
            _ if is_composing(&event) => return,
            "KeyK" if (event.ctrl_key() || event.meta_key()) && !event.shift_key() => dialogs.search(),
            "KeyO" if with_modifiers => new_chat(),
            "KeyS" if with_modifiers => toggle_sidebar(),
            _ if event.key() != "Escape" || popover_is_open() => return,
            _ if event.shift_key() => browser::focus(COMPOSER),
            _ if drawer_open.get_untracked() && browser::matches(NARROW) => toggle_sidebar(),
            _ if untrack(|| session.is_busy()) => session.stop(),
            _ => return,
        }
        event.prevent_default();
    };
    Effect::new(move || {
        untrack(|| session.start());
        window_event_listener(leptos::ev::keydown, on_key);
    });

    view! {
        <div class="app" class:folded=move || session.preferences.get().sidebar_folded class:drawer-open=drawer_open
            class:busy=Memo::new(move |_| session.is_busy()) on:click=on_click on:submit=move |event| _ = actions::on_submit(session, dialogs, &event)>
            {sidebar::sidebar(sidebar, dialogs)}
            <div class="scrim" on:click=move |_| drawer_open.set(false)></div>
            <main>
                <header>
                    {icon_button("icon sidebar-toggle", session.texts.toggle_sidebar, move |_| toggle_sidebar())}
                    <ModelPicker />
                    <ChatCost />
                    {move || chat_button(session)}
                    {icon_button("icon compose", session.texts.new_chat, move |_| new_chat())}
                    <Settings />
                </header>
                <Thread />
                <div class="dock">
                    <Notices />
                    <Composer />
                </div>
                <p class="unseen" role="status">{session.announcement}</p>
            </main>
            {dialogs.view()}
        </div>
    }
}

/// A stored chat's menu, or a new chat's switch for being temporary.
fn chat_button(session: Session) -> AnyView {
    let texts = session.texts;
    if let Some(chat) = &*session.chat.read() {
        let part = format!("chat/{}", chat.id);
        return view! { <button type="button" class="icon more" aria-label=texts.chat_menu title=texts.chat_menu data-sheet=part></button> }.into_any();
    }
    let is_on = session.wants_temporary;
    let toggle = move |_| {
        // What has been typed so far is for the temporary chat.
        drafts::save(None, "");
        is_on.set(!is_on.get_untracked());
        return_focus();
    };
    view! {
        <button type="button" class="icon ghost" aria-label=texts.temporary title=texts.temporary hidden=!session.has_temporary
            aria-pressed=move || if is_on.get() { "true" } else { "false" } on:click=toggle></button>
    }
    .into_any()
}
