//! Gathers settings as text. What is added later overrides what was added before.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use anyhow::{Context, Result, anyhow, bail};

use super::{SETTINGS, Setting};
use crate::providers::{Facts, ModelName};

/// Names the settings file, and so is read before the others.
pub const CONFIG_VARIABLE: &str = "BROOKLET_CONFIG";

/// A Jaro similarity, past which a name is taken for a slip.
const ALIKE: f64 = 0.8;

#[derive(Default)]
pub struct Sources {
    given: HashMap<&'static str, Given>,
    /// The file's `[models]` table, which has no other spelling.
    pub(super) models: BTreeMap<ModelName, Facts>,
    /// Its `[mcp_servers]` table.
    pub(super) mcp_servers: serde_json::Map<String, serde_json::Value>,
    /// For `${NAME}` in a server's declaration.
    pub(super) environment: HashMap<String, String>,
}

struct Given {
    value: String,
    /// The value is the path of a file that holds the secret.
    is_path: bool,
    /// How the operator wrote it, for errors.
    label: String,
}

impl Sources {
    pub fn add_file(&mut self, path: &str, text: &str) -> Result<()> {
        // The parser's full message quotes the line, which may hold a key.
        let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            let line =
                text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count() + 1;
            anyhow!("{path}, line {line}: {}", error.message())
        })?;
        let mut layer = Vec::new();
        for (key, value) in table {
            let label = format!("`{key}` in {path}");
            if key.eq_ignore_ascii_case("models") {
                self.models = super::providers::models(value).with_context(|| format!("bad value for {label}"))?;
                continue;
            }
            if key.replace('_', "").eq_ignore_ascii_case("mcpservers") {
                let servers = value.try_into().ok().with_context(|| format!("write {label} as [mcp_servers.NAME]"))?;
                self.mcp_servers.extend::<serde_json::Map<_, _>>(servers);
                continue;
            }
            let Some((setting, is_path)) = find(&key, Setting::key) else {
                bail!("unknown setting {label}. {}", advice_for(&key, Setting::key, "_file"));
            };
            let value = match value {
                toml::Value::String(text) => text,
                toml::Value::Boolean(value) => value.to_string(),
                toml::Value::Integer(value) => value.to_string(),
                toml::Value::Array(items) if items.iter().all(toml::Value::is_str) => {
                    items.iter().filter_map(toml::Value::as_str).collect::<Vec<_>>().join(",")
                }
                _ => bail!("{label} must be text in quotes, such as \"15s\""),
            };
            layer.push((setting, Given { value, is_path, label }));
        }
        self.add(layer)
    }

    pub fn add_environment(&mut self, variables: impl IntoIterator<Item = (String, String)>) -> Result<()> {
        let (mut layer, variable) = (Vec::new(), |setting: &Setting| setting.name.to_owned());
        for (label, value) in variables {
            self.environment.insert(label.clone(), value.clone());
            // Kubernetes adds such variables for every service whose name starts like ours.
            let is_service_link = label.contains("_SERVICE_")
                || label.contains("_PORT_")
                || label.ends_with("_PORT") && value.contains("://");
            match find(&label, variable) {
                Some((setting, is_path)) => layer.push((setting, Given { value, is_path, label })),
                None if label.starts_with("BROOKLET_") && label != CONFIG_VARIABLE && !is_service_link => {
                    bail!("unknown setting {label} in the environment. {}", advice_for(&label, variable, "_FILE"))
                }
                None => {}
            }
        }
        self.add(layer)
    }

    pub fn add_flags(&mut self, flags: impl IntoIterator<Item = (String, String)>) -> Result<()> {
        let given = |(flag, value): (String, String)| {
            let setting = SETTINGS.iter().find(|setting| setting.flag() == flag)?;
            Some((setting, Given { value, is_path: setting.secret, label: format!("--{flag}") }))
        };
        self.add(flags.into_iter().filter_map(given).collect())
    }

    /// The error does not repeat the value, which may be a secret or a URL with one.
    pub(super) fn optional<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T, &'static str>) -> Result<Option<T>> {
        let Some(Given { value, is_path, label }) = self.given.get(name) else {
            let default = SETTINGS.iter().find(|setting| setting.name == name).and_then(|setting| setting.default);
            return default.map(parse).transpose().map_err(|reason| anyhow!("{name}: {reason}"));
        };
        let unread = |error| anyhow!("cannot read the file named by {label}: {error}. Check its path and permissions");
        let text = if *is_path { &fs::read_to_string(value).map_err(unread)? } else { value };
        match text.trim_start_matches('\u{feff}').trim() {
            "" => bail!("the file named by {label} is empty. Put the value in it"),
            text => parse(text).map(Some).map_err(|reason| anyhow!("bad value for {label}: {reason}")),
        }
    }

    /// For a setting that has a default.
    pub(super) fn required<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T, &'static str>) -> Result<T> {
        self.optional(name, parse)?.with_context(|| format!("{name} is not set"))
    }

    /// A blank value counts as unset, as Compose files and `.env` templates expect.
    fn add(&mut self, layer: Vec<(&Setting, Given)>) -> Result<()> {
        let mut added = HashMap::<_, Given>::new();
        for (setting, given) in layer.into_iter().filter(|(_, given)| !given.value.trim().is_empty()) {
            if let Some(other) = added.get(setting.name) {
                bail!("both {} and {} are set. Remove one", other.label, given.label);
            }
            added.insert(setting.name, given);
        }
        self.given.extend(added);
        Ok(())
    }
}

/// Each setting's name in lower case, as `spell` writes it, and whether that is its `_FILE` twin.
fn spellings(spell: fn(&Setting) -> String) -> impl Iterator<Item = (String, &'static Setting, bool)> {
    SETTINGS.iter().flat_map(move |setting| {
        let name = spell(setting).to_lowercase();
        let twin = setting.secret.then(|| (format!("{name}_file"), setting, true));
        [(name, setting, false)].into_iter().chain(twin)
    })
}

fn find(written: &str, spell: fn(&Setting) -> String) -> Option<(&'static Setting, bool)> {
    spellings(spell)
        .find_map(|(name, setting, is_twin)| written.eq_ignore_ascii_case(&name).then_some((setting, is_twin)))
}

/// Names the setting that was probably meant, as `spell` writes it with a twin's ending.
fn advice_for(unknown: &str, spell: fn(&Setting) -> String, ending: &str) -> String {
    let unknown = unknown.to_lowercase();
    let key = match unknown.trim_prefix("brooklet_") {
        // What other servers call the parts of an address.
        "host" | "port" => "addr",
        key => key,
    };
    let scored = spellings(Setting::key).map(|(name, setting, is_twin)| (strsim::jaro(key, &name), setting, is_twin));
    match scored.max_by(|one, other| one.0.total_cmp(&other.0)).filter(|(score, ..)| *score > ALIKE) {
        Some((_, setting, is_twin)) => format!("Did you mean {}{}?", spell(setting), if is_twin { ending } else { "" }),
        None => "Remove it, or see `brooklet --help` for the settings".into(),
    }
}
