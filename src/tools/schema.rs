//! JSON Schema validation, for tool calls and structured answers alike. The crate is used only here.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::confined::{Confined, Job, Trouble};

const PROBLEMS_NAMED: usize = 5;
const MAX_PROBLEM_BYTES: usize = 400;
/// Readers stop at 128 levels, and a value is stored and sent inside several others.
const MAX_DEPTH: usize = 64;
pub(crate) const JOB: Job = Job { name: "apply-schema", time_limit: Duration::from_secs(5), work: apply_in_child };

/// Compiles schemas.
#[derive(Clone)]
pub struct Validator(Arc<Confined>);

pub struct Schema {
    pub source: Arc<Value>,
    /// For a user's schema, and one with references, which the library follows until the stack overflows.
    child: Option<Arc<Confined>>,
}

impl Validator {
    /// `program` is our own binary.
    pub fn new(program: PathBuf) -> Self {
        Self(Arc::new(Confined::new(&JOB, program)))
    }

    /// For a tool's schema. Never fetches a `$ref`. The error follows "The schema is".
    pub async fn compile(&self, source: Value) -> Result<Schema, String> {
        self.compile_in(has_references(&source), source).await
    }

    /// For a user's, whose patterns and alternatives can take gigabytes without any reference.
    pub async fn compile_confined(&self, source: Value) -> Result<Schema, String> {
        self.compile_in(true, source).await
    }

    async fn compile_in(&self, a_child: bool, source: Value) -> Result<Schema, String> {
        if is_too_deep(&source) {
            return Err(too_deep());
        }
        let schema = Schema { child: a_child.then(|| self.0.clone()), source: Arc::new(source) };
        schema.apply(None).await.map(|()| schema)
    }
}

impl Schema {
    /// For one of our own.
    pub(super) fn trusted(source: Value) -> Self {
        Self { source: Arc::new(source), child: None }
    }

    /// Parses complete text, with no repair, and checks it. The error follows "They are" or "It is".
    pub async fn parse(&self, text: &str) -> Result<Value, String> {
        let value = Arc::new(serde_json::from_str(text).map_err(|error| format!("not valid JSON: {error}."))?);
        if is_too_deep(&value) {
            return Err(too_deep());
        }
        if let Some(number) = oversized_integer(text) {
            return Err(shorten(format!(
                "not exact: a whole number of over 64 bits must be a string, and {number} is not."
            )));
        }
        self.apply(Some(value.clone())).await.map(|()| Arc::unwrap_or_clone(value))
    }

    async fn apply(&self, value: Option<Arc<Value>>) -> Result<(), String> {
        let source = self.source.clone();
        let verdict = match &self.child {
            Some(child) => {
                let output = child.run(json!([*source, value.as_deref().as_slice()]).to_string().as_bytes()).await;
                output.and_then(|output| serde_json::from_slice(&output).map_err(|_| Trouble::Died))
            }
            None => {
                tokio::task::spawn_blocking(move || apply(&source, value.as_deref())).await.map_err(|_| Trouble::Died)
            }
        };
        verdict.map_err(|trouble| match trouble {
            Trouble::NotStarted => "unchecked, through a fault of the server's. Its log has the cause.",
            Trouble::TookTooLong | Trouble::Died => "too costly to check. Simplify the schema.",
        })?
    }
}

fn apply_in_child(input: Vec<u8>) -> io::Result<Vec<u8>> {
    let (source, values): (Value, Vec<Value>) = serde_json::from_slice(&input)?;
    Ok(serde_json::to_vec(&apply(&source, values.first()))?)
}

/// With no value, it checks only the schema.
fn apply(source: &Value, value: Option<&Value>) -> Result<(), String> {
    let validator = jsonschema::options().offline().build(source);
    let validator = validator.map_err(|error| shorten(format!("broken at {}: {error}", path_of(&error))))?;
    // Masked, because the value at fault may be megabytes long.
    let describe = |error: jsonschema::ValidationError| {
        shorten(format!("at {}, rule `{}`: {}", path_of(&error), error.kind().keyword(), error.masked()))
    };
    let errors = value.into_iter().flat_map(|value| validator.iter_errors(value));
    let problems: Vec<_> = errors.take(PROBLEMS_NAMED).map(describe).collect();
    if problems.is_empty() { Ok(()) } else { Err(format!("not valid for the schema: {}.", problems.join("; "))) }
}

fn has_references(schema: &Value) -> bool {
    let is_reference = |key: &String| matches!(&**key, "$ref" | "$dynamicRef" | "$recursiveRef");
    match schema {
        Value::Array(items) => items.iter().any(has_references),
        Value::Object(fields) => fields.keys().any(is_reference) || fields.values().any(has_references),
        _ => false,
    }
}

fn too_deep() -> String {
    format!("nested over {MAX_DEPTH} levels deep.")
}

fn path_of<'a>(error: &'a jsonschema::ValidationError) -> &'a str {
    Some(error.instance_path().as_str()).filter(|path| !path.is_empty()).unwrap_or("the top level")
}

fn shorten(mut text: String) -> String {
    if text.len() > MAX_PROBLEM_BYTES {
        text.replace_range(text.floor_char_boundary(MAX_PROBLEM_BYTES).., "…");
    }
    text
}

pub fn is_too_deep(value: &Value) -> bool {
    is_deeper_than(MAX_DEPTH, value)
}

fn is_deeper_than(levels: usize, value: &Value) -> bool {
    let is_deeper = |inner| levels == 0 || is_deeper_than(levels - 1, inner);
    match value {
        Value::Array(items) => items.iter().any(is_deeper),
        Value::Object(fields) => fields.values().any(is_deeper),
        _ => false,
    }
}

/// In valid JSON. The parser would round it, and a tool would get another id than the model sent.
fn oversized_integer(json: &str) -> Option<&str> {
    let (mut in_string, mut is_escaped) = (false, false);
    let ends_a_number = |c: char| {
        in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        in_string || !(c.is_ascii_digit() || matches!(c, '-' | '+' | '.' | 'e' | 'E'))
    };
    let is_integer = |word: &&str| word.len() > 1 && word.trim_prefix('-').bytes().all(|byte| byte.is_ascii_digit());
    json.split(ends_a_number)
        .filter(is_integer)
        .find(|word| word.parse::<i64>().is_err() && word.parse::<u64>().is_err())
}
