//! JSON Schema validation. The crate changes often, so it is used only here.

use serde_json::Value;

const PROBLEMS_NAMED: usize = 5;

pub struct Schema(jsonschema::Validator);

impl Schema {
    /// Never fetches a `$ref`.
    pub fn compile(schema: &Value) -> Result<Self, String> {
        jsonschema::options().offline().build(schema).map(Self).map_err(|error| error.to_string())
    }

    /// Parses complete text, with no repair, and checks it.
    pub fn parse(&self, text: &str) -> Result<Value, String> {
        let value =
            serde_json::from_str(text).map_err(|error| format!("The arguments are not valid JSON: {error}."))?;
        // Masked, because the value at fault may be megabytes long.
        let describe = |error: jsonschema::ValidationError| match error.instance_path().as_str() {
            "" => error.masked().to_string(),
            path => format!("{path}: {}", error.masked()),
        };
        let problems: Vec<_> = self.0.iter_errors(&value).take(PROBLEMS_NAMED).map(describe).collect();
        if problems.is_empty() {
            Ok(value)
        } else {
            Err(format!("The arguments do not fit the tool's schema: {}.", problems.join("; ")))
        }
    }
}
