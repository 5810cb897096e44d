//! The components. `style/main.css` has their looks, icons included.

mod actions;
mod attachments;
mod blocks;
mod chat_page;
mod composer;
mod details;
mod dialogs;
mod editor;
mod forms;
mod live_markdown;
mod message;
mod model_picker;
mod notices;
mod options;
mod panel_page;
mod problem_page;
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

use super::text::{Texts, fill};

pub use chat_page::ChatPage;
pub use panel_page::PanelPage;
pub use problem_page::ProblemPage;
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

/// Only the owner may open that page.
fn setup_link(class: &'static str) -> AnyView {
    let session = super::state::session();
    view! { <a class=class href="/setup" hidden=!session.is_owner>{session.texts.manage_connections}</a> }.into_any()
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

fn copy_from(button: &web_sys::Element, text: &str, session: super::state::Session) {
    if copy_with_tick(button, text) {
        session.announcement.set(session.texts.copied);
    }
}

/// Flashes a tick on the button that was clicked. Says whether it worked.
fn copy_with_tick(button: &web_sys::Element, text: &str) -> bool {
    let is_copied = super::browser::copy(text);
    if is_copied {
        let button = button.clone();
        let _ = button.set_attribute("data-copied", "");
        gloo_timers::callback::Timeout::new(1500, move || drop(button.remove_attribute("data-copied"))).forget();
    }
    is_copied
}

/// A chip for each name. A click gives `remove` its index.
fn removable(texts: &Texts, names: Vec<String>, remove: impl Fn(usize) + Copy + 'static) -> AnyView {
    let chip = |(index, name): (usize, &String)| {
        view! { <button type="button" class="chip close" aria-label=fill(texts.remove_file, &[name]) on:click=move |_| remove(index)>{untrusted(name)}</button> }
    };
    names.iter().enumerate().map(chip).collect_view().into_any()
}
