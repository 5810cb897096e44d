//! What the operator has said of one server.

use std::collections::BTreeMap;
use std::path::PathBuf;

use reqwest::header::HeaderMap;
use url::Url;

/// Anything shorter is no secret, and would match ordinary words.
const MIN_SECRET_BYTES: usize = 8;

/// Holds keys, and so is not `Debug`.
#[derive(Clone)]
pub struct Declaration {
    pub name: String,
    pub transport: Transport,
    /// The tools whose calls need no approval, by the server's own names for them.
    pub auto_approve: Vec<String>,
}

#[derive(Clone)]
pub enum Transport {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String>, cwd: Option<PathBuf> },
    Http { url: Url, headers: HeaderMap },
}

impl Declaration {
    /// For a server's complaints, which may quote what it was started with. A key can be in any part of that.
    pub(super) fn redact(&self, text: &str) -> String {
        let given: Vec<&str> = match &self.transport {
            Transport::Stdio { args, env, .. } => args.iter().chain(env.values()).map(String::as_str).collect(),
            Transport::Http { url, headers } => {
                let values = headers.values().filter_map(|value| value.to_str().ok());
                values.chain(url.path().split('/')).chain(url.query()).chain(url.password()).collect()
            }
        };
        let words = given.iter().flat_map(|value| value.split([' ', '=', '&']));
        let secrets = given.iter().copied().chain(words).filter(|secret| secret.len() >= MIN_SECRET_BYTES);
        secrets.fold(text.into(), |text, secret| text.replace(secret, "[hidden]"))
    }
}
