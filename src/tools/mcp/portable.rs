//! A tool's schema in a form that no vendor refuses, since one refusal sinks the whole request.

use serde_json::{Map, Value, json};

/// It allows no less than the server's own, against which calls are checked.
pub fn portable(schema: &Map<String, Value>) -> Value {
    let mut schema = schema.clone();
    schema.entry("type").or_insert(json!("object"));
    let mut properties = schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    // OpenAI and Anthropic take no choice at the top.
    for choices in ["anyOf", "oneOf", "allOf"].map(|keyword| schema.shift_remove(keyword)).into_iter().flatten() {
        let named = choices.as_array().into_iter().flatten().filter_map(|choice| choice["properties"].as_object());
        for (name, property) in named.flatten() {
            let known = properties.entry(name).or_insert(property.clone());
            if known != property {
                *known = json!({ "anyOf": [known, property] });
            }
        }
    }
    schema.retain(|keyword, _| !matches!(&**keyword, "not" | "enum"));
    schema.insert("properties".into(), properties.into());
    let mut schema = schema.into();
    add_items(&mut schema);
    schema
}

/// OpenAI refuses a list that does not say what it holds, and Anthropic a tuple in the form of draft 7.
fn add_items(value: &mut Value) {
    let kinds = &value["type"];
    if kinds == "array" || kinds.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == "array")) {
        if value["items"].is_array() {
            value["prefixItems"] = value["items"].take();
        }
        if value["items"].is_null() {
            value["items"] = json!({});
        }
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(add_items),
        Value::Object(fields) => fields.values_mut().for_each(add_items),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_at_the_top_becomes_its_properties() {
        let schema = json!({ "oneOf": [{ "properties": { "by": { "const": 1 }, "ids": { "type": "array" } } },
            { "properties": { "by": { "const": 2 } } }] });
        let expected = json!({ "type": "object", "properties": { "by": { "anyOf": [{ "const": 1 }, { "const": 2 }] },
            "ids": { "type": "array", "items": {} } } });
        assert_eq!(portable(schema.as_object().unwrap()), expected);
    }

    #[test]
    fn a_tuple_takes_the_newer_form_and_a_negation_at_the_top_goes() {
        let pair = json!([{ "type": "number" }, { "type": "string" }]);
        let schema = json!({ "type": "object", "not": { "required": ["at", "ids"] },
            "properties": { "at": { "type": "array", "items": pair }, "ids": { "type": ["array", "null"] } } });
        let expected = json!({ "type": "object", "properties": {
            "at": { "type": "array", "prefixItems": pair, "items": {} },
            "ids": { "type": ["array", "null"], "items": {} } } });
        assert_eq!(portable(schema.as_object().unwrap()), expected);
    }
}
