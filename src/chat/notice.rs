//! What the server has to say about an answer, beside the model's words.

use serde::{Deserialize, Serialize};

use super::Code;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Notice {
    /// `model` failed for now, and is asked again after the wait.
    Retrying { model: String, cause: Code, wait_ms: u64 },
    /// The model before this one kept failing, so this one answers in its place.
    Fallback { connection: String, model: String, cause: Code },
    /// The oldest `messages` were left out, to fit a `context` of so many tokens, or after the model refused them all.
    Trimmed { messages: usize, context: Option<u64> },
    /// The tools of these MCP servers were switched on, and could not be offered.
    ToolsMissing { servers: Vec<String> },
    /// The model was told only the names of so many files: it cannot read them, or there are too many.
    FilesLeftOut { files: usize },
    /// The built-in model is writing another answer.
    Queued,
    /// The built-in model is being read from disk.
    Loading,
    /// The built-in model is reading the part of the chat that is new to it.
    Reading { tokens: usize },
}

impl Notice {
    /// Whether it holds only until the next event.
    pub fn is_wait(&self) -> bool {
        matches!(self, Self::Retrying { .. } | Self::Queued | Self::Loading | Self::Reading { .. })
    }
}
