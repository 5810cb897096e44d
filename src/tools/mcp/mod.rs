//! The client of the MCP servers that the operator has declared. rmcp is used only in this folder.

mod caller;
mod connect;
mod content;
mod declaration;
mod names;
mod portable;
mod server;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::task::JoinHandle;

pub(super) use caller::Caller;
pub use content::MAX_RESULT_BYTES;
pub use declaration::{Declaration, Transport};
use server::Server;

use super::{Tool, Validator};
use crate::chat::{ServerInfo, ServerState};

#[derive(Clone)]
pub struct Settings {
    pub servers: Vec<Declaration>,
    /// For one call.
    pub timeout: Duration,
}

pub struct Servers {
    all: Vec<Arc<Server>>,
    supervisors: Mutex<Vec<JoinHandle<()>>>,
}

impl Servers {
    /// Returns at once. Each server comes up in its own time.
    pub(super) fn start(settings: &Settings, validator: &Validator) -> Self {
        let server =
            |declaration: &Declaration| Arc::new(Server::new(declaration.clone(), settings.timeout, validator.clone()));
        let all: Vec<_> = settings.servers.iter().map(server).collect();
        let supervisors = all.iter().map(|server| tokio::spawn(server.clone().supervise())).collect();
        Self { all, supervisors: Mutex::new(supervisors) }
    }

    /// `allowed` are the tools that the user has allowed for good.
    pub fn info(&self, allowed: &HashSet<String>) -> Vec<ServerInfo> {
        self.all.iter().map(|server| server.info(allowed)).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Returns once every child has ended.
    pub async fn shut_down(&self) {
        self.all.iter().for_each(|server| server.stop());
        let supervisors = std::mem::take(&mut *self.supervisors.lock());
        join_all(supervisors).await;
    }

    /// The name of the server whose prefix a tool's name has.
    pub fn server_of(&self, tool: &str) -> Option<&str> {
        self.all.iter().find(|server| tool.starts_with(&server.prefix)).map(|server| &*server.declaration.name)
    }

    pub(super) fn wildcards(&self) -> Vec<String> {
        self.all.iter().map(|server| server.wildcard()).collect()
    }

    /// The tools that are named, and the servers that lack any of them.
    pub(super) fn select(&self, names: &[String]) -> (Vec<Arc<Tool>>, Vec<String>) {
        let (mut tools, mut missing) = (Vec::new(), Vec::new());
        for server in &self.all {
            let mut wanted: HashSet<_> = names.iter().filter(|name| name.starts_with(&server.prefix)).collect();
            let status = server.status.read();
            if matches!(status.state, ServerState::Ready | ServerState::Slow) {
                let wants_all = wanted.remove(&server.wildcard());
                let listed = status.tools.iter().map(|listed| &listed.tool);
                tools.extend(listed.filter(|tool| wanted.remove(&tool.spec.name) || wants_all).cloned());
            }
            if !wanted.is_empty() {
                missing.push(server.declaration.name.clone());
            }
        }
        (tools, missing)
    }
}
