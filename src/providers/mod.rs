//! Talks to model providers. Their formats and keys go no further than this module.

mod call;
mod connection;
mod decoder;
mod endpoint;
mod errors;
mod facts;
mod frames;
mod listing;
mod media;
mod presets;
mod protocols;
mod remote;
mod strict_schema;
mod think_tags;
pub mod transcript;
mod trial;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::RwLock;

pub use call::{Backend, Call, Extras, Models, Output, Prompt, Report};
pub use connection::Connection;
pub use decoder::Decoder;
pub use endpoint::Endpoint;
pub use errors::http_failure;
pub use facts::{Facts, ModelName, Thinking};
pub use frames::MAX_EVENT_BYTES;
pub use media::{Content, Contents};
pub use presets::{Preset, Quirks};
pub use protocols::Protocol;
use remote::Remote;
pub use think_tags::ThinkTags;

use crate::chat::connecting::BUILTIN;
use crate::chat::{Code, ConnectionInfo, Failure};

/// The connections, which the owner may change while answers run.
pub struct Providers {
    /// The first serves requests that name no connection.
    connections: RwLock<Vec<Arc<Connection>>>,
    settings: Settings,
}

/// What the operator has said of all connections.
#[derive(Clone)]
pub struct Settings {
    pub models: BTreeMap<ModelName, Facts>,
    /// The default model of the first connection.
    pub default_model: Option<String>,
    pub idle_timeout: Duration,
}

impl Providers {
    pub fn new(settings: Settings) -> Self {
        Self { connections: RwLock::default(), settings }
    }

    /// A connection that is not yet in use, and has contacted nothing.
    pub fn remote(&self, endpoint: Endpoint) -> Arc<Connection> {
        let backend = Arc::new(Remote::new(endpoint.clone(), self.settings.idle_timeout));
        let mut connection = self.connect(&endpoint.id, endpoint.name(), backend, endpoint.default_model.clone());
        connection.default_model = connection.default_model.or(endpoint.preset.default_model.clone());
        Arc::new(Connection { endpoint: Some(endpoint), ..connection })
    }

    pub fn built_in(&self, backend: Arc<dyn Backend>, usual_model: String) -> Arc<Connection> {
        let mut connection = self.connect(BUILTIN, "Built-in".into(), backend, None);
        connection.default_model.get_or_insert(usual_model);
        Arc::new(connection)
    }

    /// Takes the place of the connection with the same id, or comes last but before the built-in models.
    pub fn put(&self, connection: Arc<Connection>) {
        let mut connections = self.connections.write();
        match connections.iter_mut().find(|old| old.id == connection.id) {
            Some(old) => *old = connection,
            None => connections.push(connection),
        }
        connections.sort_by_key(|connection| connection.id == BUILTIN);
    }

    pub fn remove(&self, id: &str) {
        self.connections.write().retain(|connection| connection.id != id);
    }

    pub fn all(&self) -> Vec<Arc<Connection>> {
        self.connections.read().clone()
    }

    pub fn ids(&self) -> Vec<String> {
        self.connections.read().iter().map(|connection| connection.id.clone()).collect()
    }

    pub fn connection(&self, id: Option<&str>) -> Result<Arc<Connection>, Failure> {
        let connections = self.connections.read();
        if connections.is_empty() {
            let message = "No model is connected yet. Open /setup in a browser, or set a provider's key or address.";
            return Err(Failure::new(Code::NoProvider, message));
        }
        connections.iter().find(|connection| id.is_none_or(|id| connection.id == id)).cloned().ok_or_else(|| {
            let ids: Vec<_> = connections.iter().map(|connection| &*connection.id).collect();
            Failure::new(
                Code::BadRequest,
                format!("There is no such connection. Pick a model of one of these: {}.", ids.join(", ")),
            )
        })
    }

    /// Asks for each list that is missing or old, and gives what there is after `wait` at the most.
    pub async fn refreshed(&self, wait: Duration) -> Vec<ConnectionInfo> {
        let connections = self.all();
        connections.iter().for_each(Connection::refresh);
        let _ = tokio::time::timeout(wait, join_all(connections.iter().map(|connection| connection.settled()))).await;
        connections.iter().map(|connection| connection.info(|_| true)).collect()
    }

    fn connect(&self, id: &str, name: String, backend: Arc<dyn Backend>, default_model: Option<String>) -> Connection {
        let is_first = self.connections.read().first().is_none_or(|first| first.id == id);
        let default_model = default_model.or(self.settings.default_model.clone().filter(|_| is_first));
        let own = self.settings.models.iter().filter(|(name, _)| name.connection == id);
        let declared = own.map(|(name, facts)| (name.model.clone(), facts.clone())).collect();
        Connection { id: id.into(), name, endpoint: None, backend, declared, default_model, list: Default::default() }
    }
}

/// Whether a connection could have this id: a preset's, with a number after it for a further one of its kind.
fn is_connection_id(id: &str) -> bool {
    let kind = id.rsplit_once('-').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(id, |(kind, _)| kind);
    id.eq_ignore_ascii_case(BUILTIN) || Preset::named(kind).is_some()
}
