//! The events of an answer's stream.

use serde::{Deserialize, Serialize};

use super::{Failure, Status, ToolCall, ToolResult};

/// Serialises as the event's data; its name travels in SSE's `event:` field.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Event {
    Start(Start),
    Thinking {
        #[serde(skip_serializing_if = "String::is_empty")]
        text: String,
    },
    Delta {
        text: String,
    },
    ToolCall(ToolCall),
    ToolResult(ToolResult),
    Error(Failure),
    Done(Done),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub conversation_id: String,
    pub message_id: String,
    pub parent_id: Option<String>,
    pub model: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Done {
    pub status: Status,
    pub finish_reason: Option<String>,
    pub model: String,
    pub usage: Usage,
    pub cost_usd: Option<f64>,
    pub ttft_ms: Option<u64>,
    pub elapsed_ms: u64,
    /// How long the model reasoned, if it did.
    pub reasoning_ms: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub estimated: bool,
}

impl Usage {
    /// Four bytes of UTF-8 to a token is near the mark for English, code and Hangul alike.
    pub fn estimate(input_bytes: usize, output_bytes: usize) -> Self {
        let tokens = |bytes: usize| bytes.div_ceil(4) as u64;
        Self { input_tokens: tokens(input_bytes), output_tokens: tokens(output_bytes), estimated: true }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            estimated: self.estimated || other.estimated,
        }
    }
}

impl Event {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Start(_) => "start",
            Self::Thinking { .. } => "thinking",
            Self::Delta { .. } => "delta",
            Self::ToolCall(_) => "tool_call",
            Self::ToolResult(_) => "tool_result",
            Self::Error(_) => "error",
            Self::Done(_) => "done",
        }
    }

    /// `None` for an event that this version cannot read, which a client skips.
    pub fn parse(name: &str, data: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Text {
            #[serde(default)]
            text: String,
        }
        let text = || serde_json::from_str::<Text>(data).map(|data| data.text);
        match name {
            "start" => serde_json::from_str(data).map(Self::Start),
            "thinking" => text().map(|text| Self::Thinking { text }),
            "delta" => text().map(|text| Self::Delta { text }),
            "tool_call" => serde_json::from_str(data).map(Self::ToolCall),
            "tool_result" => serde_json::from_str(data).map(Self::ToolResult),
            "error" => serde_json::from_str(data).map(Self::Error),
            "done" => serde_json::from_str(data).map(Self::Done),
            _ => return None,
        }
        .ok()
    }
}
