//! What the operator has said of one server.

use std::collections::BTreeMap;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use reqwest::header::HeaderMap;
use url::Url;

/// Anything shorter is no secret, and would match ordinary words.
const MIN_SECRET_BYTES: usize = 8;
/// In the name of a variable, flag or header that holds a key.
const KEY_WORDS: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASS", "AUTH"];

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
    Stdio {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
        cwd: Option<PathBuf>,
    },
    Http {
        url: Url,
        headers: HeaderMap,
    },
    /// An entry in another client's file that we cannot follow, with the reason.
    Unusable(String),
}

impl Declaration {
    /// For a tool's result, in which the server's folders and addresses must stay readable.
    pub(super) fn without_keys(&self, text: &str) -> String {
        let given: Vec<&str> = match &self.transport {
            Transport::Stdio { args, env, .. } => {
                let is_key = |name: &str| KEY_WORDS.iter().any(|word| name.to_uppercase().contains(word));
                let passwords = args
                    .iter()
                    .chain(env.values())
                    .filter_map(|value| Some(value.split_once("://")?.1.rsplit_once('@')?.0.split_once(':')?.1));
                let after_flags = args.array_windows().map(|[flag, value]| (&**flag, &**value));
                let named = after_flags
                    .filter(|(flag, _)| flag.starts_with('-') && !flag.contains('='))
                    .chain(args.iter().filter_map(|argument| argument.split_once(['=', ':'])))
                    .chain(env.iter().map(|(name, value)| (&**name, &**value)));
                named.filter(|(name, _)| is_key(name)).map(|(_, value)| value).chain(passwords).collect()
            }
            Transport::Http { url, headers } => headers
                .values()
                .filter_map(|value| value.to_str().ok())
                .chain(url.query())
                .chain(url.password())
                .collect(),
            Transport::Unusable(_) => Vec::new(),
        };
        hide(&given, text)
    }

    pub(super) fn has_key(&self, url: &str) -> bool {
        [url, &percent_decode_str(url).decode_utf8_lossy()].iter().any(|url| self.without_keys(url) != *url)
    }

    /// For a server's complaints, which may quote what it was started with. A key can be in any part of that.
    pub(super) fn redact(&self, text: &str) -> String {
        let given: Vec<&str> = match &self.transport {
            Transport::Stdio { args, env, .. } => args.iter().chain(env.values()).map(String::as_str).collect(),
            Transport::Http { url, .. } => url.path().split('/').collect(),
            Transport::Unusable(_) => Vec::new(),
        };
        self.without_keys(&hide(&given, text))
    }
}

fn hide(values: &[&str], text: &str) -> String {
    let words = values.iter().flat_map(|value| value.split([' ', '=', '&']));
    let secrets = values.iter().copied().chain(words).filter(|secret| secret.len() >= MIN_SECRET_BYTES);
    secrets.fold(text.into(), |text, secret| text.replace(secret, "[hidden]"))
}
