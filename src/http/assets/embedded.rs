//! Serves the files that build.rs made and compressed, from inside the binary.

use axum::Router;
use axum::http::HeaderMap;
use axum::http::header::{ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, VARY};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use leptos::config::LeptosOptions;

use crate::chat::Failure;
use crate::http::extract::{Path, text};

/// Changes with the files' content, so that browsers may keep them for ever.
pub const ROOT: &str = concat!("/assets/", env!("SITE_BUILD_ID"));

#[derive(rust_embed::Embed)]
#[folder = "$OUT_DIR/site"]
struct Site;

pub fn routes<S: Clone + Send + Sync + 'static>(_: &LeptosOptions) -> Router<S> {
    Router::new().route(&format!("{ROOT}/{{*path}}"), get(serve))
}

async fn serve(Path(path): Path<String>, headers: HeaderMap) -> Result<Response, Failure> {
    // Leptos asks for this name if LEPTOS_OUTPUT_NAME was set when it was compiled.
    let path = if path == "pkg/brooklet.wasm" { "pkg/brooklet_bg.wasm" } else { &path };
    let file = Site::get(path).ok_or_else(|| Failure::not_found("file"))?;
    let common = [
        (CONTENT_TYPE, file.metadata.mimetype()),
        (CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (VARY, "accept-encoding"),
    ];

    let accepted = text(&headers, ACCEPT_ENCODING).unwrap_or_default();
    let compressed = [("br", "br"), ("gzip", "gz")]
        .into_iter()
        .filter(|(encoding, _)| accepted.split(',').any(|name| name.trim() == *encoding))
        .find_map(|(encoding, extension)| Some((encoding, Site::get(&format!("{path}.{extension}"))?)));
    Ok(match compressed {
        Some((encoding, compressed)) => (common, [(CONTENT_ENCODING, encoding)], compressed.data).into_response(),
        None => (common, file.data).into_response(),
    })
}
