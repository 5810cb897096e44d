//! Makes one call. It is never made again: after a failure, nobody knows whether it took effect.

use std::sync::Arc;

use rmcp::model::{CallToolRequestParams, CallToolResponse};
use rmcp::{Peer, RoleClient};
use serde_json::Value;

use super::connect::describe;
use super::content;
use super::server::Server;
use crate::tools::Outcome;

/// Between the steps of a call that its server finishes in several.
const STEP_PAUSE: std::time::Duration = std::time::Duration::from_millis(200);

pub struct Caller {
    pub(super) server: Arc<Server>,
    /// The server's own name for the tool.
    pub(super) name: String,
}

impl Caller {
    pub fn is_preapproved(&self) -> bool {
        self.server.declaration.auto_approve.contains(&self.name)
    }

    pub async fn call(&self, arguments: Value) -> Result<Outcome, String> {
        let Server { declaration, call_timeout, status, recheck, .. } = &*self.server;
        let peer = status.read().peer.clone();
        let peer = peer.ok_or_else(|| format!("The server {} is down, so the call was not made.", declaration.name))?;
        let cause = match tokio::time::timeout(*call_timeout, self.exchange(&peer, arguments)).await {
            Ok(Ok(mut outcome)) => {
                // Sources go into shared links, and an address with its key hidden would lead nowhere.
                outcome.sources.retain(|source| !declaration.has_key(&source.url));
                outcome.sources.iter_mut().for_each(|source| source.title = declaration.without_keys(&source.title));
                return Ok(Outcome { text: content::cut(declaration.without_keys(&outcome.text)), ..outcome });
            }
            Ok(Err(cause)) => content::cut(declaration.redact(&cause)),
            Err(_) => format!("It took over {call_timeout:?} (BROOKLET_TOOL_TIMEOUT), and was cancelled."),
        };
        recheck.notify_one();
        Err(format!("The server {} gave no result. {cause}", declaration.name))
    }

    async fn exchange(&self, peer: &Peer<RoleClient>, arguments: Value) -> Result<Outcome, String> {
        let mut request = CallToolRequestParams::new(self.name.clone());
        if let Value::Object(arguments) = arguments {
            request.arguments = Some(arguments);
        }
        loop {
            match peer.call_tool_once(request.clone()).await.map_err(|error| describe(&error))? {
                CallToolResponse::Complete(result) => return Ok(content::outcome(result)),
                CallToolResponse::InputRequired(step)
                    if step.request_state.is_some()
                        && step.input_requests.as_ref().is_none_or(|asks| asks.is_empty()) =>
                {
                    request.request_state = step.request_state;
                    tokio::time::sleep(STEP_PAUSE).await;
                }
                _ => return Err("It asks for input that Brooklet cannot give.".into()),
            }
        }
    }
}
