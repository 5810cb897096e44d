//! The JSON bodies with which the owner manages connections and built-in models.

use serde::{Deserialize, Serialize};

use super::Failure;

/// All that the set-up page shows.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Overview {
    pub connections: Vec<ConnectionRow>,
    pub presets: Vec<PresetInfo>,
    /// Null in a build without the built-in model.
    pub builtin: Option<Shelf>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ConnectionRow {
    pub id: String,
    pub name: String,
    pub preset: String,
    /// Null for one from the server's settings, whose address may hold credentials. It cannot be changed here.
    pub url: Option<String>,
    pub model: Option<String>,
    pub has_key: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PresetInfo {
    pub id: String,
    pub name: String,
    /// A server that the owner runs, which may need no key.
    pub local: bool,
    /// Blank where it has no usual address.
    pub url: String,
    pub example_url: String,
    /// It has no list of models.
    pub needs_model: bool,
}

// Holds a key, and so is not `Debug`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ConnectionRequest {
    pub preset: String,
    /// By default, the preset's.
    pub url: Option<String>,
    /// Left out of a change, the saved one is kept, unless the address has changed. A blank one is none.
    pub key: Option<String>,
    /// The default model.
    pub model: Option<String>,
}

/// A connection that has passed its test.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Connected {
    pub id: String,
    /// The default.
    pub model: String,
    pub model_count: usize,
}

/// The built-in models: those on offer, and the owner's own.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Shelf {
    pub models: Vec<ShelfItem>,
    /// The last installation, unless it has succeeded or been cancelled.
    pub job: Option<Installation>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ShelfItem {
    pub id: String,
    pub name: String,
    /// Null for one of the owner's own.
    pub download_bytes: Option<u64>,
    pub installed: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Installation {
    pub id: String,
    /// Of the download. Once they are equal, the model is being checked and converted.
    pub done_bytes: u64,
    pub total_bytes: u64,
    pub error: Option<Failure>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct InstallRequest {
    /// The id of a model on offer, or the path of a GGUF file or a model's folder on the server.
    pub source: String,
}

/// The id of the connection that serves the built-in models.
pub const BUILTIN: &str = "builtin";
