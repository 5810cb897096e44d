//! A tool call at each of its stages: offered, arriving in fragments, judged, and answered.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::FileInfo;

/// A tool as it is described to a model.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

/// One piece of a call as a provider sent it. Blank ids and names are `None`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CallFragment {
    pub index: Option<i64>,
    pub id: Option<String>,
    pub name: Option<String>,
    pub arguments: String,
    /// Opaque data that the provider wants back with this call.
    pub echo: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    #[serde(flatten)]
    pub state: CallState,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum CallState {
    Receiving,
    /// It becomes ready if the user allows it. If they refuse, it gets a result in this state.
    NeedsApproval {
        arguments: Value,
    },
    Ready {
        arguments: Value,
    },
    Invalid {
        reason: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ToolResult {
    pub id: String,
    pub ok: bool,
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<FileInfo>,
}

impl CallState {
    /// They have passed validation.
    pub fn arguments(&self) -> Option<&Value> {
        match self {
            Self::NeedsApproval { arguments } | Self::Ready { arguments } => Some(arguments),
            Self::Receiving | Self::Invalid { .. } => None,
        }
    }
}
