//! The wasm's entry point.

use gloo_timers::callback::Timeout;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;

use super::state::drafts;
use super::{BOOT_ID, Boot, Page, Preferences, app, browser};
use crate::chat::json;

/// A browser takes some milliseconds to load its time zones, which the first key press must not wait for.
const ZONE_DELAY_MS: u32 = 500;

#[wasm_bindgen]
pub fn hydrate() -> Result<(), JsError> {
    console_error_panic_hook::set_once();
    let data = document().get_element_by_id(BOOT_ID).and_then(|element| element.text_content());
    let boot = json::parse(&data.unwrap_or_default()).ok_or_else(|| JsError::new("the page came without its data"))?;
    if let Boot { page: Page::Chat(chat), .. } = &boot {
        drafts::USER.get_or_init(|| chat.user.clone());
    }
    leptos::mount::hydrate_body(move || app(boot));
    window_event_listener_untyped("input", |event| _ = mark_edited(&event));
    Timeout::new(ZONE_DELAY_MS, || _ = save_time_zone()).forget();
    // For tests and scripts that must wait until the page responds.
    browser::set_root_attribute("data-hydrated", "");
    Ok(())
}

fn mark_edited(input: &web_sys::Event) -> Option<()> {
    let form = event_target::<web_sys::Element>(input).closest("form[data-call]").ok()??;
    form.set_attribute(browser::EDITED, "").ok()?;
    // A stray click beside the dialog must not throw the text away.
    form.closest("dialog").ok()??.set_attribute("closedby", "closerequest").ok()
}

fn save_time_zone() -> Option<()> {
    let options = js_sys::Intl::DateTimeFormat::default().resolved_options();
    let zone = js_sys::Reflect::get(&options, &"timeZone".into()).ok()?.as_string()?;
    browser::set_cookie(Preferences::ZONE_COOKIE, &zone);
    Some(())
}
