//! The events of an answer's stream.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Billing, Failure, Notice, Source, Status, ToolCall, ToolResult, Usage, json};

/// Its name travels in SSE's `event:` field, and only its data is JSON.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(!untagged, tag = "event", content = "data", rename_all = "snake_case"))]
#[serde(untagged)]
pub enum Event {
    Start(Start),
    Notice(Notice),
    Thinking {
        #[serde(skip_serializing_if = "String::is_empty")]
        text: String,
    },
    Delta {
        text: String,
    },
    ToolCall(ToolCall),
    ToolResult(ToolResult),
    Source(Source),
    Structured {
        value: Value,
    },
    Error(Failure),
    Done(Done),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Start {
    pub conversation_id: String,
    /// The answer.
    pub message_id: String,
    /// The user's message.
    pub parent_id: Option<String>,
    pub model: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Done {
    pub status: Status,
    pub finish_reason: Option<String>,
    /// The one that answered.
    pub model: String,
    pub usage: Usage,
    /// Null if it is unknown.
    pub cost_usd: Option<f64>,
    pub ttft_ms: Option<u64>,
    pub elapsed_ms: u64,
    /// How long the model reasoned, if it did.
    pub reasoning_ms: Option<u64>,
    /// Set where we closed a connection to a provider that had not finished.
    pub billing_after_stop: Option<Billing>,
}

/// Why a provider ended an answer before the model had.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    Length,
    Filter,
}

impl Cut {
    pub fn of(finish_reason: Option<&str>) -> Option<Self> {
        match finish_reason? {
            "length" | "model_length" | "max_tokens" => Some(Self::Length),
            "content_filter" => Some(Self::Filter),
            _ => None,
        }
    }
}

impl Done {
    pub fn cut(&self) -> Option<Cut> {
        Cut::of(self.finish_reason.as_deref())
    }
}

impl Event {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Start(_) => "start",
            Self::Notice(_) => "notice",
            Self::Thinking { .. } => "thinking",
            Self::Delta { .. } => "delta",
            Self::ToolCall(_) => "tool_call",
            Self::ToolResult(_) => "tool_result",
            Self::Source(_) => "source",
            Self::Structured { .. } => "structured",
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
        #[derive(Deserialize)]
        struct Structured {
            value: Value,
        }
        let text = || json::parse::<Text>(data).map(|data| data.text);
        match name {
            "start" => json::parse(data).map(Self::Start),
            "notice" => json::parse(data).map(Self::Notice),
            "thinking" => text().map(|text| Self::Thinking { text }),
            "delta" => text().map(|text| Self::Delta { text }),
            "tool_call" => json::parse(data).map(Self::ToolCall),
            "tool_result" => json::parse(data).map(Self::ToolResult),
            "source" => json::parse(data).map(Self::Source),
            "structured" => json::parse(data).map(|data: Structured| Self::Structured { value: data.value }),
            "error" => json::parse(data).map(Self::Error),
            "done" => json::parse(data).map(Self::Done),
            _ => None,
        }
    }
}
