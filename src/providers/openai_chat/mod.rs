//! OpenAI's Chat Completions protocol, and the dialects of the servers that imitate it.

mod decoder;
mod request;
mod think_tags;
mod wire;

use std::str::FromStr;

use serde_json::Value;

pub use decoder::Decoder;
pub use request::request_body;

use crate::chat::{Code, Failure};

/// The differences that cannot be told from a stream. The decoder takes all the others as they come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Standard,
    /// Takes its key in an `api-key` header.
    Azure,
    /// Wants `reasoning_content` on every assistant message.
    DeepSeek,
    /// Refuses fields that it does not know, and call ids other than nine letters or digits.
    Mistral,
    /// The chat template puts `<think>` in the prompt, so the stream has only `</think>`.
    OpenThink,
}

impl Dialect {
    pub fn of_host(host: &str) -> Self {
        match host {
            "api.deepseek.com" => Self::DeepSeek,
            _ if host.ends_with(".mistral.ai") => Self::Mistral,
            _ if host.ends_with(".azure.com") => Self::Azure,
            _ => Self::Standard,
        }
    }
}

impl FromStr for Dialect {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match &*name.to_lowercase() {
            "standard" => Ok(Self::Standard),
            "azure" => Ok(Self::Azure),
            "deepseek" => Ok(Self::DeepSeek),
            "mistral" => Ok(Self::Mistral),
            "open-think" => Ok(Self::OpenThink),
            _ => Err("use standard, azure, deepseek, mistral or open-think"),
        }
    }
}

/// Most lists do not say what a model is for, so its name has to.
const NOT_FOR_CHAT: [&str; 12] = [
    "embed",
    "rerank",
    "whisper",
    "tts",
    "transcribe",
    "dall-e",
    "gpt-image",
    "moderation",
    "realtime",
    "sora-",
    "babbage",
    "davinci",
];

/// The chat models in the body of `GET /models`, in the provider's order.
pub fn chat_models(body: &[u8]) -> Result<Vec<String>, Failure> {
    let list: Value = serde_json::from_slice(body).map_err(|_| {
        Failure::new(Code::ProviderError, "The list of models is not JSON. Check the base URL: most end in /v1.")
    })?;
    // Ollama with no models sends `"data": null`.
    let models = list["data"].as_array().into_iter().flatten();
    let chat_id = |model: &Value| {
        let id = model["id"].as_str()?;
        let ruled_out = model["capabilities"]["completion_chat"] == false || model["active"] == false;
        let name = id.to_lowercase();
        (!ruled_out && !NOT_FOR_CHAT.iter().any(|word| name.contains(word))).then(|| id.to_owned())
    };
    Ok(models.filter_map(chat_id).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_list_needs_only_ids_and_loses_what_cannot_chat() {
        let list =
            br#"{"data":[{"id":"nomic-Embed-text"},{"id":"b"},{"id":"ocr","capabilities":{"completion_chat":false}},
            {"id":"old","active":false},{"name":"no id"},{"id":"a","created":null}]}"#;
        assert_eq!(chat_models(list).unwrap(), ["b", "a"]);
        assert_eq!(chat_models(br#"{"object":"list","data":null}"#), Ok(vec![]));
        assert!(chat_models(b"<html>").is_err());
    }
}
