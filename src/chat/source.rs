//! A link that a tool or a provider gives as a source.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Source {
    /// Always `http` or `https`, in the form that a browser would give it.
    pub url: String,
    /// May be blank.
    pub title: String,
}

#[cfg(feature = "ssr")]
impl Source {
    const MAX_URL_BYTES: usize = 2048;
    const MAX_TITLE_BYTES: usize = 300;

    /// `None` unless it is a link to the web.
    pub fn new(url: &str, title: &str) -> Option<Self> {
        let mut url = url::Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        // `https://bank.example@other.example` would show as the one host, and lead to the other.
        url.set_username("").and(url.set_password(None)).ok()?;
        let title = title[..title.floor_char_boundary(Self::MAX_TITLE_BYTES)].trim().into();
        (url.as_str().len() <= Self::MAX_URL_BYTES).then(|| Self { url: url.into(), title })
    }
}

impl Source {
    pub fn host(&self) -> &str {
        self.url.split('/').nth(2).unwrap_or_default()
    }
}
