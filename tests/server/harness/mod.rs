mod client;
pub mod databases;
mod decoding;
mod mcp;
mod people;
mod process;
mod provider;
#[cfg(unix)]
pub mod redis;
pub mod samples;

use std::ops::Deref;
use std::time::Duration;

use brooklet::config::{Config, Sources};
use brooklet::http::Server;
use serde_json::{Value, json};
use tempfile::TempDir;

pub use client::{Client, Events, chat_path, refusal};
pub use decoding::{Decoded, decode_at_any_split};
pub use mcp::McpServer;
pub use people::{PASSWORD, Person, cookie_of};
pub use process::{Home, Process};
pub use provider::{Call, Provider, chunk, fragment};

pub const TOKEN: &str = "owner-token";
pub const KEY: &str = "sk-provider-secret";
pub const NO_PROVIDER: &[(&str, &str)] = &[("OPENAI_BASE_URL", ""), ("OPENAI_API_KEY", "")];

/// One connection for each protocol: `openai` (Responses), `openrouter` (Chat Completions), `anthropic` and `gemini`.
pub const ALL_PROTOCOLS: &[(&str, &str)] = &[
    ("OPENAI_DIALECT", "responses"),
    ("OPENROUTER_BASE_URL", "MOCK"),
    ("ANTHROPIC_BASE_URL", "ORIGIN"),
    ("ANTHROPIC_API_KEY", KEY),
    ("GEMINI_BASE_URL", "ORIGIN"),
    ("GEMINI_API_KEY", KEY),
];

/// A server in this process, with its own data folder and provider. As a [`Client`] it is the owner.
pub struct App {
    pub server: Server,
    pub provider: Provider,
    client: Client,
    pub data: TempDir,
}

impl App {
    pub async fn start() -> Self {
        Self::with(&[], |_| {}).await
    }

    /// `MOCK` in a setting stands for the provider's URL, and `ORIGIN` for its origin. A blank setting is unset.
    pub async fn with(settings: &[(&str, &str)], adjust: impl FnOnce(&mut Config)) -> Self {
        Self::open(Provider::start().await, TempDir::new().unwrap(), "", settings, adjust).await
    }

    /// `file` is the text of its `brooklet.toml`.
    pub async fn with_file(file: &str, settings: &[(&str, &str)]) -> Self {
        Self::open(Provider::start().await, TempDir::new().unwrap(), file, settings, |_| {}).await
    }

    /// With `mcp` as its server `box`, once that is ready. `more` is added to the file, in that server's table.
    pub async fn with_mcp(mcp: &McpServer, more: &str, settings: &[(&str, &str)]) -> Self {
        let app = Self::with_file(&format!("[mcp_servers.box]\nurl = '{}'\n{more}", mcp.url), settings).await;
        app.mcp_server("ready").await;
        app
    }

    /// With the same data and provider.
    pub async fn restart(self, settings: &[(&str, &str)]) -> Self {
        let lock = std::sync::Arc::downgrade(&self.server.app.generations);
        drop(self.client);
        self.server.shut_down(async {}).await;
        until(async || lock.upgrade().is_none()).await;
        Self::open(self.provider, self.data, "", settings, |_| {}).await
    }

    pub async fn open(
        provider: Provider,
        data: TempDir,
        file: &str,
        settings: &[(&str, &str)],
        adjust: impl FnOnce(&mut Config),
    ) -> Self {
        let mut sources = Sources::default();
        sources.add_file("brooklet.toml", file).unwrap();
        sources.add_environment(environment(&provider, &data, settings)).unwrap();
        let mut config = Config::parse(&sources).unwrap();
        config.program = env!("CARGO_BIN_EXE_brooklet").into();
        adjust(&mut config);
        let server = Server::start(config).await.unwrap();
        Self { client: Client::new(&server.app.config.browser_url()), server, provider, data }
    }

    /// Sends a message, and gives both ends of its answer.
    pub async fn ask(&self, request: Value) -> (Events, Call) {
        (self.send(request).await, self.provider.call().await)
    }

    /// Gives the `start` event of an answer that has ended with `text`.
    pub async fn exchange(&self, request: Value, text: &str) -> Value {
        let (mut events, mut call) = self.ask(request).await;
        call.text(text).finish("stop");
        events.rest().await;
        events.start
    }
}

impl Deref for App {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

pub fn environment(provider: &Provider, data: &TempDir, settings: &[(&str, &str)]) -> Vec<(String, String)> {
    let database = databases::postgres_for(data).unwrap_or_default();
    let usual = [
        ("BROOKLET_DATABASE_URL", &*database),
        ("BROOKLET_ADDR", "127.0.0.1:0"),
        ("BROOKLET_DATA_DIR", data.path().to_str().unwrap()),
        ("BROOKLET_TOKEN", TOKEN),
        ("OPENAI_BASE_URL", "MOCK"),
        ("OPENAI_API_KEY", KEY),
        ("HF_ENDPOINT", "ORIGIN"),
    ];
    let usual = usual.iter().filter(|(name, _)| settings.iter().all(|(given, _)| given != name));
    let filled = |value: &str| value.replace("MOCK", &provider.url).replace("ORIGIN", &provider.origin);
    usual.chain(settings).map(|&(name, value)| (name.into(), filled(value))).collect()
}

pub fn hello() -> Value {
    json!({ "message": "Hello" })
}

/// The next message in the chat of an earlier answer.
pub fn reply(start: &Value, message: &str) -> Value {
    json!({ "message": message, "conversation_id": start["conversation_id"] })
}

/// Turns a hang into a failure. It is no measure of speed.
pub async fn soon<T>(future: impl IntoFuture<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), future).await.expect("timed out")
}

pub async fn until(holds: impl AsyncFn() -> bool) {
    soon(async {
        while !holds().await {
            pause(20).await;
        }
    })
    .await;
}

pub async fn pause(ms: u64) {
    tokio::time::sleep(Duration::from_millis(ms)).await;
}
