//! Reads providers' lists of models. Each names the same things in its own way, and none clashes with another.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use serde_json::Value;

use super::{Facts, Preset, Thinking};
use crate::chat::{Effort, Price};

const MAX_NAME_BYTES: usize = 256;

/// Most lists do not say what a model is for, so its name has to.
const NOT_FOR_CHAT: &str = "embed rerank whisper tts transcribe dall-e -image nano-banana moderation realtime sora- babbage \
    davinci gpt-audio gpt-3.5-turbo-instruct";

const ID: &[&str] = &["/model_name", "/id", "/key", "/name"];
const NAME: &[&str] = &["/display_name", "/displayName"];
/// A local server's size is the one that the model was loaded with, not the one that it was trained for.
const CONTEXT: &[&str] = &[
    "/loaded_instances/0/config/context_length",
    "/meta/n_ctx",
    "/context_length",
    "/context_window",
    "/max_model_len",
    "/max_context_length",
    "/max_input_tokens",
    "/inputTokenLimit",
    "/model_info/max_input_tokens",
];
const MAX_OUTPUT: &[&str] = &[
    "/top_provider/max_completion_tokens",
    "/max_completion_tokens",
    "/max_tokens",
    "/outputTokenLimit",
    "/model_info/max_output_tokens",
];

#[derive(Clone)]
pub struct Entry {
    pub id: String,
    /// Changes when another model takes the same name.
    pub created: Option<u64>,
    pub facts: Facts,
    pub can_chat: bool,
}

/// The models on one page of a list, in the provider's order.
pub fn entries(page: &Value, preset: &Preset) -> Vec<Entry> {
    // Ollama with no models sends `"data": null`.
    let models = [&page["data"], &page["models"], page].into_iter().find_map(Value::as_array);
    models.into_iter().flatten().filter_map(|model| Listed(model).entry(preset)).collect()
}

/// From a page about one model, which need not name it.
pub fn description(mut page: Value, of: &Entry, preset: &Preset) -> Option<Entry> {
    page.as_object_mut()?.insert("id".into(), of.id.clone().into());
    Some(Entry { created: of.created, ..Listed(&page).entry(preset)? })
}

/// The query parameter that leads to the next page.
pub fn next_page(page: &Value) -> Option<(&'static str, String)> {
    let after = page["last_id"].as_str().filter(|_| page["has_more"] == true).map(|id| ("after_id", id.into()));
    after.or(page["nextPageToken"].as_str().filter(|token| !token.is_empty()).map(|token| ("pageToken", token.into())))
}

fn today() -> Date {
    Offset::UTC.to_datetime(Timestamp::now()).date()
}

struct Listed<'a>(&'a Value);

impl<'a> Listed<'a> {
    fn entry(&self, preset: &Preset) -> Option<Entry> {
        let mut id = self.text(ID)?;
        if !self.0["supportedGenerationMethods"].is_null() {
            id = id.trim_prefix("models/");
        }
        let parameters = |name| self.has("/supported_parameters", name);
        let facts = Facts {
            // Beside an id, `name` is one for people.
            name: self.text(NAME).or(self.text(&["/name"]).filter(|_| self.0["id"].is_string())).map(Into::into),
            context: self.count(CONTEXT),
            max_output: self.count(MAX_OUTPUT),
            tools: (parameters("tools").or(self.has("/capabilities", "tools")))
                .or(self.flag(&["/capabilities/function_calling"]))
                // Where these two are false, tools may work all the same.
                .or(self
                    .flag(&["/capabilities/trained_for_tool_use", "/model_info/supports_function_calling"])
                    .filter(|&yes| yes)),
            vision: (self.has("/architecture/input_modalities", "image").or(self.has("/input_modalities", "image")))
                .or(self.has("/capabilities", "vision"))
                .or(self.flag(&[
                    "/capabilities/vision",
                    "/capabilities/image_input/supported",
                    "/model_info/supports_vision",
                ])),
            pdf: (self.has("/architecture/input_modalities", "file").filter(|&yes| yes))
                .or(self.flag(&["/capabilities/pdf_input/supported", "/model_info/supports_pdf_input"])),
            temperature: parameters("temperature"),
            efforts: self.efforts(preset),
            thinking: self.thinking(),
            price: self.price(),
            ..Facts::default()
        };
        Some(Entry { id: id.into(), created: self.count(&["/created"]), facts, can_chat: self.can_chat(id) })
    }

    fn can_chat(&self, id: &str) -> bool {
        let name = id.to_lowercase();
        let verdicts = [
            self.flag(&["/capabilities/completion_chat"]),
            self.flag(&["/active"]),
            self.has("/supportedGenerationMethods", "generateContent"),
            self.has("/architecture/output_modalities", "text"),
            self.has("/capabilities", "completion"),
            self.text(&["/model_info/mode"]).map(|mode| matches!(mode, "chat" | "responses")),
            // OpenAI goes on listing models that it has shut down.
            self.first(&["/shutdown_date"], |date| date.as_str()?.parse::<Date>().ok()).map(|date| date > today()),
        ];
        !verdicts.contains(&Some(false)) && !NOT_FOR_CHAT.split_whitespace().any(|word| name.contains(word))
    }

    fn thinking(&self) -> Option<Thinking> {
        let takes = |kind: &str| self.0["capabilities"]["thinking"]["types"][kind]["supported"] == true;
        takes("adaptive").then_some(Thinking::Adaptive).or(takes("enabled").then_some(Thinking::Budget))
    }

    fn efforts(&self, preset: &Preset) -> Option<Vec<Effort>> {
        let those = |takes: &dyn Fn(Effort) -> bool| Effort::ALL.into_iter().filter(|&effort| takes(effort)).collect();
        let capabilities = &self.0["capabilities"];
        if self.thinking() == Some(Thinking::Adaptive) {
            return Some(those(&|effort| match effort {
                Effort::None => capabilities["thinking"]["types"]["disabled"]["supported"] == true,
                level => capabilities["effort"][level.as_str()]["supported"] == true,
            }));
        }
        if self.0["reasoning"]["supported_efforts"].is_array() {
            return Some(those(&|effort| self.has("/reasoning/supported_efforts", effort.as_str()) == Some(true)));
        }
        let reasons = (self.thinking().map(|_| true).or(self.has("/supported_parameters", "reasoning")))
            .or(self.has("/capabilities", "thinking"))
            .or(self.flag(&["/capabilities/reasoning", "/model_info/supports_reasoning"]))
            // Which levels a Gemini that thinks takes is for the preset's rules to say.
            .or(self.flag(&["/thinking"]).filter(|&yes| !yes))?;
        let usual = || preset.efforts.clone().unwrap_or(vec![Effort::Low, Effort::Medium, Effort::High]);
        Some(if reasons { usual() } else { Vec::new() })
    }

    fn price(&self) -> Option<Price> {
        // Dollars for one token, as a number or as text. A router, whose price varies, has -1.
        let per_million = |paths: [&str; 2]| {
            let price = self.first(&paths, |value| value.as_f64().or_else(|| value.as_str()?.parse().ok()))?;
            (0.0..1.0).contains(&price).then(|| (price * 1e15).round() / 1e9)
        };
        let price = Price {
            input: per_million(["/pricing/prompt", "/model_info/input_cost_per_token"])?,
            output: per_million(["/pricing/completion", "/model_info/output_cost_per_token"])?,
            cache_read: per_million(["/pricing/input_cache_read", "/model_info/cache_read_input_token_cost"]),
            cache_write: per_million(["/pricing/input_cache_write", "/model_info/cache_creation_input_token_cost"]),
        };
        // LiteLLM gives 0 for a model whose price it does not know.
        (price.input + price.output > 0.0 || self.0["model_info"].is_null()).then_some(price)
    }

    fn first<T>(&self, paths: &[&str], read: impl Fn(&'a Value) -> Option<T>) -> Option<T> {
        paths.iter().find_map(|path| read(self.0.pointer(path)?))
    }

    fn text(&self, paths: &[&str]) -> Option<&'a str> {
        self.first(paths, |value| value.as_str().filter(|text| (1..=MAX_NAME_BYTES).contains(&text.len())))
    }

    fn count(&self, paths: &[&str]) -> Option<u64> {
        self.first(paths, |value| value.as_u64().filter(|&count| count > 0))
    }

    fn flag(&self, paths: &[&str]) -> Option<bool> {
        self.first(paths, Value::as_bool)
    }

    /// `None` if there is no such list.
    fn has(&self, path: &str, word: &str) -> Option<bool> {
        Some(self.0.pointer(path)?.as_array()?.iter().any(|item| item == word))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use Effort::{High, Low, Max, Medium};

    fn read(preset: &str, page: Value) -> Vec<(String, Facts)> {
        let entries = entries(&page, Preset::named(preset).unwrap()).into_iter();
        entries.filter(|entry| entry.can_chat).map(|entry| (entry.id, entry.facts)).collect()
    }

    fn facts(preset: &str, model: Value) -> Facts {
        read(preset, json!({ "data": [model] })).remove(0).1
    }

    #[test]
    fn a_list_needs_only_ids_and_loses_what_cannot_chat() {
        let list = json!({ "data": [{ "id": "nomic-Embed-text" }, { "id": "b" }, { "id": "old", "active": false },
            { "id": "ocr", "capabilities": { "completion_chat": false } }, { "object": "no id" }, 7,
            { "id": "gpt-image-2" }, { "id": "gemini-3-pro-image" }, { "id": "gemini-nano-banana-3" },
            { "id": "gone", "shutdown_date": "2026-10-23" }, { "id": "a", "shutdown_date": "2999-01-01" }] });
        assert_eq!(read("standard", list), ["b", "a"].map(|id| (id.into(), Facts::default())));
        assert_eq!(read("ollama", json!({ "object": "list", "data": null })), []);
    }

    #[test]
    fn openrouter_gives_prices_as_text_for_one_token() {
        let model = |prompt| {
            json!({ "id": "a/b", "name": "B", "context_length": 1000, "top_provider": { "max_completion_tokens": 10 },
                "architecture": { "input_modalities": ["text"] }, "supported_parameters": ["tools", "reasoning"],
                "reasoning": { "supported_efforts": ["max", "low", "new"] },
                "pricing": { "prompt": prompt, "completion": "0.0000011", "input_cache_read": "0.00000007" } })
        };
        let expected = Facts {
            name: Some("B".into()),
            context: Some(1000),
            max_output: Some(10),
            tools: Some(true),
            vision: Some(false),
            temperature: Some(false),
            efforts: Some(vec![Low, Max]),
            price: Some(Price { input: 0.27, output: 1.1, cache_read: Some(0.07), cache_write: None }),
            ..Facts::default()
        };
        assert_eq!(facts("openrouter", model("0.00000027")), expected);
        for unusable in ["-1", "NaN", "inf", ""] {
            assert_eq!(facts("openrouter", model(unusable)).price, None);
        }
    }

    #[test]
    fn claude_is_judged_by_its_capabilities() {
        let yes = json!({ "supported": true });
        let model = |types| json!({ "id": "c", "capabilities": { "effort": { "high": yes, "max": yes }, "thinking": { "types": types } } });
        let new = facts("anthropic", model(json!({ "adaptive": yes, "disabled": yes })));
        assert_eq!((new.thinking, new.efforts()), (Some(Thinking::Adaptive), &[Effort::None, High, Max][..]));
        let old = facts("anthropic", model(json!({ "enabled": yes, "adaptive": { "supported": false } })));
        assert_eq!((old.thinking, old.efforts()), (Some(Thinking::Budget), &[Low, Medium, High][..]));
        assert_eq!(facts("anthropic", json!({ "id": "c", "capabilities": null })), Facts::default());
    }

    #[test]
    fn the_context_is_found_under_each_servers_name_for_it() {
        for model in [
            json!({ "id": "groq", "context_window": 8 }),
            json!({ "id": "mistral", "max_context_length": 8 }),
            json!({ "id": "vllm", "max_model_len": 8 }),
            json!({ "id": "llama.cpp", "meta": { "n_ctx_train": 99, "n_ctx": 8 } }),
            json!({ "key": "lm-studio", "max_context_length": 99, "loaded_instances": [{ "config": { "context_length": 8 } }] }),
            json!({ "model_name": "litellm", "model_info": { "max_input_tokens": 8 } }),
            json!({ "name": "models/g", "inputTokenLimit": 8, "supportedGenerationMethods": ["generateContent"] }),
        ] {
            assert_eq!(facts("standard", model.clone()).context, Some(8), "{model}");
        }
    }
}
