//! The part of JSON Schema that OpenAI and Anthropic enforce. They refuse a schema that goes beyond it.

use serde_json::{Map, Value};

/// Without these a schema would describe another shape, and not just a wider one.
const SHAPING: [&str; 6] = ["allOf", "if", "patternProperties", "prefixItems", "dependentSchemas", "$dynamicRef"];
const KEPT: [&str; 6] = ["type", "required", "enum", "const", "$ref", "description"];

/// The schema with its objects closed and its bounds left out, or `None` if its shape cannot be put so.
/// The model still reads the whole schema in its prompt, and the answer is checked against that.
pub fn closed(schema: &Value) -> Option<Value> {
    let each = |schemas: &Value| -> Option<Value> {
        match schemas {
            Value::Object(named) => named.iter().map(|(name, schema)| Some((name.clone(), closed(schema)?))).collect(),
            other => other.as_array()?.iter().map(closed).collect(),
        }
    };
    let mut kept = Map::new();
    for (keyword, value) in schema.as_object()? {
        let (keyword, value) = match &**keyword {
            "properties" | "$defs" | "definitions" | "anyOf" => (&**keyword, each(value)?),
            "oneOf" => ("anyOf", each(value)?),
            "items" => ("items", closed(value)?),
            "additionalProperties" if *value != false => return None,
            // OpenAI takes nothing beside a reference.
            "description" if schema["$ref"].is_string() => continue,
            keyword if SHAPING.contains(&keyword) => return None,
            keyword if KEPT.contains(&keyword) => (keyword, value.clone()),
            _ => continue,
        };
        kept.insert(keyword.into(), value);
    }
    let is =
        |kind: &str| schema["type"] == kind || schema["type"].as_array().is_some_and(|all| all.contains(&kind.into()));
    if is("object") {
        // Closed, it could only be empty, or could have none of the properties of its choices.
        if kept.get("properties")?.as_object()?.is_empty() || kept.contains_key("anyOf") || kept.contains_key("$ref") {
            return None;
        }
        kept.insert("additionalProperties".into(), false.into());
    }
    let has_shape = ["type", "enum", "const", "$ref", "anyOf"].iter().any(|keyword| kept.contains_key(*keyword));
    (has_shape && (!is("array") || kept.contains_key("items"))).then_some(kept.into())
}

/// OpenAI also wants an object at the top, and no optional field.
pub fn for_openai(schema: &Value) -> Option<Value> {
    closed(schema).filter(|closed| closed["type"] == "object" && requires_all(closed))
}

fn requires_all(value: &Value) -> bool {
    let required = value["required"].as_array().map_or(0, Vec::len);
    match value {
        Value::Object(_)
            if value["additionalProperties"] == false
                && value["properties"].as_object().map(Map::len) != Some(required) =>
        {
            false
        }
        Value::Object(fields) => fields.values().all(requires_all),
        Value::Array(items) => items.iter().all(requires_all),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn bounds_go_and_properties_of_the_same_names_stay() {
        let number = json!({ "type": "number", "minimum": 0 });
        let schema = json!({ "$schema": "x", "type": "object", "required": ["minimum", "if"], "properties": {
            "minimum": number, "if": { "type": "array", "minItems": 2, "items": { "oneOf": [number] } } } });
        let number = json!({ "type": "number" });
        let expected = json!({ "type": "object", "required": ["minimum", "if"], "additionalProperties": false,
            "properties": { "minimum": number, "if": { "type": "array", "items": { "anyOf": [number] } } } });
        assert_eq!(for_openai(&schema), Some(expected));
    }

    #[test]
    fn a_shape_that_would_change_is_not_closed() {
        for inner in [
            json!(true),
            json!({}),
            json!({ "type": "object" }),
            json!({ "type": "array" }),
            json!({ "type": "object", "properties": {} }),
            json!({ "type": "object", "properties": { "b": { "const": 1 } }, "oneOf": [{ "type": "string" }] }),
            json!({ "type": "object", "properties": {}, "additionalProperties": { "type": "string" } }),
            json!({ "allOf": [{ "type": "string" }] }),
        ] {
            assert_eq!(closed(&json!({ "type": "object", "properties": { "a": inner } })), None, "{inner}");
        }
    }

    #[test]
    fn a_reference_stands_alone() {
        let schema = json!({ "type": "object", "required": ["a"], "$defs": { "A": { "type": "string" } },
            "properties": { "a": { "$ref": "#/$defs/A", "description": "One" } } });
        assert_eq!(for_openai(&schema).unwrap()["properties"]["a"], json!({ "$ref": "#/$defs/A" }));
    }

    #[test]
    fn an_optional_field_suits_only_anthropic() {
        let inner = json!({ "type": ["object", "null"], "properties": { "b": { "type": "string" } } });
        let schema = json!({ "type": "object", "properties": { "a": inner }, "required": ["a"] });
        assert_eq!((closed(&schema).is_some(), for_openai(&schema)), (true, None));
    }
}
