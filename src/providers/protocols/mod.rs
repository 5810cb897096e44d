//! The wire formats. Each is a folder that gives a [`Wire`], and is registered only in this file.

mod anthropic;
mod gemini;
mod openai_chat;
mod responses;

use serde::Deserialize;
use serde_json::Value;

use super::decoder::{Decoder, Format};
use super::{Prompt, Quirks};

/// A preset names it in snake case.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    #[default]
    Chat,
    Responses,
    Anthropic,
    Gemini,
}

/// Paths are from the base URL, with their queries.
struct Wire {
    list_path: &'static str,
    /// The path and the body.
    request: fn(&Prompt, Quirks) -> (String, Value),
    format: fn(Quirks) -> Box<dyn Format>,
}

impl Protocol {
    fn wire(self) -> Wire {
        match self {
            Self::Chat => openai_chat::WIRE,
            Self::Responses => responses::WIRE,
            Self::Anthropic => anthropic::WIRE,
            Self::Gemini => gemini::WIRE,
        }
    }

    pub fn list_path(self) -> &'static str {
        self.wire().list_path
    }

    /// The path and the body. Unset fields are left out, because some servers refuse null.
    pub fn request(self, prompt: &Prompt, quirks: Quirks) -> (String, Value) {
        let (path, mut body) = (self.wire().request)(prompt, quirks);
        if let Value::Object(fields) = &mut body {
            fields.retain(|_, field| !field.is_null());
        }
        (path, body)
    }

    pub fn decoder(self, quirks: Quirks) -> Decoder {
        Decoder::new((self.wire().format)(quirks))
    }
}
