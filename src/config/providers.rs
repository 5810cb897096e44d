//! The settings that make connections, and describe models.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};

use super::Sources;
use crate::chat::Price;
use crate::providers::{Endpoint, Facts, ModelName, Preset, Protocol};

/// A preset is switched on by its key or its address.
pub fn endpoints(sources: &Sources) -> Result<Vec<Endpoint>> {
    let dialect = sources.optional("OPENAI_DIALECT", |name| {
        Preset::named(name).ok_or("use standard, responses, open-think, or a provider's id such as deepseek")
    })?;
    let version = sources.optional("ANTHROPIC_VERSION", Endpoint::parse_key)?;
    let mut endpoints = Vec::new();
    for settings in Preset::all() {
        let (Some(url_setting), Some(key_setting)) = (&settings.url_setting, &settings.key_setting) else { continue };
        let (url, key) =
            (sources.optional(url_setting, Endpoint::parse_url)?, sources.optional(key_setting, Endpoint::parse_key)?);
        if url.is_none() && key.is_none() {
            continue;
        }
        let url = url.or_else(|| settings.url.as_ref()?.parse().ok());
        let url =
            url.with_context(|| format!("{key_setting} needs {url_setting}, such as {}", settings.example_url))?;
        // OpenAI's settings are the usual way to name any server.
        let preset = match &*settings.id {
            "openai" => dialect.or(url.host_str().and_then(Preset::of_host)).or(Preset::named("standard")),
            _ => None,
        };
        let mut endpoint = Endpoint::new(settings.id.clone(), preset.unwrap_or(settings), url, key);
        endpoint.settings = Some(settings);
        if endpoint.protocol() == Protocol::Anthropic {
            endpoint.header = version.clone().map(|version| ("anthropic-version", version));
        }
        endpoints.push(endpoint);
    }
    Ok(endpoints)
}

pub fn fallbacks(text: &str) -> Result<Vec<ModelName>, &'static str> {
    text.split(',').filter(|name| !name.trim().is_empty()).map(|name| name.to_owned().try_into()).collect()
}

pub fn models(table: toml::Value) -> Result<BTreeMap<ModelName, Facts>> {
    let table = table.as_table().context("write each model as [models.\"connection:model\"]")?;
    let model = |(name, facts): (&String, &toml::Value)| {
        let facts: Facts = facts.clone().try_into().map_err(|error| anyhow!("{name}: {}", error.to_string().trim()))?;
        let Price { input, output, cache_read, cache_write } = facts.price.unwrap_or_default();
        let mut prices = [input, output].into_iter().chain(cache_read).chain(cache_write);
        ensure!(prices.all(|price| price.is_finite() && price >= 0.0), "{name}: a price must be 0 or more");
        ensure!(![facts.context, facts.max_output].contains(&Some(0)), "{name}: a size must be more than 0");
        Ok((ModelName::try_from(name.clone()).map_err(|reason| anyhow!("{name}: {reason}"))?, facts))
    };
    table.iter().map(model).collect()
}

/// Hosted providers bill cached tokens at rates that differ from model to model, so no guess would be right.
pub fn check_prices(models: &BTreeMap<ModelName, Facts>, endpoints: &[Endpoint]) -> Result<()> {
    for (ModelName { connection, model }, facts) in models {
        let configured = endpoints.iter().find(|endpoint| endpoint.id == *connection);
        let preset = configured.map(|endpoint| endpoint.preset).or(Preset::named(connection));
        let has_gap = |price: Price| price.input > 0.0 && price.cache_read.and(price.cache_write).is_none();
        ensure!(
            preset.is_none_or(|preset| preset.local) || !facts.price.is_some_and(has_gap),
            "the price of {connection}:{model} needs `cache_read` and `cache_write` too. \
            Where the provider names no such rate, give that of input"
        );
    }
    Ok(())
}
