//! The connections and models that can be chosen, as clients see them.

use serde::{Deserialize, Serialize};

use super::{Effort, Failure, ServerInfo};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Catalog {
    /// The default comes first.
    pub connections: Vec<ConnectionInfo>,
    /// The built-in ones.
    pub tools: Vec<String>,
    pub servers: Vec<ServerInfo>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ConnectionInfo {
    pub id: String,
    pub name: String,
    /// The default comes first.
    pub models: Vec<ModelInfo>,
    /// A newer list has been asked for, and has not come yet.
    pub loading: bool,
    /// Why the last try to fetch the list failed.
    pub error: Option<Failure>,
}

/// What is unknown is null.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ModelInfo {
    pub id: String,
    pub name: Option<String>,
    /// In tokens, as is `max_output`.
    pub context: Option<u64>,
    pub max_output: Option<u64>,
    pub tools: Option<bool>,
    pub vision: Option<bool>,
    /// It takes a PDF as a file.
    pub pdf: Option<bool>,
    pub temperature: Option<bool>,
    pub efforts: Vec<Effort>,
    pub price: Option<Price>,
}

/// In US dollars for a million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// By default, these two are the price of other input.
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Catalog {
    /// A tool of a server that is down counts, and one of a server that has been removed does not.
    pub fn has_tool(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool == name) || self.servers.iter().any(|server| name.starts_with(&server.prefix))
    }

    /// A blank connection or model stands for the default.
    pub fn find(&self, connection: &str, model: &str) -> Option<(&ConnectionInfo, Option<&ModelInfo>)> {
        let connection = self.connections.iter().find(|known| connection.is_empty() || known.id == connection)?;
        Some((connection, connection.models.iter().find(|known| model.is_empty() || known.id == model)))
    }
}
