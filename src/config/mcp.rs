//! MCP servers, declared in the form that other clients use.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, anyhow, bail};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Sources;
use crate::providers::Endpoint;
use crate::tools::mcp::{Declaration, Transport};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    command: Option<String>,
    args: Vec<Value>,
    env: BTreeMap<String, Value>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: BTreeMap<String, Value>,
    /// `command` or `url` tells the same.
    #[serde(rename = "type")]
    _kind: Value,
    disabled: bool,
    #[serde(alias = "autoApprove", alias = "alwaysAllow")]
    auto_approve: Vec<String>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

/// Those of the JSON file, then those of our own, which take their place where a name is in both.
pub fn servers(sources: &Sources) -> Result<Vec<Declaration>> {
    let mut entries = Vec::new();
    if let Some(path) = sources.optional("BROOKLET_MCP_CONFIG", |path| Ok(path.to_owned()))? {
        let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {path} as UTF-8 text"))?;
        let file: Value =
            serde_json::from_str(text.trim_prefix('\u{feff}')).with_context(|| format!("{path} is not JSON"))?;
        let table = ["mcpServers", "servers"].iter().find_map(|key| file[key].as_object());
        let table = table.with_context(|| format!("{path} has no `mcpServers` object"))?;
        // Each client has keys of its own, so the unknown ones of a borrowed file are no mistake.
        entries.extend(table.iter().map(|(name, entry)| (name.clone(), entry.clone(), false)));
    }
    entries.retain(|(name, ..)| !sources.mcp_servers.contains_key(name));
    entries.extend(sources.mcp_servers.iter().map(|(name, entry)| (name.clone(), entry.clone(), true)));

    let declare = |(name, entry, is_ours): (String, Value, bool)| match declaration(
        &name,
        entry,
        is_ours,
        &sources.environment,
    ) {
        // One entry that suits only its own client must not keep Brooklet from starting.
        Err(error) if !is_ours => {
            let transport = Transport::Unusable(format!("Its entry cannot be used: {error}."));
            Some(Ok(Declaration { name, transport, auto_approve: Vec::new() }))
        }
        result => result.with_context(|| format!("MCP server `{name}`")).transpose(),
    };
    entries.into_iter().filter_map(declare).collect()
}

fn declaration(name: &str, mut entry: Value, is_strict: bool, variables: &Variables) -> Result<Option<Declaration>> {
    if let Value::Object(fields) = &mut entry {
        fields.retain(|_, field| !field.is_null());
    }
    // The parser's message would quote the value, which may be a key.
    let entry = Entry::deserialize(entry).map_err(|_| {
        anyhow!("`command`, `cwd` and `url` take text, `args` and `auto_approve` lists, and `env` and `headers` tables")
    })?;
    if let Some(key) = entry.unknown.keys().next().filter(|_| is_strict) {
        bail!("unknown key `{key}`. The keys are: command, args, env, cwd, url, headers, disabled, auto_approve");
    }
    if entry.disabled {
        return Ok(None);
    }
    let text = |value: &Value| value.as_str().map_or_else(|| Ok(value.to_string()), |text| expand(text, variables));
    let transport = match (entry.command, entry.url) {
        (Some(command), None) => Transport::Stdio {
            command: expand(&command, variables)?,
            args: entry.args.iter().map(text).collect::<Result<_>>()?,
            env: entry.env.iter().map(|(name, value)| Ok((name.clone(), text(value)?))).collect::<Result<_>>()?,
            cwd: entry.cwd.map(|folder| expand(&folder, variables)).transpose()?.map(Into::into),
        },
        (None, Some(url)) => {
            let header = |(name, value): (&String, &Value)| {
                let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(text(value)?.trim()).ok());
                header.with_context(|| format!("the header {name:?} has a character that HTTP forbids"))
            };
            let url =
                Endpoint::parse_url(expand(&url, variables)?.trim()).map_err(|reason| anyhow!("`url`: {reason}"))?;
            Transport::Http { url, headers: entry.headers.iter().map(header).collect::<Result<HeaderMap>>()? }
        }
        _ => bail!("give it either a `command` or a `url`"),
    };
    Ok(Some(Declaration { name: name.into(), transport, auto_approve: entry.auto_approve }))
}

type Variables = HashMap<String, String>;

/// Fills in `${NAME}`, `${env:NAME}` and `${NAME:-default}`, and two names of Cursor's and VS Code's.
fn expand(mut text: &str, variables: &Variables) -> Result<String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((reference, after)) = rest.split_once('}')
    {
        let (name, default) = reference.split_once(":-").map_or((reference, None), |(name, value)| (name, Some(value)));
        let value = match name {
            "workspaceFolder" => Some("."),
            "userHome" => variables.get("HOME").or(variables.get("USERPROFILE")).map(String::as_str),
            name => variables.get(name.trim_prefix("env:")).map(String::as_str),
        };
        let value = value.filter(|value| !value.is_empty() || default.is_none());
        let value =
            value.or(default).with_context(|| format!("${{{name}}} is not set. Set it, or write its value there"))?;
        expanded.extend([before, value]);
        text = after;
    }
    Ok(expanded + text)
}
