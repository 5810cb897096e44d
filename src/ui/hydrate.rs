//! The wasm's entry point.

use leptos::prelude::*;
use wasm_bindgen::prelude::*;

use super::state::drafts;
use super::{BOOT_ID, Boot, Page, app};
use crate::chat::json;

#[wasm_bindgen]
pub fn hydrate() -> Result<(), JsError> {
    console_error_panic_hook::set_once();
    let data = document().get_element_by_id(BOOT_ID).and_then(|element| element.text_content());
    let boot = json::parse(&data.unwrap_or_default()).ok_or_else(|| JsError::new("the page came without its data"))?;
    if let Boot { page: Page::Chat(chat), .. } = &boot {
        drafts::USER.get_or_init(|| chat.user.clone());
    }
    leptos::mount::hydrate_body(move || app(boot));
    // For tests and scripts that must wait until the page responds.
    super::browser::set_root_attribute("data-hydrated", "");
    Ok(())
}
