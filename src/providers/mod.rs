//! Talks to model providers. Their formats and keys go no further than this module.

mod call;
mod connection;
mod errors;
mod frames;
pub mod openai_chat;
mod presets;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value;

pub use call::Call;
pub use connection::Connection;
pub use errors::http_failure;
pub use frames::MAX_EVENT_BYTES;
pub use presets::{Endpoint, PRESETS, Preset};

use crate::chat::api::ConnectionInfo;
use crate::chat::{CallFragment, Code, Failure, Message, ToolSpec, Usage};

/// What a model is asked.
pub struct Prompt<'a> {
    /// The branch that leads to the answer.
    pub history: &'a [Message],
    /// The answer itself, which holds any earlier tool rounds.
    pub answer: &'a Message,
    pub tools: &'a [&'a ToolSpec],
}

/// What a decoder finds in a stream.
#[derive(Debug, Clone, PartialEq)]
pub enum Output {
    Text(String),
    Reasoning(String),
    CallFragment(CallFragment),
}

impl Output {
    /// In bytes of text.
    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Reasoning(text) => text.len(),
            Self::CallFragment(fragment) => fragment.arguments.len(),
        }
    }
}

/// What is known of one provider call once it is over, however it ended.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Report {
    pub finish_reason: Option<String>,
    /// The model was cut short, so its tool calls may be incomplete even if they parse.
    pub cut_short: bool,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub cost_usd: Option<f64>,
    pub chunks: u64,
    /// Opaque data that must go back with this turn's tool calls.
    pub echo: Value,
}

pub struct Providers {
    /// The first serves requests that name no connection.
    connections: Vec<Arc<Connection>>,
}

impl Providers {
    /// `default_model` is a model of the first endpoint.
    pub fn new(endpoints: Vec<Endpoint>, mut default_model: Option<String>, idle_timeout: Duration) -> Self {
        let connect = |endpoint| Arc::new(Connection::new(endpoint, default_model.take(), idle_timeout));
        Self { connections: endpoints.into_iter().map(connect).collect() }
    }

    pub fn connection(&self, id: Option<&str>) -> Result<&Arc<Connection>, Failure> {
        let Some(first) = self.connections.first() else {
            return Err(Failure::new(
                Code::NoProvider,
                "No provider is configured. Set OPENAI_BASE_URL or ORCA_ROUTER_API_KEY, and restart Brooklet.",
            ));
        };
        let Some(id) = id else { return Ok(first) };
        self.connections.iter().find(|connection| connection.id() == id).ok_or_else(|| {
            let ids: Vec<_> = self.connections.iter().map(|connection| connection.id()).collect();
            Failure::new(Code::BadRequest, format!("There is no such connection. Use one of: {}.", ids.join(", ")))
        })
    }

    /// What is known without waiting for a provider.
    pub fn known(&self) -> Vec<ConnectionInfo> {
        self.connections.iter().map(|connection| connection.info(None)).collect()
    }

    /// Asks each provider whose list of models is missing or old.
    pub async fn refreshed(&self) -> Vec<ConnectionInfo> {
        let refresh = async |connection: &Connection| connection.info(connection.refresh_models().await.err());
        join_all(self.connections.iter().map(|connection| refresh(connection))).await
    }
}
