//! The pages with no chat on them.

use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsValue;

use super::notices::{error_text, failure_text};
use crate::chat::{Code, Failure};
use crate::ui::api;
use crate::ui::text::texts;

#[component]
pub fn SignInPage() -> impl IntoView {
    let texts = texts();
    let error = RwSignal::new(None);
    let use_link = move || {
        let location = window().location();
        let token = location.hash().unwrap_or_default().trim_start_matches('#').to_owned();
        if token.is_empty() || location.pathname().as_deref() != Ok("/sign-in") {
            return;
        }
        let _ =
            window().history().and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some("/sign-in")));
        spawn_local(async move {
            match api::sign_in(token).await {
                Ok(()) => drop(location.replace("/")),
                Err(failed) => error.set(Some(failed)),
            }
        });
    };
    Effect::new(move || {
        use_link();
        // A second link, pasted into the same tab, changes only the fragment.
        window_event_listener_untyped("hashchange", move |_| use_link());
    });
    let explain = move |error: api::Error| match error {
        api::Error::Refused(Failure { code: Code::Unauthorized, .. }) => view! { <p>{texts.link_spent}</p> }.into_any(),
        other => error_text(&other, texts),
    };
    view! {
        <main class="welcome">
            <span class="logo"></span>
            <h1>{texts.sign_in}</h1>
            <p>{texts.sign_in_hint}</p>
            <code>"brooklet link"</code>
            {move || error.get().map(|error| view! { <div class="problem" role="alert">{explain(error)}</div> })}
        </main>
    }
}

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
