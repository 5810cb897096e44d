//! The HTML around the app.

use leptos::nonce::use_nonce;
use leptos::prelude::*;

use super::{BOOT_ID, Boot, Page, app};

/// Runs before the wasm has loaded, so that a stored chat is first seen at its end.
const SCROLL_TO_END: &str = "document.querySelector('.scroller')?.scrollTo(0, 1e9)";

pub fn document(options: LeptosOptions, boot: Boot) -> impl IntoView {
    let chat = if let Page::Chat(data) = &boot.page { data.branch.as_ref() } else { None };
    let title = match &boot.page {
        Page::Panel(panel) => panel.title.clone(),
        _ => super::text::window_title(chat.map(|branch| &branch.summary)),
    };
    let scroll_to_end = chat.map(|_| view! { <script nonce=use_nonce() inner_html=SCROLL_TO_END></script> });
    // Nothing in a script element is escaped, so no `<` may be left that could end it.
    let data = serde_json::to_string(&boot).unwrap_or_default().replace('<', "\\u003c");
    let asset = |name: &str| format!("{}/{name}", boot.assets);
    view! {
        <!DOCTYPE html>
        <html lang=boot.preferences.language.code() data-theme=boot.preferences.theme.code()>
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover, interactive-widget=resizes-content" />
                <meta name="theme-color" media="(prefers-color-scheme: light)" content="#fcfcfa" />
                <meta name="theme-color" media="(prefers-color-scheme: dark)" content="#171a1a" />
                <title inner_html=crate::markdown::escape(&title)></title>
                <link rel="stylesheet" href=asset("pkg/brooklet.css") />
                <link rel="icon" href=asset("icon.svg") />
                <link rel="apple-touch-icon" href=asset("icon-192.png") />
                <link rel="manifest" href=asset("manifest.json") />
                <script type="application/json" id=BOOT_ID inner_html=data></script>
                <AutoReload options=options.clone() />
                <HydrationScripts options root=boot.assets.clone() />
            </head>
            <body>{app(boot.clone())} {scroll_to_end}</body>
        </html>
    }
}
