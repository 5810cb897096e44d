//! Keeps one server up: connects, lists its tools, checks on it, and starts it again when it fails.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use rmcp::model::ErrorCode;
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::sync::{Notify, SetOnce};
use tokio::time::{sleep, timeout};

use super::connect::{Handler, LastWords, connect, describe};
use super::portable::portable;
use super::{Caller, Declaration, names};
use crate::chat::{ServerInfo, ServerState, ToolInfo, ToolSpec};
use crate::tools::{Runner, Tool, Validator};

/// `npx` and `uvx` may have to download the server first.
const START_LIMIT: Duration = Duration::from_secs(180);
const CHECK_INTERVAL: Duration = Duration::from_secs(60);
const SLOW: Duration = Duration::from_secs(3);
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// Lets a child's stderr catch up with its end, and bounds how often a server can have us list its tools.
const PAUSE: Duration = Duration::from_millis(100);
/// Models get descriptions whole.
const MAX_SHOWN_BYTES: usize = 300;

pub struct Server {
    pub declaration: Declaration,
    pub prefix: String,
    pub call_timeout: Duration,
    pub(super) status: RwLock<Status>,
    /// Brings the next check forward.
    pub recheck: Arc<Notify>,
    stopped: SetOnce<()>,
    validator: Validator,
}

#[derive(Default)]
pub(super) struct Status {
    pub state: ServerState,
    pub peer: Option<Peer<RoleClient>>,
    pub tools: Vec<Listed>,
    problem: Option<String>,
}

pub(super) struct Listed {
    pub tool: Arc<Tool>,
    title: String,
}

impl Server {
    pub fn new(declaration: Declaration, call_timeout: Duration, validator: Validator) -> Self {
        let (prefix, stopped) = (names::prefix(&declaration.name), SetOnce::new());
        Self {
            declaration,
            prefix,
            call_timeout,
            status: RwLock::default(),
            recheck: Arc::default(),
            stopped,
            validator,
        }
    }

    pub fn wildcard(&self) -> String {
        format!("{}*", self.prefix)
    }

    pub fn info(&self, allowed: &HashSet<String>) -> ServerInfo {
        let tool = |Listed { tool, title }: &Listed| ToolInfo {
            name: tool.spec.name.clone(),
            title: beginning(title),
            description: beginning(&tool.spec.description),
            always_allowed: allowed.contains(&tool.spec.name),
        };
        let Status { state, problem, tools, .. } = &*self.status.read();
        let (name, prefix) = (self.declaration.name.clone(), self.prefix.clone());
        ServerInfo { name, prefix, state: *state, problem: problem.clone(), tools: tools.iter().map(tool).collect() }
    }

    pub fn stop(&self) {
        let _ = self.stopped.set(());
    }

    pub async fn supervise(self: Arc<Self>) {
        let mut wait = FIRST_WAIT;
        loop {
            let (started, last_words) = (Instant::now(), LastWords::default());
            let Err(cause) = self.run_session(&last_words).await else { break };
            // One that fails soon after each start is given longer and longer.
            if started.elapsed() > LONGEST_WAIT {
                wait = FIRST_WAIT;
            }
            sleep(PAUSE).await;
            self.mark_down(&cause, &last_words);
            if timeout(wait, self.stopped.wait()).await.is_ok() {
                break;
            }
            wait = (wait * 2).min(LONGEST_WAIT);
        }
        // The tools point back at the server.
        *self.status.write() = Status::default();
    }

    /// Returns `Ok` only once it has been told to stop.
    async fn run_session(self: &Arc<Self>, last_words: &LastWords) -> Result<(), String> {
        let connecting =
            connect(&self.declaration.transport, Handler { tools_changed: self.recheck.clone() }, last_words);
        let session = tokio::select! {
            session = timeout(START_LIMIT, connecting) => {
                session.map_err(|_| format!("It was not ready within {START_LIMIT:?}."))??
            }
            _ = self.stopped.wait() => return Ok(()),
        };
        let (peer, close) = (session.peer().clone(), session.cancellation_token());
        let mut ended = pin!(session.waiting());
        let result = tokio::select! {
            _ = &mut ended => return Err("It ended.".into()),
            Err(cause) = self.keep_checking(&peer) => Err(cause),
            _ = self.stopped.wait() => Ok(()),
        };
        close.cancel();
        let _ = ended.await;
        result
    }

    /// Listing the tools is the one request that both generations of the protocol have.
    async fn keep_checking(self: &Arc<Self>, peer: &Peer<RoleClient>) -> Result<!, String> {
        let mut known = None;
        loop {
            let mut listing = pin!(peer.list_all_tools());
            let tools = match timeout(SLOW, &mut listing).await {
                Ok(tools) => tools,
                Err(_) => {
                    if known.is_some() {
                        self.status.write().state = ServerState::Slow;
                    }
                    // It may be busy with a call, which must not be cut short.
                    timeout(self.call_timeout, listing).await.map_err(|_| "It stopped answering.")?
                }
            };
            let tools = match tools {
                // It has only prompts or resources.
                Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => Vec::new(),
                tools => tools.map_err(|error| describe(&error))?,
            };
            if known.as_ref() != Some(&tools) {
                self.adopt(&tools, peer).await;
                known = Some(tools);
            }
            self.status.write().state = ServerState::Ready;
            sleep(PAUSE).await;
            let _ = timeout(CHECK_INTERVAL, self.recheck.notified()).await;
        }
    }

    async fn adopt(self: &Arc<Self>, described: &[rmcp::model::Tool], peer: &Peer<RoleClient>) {
        let (mut tools, mut names, mut unusable) = (Vec::new(), HashSet::new(), Vec::new());
        for tool in described {
            match self.compile(tool).await {
                Ok(listed) if names.insert(listed.tool.spec.name.clone()) => tools.push(listed),
                Ok(_) => {}
                Err(reason) => unusable.push(format!("{} is left out, for its schema is {reason}", tool.name)),
            }
        }
        tracing::info!(
            server = self.declaration.name,
            tools = tools.len(),
            left_out = unusable.len(),
            "MCP server is ready"
        );
        let problem = (!unusable.is_empty()).then(|| beginning(&unusable.join(" ")));
        *self.status.write() = Status { state: ServerState::Ready, peer: Some(peer.clone()), tools, problem };
    }

    async fn compile(self: &Arc<Self>, tool: &rmcp::model::Tool) -> Result<Listed, String> {
        let schema = self.validator.compile((*tool.input_schema).clone().into()).await?;
        let spec = ToolSpec {
            name: names::tool(&self.prefix, &tool.name),
            description: tool.description.as_deref().unwrap_or_default().into(),
            parameters: portable(&tool.input_schema),
        };
        let runner = Runner::Mcp(Caller { server: self.clone(), name: tool.name.to_string() });
        Ok(Listed {
            tool: Arc::new(Tool { spec, schema, runner }),
            title: tool.title.clone().unwrap_or(tool.name.to_string()),
        })
    }

    fn mark_down(&self, cause: &str, last_words: &LastWords) {
        let cause = beginning(&self.declaration.redact(cause));
        // Not in the log, because a server may print the arguments of its calls.
        let words = self.declaration.redact(&last_words.text());
        let words = &words[words.ceil_char_boundary(words.len().saturating_sub(2 * MAX_SHOWN_BYTES))..];
        tracing::warn!(server = self.declaration.name, cause, "MCP server is down");
        let mut status = self.status.write();
        (status.state, status.peer) = (ServerState::Down, None);
        status.problem = Some(format!("{cause}\n{words}").trim_end().into());
    }
}

fn beginning(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(MAX_SHOWN_BYTES)];
    format!("{shown}{}", if shown.len() < text.len() { "…" } else { "" })
}
