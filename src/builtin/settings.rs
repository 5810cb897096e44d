//! What the operator has said of the built-in model.

use std::time::Duration;

use url::Url;

#[derive(Clone)]
pub struct Settings {
    /// What to install at the start.
    pub source: Option<String>,
    pub idle: Duration,
    pub hub: Url,
}
