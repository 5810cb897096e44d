//! Settings, parsed once and strictly: a wrong one stops the start with a message that names it.

mod mcp;
mod providers;
mod settings;
mod sources;
mod team;

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use url::Url;

pub use settings::{SETTINGS, Setting};
pub use sources::{CONFIG_VARIABLE, Sources};
pub use team::Tls;

use crate::accounts::oidc;
use crate::chat::Reasoning;
use crate::generation::{Patience, Policy};
use crate::providers::{Endpoint, Settings};
use crate::store::Location;
use crate::{builtin, tools};

const MIN_SECRET_BYTES: usize = 32;
/// A little under what a core carries of slow answers before their text comes late. See docs/performance.md.
const ANSWERS_PER_CORE: usize = 1500;
const PAGE_HOLD: Duration = Duration::from_secs(5 * 60);
const STALLED_CLIENT: Duration = Duration::from_secs(60);
/// Longer than load balancers keep an idle connection, so that they close it first.
const IDLE_CLIENT: Duration = Duration::from_secs(11 * 60);
const LONGEST_DURATION: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Auth {
    Link,
    None,
}

/// Holds keys, and so is not `Debug`.
#[derive(Clone)]
pub struct Config {
    pub addr: SocketAddr,
    pub public_url: Option<Url>,
    pub data_dir: PathBuf,
    pub database: Location,
    pub redis: Option<Url>,
    pub tls: Option<Tls>,
    pub trusted_proxies: Vec<IpNet>,
    pub logs_json: bool,
    pub metrics_token: Option<String>,
    pub auth: Auth,
    pub oidc: Option<oidc::Settings>,
    pub token: Option<String>,
    pub secret: Option<String>,
    pub endpoints: Vec<Endpoint>,
    pub providers: Settings,
    pub builtin: builtin::Settings,
    pub answers: Policy,
    pub mcp: tools::mcp::Settings,
    /// Our own binary, which is run again for work on untrusted input.
    pub program: PathBuf,
    pub heartbeat: Duration,
    pub drain: Duration,
    /// How long a client may take no bytes at all before its connection is dropped.
    pub stalled_client: Duration,
    /// How long a connection may go without the whole head of a request.
    pub idle_client: Duration,
}

impl Config {
    pub fn parse(sources: &Sources) -> Result<Self> {
        let default_data_dir = || dirs::data_local_dir().map(|folder| folder.join("brooklet"));
        let data_dir: PathBuf = sources
            .optional("BROOKLET_DATA_DIR", |path| Ok(path.into()))?
            .or_else(default_data_dir)
            .context("this user has no home folder. Set BROOKLET_DATA_DIR")?;
        let (database, redis) = team::databases(sources, &data_dir)?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let config = Self {
            addr: sources.required("BROOKLET_ADDR", address)?,
            public_url: sources.optional("BROOKLET_PUBLIC_URL", origin)?,
            data_dir,
            database,
            redis,
            tls: team::tls(sources)?,
            trusted_proxies: sources.optional("BROOKLET_TRUSTED_PROXIES", team::proxies)?.unwrap_or_default(),
            logs_json: sources.required("BROOKLET_LOG_FORMAT", is_json)?,
            metrics_token: sources.optional("BROOKLET_METRICS_TOKEN", Endpoint::parse_key)?,
            oidc: team::oidc(sources)?,
            auth: sources.required("BROOKLET_AUTH", auth)?,
            token: sources.optional("BROOKLET_TOKEN", Endpoint::parse_key)?,
            secret: sources.optional("BROOKLET_SECRET", secret)?,
            endpoints: providers::endpoints(sources)?,
            providers: Settings {
                models: sources.models.clone(),
                default_model: sources.optional("BROOKLET_MODEL", |model| Ok(model.into()))?,
                idle_timeout: sources.required("BROOKLET_IDLE_TIMEOUT", positive_duration)?,
            },
            builtin: builtin::Settings {
                source: sources.optional("BROOKLET_BUILTIN", |source| Ok(source.into()))?,
                idle: sources.required("BROOKLET_BUILTIN_IDLE", duration)?,
                hub: sources.required("HF_ENDPOINT", Endpoint::parse_url)?,
            },
            answers: Policy {
                patience: Patience { grace: sources.required("BROOKLET_GRACE", positive_duration)?, hold: PAGE_HOLD },
                reasoning: sources.required("BROOKLET_SHOW_REASONING", reasoning)?,
                retries: sources.required("BROOKLET_RETRIES", retries)?,
                max_answers: sources.optional("BROOKLET_MAX_ANSWERS", count)?.unwrap_or(ANSWERS_PER_CORE * cores),
                fallbacks: sources.optional("BROOKLET_FALLBACKS", providers::fallbacks)?.unwrap_or_default(),
                title_model: sources.optional("BROOKLET_TITLE_MODEL", |name| name.to_owned().try_into())?,
            },
            mcp: tools::mcp::Settings {
                servers: mcp::servers(sources)?,
                timeout: sources.required("BROOKLET_TOOL_TIMEOUT", positive_duration)?,
            },
            program: std::env::current_exe().context("cannot find Brooklet's own binary")?,
            heartbeat: sources.required("BROOKLET_HEARTBEAT", positive_duration)?,
            drain: sources.required("BROOKLET_DRAIN", duration)?,
            stalled_client: STALLED_CLIENT,
            idle_client: IDLE_CLIENT,
        };
        providers::check_prices(&config.providers.models, &config.endpoints)?;
        ensure!(
            config.auth == Auth::Link || config.addr.ip().is_loopback(),
            "BROOKLET_AUTH=none would let anyone who reaches {} use your keys. Remove it, or set BROOKLET_ADDR to 127.0.0.1:{}",
            config.addr,
            config.addr.port()
        );
        ensure!(
            config.auth == Auth::Link || config.oidc.is_none(),
            "BROOKLET_AUTH=none would let everyone in as the owner, past BROOKLET_OIDC_ISSUER. Remove one"
        );
        Ok(config)
    }

    /// Where a browser finds the server, without a final slash.
    pub fn browser_url(&self) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        match &self.public_url {
            Some(url) => url.origin().ascii_serialization(),
            None if self.addr.ip().is_unspecified() => format!("{scheme}://localhost:{}", self.addr.port()),
            None => format!("{scheme}://{}", self.addr),
        }
    }
}

type Parsed<T> = Result<T, &'static str>;

fn address(text: &str) -> Parsed<SocketAddr> {
    let found = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or("give a host and a port, such as 127.0.0.1:3000")
}

fn origin(text: &str) -> Parsed<Url> {
    Some(Endpoint::parse_url(text)?)
        .filter(|url| url.path() == "/")
        .ok_or("leave out the path: Brooklet needs a host name of its own")
}

fn auth(text: &str) -> Parsed<Auth> {
    match &*text.to_lowercase() {
        "link" => Ok(Auth::Link),
        "none" => Ok(Auth::None),
        _ => Err("use link or none"),
    }
}

fn is_json(text: &str) -> Parsed<bool> {
    match &*text.to_lowercase() {
        "text" => Ok(false),
        "json" => Ok(true),
        _ => Err("use text or json"),
    }
}

fn reasoning(text: &str) -> Parsed<Reasoning> {
    match &*text.to_lowercase() {
        "true" | "1" => Ok(Reasoning::Shown),
        "false" | "0" => Ok(Reasoning::Hidden),
        _ => Err("use true or false"),
    }
}

fn secret(text: &str) -> Parsed<String> {
    (text.len() >= MIN_SECRET_BYTES).then(|| text.into()).ok_or("give at least 32 random characters")
}

fn retries(text: &str) -> Parsed<u32> {
    text.parse().ok().filter(|&count| count <= 10).ok_or("give a number from 0 to 10")
}

fn count(text: &str) -> Parsed<usize> {
    text.parse().ok().filter(|&count| count > 0).ok_or("give a number from 1")
}

fn duration(text: &str) -> Parsed<Duration> {
    let parsed = text.to_lowercase().parse::<jiff::SignedDuration>().ok().and_then(|signed| signed.try_into().ok());
    parsed.filter(|duration| *duration <= LONGEST_DURATION).ok_or("give a duration of up to 24h, such as 15s or 500ms")
}

fn positive_duration(text: &str) -> Parsed<Duration> {
    Some(duration(text)?).filter(|duration| !duration.is_zero()).ok_or("it must be more than zero")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::providers::{Preset, Protocol};

    fn parse(file: &str, environment: &[(&str, &str)], flags: &[(&str, &str)]) -> Result<Config> {
        let owned =
            |pairs: &[(&str, &str)]| pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect::<Vec<_>>();
        let mut sources = Sources::default();
        sources.add_file("brooklet.toml", file)?;
        sources.add_environment(owned(environment))?;
        sources.add_flags(owned(flags))?;
        Config::parse(&sources)
    }

    #[test]
    fn flags_override_the_environment_which_overrides_the_file() {
        let file = "\u{feff}grace = '1s'\r\nDrain = '1s'\r\n\r\nheartbeat = '1s'\r\nshow_reasoning = true";
        let environment = [("BROOKLET_DRAIN", "2s"), ("BROOKLET_HEARTBEAT", "2s"), ("BROOKLET_GRACE", "")];
        let config = parse(file, &environment, &[("heartbeat", "500ms")]).unwrap();
        let times = [config.answers.patience.grace, config.drain, config.heartbeat, config.providers.idle_timeout];
        assert_eq!(times.map(|time| time.as_millis()), [1000, 2000, 500, 300_000]);
        assert_eq!(config.answers.reasoning, Reasoning::Shown);
    }

    #[test]
    fn a_wrong_setting_is_named() {
        for (file, name, value, expected) in [
            ("adr = '1'", "", "", "unknown setting `adr` in brooklet.toml. Did you mean addr?"),
            ("token-file = 'a'", "", "", "Did you mean token_file?"),
            ("zzz = 1", "", "", "Remove it"),
            ("grace = 10", "", "", "`grace` in brooklet.toml"),
            ("addr = [1]", "", "", "`addr` in brooklet.toml"),
            ("\ntoken = \"hunter2", "", "", "line 2"),
            ("", "BROOKLET_ADRR", "x", "BROOKLET_ADRR"),
            ("", "BROOKLET_PORT", "8080", "Did you mean BROOKLET_ADDR?"),
            ("", "BROOKLET_OPENAI_API_KEY", "hunter2", "Did you mean OPENAI_API_KEY?"),
            ("", "BROOKLET_GRACE", "-1s", "BROOKLET_GRACE"),
            ("", "BROOKLET_HEARTBEAT", "0s", "more than zero"),
            ("", "BROOKLET_DRAIN", "9999999h", "up to 24h"),
            ("", "BROOKLET_PUBLIC_URL", "https://a.example/chat", "leave out the path"),
            ("", "OPENAI_BASE_URL", "localhost:11434", "OPENAI_BASE_URL"),
            ("", "OPENAI_API_KEY", "hunter2\u{200b}", "OPENAI_API_KEY"),
            ("", "OPENAI_API_KEY_FILE", "/no/such/file", "OPENAI_API_KEY_FILE"),
            ("", "AZURE_OPENAI_API_KEY", "hunter2", "needs AZURE_OPENAI_ENDPOINT"),
            ("", "BROOKLET_SECRET", "hunter2", "32 random"),
            ("", "BROOKLET_FALLBACKS", "llama3.2:1b", "such as ollama:"),
            ("retries = 11", "", "", "0 to 10"),
            ("[models.gpt-5]", "", "", "gpt-5: name a model with its connection"),
            ("[models.'groq:a']\ncontxt = 1", "", "", "groq:a: unknown field `contxt`"),
            ("[models.'groq:a']\nprice = { input = -1, output = 1 }", "", "", "0 or more"),
            ("[models.'anthropic:a']\nprice = { input = 3, output = 15 }", "", "", "anthropic:a needs `cache_read`"),
            (
                "[models.'openai:a']\nprice = { input = 3, output = 9, cache_read = 1 }",
                "OPENAI_API_KEY",
                "k",
                "`cache_write`",
            ),
            ("[mcp_servers.a]\ncomand = 'x'", "", "", "MCP server `a`: unknown key `comand`"),
            ("[mcp_servers.a]\nargs = ['x']", "", "", "either a `command` or a `url`"),
            ("[mcp_servers.a]\ncommand = 'x'\nenv = 'hunter2'", "", "", "`env` and `headers` tables"),
            ("[mcp_servers.a]\nurl = 'hunter2'", "", "", "whole URL"),
            ("[mcp_servers.a]\nurl = 'http://a'\nheaders = { k = \"hunter2\\nb\" }", "", "", "the header \"k\""),
            ("[mcp_servers.a]\ncommand = '${input:key}'", "", "", "${input:key} is not set"),
            ("", "BROOKLET_MCP_CONFIG", "/no/such/file", "cannot read /no/such/file"),
            ("", "BROOKLET_DATABASE_URL", "mysql://a:hunter2@b/c", "postgres://"),
            ("", "BROOKLET_DATABASE_URL", "postgres://a:/hunter2@b/c", "%2F"),
            ("", "BROOKLET_DATABASE_URL", "postgres://a:hunter2@b/c?sslMode=verify-full", "can be: sslmode"),
            ("", "BROOKLET_DATABASE_URL", "postgres://b/c?sslmode=require&sslrootcert=ca.pem", "verify-full"),
            ("", "BROOKLET_REDIS_URL", "redis://:hunter2@b", "BROOKLET_DATABASE_URL"),
            ("", "BROOKLET_TLS_CERT", "a.pem", "BROOKLET_TLS_KEY"),
            ("", "BROOKLET_TRUSTED_PROXIES", "nginx", "BROOKLET_TRUSTED_PROXIES"),
            ("", "BROOKLET_OIDC_ISSUER", "http://id.example", "https://"),
            ("oidc_client_id = 'a'", "BROOKLET_OIDC_ISSUER", "https://id.example", "BROOKLET_OIDC_ALLOW"),
            ("", "BROOKLET_OIDC_ALLOW", "*", "@domains"),
            ("token = 'a'\ntoken_file = 'b'", "", "", "both"),
            ("addr = '0.0.0.0:1'", "BROOKLET_AUTH", "none", "BROOKLET_AUTH=none"),
        ] {
            let error = format!("{:#}", parse(file, &[(name, value)], &[]).err().unwrap());
            assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn the_variables_that_kubernetes_adds_for_a_service_are_ignored() {
        let added = [
            ("BROOKLET_PORT", "tcp://10.0.0.1:80"),
            ("BROOKLET_SERVICE_HOST", "10.0.0.1"),
            ("BROOKLET_PORT_80_TCP_PORT", "80"),
            ("BROOKLET_DB_SERVICE_PORT", "5432"),
        ];
        assert!(parse("", &added, &[]).is_ok());
    }

    #[test]
    fn a_secret_file_may_be_saved_by_any_editor() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "\u{feff}sk-123\r\n\r\n").unwrap();
        let config = parse("", &[("ORCA_ROUTER_API_KEY_FILE", file.path().to_str().unwrap())], &[]).unwrap();
        let [orca] = &config.endpoints[..] else { panic!("expected one endpoint") };
        assert_eq!(orca.key.as_deref(), Some("sk-123"));
        assert_eq!(orca.url("models").as_str(), "https://api.orcarouter.ai/v1/models");
    }

    #[test]
    fn another_clients_servers_are_taken_as_they_are() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let servers = r#"{ "theme": "dark", "mcpServers": {
            "files": { "command": "npx", "args": ["${A}/${env:A}${B:-b}", 1], "env": { "PORT": 80 }, "timeout": 60 },
            "off": { "command": "${UNSET}", "disabled": true },
            "web": { "type": "http", "serverUrl": "https://a.example/mcp", "headers": { "X-Key": "${A}" } },
            "socket": { "url": "ws://a.example", "env": null },
            "ours": { "command": "theirs" } } }"#;
        std::fs::write(&file, format!("\u{feff}{}", servers.replace('\n', "\r\n"))).unwrap();
        let environment = [("BROOKLET_MCP_CONFIG", file.path().to_str().unwrap()), ("A", "a")];
        let config = parse("[mcpServers.ours]\ncommand = 'ours'", &environment, &[]).unwrap();
        let describe = |server: &tools::mcp::Declaration| match &server.transport {
            tools::mcp::Transport::Stdio { command, args, env, .. } => format!("{command} {args:?} {env:?}"),
            tools::mcp::Transport::Http { url, headers } => format!("{url} {headers:?}"),
            tools::mcp::Transport::Unusable(reason) => reason[..37].into(),
        };
        let expected = [
            r#"npx ["a/ab", "1"] {"PORT": "80"}"#,
            r#"https://a.example/mcp {"x-key": "a"}"#,
            "Its entry cannot be used: `url`: give",
            "ours [] {}",
        ];
        assert_eq!(config.mcp.servers.iter().map(describe).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn an_azure_deployment_keeps_its_query() {
        let base = "https://a.openai.azure.com/openai/deployments/d/?api-version=1";
        let azure = parse("", &[("OPENAI_BASE_URL", base)], &[]).unwrap().endpoints.remove(0);
        assert_eq!((azure.protocol(), azure.preset.key_header.as_deref()), (Protocol::Chat, Some("api-key")));
        assert!(azure.url("chat/completions").as_str().ends_with("/deployments/d/chat/completions?api-version=1"));
    }

    #[test]
    fn only_openais_own_host_and_azure_are_spoken_to_through_responses() {
        for (name, value, protocol, path) in [
            ("OPENAI_API_KEY", "k", Protocol::Responses, "/v1/x"),
            ("OPENAI_BASE_URL", "http://127.0.0.1:1", Protocol::Chat, "/x"),
            ("OPENAI_BASE_URL", "https://api.openai.com.example/v1", Protocol::Chat, "/v1/x"),
            ("AZURE_OPENAI_ENDPOINT", "https://a.openai.azure.com/", Protocol::Responses, "/openai/v1/x"),
            ("OLLAMA_BASE_URL", "http://127.0.0.1:11434", Protocol::Chat, "/v1/x"),
        ] {
            let endpoint = parse("", &[(name, value)], &[]).unwrap().endpoints.remove(0);
            assert_eq!((endpoint.protocol(), endpoint.url("x").path()), (protocol, path), "{value}");
        }
    }

    #[test]
    fn every_provider_can_be_on_at_once_and_is_in_the_manual() {
        let manual = include_str!("../../docs/providers.md");
        let named = || Preset::all().iter().filter(|preset| !preset.generic);
        let url = |preset: &'static Preset| preset.url.as_ref().unwrap_or(&preset.example_url).as_str();
        let settings: Vec<_> = named().map(|preset| (preset.url_setting.as_deref().unwrap(), url(preset))).collect();
        let endpoints = parse("", &settings, &[]).unwrap().endpoints;
        assert_eq!(endpoints.len(), named().count());
        for (endpoint, preset) in endpoints.iter().zip(named()) {
            assert_eq!((&endpoint.id, &endpoint.name()), (&preset.id, &preset.name));
            assert!(manual.contains(endpoint.key_place()) && manual.contains(endpoint.url_place()), "{}", preset.id);
        }
    }
}
