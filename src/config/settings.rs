//! Every setting, once. Its flag and its key in `brooklet.toml` follow from its name.

pub struct Setting {
    /// As an environment variable.
    pub name: &'static str,
    pub default: Option<&'static str>,
    /// A secret has a `_FILE` twin. It has no flag of its own, which other users could read in the process list.
    pub secret: bool,
    pub help: &'static str,
}

const fn plain(name: &'static str, default: Option<&'static str>, help: &'static str) -> Setting {
    Setting { name, default, secret: false, help }
}

const fn secret(name: &'static str, help: &'static str) -> Setting {
    Setting { name, default: None, secret: true, help }
}

pub const SETTINGS: &[Setting] = &[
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
    plain("BROOKLET_IDLE_TIMEOUT", Some("300s"), "The provider's longest silence"),
    plain("OPENAI_BASE_URL", None, "Any Chat Completions server, such as http://127.0.0.1:11434/v1"),
    secret("OPENAI_API_KEY", "That server's key; without a base URL, OpenAI's"),
    plain(
        "OPENAI_DIALECT",
        None,
        "`standard`, `azure`, `deepseek`, `mistral` or `open-think`; by default, chosen by host",
    ),
    secret("ORCA_ROUTER_API_KEY", "The key for Orca Router"),
    plain("ORCA_BASE_URL", None, "Another address for Orca Router"),
    secret("OPENROUTER_API_KEY", "The key for OpenRouter"),
    plain("OPENROUTER_BASE_URL", None, "Another address for OpenRouter"),
];

impl Setting {
    pub fn key(&self) -> String {
        self.name.trim_start_matches("BROOKLET_").to_lowercase()
    }

    /// Without its dashes. A secret's flag takes a file.
    pub fn flag(&self) -> String {
        self.key().replace('_', "-") + if self.secret { "-file" } else { "" }
    }
}
