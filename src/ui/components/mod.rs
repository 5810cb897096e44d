//! The components. `style/main.css` has their looks, icons included.

mod actions;
mod attachments;
mod blocks;
mod chat_page;
mod composer;
mod details;
mod dialogs;
mod editor;
mod live_markdown;
mod message;
mod model_picker;
mod notices;
mod options;
mod plain_pages;
mod progress;
mod results;
mod selection;
mod settings;
mod setup;
mod sidebar;
mod thread;
mod tool_card;
mod tool_picker;
mod welcome;

use leptos::prelude::*;

pub use chat_page::ChatPage;
pub use plain_pages::{ProblemPage, SignInPage};
#[cfg(feature = "ssr")]
pub use results::source_list;
pub use setup::SetupPage;

/// A button that shows only the icon that its class names.
fn icon_button(
    class: &'static str,
    label: &'static str,
    on_click: impl FnMut(web_sys::MouseEvent) + 'static,
) -> AnyView {
    view! { <button type="button" class=class aria-label=label title=label on:click=on_click></button> }.into_any()
}

fn text_button(class: &'static str, label: &'static str, on_click: impl Fn() + 'static) -> AnyView {
    view! { <button type="button" class=class on:click=move |_| on_click()>{label}</button> }.into_any()
}

/// A button that opens one of the server's parts in the dialog.
fn sheet_button(class: &'static str, label: &'static str, part: &'static str) -> AnyView {
    view! { <button type="button" class=class data-sheet=part>{label}</button> }.into_any()
}

/// An icon that calls the API, as `actions.rs` describes.
fn call_button(class: &'static str, label: &'static str, call: String, body: String, then: &'static str) -> AnyView {
    view! { <button type="button" class=class aria-label=label title=label data-call=call data-body=body data-then=then></button> }.into_any()
}

/// What is in it exists only while it is open.
fn popover(id: &'static str, label: &'static str, content: impl Fn() -> AnyView + Send + 'static) -> AnyView {
    let is_open = RwSignal::new(false);
    let toggle =
        move |event| is_open.set(event_target::<web_sys::Element>(&event).matches(":popover-open") == Ok(true));
    view! {
        <div id=id class="panel" popover="auto" role="dialog" aria-label=label on:toggle=toggle>
            {move || is_open.get().then(|| untrack(&content))}
        </div>
    }
    .into_any()
}

/// Text from a user, a model or a tool. As a text node, a lone NUL would vanish from the HTML and break hydration.
fn untrusted(text: &str) -> AnyView {
    view! { <span inner_html=crate::markdown::escape(text)></span> }.into_any()
}

/// Flashes a tick on the button that was clicked.
fn copy_from(button: &web_sys::Element, text: &str, session: super::state::Session) {
    if super::browser::copy(text) {
        session.announcement.set(session.texts.copied);
        let button = button.clone();
        let _ = button.set_attribute("data-copied", "");
        gloo_timers::callback::Timeout::new(1500, move || drop(button.remove_attribute("data-copied"))).forget();
    }
}
