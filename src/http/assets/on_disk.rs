//! Serves the folder that cargo-leptos writes.

use axum::Router;
use leptos::config::LeptosOptions;
use tower_http::services::ServeDir;

pub const ROOT: &str = "/assets";

pub fn routes<S: Clone + Send + Sync + 'static>(options: &LeptosOptions) -> Router<S> {
    // cargo-leptos copies `main.css`, but not the files that it imports.
    let package = ServeDir::new(format!("{}/pkg", options.site_root)).fallback(ServeDir::new("style"));
    Router::new().nest_service(&format!("{ROOT}/pkg"), package).nest_service(ROOT, ServeDir::new(&*options.site_root))
}
