//! The page that says why another cannot be opened.

use leptos::prelude::*;

use super::notices::failure_text;
use crate::chat::Failure;
use crate::ui::text::texts;

#[component]
pub fn ProblemPage(failure: Failure) -> impl IntoView {
    let texts = texts();
    view! {
        <main class="welcome">
            <span class="logo"></span>
            <h1>{texts.cannot_open}</h1>
            {failure_text(&failure, texts)}
            <a class="chip" href="/">{texts.new_chat}</a>
        </main>
    }
}
