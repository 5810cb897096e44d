//! Gemini's `generateContent` protocol.

mod decoder;
mod request;

use super::Wire;

pub(super) const WIRE: Wire = Wire {
    list_path: "v1beta/models?pageSize=1000",
    request: |prompt, _| (request::path(prompt.model), request::request_body(prompt)),
    format: |_| Box::new(decoder::Chunks),
};
