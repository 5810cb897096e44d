//! The fields of a chunk that we read. Any of them may be absent, null or blank.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

#[derive(Deserialize)]
pub struct Chunk<'a> {
    #[serde(borrow)]
    pub model: Option<Text<'a>>,
    pub choices: Option<Vec<Choice>>,
    pub usage: Option<Value>,
    pub error: Option<IgnoredAny>,
    /// Groq puts `usage` and `error` here.
    pub x_groq: Option<Value>,
    /// Perplexity's sources: with titles, and as bare addresses.
    pub search_results: Option<Value>,
    pub citations: Option<Value>,
}

/// Borrows where it can: serde does not do so for a `Cow` inside an `Option`.
#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

#[derive(Deserialize)]
pub struct Choice {
    pub delta: Option<Delta>,
    pub finish_reason: Option<String>,
}

#[derive(Deserialize)]
pub struct Delta {
    /// A string, or at Mistral an array of `text` and `thinking` items.
    pub content: Option<Value>,
    pub refusal: Option<String>,
    pub reasoning_content: Option<String>,
    pub reasoning: Option<String>,
    /// OpenRouter's signed copy of the reasoning.
    pub reasoning_details: Option<Vec<Value>>,
    /// LiteLLM's, for Claude.
    pub thinking_blocks: Option<Vec<Value>>,
    pub tool_calls: Option<Vec<ToolCall>>,
    pub annotations: Option<Value>,
}

#[derive(Deserialize)]
pub struct ToolCall {
    pub index: Option<i64>,
    pub id: Option<String>,
    pub function: Option<Function>,
    /// Gemini's thought signature.
    pub extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
pub struct Function {
    pub name: Option<String>,
    /// A fragment of JSON text, or at some servers the finished object.
    pub arguments: Option<Value>,
}
