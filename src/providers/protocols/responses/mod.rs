//! OpenAI's Responses protocol, used without state on the provider's side.

mod decoder;
mod request;

use super::Wire;

pub(super) const WIRE: Wire = Wire {
    list_path: "models",
    request: |prompt, _| ("responses".into(), request::request_body(prompt)),
    format: |_| Box::<decoder::Events>::default(),
};
