//! Opens a session with a server, over either transport and in either generation of the protocol.

use std::env;
use std::error::Error;
use std::process::Stdio;
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::redirect::Policy;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, NotificationContext, RunningService};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientCacheConfig, ClientHandler, ClientLifecycleMode, ClientServiceExt, RoleClient, ServiceError};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, Command};
use tokio::sync::Notify;

use super::Transport;
use crate::outbound::{cause_of, client_for, is_safe_redirect};

/// All that a child gets of our environment. Without these, `npx` and `uvx` find neither programs nor their caches.
const INHERITED: &[&str] = cfg_select! {
    windows => &["PATH", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "SYSTEMROOT", "TEMP"],
    _ => &["PATH", "HOME"],
};
const ENDED: &str = "It ended before it was ready.";
const LAST_WORDS_BYTES: usize = 16 * 1024;

pub type Session = RunningService<RoleClient, Handler>;

/// It offers a server nothing: no sampling, no roots and no questions to the user.
#[derive(Clone)]
pub struct Handler {
    pub tools_changed: Arc<Notify>,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("brooklet", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }
}

/// The end of what a child has written to its stderr.
#[derive(Clone, Default)]
pub struct LastWords(Arc<Mutex<Vec<u8>>>);

impl LastWords {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock()).trim().into()
    }

    async fn keep(self, mut stderr: ChildStderr) {
        let mut chunk = Vec::new();
        while let Ok(1..) = stderr.read_buf(&mut chunk).await {
            let mut kept = self.0.lock();
            kept.append(&mut chunk);
            let excess = kept.len().saturating_sub(LAST_WORDS_BYTES);
            kept.drain(..excess);
        }
    }
}

pub async fn connect(transport: &Transport, handler: Handler, last_words: &LastWords) -> Result<Session, String> {
    let either = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    match open(transport, handler.clone(), last_words, either).await {
        // Servers on the Python SDK of early 2025 crash at a first message that is not the handshake.
        Err(cause) if cause == ENDED => open(transport, handler, last_words, ClientLifecycleMode::Initialize).await,
        result => result,
    }
}

async fn open(
    transport: &Transport,
    handler: Handler,
    last_words: &LastWords,
    lifecycle: ClientLifecycleMode,
) -> Result<Session, String> {
    let session = match transport {
        Transport::Stdio { command, args, env, cwd } => {
            let inherited = INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?)));
            let mut child = Command::new(command);
            child.args(args).env_clear().envs(inherited).envs(env).kill_on_drop(true);
            if let Some(folder) = cwd {
                child.current_dir(folder);
            }
            let (child, stderr) =
                TokioChildProcess::builder(child).stderr(Stdio::piped()).spawn().map_err(|error| {
                    format!(
                        "`{command}` could not be started: {error}. Check that it is installed, or give its whole path."
                    )
                })?;
            last_words.0.lock().clear();
            stderr.map(|stderr| tokio::spawn(last_words.clone().keep(stderr)));
            handler.serve_with_lifecycle(child, lifecycle).await
        }
        Transport::Unusable(reason) => return Err(reason.clone()),
        Transport::Http { url, headers } => {
            let client = client_for(url).default_headers(headers.clone()).redirect(redirects()).build();
            let client = client.map_err(|error| cause_of(&error))?;
            // By default rmcp queues what passes 16 requests, so one user's slow calls would hold up everyone's.
            let config =
                StreamableHttpClientTransportConfig::with_uri(url.as_str()).max_concurrent_requests(usize::MAX);
            handler.serve_with_lifecycle(StreamableHttpClientTransport::with_client(client, config), lifecycle).await
        }
    };
    let session = session.map_err(describe_start)?;
    // A list is asked for to learn whether the server still answers.
    session.set_response_cache_config(ClientCacheConfig::disabled()).await;
    Ok(session)
}

fn redirects() -> Policy {
    Policy::custom(|attempt| {
        if is_safe_redirect(&attempt) {
            return attempt.follow();
        }
        let (status, target) = (attempt.status(), attempt.url().origin().ascii_serialization());
        attempt.error(format!("a redirect ({status}) to {target} was not followed"))
    })
}

fn describe_start(error: ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => describe_start(*fallback),
        ClientInitializeError::TransportError { error, .. } if error.error.is::<std::io::Error>() => ENDED.into(),
        ClientInitializeError::TransportError { error, .. } => describe_transport(&error),
        ClientInitializeError::ConnectionClosed(_) => ENDED.into(),
        other => format!("It does not speak MCP as expected: {other}."),
    }
}

pub fn describe(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => format!("It refused: {}", error.message),
        ServiceError::TransportSend(error) => describe_transport(error),
        ServiceError::TransportClosed => "The connection to it ended.".into(),
        ServiceError::ResponseTooLarge { max_line_length } => {
            format!("Its reply is over {} MiB.", max_line_length >> 20)
        }
        other => format!("Its reply cannot be used: {other}."),
    }
}

fn describe_transport(error: &DynamicTransportError) -> String {
    let error: &dyn Error = &*error.error;
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => {
            format!("The connection failed: {}. Check its `url`.", cause_of(error))
        }
        Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => {
            "It wants a key, or refused ours. Give one in its `headers`.".into()
        }
        _ => format!("The connection failed: {error}."),
    }
}
