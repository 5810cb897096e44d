//! The wasm's entry point.

use leptos::prelude::*;
use wasm_bindgen::prelude::*;

use super::{BOOT_ID, app};

#[wasm_bindgen]
pub fn hydrate() -> Result<(), JsError> {
    console_error_panic_hook::set_once();
    let data = document().get_element_by_id(BOOT_ID).and_then(|element| element.text_content());
    let boot = serde_json::from_str(&data.unwrap_or_default())?;
    leptos::mount::hydrate_body(move || app(boot));
    // For tests and scripts that must wait until the page responds.
    super::browser::set_root_attribute("data-hydrated", "");
    Ok(())
}
