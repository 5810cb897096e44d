//! A tool is known as `server__tool`, in a form that every provider takes.
//!
//! A name depends on those two alone, so it means the same after a restart, and no server can take another's.

use sha2::{Digest, Sha256};

const MAX_NAME_BYTES: usize = 64;
const MAX_SERVER_BYTES: usize = 24;
const HASH_BYTES: usize = 8;

/// It ends at the first `__`, so none begins with another.
pub fn prefix(server: &str) -> String {
    let words: Vec<_> = server.split(|c| !is_legal(c) || c == '_').filter(|word| !word.is_empty()).collect();
    // Gemini wants a letter first.
    let start = if server.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "mcp" };
    fit(&format!("{start}{}", words.join("_")), server, MAX_SERVER_BYTES) + "__"
}

pub fn tool(prefix: &str, tool: &str) -> String {
    prefix.to_owned() + &fit(&tool.replace(|c| !is_legal(c), "_"), tool, MAX_NAME_BYTES - prefix.len())
}

/// A name that had to change gets a hash of what it was, so that two do not become one.
fn fit(legal: &str, original: &str, room: usize) -> String {
    if legal == original && legal.len() <= room {
        return legal.into();
    }
    let start = legal[..legal.len().min(room - HASH_BYTES - 1)].trim_end_matches('_');
    format!("{start}_{}", &hex::encode(Sha256::digest(original))[..HASH_BYTES])
}

fn is_legal(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn a_name_that_is_fit_stays() {
        assert_eq!(tool(&prefix("brave-search"), "web_search"), "brave-search__web_search");
    }

    #[test]
    fn all_names_are_legal_and_tell_their_server_and_tool() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut name = |longest| -> String {
            let length = if rng.bool() { rng.usize(..4) } else { rng.usize(..longest) };
            (0..length).map(|_| rng.choice(["a", "a", "_", "__", ".", " ", "한", "7", "-"]).unwrap()).collect()
        };
        let mut seen = HashMap::new();
        for _ in 0..5000 {
            let pair = (name(40), name(130));
            let (prefix, mapped) = (prefix(&pair.0), tool(&prefix(&pair.0), &pair.1));
            assert!(mapped.len() <= 64 && mapped.chars().all(is_legal), "{mapped}");
            assert!(mapped.starts_with(char::is_alphabetic), "{mapped}");
            assert_eq!(mapped.find("__"), Some(prefix.len() - 2), "{mapped}");
            assert_eq!(*seen.entry(mapped).or_insert(pair.clone()), pair);
        }
    }
}
