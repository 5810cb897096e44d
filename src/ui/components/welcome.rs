//! What an empty chat shows.

use leptos::prelude::*;

use super::composer::type_before;
use super::setup_link;
use crate::ui::state::session;

#[component]
pub fn Welcome() -> impl IntoView {
    let session = session();
    let texts = session.texts;
    let (title, hint, offers) = if session.catalog.with_untracked(|catalog| catalog.connections.is_empty()) {
        if session.is_owner {
            (texts.connect_title, texts.no_provider, setup_link("chip"))
        } else {
            (texts.no_model, texts.no_model_hint, ().into_any())
        }
    } else {
        let suggestion = |(label, text): (&'static str, &'static str)| {
            view! { <button type="button" class="chip" on:click=move |_| type_before(text)>{label}</button> }
        };
        (
            texts.welcome,
            texts.welcome_hint,
            view! { <div class="suggestions">{texts.suggestions.map(suggestion)}</div> }.into_any(),
        )
    };
    view! { <div class="welcome"><span class="logo"></span><h1>{title}</h1><p hidden=session.wants_temporary>{hint}</p>{offers}</div> }
}
