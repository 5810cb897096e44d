//! MCP servers and their tools, as clients see them.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ServerInfo {
    pub name: String,
    /// How the names of its tools begin. With `*` after it, it names them all.
    pub prefix: String,
    pub state: ServerState,
    /// Why it is down, or which of its tools cannot be used.
    pub problem: Option<String>,
    /// Those that it last listed.
    pub tools: Vec<ToolInfo>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ServerState {
    #[default]
    Starting,
    Ready,
    /// It is late with a reply.
    Slow,
    /// It will be tried again.
    Down,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ToolInfo {
    pub name: String,
    pub title: String,
    pub description: String,
    /// The user has chosen not to be asked about its calls.
    pub always_allowed: bool,
}

impl ServerInfo {
    pub fn all_tools(&self) -> String {
        format!("{}*", self.prefix)
    }
}
