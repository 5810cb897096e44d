//! Serves the folder that cargo-leptos writes.

use axum::Router;
use leptos::config::LeptosOptions;
use tower_http::services::ServeDir;

pub const ROOT: &str = "/assets";

pub fn routes<S: Clone + Send + Sync + 'static>(options: &LeptosOptions) -> Router<S> {
    // Under `cargo leptos watch`, a page asks for changed styles at `/pkg`, wherever it first got them.
    let package = ServeDir::new(format!("{}/pkg", options.site_root));
    Router::new().nest_service("/pkg", package).nest_service(ROOT, ServeDir::new(&*options.site_root))
}
