//! Errors and the state of the connection, above the composer.

use leptos::prelude::*;

use super::{icon_button, untrusted};
use crate::chat::Failure;
use crate::ui::api;
use crate::ui::state::session;
use crate::ui::text::Texts;

#[component]
pub fn Notices() -> impl IntoView {
    let session = session();
    let texts = session.texts;
    let notice = move |error: api::Error| {
        view! {
            <div class="notice problem" role="alert">
                <div>{error_text(&error, texts)}</div>
                {icon_button("icon close", texts.dismiss, move |_| session.notice.set(None))}
            </div>
        }
    };
    view! {
        <div class="notices">
            {move || session.connection_lost.get().then(|| view! { <p class="notice" role="alert">{texts.reconnecting}</p> })}
            {move || session.notice.get().map(notice)}
        </div>
    }
}

pub fn error_text(error: &api::Error, texts: &Texts) -> AnyView {
    match error {
        api::Error::Network => view! { <p>{texts.network_error}</p> }.into_any(),
        api::Error::Refused(failure) => failure_text(failure, texts),
    }
}

/// In the reader's language. The server's own words follow, because they name the setting or quote the provider.
pub fn failure_text(failure: &Failure, texts: &Texts) -> AnyView {
    let translated = (texts.failure)(failure.code).map(|text| view! { <p>{text}</p> });
    view! { {translated} <p lang="en">{untrusted(&failure.message)}</p> }.into_any()
}
