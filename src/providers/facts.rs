//! What is known of a model. The operator, the provider's lists and its preset each know a part.

use serde::Deserialize;

use crate::chat::{Billing, Effort, ModelInfo, Options, Price};

/// `None` is unknown.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Facts {
    pub name: Option<String>,
    /// In tokens, as is `max_output`.
    pub context: Option<u64>,
    pub max_output: Option<u64>,
    /// The length limit that our own backend applies where none is asked for.
    #[serde(skip)]
    pub usual_output: Option<u64>,
    pub tools: Option<bool>,
    pub vision: Option<bool>,
    /// It takes a PDF as a file.
    pub pdf: Option<bool>,
    pub temperature: Option<bool>,
    pub efforts: Option<Vec<Effort>>,
    pub thinking: Option<Thinking>,
    pub price: Option<Price>,
    pub billing_after_stop: Option<Billing>,
    /// The models that are asked in turn if this one keeps failing.
    pub fallbacks: Option<Vec<ModelName>>,
}

/// How Claude and Gemini are told to reason.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Thinking {
    /// The model decides how much, and effort is a level.
    Adaptive,
    /// Effort is a number of tokens.
    Budget,
}

/// Written `connection:model`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct ModelName {
    pub connection: String,
    pub model: String,
}

impl TryFrom<String> for ModelName {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let names = text.split_once(':').map(|(connection, model)| (connection.trim(), model.trim()));
        match names {
            Some((connection, model)) if super::is_connection_id(connection) && !model.is_empty() => {
                Ok(Self { connection: connection.to_lowercase(), model: model.into() })
            }
            _ => Err("name a model with its connection, such as ollama:llama3.2 or openrouter:openai/gpt-5"),
        }
    }
}

impl Facts {
    /// Fills the gaps from a source that counts for less.
    pub fn or(self, other: Self) -> Self {
        Self {
            name: self.name.or(other.name),
            context: self.context.or(other.context),
            max_output: self.max_output.or(other.max_output),
            usual_output: self.usual_output.or(other.usual_output),
            tools: self.tools.or(other.tools),
            vision: self.vision.or(other.vision),
            pdf: self.pdf.or(other.pdf),
            temperature: self.temperature.or(other.temperature),
            efforts: self.efforts.or(other.efforts),
            thinking: self.thinking.or(other.thinking),
            price: self.price.or(other.price),
            billing_after_stop: self.billing_after_stop.or(other.billing_after_stop),
            fallbacks: self.fallbacks.or(other.fallbacks),
        }
    }

    pub fn efforts(&self) -> &[Effort] {
        self.efforts.as_deref().unwrap_or_default()
    }

    /// Those of a chat's options that the model takes.
    pub fn accepted(&self, options: &Options) -> Options {
        Options {
            system: options.system.clone().filter(|system| !system.trim().is_empty()),
            effort: options.effort.filter(|effort| self.efforts().contains(effort)),
            temperature: options.temperature.filter(|_| self.temperature != Some(false)),
            max_tokens: options.max_tokens.map(|limit| limit.min(self.max_output.unwrap_or(limit))),
        }
    }

    pub fn into_info(self, id: String) -> ModelInfo {
        let Self { name, context, max_output, tools, vision, pdf, temperature, efforts, price, .. } = self;
        let (name, efforts) = (name.filter(|name| *name != id), efforts.unwrap_or_default());
        ModelInfo { id, name, context, max_output, tools, vision, pdf, temperature, efforts, price }
    }
}

/// The tokens that stand for an effort, where a model takes no level.
pub fn thinking_budget(effort: Effort) -> u64 {
    match effort {
        Effort::None => 0,
        Effort::Minimal | Effort::Low => 2048,
        Effort::Medium => 8192,
        Effort::High | Effort::XHigh | Effort::Max => 24_576,
    }
}
