//! What only the server renders: lists, the dialogs' contents, and shared chats.
//!
//! None of it has code in the browser. `components/actions.rs` gives its `data-` attributes their meaning.

mod lists;
mod shared;
mod sheets;

use leptos::prelude::*;

pub use super::text::parts::Words;
pub use lists::{Shelves, chats, hits, sidebar};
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

/// In UTC.
fn date(ms: i64) -> String {
    jiff::Timestamp::from_millisecond(ms).map_or_default(|time| time.strftime("%F").to_string())
}
