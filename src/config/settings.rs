//! Every setting, once. Its flag and its key in `brooklet.toml` follow from its name.

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::providers::Preset;

#[derive(Clone)]
pub struct Setting {
    /// As an environment variable.
    pub name: &'static str,
    pub default: Option<&'static str>,
    /// A secret has a `_FILE` twin. It has no flag of its own, which other users could read in the process list.
    pub secret: bool,
    pub help: Cow<'static, str>,
}

const fn plain(name: &'static str, default: Option<&'static str>, help: &'static str) -> Setting {
    Setting { name, default, secret: false, help: Cow::Borrowed(help) }
}

const fn secret(name: &'static str, help: &'static str) -> Setting {
    Setting { name, default: None, secret: true, help: Cow::Borrowed(help) }
}

const OWN: &[Setting] = &[
    plain("BROOKLET_ADDR", Some("127.0.0.1:3000"), "The address to listen on"),
    plain("BROOKLET_PUBLIC_URL", None, "The address that browsers use, behind a proxy or by name"),
    plain("BROOKLET_DATA_DIR", None, "Where chats are stored; by default, in the platform's data folder"),
    plain("BROOKLET_MODEL", None, "The model for requests that name none; by default, the provider's first"),
    plain("BROOKLET_AUTH", Some("link"), "`link`, or `none` on a loopback address"),
    secret("BROOKLET_TOKEN", "The owner's bearer token, for scripts"),
    plain("BROOKLET_SHOW_REASONING", Some("false"), "Whether clients may read a model's reasoning"),
    plain("BROOKLET_HEARTBEAT", Some("15s"), "The silence after which a stream gets a ping"),
    plain("BROOKLET_GRACE", Some("10s"), "How long an answer goes on after its last viewer has left"),
    plain("BROOKLET_DRAIN", Some("25s"), "How long running answers may go on at shutdown"),
    plain("BROOKLET_MAX_ANSWERS", None, "How many answers may run at once; by default, 1,500 for each core"),
    plain("BROOKLET_IDLE_TIMEOUT", Some("300s"), "The provider's longest silence"),
    plain(
        "BROOKLET_RETRIES",
        Some("2"),
        "How often a model that fails for now is asked again, before its first output",
    ),
    plain("BROOKLET_FALLBACKS", None, "The models to ask in turn after that, as connection:model with commas between"),
    plain("BROOKLET_TITLE_MODEL", None, "A model that writes the title of each new chat, as connection:model"),
    plain("BROOKLET_MCP_CONFIG", None, "A JSON file with `mcpServers`, such as another client's"),
    plain("BROOKLET_TOOL_TIMEOUT", Some("120s"), "How long an MCP call may take, once it has been allowed"),
    secret("BROOKLET_SECRET", "Encrypts saved keys; by default, secret.key in the data folder does"),
    plain(
        "BROOKLET_BUILTIN",
        None,
        "A built-in model to install: smollm2-360m, another on offer, a GGUF file or a folder",
    ),
    plain("BROOKLET_BUILTIN_IDLE", Some("5m"), "How long an unused built-in model stays in memory"),
    plain("BROOKLET_OIDC_ISSUER", None, "The OpenID Connect provider that people may sign in with"),
    plain("BROOKLET_OIDC_CLIENT_ID", None, "Brooklet's id at that provider"),
    secret("BROOKLET_OIDC_CLIENT_SECRET", "Brooklet's secret there, unless it is a public client"),
    plain(
        "BROOKLET_OIDC_ALLOW",
        None,
        "Who may enter that way: addresses, @domains, group:NAME or sub:ID, with commas between",
    ),
    plain("BROOKLET_OIDC_SCOPES", Some("openid email profile"), "The scopes to ask that provider for"),
    plain("BROOKLET_TLS_CERT", None, "A PEM file with the certificate chain, to serve HTTPS and HTTP/2"),
    plain("BROOKLET_TLS_KEY", None, "A PEM file with its private key"),
    plain(
        "BROOKLET_TRUSTED_PROXIES",
        None,
        "The addresses or networks whose X-Forwarded-For and X-Request-Id are believed",
    ),
    plain("BROOKLET_LOG_FORMAT", Some("text"), "`text`, or `json`, which also has a line for each request"),
    secret("BROOKLET_METRICS_TOKEN", "A bearer token that opens /metrics and nothing else"),
    secret("BROOKLET_DATABASE_URL", "A postgres:// URL, in place of SQLite in the data folder"),
    secret("BROOKLET_REDIS_URL", "A redis:// or rediss:// URL, for replicas on one PostgreSQL database"),
    plain("HF_ENDPOINT", Some("https://huggingface.co"), "Where built-in models are downloaded from"),
    plain(
        "OPENAI_DIALECT",
        None,
        "The preset that the server at OPENAI_BASE_URL behaves like; by default, chosen by host",
    ),
    plain("ANTHROPIC_VERSION", None, "Another API version, for a server that imitates Anthropic's"),
];

/// Ours, then the key and the address of each provider.
pub static SETTINGS: LazyLock<Vec<Setting>> = LazyLock::new(|| {
    let of_preset = |preset: &'static Preset| {
        let described = |help: String, setting| Setting { help: help.into(), ..setting };
        let key =
            preset.key_setting.as_ref().map(|name| described(format!("The key for {}", preset.name), secret(name, "")));
        let url = preset.url_setting.as_ref().map(|name| {
            let example = preset.url.as_ref().unwrap_or(&preset.example_url);
            described(format!("The address of {}, such as {example}", preset.name), plain(name, None, ""))
        });
        key.into_iter().chain(url)
    };
    OWN.iter().cloned().chain(Preset::all().iter().flat_map(of_preset)).collect()
});

impl Setting {
    pub fn key(&self) -> String {
        self.name.trim_prefix("BROOKLET_").to_lowercase()
    }

    /// Without its dashes. A secret's flag takes a file.
    pub fn flag(&self) -> String {
        self.key().replace('_', "-") + if self.secret { "-file" } else { "" }
    }
}
