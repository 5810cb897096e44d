//! What only the server renders: lists, the dialogs' contents, shared chats, and the pages of `panels`.
//!
//! None of it has code in the browser. `components/actions.rs` gives its `data-` attributes their meaning.

mod lists;
mod locale;
mod panels;
mod shared;
mod sheets;

use leptos::prelude::*;
use serde_json::Value;

pub use super::text::parts::Words;
pub use lists::{Shelves, chats, hits, sidebar};
pub use locale::Locale;
pub use panels::*;
pub use shared::shared;
pub use sheets::{chat, data, instructions, presets};

fn sheet(words: &Words, title: &str, content: impl IntoView) -> String {
    view! {
        <header>
            <h2 id="sheet-title">{title.to_owned()}</h2>
            <form method="dialog"><button class="icon close" aria-label=words.close></button></form>
        </header>
        {content}
    }
    .to_html()
}

fn call(class: &'static str, label: &'static str, call: String, body: Value, then: &'static str) -> AnyView {
    view! { <button type="button" class=class data-call=call data-body=body.to_string() data-then=then>{label}</button> }.into_any()
}
