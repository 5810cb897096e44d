//! OpenAI's Chat Completions protocol, and the dialects of the servers that imitate it.

mod decoder;
mod request;
mod wire;

use super::Wire;

pub(super) const WIRE: Wire = Wire {
    list_path: "models",
    request: |prompt, quirks| ("chat/completions".into(), request::request_body(prompt, quirks)),
    format: |quirks| Box::new(decoder::Chunks::new(quirks.open_think)),
};
