//! Every setting, once. Its flag, its key in `brooklet.toml` and its row in `docs/settings.md` follow from that.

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
    /// Its heading, in `--help` and in the manual.
    pub group: &'static str,
}

const fn plain(name: &'static str, default: Option<&'static str>, help: &'static str) -> Setting {
    Setting { name, default, secret: false, help: Cow::Borrowed(help), group: "" }
}

const fn secret(name: &'static str, help: &'static str) -> Setting {
    Setting { name, default: None, secret: true, help: Cow::Borrowed(help), group: "" }
}

const SERVER: &[Setting] = &[
    plain("BROOKLET_ADDR", Some("127.0.0.1:3000"), "The address to listen on"),
    plain("BROOKLET_PUBLIC_URL", None, "The address that browsers use, behind a proxy or by name, with no path"),
    plain(
        "BROOKLET_DATA_DIR",
        None,
        "The folder for the SQLite database and built-in models; by default, `brooklet` in the platform's data folder",
    ),
    plain("BROOKLET_AUTH", Some("link"), "`none` turns sign-in off, and is refused unless the address is loopback"),
    secret("BROOKLET_TOKEN", "The owner's bearer token, for scripts"),
    plain(
        "BROOKLET_SHOW_REASONING",
        Some("false"),
        "Whether clients may read and export a model's reasoning. It is stored either way",
    ),
    plain("BROOKLET_HEARTBEAT", Some("15s"), "The silence after which a stream gets a ping"),
    plain("BROOKLET_GRACE", Some("10s"), "How long an answer goes on after its last viewer has left"),
    plain(
        "BROOKLET_DRAIN",
        Some("25s"),
        "How long running answers may go on after SIGTERM or Ctrl+C. A second signal ends them at once",
    ),
    plain("BROOKLET_MAX_ANSWERS", None, "How many answers may run at once; by default, 1,500 for each core"),
    plain("BROOKLET_IDLE_TIMEOUT", Some("300s"), "The provider's longest silence"),
];

const MODELS: &[Setting] = &[
    plain(
        "BROOKLET_MODEL",
        None,
        "The default connection's model for requests that name none; by default, the provider's first",
    ),
    plain(
        "BROOKLET_RETRIES",
        Some("2"),
        "How often a model that fails for now is asked again, before its first output",
    ),
    plain(
        "BROOKLET_FALLBACKS",
        None,
        "The models to ask in turn after that, as `connection:model` with commas between",
    ),
    plain(
        "BROOKLET_TITLE_MODEL",
        None,
        "A model that writes the title of each new chat, as `connection:model`. Without it, none is asked",
    ),
    secret(
        "BROOKLET_SECRET",
        "At least 32 bytes that encrypt saved keys, the same for all replicas; by default, `secret.key` in the data folder",
    ),
    plain(
        "BROOKLET_BUILTIN",
        None,
        "A built-in model to install at the start: an id such as `smollm2-360m`, a GGUF file or a folder",
    ),
    plain("BROOKLET_BUILTIN_IDLE", Some("5m"), "How long an unused built-in model stays in memory"),
    plain("HF_ENDPOINT", Some("https://huggingface.co"), "Where built-in models are downloaded from"),
];

const TOOLS: &[Setting] = &[
    plain("BROOKLET_MCP_CONFIG", None, "A JSON file with `mcpServers`, such as another client's"),
    plain("BROOKLET_TOOL_TIMEOUT", Some("120s"), "How long an MCP call may take, once it has been allowed"),
];

const OIDC: &[Setting] = &[
    plain("BROOKLET_OIDC_ISSUER", None, "The identity provider's address. It must be HTTPS, or on loopback"),
    plain("BROOKLET_OIDC_CLIENT_ID", None, "Brooklet's id there. Required with an issuer"),
    secret("BROOKLET_OIDC_CLIENT_SECRET", "Brooklet's secret there, unless it is a public client"),
    plain(
        "BROOKLET_OIDC_ALLOW",
        None,
        "Who may enter: addresses, `@domain`, `group:NAME` or `sub:ID`, with commas between. Required with an issuer",
    ),
    plain("BROOKLET_OIDC_SCOPES", Some("openid email profile"), "The scopes to ask for"),
];

const OPERATIONS: &[Setting] = &[
    plain("BROOKLET_TLS_CERT", None, "A PEM file with the certificate chain, to serve HTTPS and HTTP/2"),
    plain("BROOKLET_TLS_KEY", None, "A PEM file with its private key. Set both or neither"),
    plain(
        "BROOKLET_TRUSTED_PROXIES",
        None,
        "The addresses or networks whose `X-Forwarded-For` and `X-Request-Id` are believed",
    ),
    plain("BROOKLET_LOG_FORMAT", Some("text"), "`text`, or `json`, which also has a line for each request"),
    secret("BROOKLET_METRICS_TOKEN", "A bearer token that opens `/metrics` and nothing else"),
    secret("BROOKLET_DATABASE_URL", "A `postgres://` URL, in place of SQLite in the data folder"),
    secret("BROOKLET_REDIS_URL", "A `redis://`, `rediss://` or `redis+unix://` URL, for replicas. It needs PostgreSQL"),
];

const DIALECTS: &[Setting] = &[
    plain(
        "OPENAI_DIALECT",
        None,
        "The preset that the server at `OPENAI_BASE_URL` behaves like; by default, chosen by host",
    ),
    plain("ANTHROPIC_VERSION", None, "Another API version, for a server that imitates Anthropic's"),
];

pub static SETTINGS: LazyLock<Vec<Setting>> = LazyLock::new(|| {
    let providers: Vec<_> = Preset::all().iter().flat_map(key_and_address).chain(DIALECTS.iter().cloned()).collect();
    let groups = [
        ("Server", SERVER),
        ("Models", MODELS),
        ("Tools", TOOLS),
        ("OpenID Connect", OIDC),
        ("Operations and replicas", OPERATIONS),
        ("Providers", &providers),
    ];
    groups
        .into_iter()
        .flat_map(|(group, settings)| settings.iter().map(move |setting| Setting { group, ..setting.clone() }))
        .collect()
});

fn key_and_address(preset: &'static Preset) -> impl Iterator<Item = Setting> {
    let described = |help: String, setting| Setting { help: help.into(), ..setting };
    let key =
        preset.key_setting.as_ref().map(|name| described(format!("The key for {}", preset.name), secret(name, "")));
    let url = preset.url_setting.as_ref().map(|name| {
        let example = preset.url.as_ref().unwrap_or(&preset.example_url);
        described(format!("The address of {}, such as `{example}`", preset.name), plain(name, None, ""))
    });
    key.into_iter().chain(url)
}

impl Setting {
    pub fn key(&self) -> String {
        self.name.trim_prefix("BROOKLET_").to_lowercase()
    }

    /// Without its dashes. A secret's flag takes a file.
    pub fn flag(&self) -> String {
        self.key().replace('_', "-") + if self.secret { "-file" } else { "" }
    }

    /// Its name for a reader, with its twin.
    pub fn variables(&self) -> String {
        format!("{}{}", self.name, if self.secret { "[_FILE]" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only the table under each group's heading is generated.
    #[test]
    fn the_manual_is_fresh() {
        crate::generated::keep_fresh("docs/settings.md", |mut page| {
            for group in SETTINGS.chunk_by(|one, next| one.group == next.group) {
                let mut table = String::from("\n| Variable | Default | Meaning |\n|---|---|---|");
                for setting in group {
                    let default = setting.default.map_or_default(|value| format!("`{value}` "));
                    table += &format!("\n| `{}` | {default}| {} |", setting.variables(), setting.help);
                }
                let heading = page.find(&format!("\n## {}\n", group[0].group)).expect("a heading for each group");
                let start = heading + page[heading..].find("\n|").expect("a table under each heading");
                let end = start + page[start..].find("\n\n").expect("a blank line after each table");
                page.replace_range(start..end, &table);
            }
            page
        });
    }
}
