//! An answer that must fit a JSON Schema. It goes through the same stages as a tool call.

use serde_json::Value;

use crate::chat::{Code, Failure, Message, Part};
use crate::tools::{Schema, Validator};

pub const MAX_SCHEMA_BYTES: usize = 64 * 1024;

/// A schema as a request gives it, as the text that is stored.
pub(super) fn text_of(schema: Value) -> String {
    match schema {
        Value::String(text) => text,
        schema => format!("{schema:#}"),
    }
}

pub(super) async fn compile(validator: &Validator, text: &str) -> Result<Schema, Failure> {
    let refuse = |problem: String| Failure::new(Code::BadRequest, format!("The schema is {problem}"));
    let source: Value = serde_json::from_str(text.trim_prefix('\u{feff}'))
        .map_err(|error| refuse(format!("not valid JSON: {error}.")))?;
    if !source.is_object() {
        return Err(refuse("not a JSON object.".into()));
    }
    if source.to_string().len() > MAX_SCHEMA_BYTES {
        return Err(Failure::new(
            Code::TooLarge,
            format!("The schema is over {} KiB. Shorten it.", MAX_SCHEMA_BYTES >> 10),
        ));
    }
    validator.compile_confined(source).await.map_err(refuse)
}

/// What the model wrote after its last tool round.
pub(super) fn final_text(answer: &Message) -> String {
    let last_round = answer.parts.rsplit(|part| matches!(part, Part::Handover(_))).next().unwrap_or_default();
    last_round.iter().filter_map(|part| if let Part::Text(text) = part { Some(&**text) } else { None }).collect()
}

pub(super) async fn judge(schema: &Schema, text: &str) -> Result<Value, Failure> {
    schema.parse(text).await.map_err(|problem| Failure::new(Code::InvalidOutput, format!("The answer is {problem}")))
}

pub(super) fn cut_short() -> Failure {
    Failure::new(
        Code::InvalidOutput,
        "The answer was cut off, by a length limit or a content filter, before it was whole.",
    )
}
