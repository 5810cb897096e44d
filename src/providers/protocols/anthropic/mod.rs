//! Anthropic's Messages protocol.

mod decoder;
mod request;

use super::Wire;

pub(super) const WIRE: Wire = Wire {
    list_path: "v1/models?limit=1000",
    request: |prompt, _| ("v1/messages".into(), request::request_body(prompt)),
    format: |_| Box::<decoder::Events>::default(),
};
