//! The calls of the server's forms and buttons.

use leptos::prelude::*;
use serde_json::{Map, Value};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlInputElement};

use crate::chat::json;
use crate::ui::{api, browser};

/// Takes over the submission of a form that has `data-call`.
pub fn submitted(event: &web_sys::Event) -> Option<(Element, Map<String, Value>)> {
    let form = Some(event_target::<Element>(event)).filter(|form| form.has_attribute("data-call"))?;
    event.prevent_default();
    let body = body_of(&form)?;
    Some((form, body))
}

pub fn body_of(form: &Element) -> Option<Map<String, Value>> {
    let (fields, mut body) = (form.query_selector_all("[name]").ok()?, Map::new());
    for field in
        (0..fields.length()).filter_map(|index| fields.item(index)).map(JsCast::unchecked_into::<HtmlInputElement>)
    {
        let (name, text) = (field.name(), field.value());
        let value = match &*field.type_() {
            // Boxes with values make a list.
            "checkbox" if field.has_attribute("value") => {
                let earlier = body.get(&name).and_then(Value::as_array).cloned().unwrap_or_default();
                earlier.into_iter().chain(field.checked().then(|| text.into())).collect()
            }
            "checkbox" => field.checked().into(),
            // JavaScript writes it as JSON has it, and a blank as null.
            "number" => json::parse(&js_sys::JSON::stringify(&field.value_as_number().into()).ok()?.as_string()?)?,
            _ if field.has_attribute("data-list") => {
                text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
            }
            _ => text.into(),
        };
        body.insert(name, value);
    }
    Some(body)
}

/// Asks the question of the control, or of a field in it that is filled.
pub fn is_confirmed(control: &Element) -> bool {
    let filled = control.query_selector("[data-confirm]:not(:placeholder-shown)").ok().flatten();
    let question = filled.as_ref().unwrap_or(control).get_attribute("data-confirm");
    question.is_none_or(|question| window().confirm_with_message(&question) == Ok(true))
}

/// Makes the call of a form or a button.
pub async fn send(control: &Element, body: &str) -> api::Result<String> {
    let reply = api::call(&control.get_attribute("data-call").unwrap_or_default(), body).await?;
    let _ = control.remove_attribute(browser::EDITED);
    Ok(reply)
}
