//! What comes under an answer's text: its structured value, and its sources.

use leptos::prelude::*;
use serde_json::Value;

use super::{copy_from, icon_button, untrusted};
use crate::chat::{MessageView, Source};
use crate::ui::state::session;
use crate::ui::{api, json_tree};

const SOURCES_UNFOLDED: usize = 10;

/// The styles hide the answer's raw text while the tree shows, and the other way round.
pub fn structured(answer: &str, value: &Value) -> AnyView {
    let session = session();
    let (texts, json, is_raw) = (session.texts, format!("{value:#}"), RwSignal::new(false));
    view! {
        <div class="structured">
            <div class="structured-head">
                <span class="fits">{texts.fits_schema}</span>
                <button type="button" class="chip" aria-pressed=move || if is_raw.get() { "true" } else { "false" }
                    on:click=move |_| is_raw.set(!is_raw.get_untracked())>{texts.raw_json}</button>
                {icon_button("icon copy", texts.copy_json, move |event| copy_from(&event_target(&event), &json, session))}
                <a class="icon download" href=api::structured_url(answer) download="" aria-label=texts.download_json title=texts.download_json></a>
            </div>
            <div class="tree" tabindex="0" inner_html=json_tree::render(value)></div>
        </div>
    }
    .into_any()
}

#[component]
pub fn Sources(view: RwSignal<MessageView>) -> impl IntoView {
    let label = session().texts.sources;
    let count = Memo::new(move |_| view.with(|view| view.sources.len()));
    move || {
        let _ = count.get();
        source_list(label, &view.read_untracked().sources)
    }
}

pub fn source_list(label: &str, sources: &[Source]) -> Option<AnyView> {
    // The host is always shown, because a title may say anything.
    let item = |source: &Source| {
        let title =
            if source.title.is_empty() { source.url.splitn(3, '/').last().unwrap_or_default() } else { &source.title };
        view! {
            <li>
                <a href=source.url.clone() target="_blank" rel="noopener noreferrer">{untrusted(title)}</a>
                <small>{untrusted(source.host())}</small>
            </li>
        }
    };
    let (items, is_short): (Vec<_>, _) = (sources.iter().map(item).collect(), sources.len() <= SOURCES_UNFOLDED);
    let heading = format!("{label} ({})", items.len());
    (!items.is_empty()).then(|| view! { <details class="sources" open=is_short><summary class="thinking">{heading}</summary><ol>{items}</ol></details> }.into_any())
}
