//! What an empty chat shows.

use leptos::prelude::*;

use super::composer::type_text;
use crate::ui::state::session;

/// In the order of `Texts::provider_examples`.
const PROVIDER_SETTINGS: [&str; 3] =
    ["OPENAI_BASE_URL=http://127.0.0.1:11434/v1", "ORCA_ROUTER_API_KEY=…", "OPENROUTER_API_KEY=…"];

#[component]
pub fn Welcome() -> impl IntoView {
    let session = session();
    let texts = session.texts;
    let (title, hint, offers) = if session.catalog.with_untracked(|catalog| catalog.connections.is_empty()) {
        let example =
            |(name, setting): (&'static str, &'static str)| view! { <dt>{name}</dt><dd><code>{setting}</code></dd> };
        let examples = texts.provider_examples.into_iter().zip(PROVIDER_SETTINGS).map(example).collect_view();
        (texts.no_provider, texts.no_provider_hint, view! { <dl>{examples}</dl> }.into_any())
    } else {
        let suggestion = |(label, text): (&'static str, &'static str)| {
            view! { <button type="button" class="chip" on:click=move |_| type_text(text)>{label}</button> }
        };
        (
            texts.welcome,
            texts.welcome_hint,
            view! { <div class="suggestions">{texts.suggestions.map(suggestion)}</div> }.into_any(),
        )
    };
    view! { <div class="welcome"><span class="logo"></span><h1>{title}</h1><p>{hint}</p>{offers}</div> }
}
