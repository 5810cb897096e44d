//! Keeps the files that are generated from the code in step with it.

use std::path::Path;
use std::{env, fs};

const REFRESH: &str = "UPDATE=1 cargo test --no-default-features --features builtin --lib is_fresh";

/// `generate` is given the text that is there. With `UPDATE` set, a stale file is rewritten.
pub fn keep_fresh(name: &str, generate: impl FnOnce(String) -> String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    let committed = fs::read_to_string(&path).unwrap_or_default();
    let fresh = generate(committed.clone());
    if fresh != committed {
        assert!(env::var_os("UPDATE").is_some(), "{name} is stale. Run: {REFRESH}");
        fs::write(path, fresh).expect("a writable file");
    }
}
