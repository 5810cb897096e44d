//! The routes. `docs/api.md` describes them.

mod access;
mod answers;
mod assets;
mod connections;
mod conversations;
mod documents;
mod extract;
mod feed;
mod files;
mod parts;
mod profile;
mod refusal;
mod server;
mod shares;
mod sse;
mod tools;
mod transfer;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::routing::{delete, get, post, put};
use axum::{Router, middleware};
use leptos::config::LeptosOptions;
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;

pub use extract::MAX_BODY_BYTES;
pub use server::Server;

use crate::builtin::Library;
use crate::chat::{Code, Failure, FileInfo};
use crate::config::Config;
use crate::connections::Connections;
use crate::generation::Generations;
use crate::store::Store;

pub struct App {
    pub config: Config,
    pub store: Store,
    pub generations: Arc<Generations>,
    connections: Connections,
    library: Option<Arc<Library>>,
    leptos: LeptosOptions,
    imports: transfer::Imports,
}

type AppState = State<Arc<App>>;

fn router(app: Arc<App>) -> Router {
    let api = Router::new()
        .route("/sign-in", post(access::sign_in))
        .route("/catalog", get(connections::catalog))
        .route("/connections", get(connections::overview).post(connections::add))
        .route("/connections/{id}", put(connections::change).delete(connections::remove))
        .route("/connections/{id}/test", post(connections::test))
        .route("/builtin/installation", post(connections::install).delete(connections::cancel_install))
        .route("/builtin/models/{id}", delete(connections::uninstall))
        .route("/chat/stream", post(answers::send))
        .route("/messages/{id}/stream", get(answers::resume))
        .route("/messages/{id}/stop", post(answers::stop))
        .route("/messages/{id}/regenerate", post(answers::regenerate))
        .route("/messages/{id}/approval", post(tools::decide))
        .route("/messages/{id}/structured", get(answers::structured))
        .route("/mcp", get(tools::servers))
        .route("/tools/{name}/approval", delete(tools::ask_again))
        .route("/files", post(files::upload).layer(DefaultBodyLimit::max(FileInfo::MAX_BYTES)))
        .route("/files/{id}", get(files::download).delete(files::discard))
        .route("/conversations", get(conversations::list))
        .route(
            "/conversations/{id}",
            get(conversations::whole).patch(conversations::change).delete(conversations::delete),
        )
        .route("/conversations/{id}/restore", post(conversations::restore))
        .route("/conversations/{id}/fork", post(conversations::fork))
        .route("/conversations/{id}/markdown", get(transfer::markdown))
        .route("/conversations/{id}/shares", post(shares::create))
        .route("/messages/{id}", delete(conversations::delete_message))
        .route("/messages/{id}/restore", post(conversations::restore_message))
        .route("/shares", get(shares::list))
        .route("/shares/{token}", delete(shares::revoke))
        .route("/profile", get(profile::read).patch(profile::change))
        .route("/presets", post(profile::save_preset).delete(profile::delete_preset))
        .route("/import", get(transfer::progress).post(transfer::import))
        .route("/export", get(transfer::export))
        .nest("/parts", parts::routes())
        .route("/conversations/{id}/cost", get(conversations::cost))
        .route("/conversations/{id}/branch", get(conversations::branch).post(conversations::select))
        .route("/pages/{page}/send", post(feed::send))
        .route("/pages/{page}/regenerate/{id}", post(feed::regenerate))
        .route("/pages/{page}/feed", post(feed::feed))
        .route("/pages/{page}/leave", post(feed::leave))
        .fallback(async || Failure::new(Code::NotFound, "There is no such route. See docs/api.md."))
        .method_not_allowed_fallback(async || Failure::new(Code::MethodNotAllowed, "This route takes another method."));

    Router::new()
        .nest("/api", api)
        .route("/", get(documents::new_chat))
        .route("/c/{id}", get(documents::stored_chat))
        .route("/s/{token}", get(shares::page))
        .route("/s/{token}/{file}", get(shares::image))
        .route("/setup", get(documents::setup))
        .route("/sign-in", get(documents::sign_in))
        .merge(assets::routes(&app.leptos))
        .fallback(documents::not_found)
        .layer(middleware::from_fn_with_state(app.clone(), access::guard))
        // After the guard, because probes send any Host.
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        // Its default predicate passes over event streams, and what is compressed already.
        .layer(CompressionLayer::new().quality(CompressionLevel::Precise(4)))
        .with_state(app)
}

async fn ready(State(app): AppState) -> Result<&'static str, Failure> {
    if app.generations.is_draining() {
        Err(Failure::new(Code::ShuttingDown, "The server is shutting down."))
    } else {
        Ok("ok\n")
    }
}
