//! The sidebar. The server renders its list of chats.

use leptos::prelude::*;

use super::dialogs::Dialogs;
use super::{sheet_button, text_button};
use crate::ui::text::texts;

pub fn sidebar(list: String, dialogs: Dialogs) -> AnyView {
    let texts = texts();
    view! {
        <nav class="sidebar" aria-label=texts.chats>
            <p class="brand"><span class="logo"></span>"Brooklet"</p>
            <a class="new-chat compose" href="/">{texts.new_chat}</a>
            {text_button("new-chat search", texts.search, move || dialogs.search())}
            <div class="chats" inner_html=list></div>
            <footer>{sheet_button("quiet", texts.archived_chats, "chats?archived=true")}{sheet_button("quiet", texts.your_data, "data")}</footer>
        </nav>
    }
    .into_any()
}
