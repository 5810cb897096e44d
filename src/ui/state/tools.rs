//! Which tools are on, and what the user allows them.

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::Session;
use super::asking::retrying;
use crate::chat::ServerInfo;
use crate::chat::api::{ApprovalRequest, Decision};
use crate::ui::api;

impl Session {
    /// Reactive.
    pub fn is_tool_on(self, name: &str) -> bool {
        let covers =
            |entry: &String| entry == name || entry.strip_suffix('*').is_some_and(|start| name.starts_with(start));
        self.setup.read().tools.iter().any(covers)
    }

    /// Whether any of its tools is. Reactive.
    pub fn is_server_on(self, server: &ServerInfo) -> bool {
        self.setup.read().tools.iter().any(|entry| entry.starts_with(&server.prefix))
    }

    pub fn toggle_tool(self, name: &str) {
        let (was_on, catalog) = (untrack(|| self.is_tool_on(name)), self.catalog.read_untracked());
        let server = catalog.servers.iter().find(|server| name.starts_with(&server.prefix));
        self.change_setup(&|setup| {
            if let Some(server) = server.filter(|server| setup.tools.contains(&server.all_tools())) {
                setup.tools.retain(|entry| !entry.starts_with(&server.prefix));
                setup.tools.extend(server.tools.iter().map(|tool| tool.name.clone()));
            }
            if was_on { setup.tools.retain(|entry| entry != name) } else { setup.tools.push(name.into()) }
        });
    }

    pub fn toggle_server(self, server: &ServerInfo) {
        let was_on = untrack(|| self.is_server_on(server));
        self.change_setup(&|setup| {
            setup.tools.retain(|entry| !entry.starts_with(&server.prefix));
            setup.tools.extend((!was_on).then(|| server.all_tools()));
        });
    }

    /// The card changes when the feed tells of the decision, as it does on every other device.
    pub fn decide(self, answer: String, call_id: String, decision: Decision) {
        spawn_local(async move {
            let request = ApprovalRequest { call_id, decision };
            self.report(retrying(|| api::decide(&answer, &request)).await);
        });
    }

    pub fn ask_again(self, tool: String) {
        spawn_local(async move {
            self.report(api::ask_again(&tool).await);
            self.refresh_servers().await;
        });
    }

    pub async fn refresh_servers(self) {
        if let Ok(servers) = api::servers().await
            && self.catalog.read_untracked().servers != servers
        {
            self.catalog.write().servers = servers;
        }
    }
}
