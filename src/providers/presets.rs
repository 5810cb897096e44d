//! The providers that Brooklet knows by name, and the settings that switch each on.

use url::Url;

use super::openai_chat::Dialect;

#[derive(Debug)]
pub struct Preset {
    pub id: &'static str,
    /// Without one, a connection is named after its host.
    pub name: Option<&'static str>,
    pub key_setting: &'static str,
    pub url_setting: &'static str,
    pub default_url: &'static str,
    pub default_model: Option<&'static str>,
    /// Without one, the dialect is chosen by host.
    pub dialect: Option<Dialect>,
    /// Added to a 429 for a model whose id ends in `-free`.
    pub free_rate_limit: &'static str,
    /// Added to a 400 for such a model.
    pub free_prompt_limit: &'static str,
}

pub const PRESETS: &[Preset] = &[
    Preset {
        id: "openai",
        name: None,
        key_setting: "OPENAI_API_KEY",
        url_setting: "OPENAI_BASE_URL",
        default_url: "https://api.openai.com/v1",
        default_model: None,
        dialect: None,
        free_rate_limit: "",
        free_prompt_limit: "",
    },
    Preset {
        id: "orca",
        name: Some("Orca Router"),
        key_setting: "ORCA_ROUTER_API_KEY",
        url_setting: "ORCA_BASE_URL",
        default_url: "https://api.orcarouter.ai/v1",
        default_model: Some("deepseek/deepseek-v4-flash-free"),
        dialect: Some(Dialect::DeepSeek),
        free_rate_limit: "Free models allow 10 requests a minute and 50 a day (20 and 800 once $20 has been paid), \
            counted from 00:00 UTC.",
        free_prompt_limit: "Free models take shorter prompts than paid ones.",
    },
    Preset {
        id: "openrouter",
        name: Some("OpenRouter"),
        key_setting: "OPENROUTER_API_KEY",
        url_setting: "OPENROUTER_BASE_URL",
        default_url: "https://openrouter.ai/api/v1",
        default_model: None,
        dialect: Some(Dialect::Standard),
        free_rate_limit: "",
        free_prompt_limit: "",
    },
];

/// A preset with the operator's settings filled in. Holds a key, and so is not `Debug`.
#[derive(Clone)]
pub struct Endpoint {
    pub preset: &'static Preset,
    pub base_url: Url,
    pub key: Option<String>,
    pub dialect: Dialect,
}

impl Endpoint {
    pub fn new(preset: &'static Preset, base_url: Url, key: Option<String>, dialect: Option<Dialect>) -> Self {
        let dialect = preset.dialect.or(dialect).unwrap_or_else(|| Dialect::of_host(base_url.host_str().unwrap_or("")));
        Self { preset, base_url, key, dialect }
    }

    /// Safe to show: the rest of the URL may hold credentials.
    pub fn name(&self) -> &str {
        self.preset.name.unwrap_or(&self.base_url[url::Position::BeforeHost..url::Position::AfterPort])
    }

    /// Keeps the base's query, where Azure has its `api-version`.
    pub fn url(&self, path: &str) -> Url {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{path}", self.base_url.path().trim_end_matches('/')));
        url
    }
}
