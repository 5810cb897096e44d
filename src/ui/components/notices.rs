//! Errors and the state of the connection, above the composer.

use leptos::prelude::*;

use super::composer::return_focus;
use super::{icon_button, removable, untrusted};
use crate::chat::{Code, Failure};
use crate::ui::api;
use crate::ui::state::{Session, session};
use crate::ui::text::Texts;

#[component]
pub fn Notices() -> impl IntoView {
    let session = session();
    let texts = session.texts;
    let notice = move |error: api::Error| {
        view! {
            <div class="notice problem" role="alert">
                <div>{error_text(&error, texts)}</div>
                {dismiss(texts, move || session.notice.set(None))}
            </div>
        }
    };
    view! {
        <div class="notices">
            {move || session.connection_lost.get().then(|| view! { <p class="notice" role="alert">{texts.reconnecting}</p> })}
            {move || session.notice.get().map(notice)}
            {move || hints(session)}
        </div>
    }
}

fn dismiss(texts: &Texts, clear: impl Fn() + 'static) -> AnyView {
    icon_button("icon close", texts.dismiss, move |_| {
        clear();
        return_focus();
    })
}

/// What is special about the next message, and the offer to undo a deletion.
fn hints(session: Session) -> AnyView {
    let texts = session.texts;
    let line = |content: AnyView| view! { <div class="notice" role="status">{content}</div> };
    let undo = Some(session.undo.get()).filter(|call| !call.is_empty()).map(|call| {
        view! {
            <div>{texts.deleted}</div>
            <button type="button" class="quiet undo" data-call=call data-body="" data-then="open">{texts.undo}</button>
            {dismiss(texts, move || session.undo.set(String::new()))}
        }
        .into_any()
    });
    let models: Vec<_> = session.rivals.read().iter().map(|rival| rival.model.clone()).collect();
    let rivals = (!models.is_empty()).then(|| {
        let chips = removable(texts, models, move |index| _ = session.rivals.write().remove(index));
        view! { <div class="chips">{texts.comparing_with}{chips}</div> }.into_any()
    });
    let words = [
        (session.is_temporary(), texts.temporary_hint),
        (session.has_left_uploads(), texts.files_left),
        (session.is_comparing(), texts.pick_hint),
    ];
    let words = words.map(|(holds, text)| holds.then(|| text.into_any()));
    [undo, rivals].into_iter().chain(words).flatten().map(line).collect_view().into_any()
}

pub fn error_text(error: &api::Error, texts: &Texts) -> AnyView {
    match error {
        api::Error::Network => view! { <p>{texts.network_error}</p> }.into_any(),
        // The same address shows the sign-in, and then this page again. An installed app has no button to reload.
        api::Error::Refused(Failure { code: Code::Unauthorized, .. }) => {
            view! { <p>{texts.signed_out}" "<a href="">{texts.sign_in_again}</a></p> }.into_any()
        }
        api::Error::Refused(failure) => failure_text(failure, texts),
    }
}

/// In the reader's language. The server's own words follow, because they name the setting or quote the provider.
pub fn failure_text(failure: &Failure, texts: &Texts) -> AnyView {
    let translated = (texts.failure)(failure.code).map(|text| view! { <p>{text}</p> });
    view! { {translated} <p lang="en">{untrusted(&failure.message)}</p> }.into_any()
}
