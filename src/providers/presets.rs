//! What sets each provider apart, read from `presets.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{Facts, Protocol};
use crate::chat::{Billing, Effort};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Preset {
    pub id: String,
    pub name: String,
    pub protocol: Protocol,
    /// A server that the owner runs.
    pub local: bool,
    /// It stands for no one server, so its connections are named after their hosts.
    pub generic: bool,
    /// The usual address. Without one, `example_url` shows the form.
    pub url: Option<String>,
    pub example_url: String,
    /// Either one switches a connection on.
    pub key_setting: Option<String>,
    pub url_setting: Option<String>,
    /// Where `OPENAI_BASE_URL` is taken for this provider. One that starts with a dot is a suffix.
    pub hosts: Vec<String>,
    /// By default, the key is a bearer token.
    pub key_header: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub default_model: Option<String>,
    /// It has no list of the models that can be asked.
    pub unlisted: bool,
    /// Paths of further lists, which say more about the same models.
    pub details: Vec<String>,
    /// A path to which one model's name is posted, for more about that model.
    pub description: Option<String>,
    /// A path that needs the key, where the list of models does not.
    pub key_check: Option<String>,
    /// For a model that is listed as reasoning, but not with its efforts. By default: low, medium and high.
    pub efforts: Option<Vec<Effort>>,
    /// By default, it stops.
    pub billing_after_stop: Option<Billing>,
    /// For what the lists leave out. The first that matches counts.
    pub rules: Vec<Rule>,
    pub free: Option<FreeTier>,
    pub quirks: Quirks,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// How their ids begin.
    pub models: Vec<String>,
    pub facts: Facts,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FreeTier {
    /// How the ids of free models end.
    pub suffix: String,
    /// Added to a 429.
    pub rate_limit: String,
    /// Added to the refusal of a long prompt.
    pub prompt_limit: String,
}

/// The differences between Chat Completions servers that cannot be told from a stream.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quirks {
    /// The length limit has this name, and not `max_tokens`.
    pub max_completion_tokens: bool,
    pub no_stream_options: bool,
    /// Call ids are nine letters or digits.
    pub short_call_ids: bool,
    /// A tool's images, which can go only in a user's message, are left out.
    pub no_user_after_tool: bool,
    /// DeepSeek's models want this field on every assistant message, and have a JSON mode that takes no schema.
    pub reasoning_content: bool,
    /// Effort is `reasoning.effort`, and not `reasoning_effort`.
    pub reasoning_object: bool,
    /// Reasoning is turned off with `thinking.type`, and not with an effort.
    pub thinking_switch: bool,
    /// The chat template puts `<think>` in the prompt, so the stream has only `</think>`.
    pub open_think: bool,
}

impl Preset {
    pub fn all() -> &'static [Self] {
        #[derive(Deserialize)]
        struct File {
            preset: Vec<Preset>,
        }
        static FILE: LazyLock<File> =
            LazyLock::new(|| toml::from_str(include_str!("presets.toml")).expect("presets.toml is valid"));
        &FILE.preset
    }

    pub fn named(id: &str) -> Option<&'static Self> {
        Self::all().iter().find(|preset| preset.id.eq_ignore_ascii_case(id))
    }

    pub fn of_host(host: &str) -> Option<&'static Self> {
        let matches = |known: &String| host == known || known.starts_with('.') && host.ends_with(known);
        Self::all().iter().find(|preset| preset.hosts.iter().any(matches))
    }

    pub fn rule_for(&self, model: &str) -> Option<&Facts> {
        let matches = |rule: &&Rule| rule.models.iter().any(|start| model.starts_with(start));
        self.rules.iter().find(matches).map(|rule| &rule.facts)
    }

    pub fn free_tier(&self, model: &str) -> Option<&FreeTier> {
        self.free.as_ref().filter(|free| model.ends_with(&free.suffix))
    }
}
