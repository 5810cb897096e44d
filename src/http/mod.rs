//! The routes. `tests/server/routes/table.rs` says what each does, and who may use it.

mod access;
mod account;
mod answers;
mod assets;
mod connections;
mod conversations;
mod documents;
mod extract;
mod feed;
mod files;
mod guard;
mod health;
mod listener;
#[cfg(test)]
mod openapi;
mod panels;
mod parts;
mod profile;
mod refusal;
mod server;
mod shares;
mod sign_in;
mod sse;
mod team;
mod tools;
mod transfer;
mod usage;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::routing::{delete, get, post, put};
use axum::{Router, middleware};
use leptos::config::LeptosOptions;
use tokio::sync::Semaphore;
use tower_http::CompressionLevel;
use tower_http::compression::predicate::NotForContentType;
use tower_http::compression::{CompressionLayer, DefaultPredicate, Predicate};

pub use extract::MAX_BODY_BYTES;
pub use listener::Certificate;
pub use server::Server;

use crate::accounts::oidc;
use crate::builtin::Library;
use crate::chat::{Code, Failure, FileInfo};
use crate::config::Config;
use crate::connections::Connections;
use crate::files::Reader;
use crate::generation::Generations;
use crate::providers::Providers;
use crate::store::Store;

pub struct App {
    pub config: Config,
    pub store: Store,
    pub generations: Arc<Generations>,
    pub providers: Arc<Providers>,
    connections: Arc<Connections>,
    files: Arc<Reader>,
    library: Option<Arc<Library>>,
    leptos: LeptosOptions,
    imports: transfer::Imports,
    probes: Arc<Semaphore>,
}

type AppState = State<Arc<App>>;

pub fn router(app: Arc<App>) -> Router {
    let api = Router::new()
        .route("/sign-in", post(sign_in::sign_in))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/join", post(sign_in::join))
        .route("/join/check", post(sign_in::check_invitation))
        .route("/reset-password", post(sign_in::reset_password))
        .route("/reset-password/check", post(sign_in::check_reset))
        .route("/account", get(account::read))
        .route("/account/password", put(account::change_password))
        .route("/account/tokens", post(account::create_token))
        .route("/account/tokens/{id}", delete(account::revoke_token))
        .route("/account/sign-ins/{id}", delete(account::end_sign_in))
        .route("/team", get(team::read))
        .route("/team/rules", put(team::set_rules))
        .route("/team/allowance", put(team::set_first_allowance))
        .route("/team/presets", post(team::share_preset).delete(team::withdraw_preset))
        .route("/team/invitations", post(team::invite))
        .route("/team/invitations/{id}", delete(team::revoke_invitation))
        .route("/team/users/{user}", get(team::user).patch(team::change_user).delete(team::delete_user))
        .route("/team/users/{user}/allowance", put(team::set_allowance))
        .route("/team/users/{user}/sign-ins", delete(team::end_sign_ins))
        .route("/team/users/{user}/sign-ins/{id}", delete(team::end_sign_in))
        .route("/team/users/{user}/tokens/{id}", delete(team::revoke_token))
        .route("/usage", get(usage::json))
        .route("/usage.csv", get(usage::csv))
        .route("/doctor/stream", get(health::probe))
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

    // The default passes over event streams, and what is compressed already. A debug build's wasm would take seconds.
    let is_worth_compressing = DefaultPredicate::new().and(NotForContentType::const_new("application/wasm"));
    Router::new()
        .nest("/api", api)
        .route("/", get(documents::new_chat))
        .route("/c/{id}", get(documents::stored_chat))
        .route("/s/{token}", get(shares::page))
        .route("/s/{token}/{file}", get(shares::image))
        .route("/setup", get(documents::setup))
        .route("/sign-in", get(documents::sign_in))
        .route("/oidc/start", get(sign_in::start_oidc))
        .route(oidc::CALLBACK_PATH, get(sign_in::finish_oidc))
        .merge(panels::routes())
        .merge(assets::routes(&app.leptos))
        .fallback(documents::not_found)
        .layer(middleware::from_fn_with_state(app.clone(), guard::guard))
        // After the guard, because scrapers and probes send any Host.
        .route("/metrics", get(health::metrics))
        .layer(middleware::from_fn_with_state(app.clone(), guard::identify))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(health::ready))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(CompressionLayer::new().quality(CompressionLevel::Precise(4)).compress_when(is_worth_compressing))
        .with_state(app)
}

/// A change runs to its end even if the client goes away, so that none is left half made.
async fn to_its_end<T: Send + 'static>(
    change: impl Future<Output = Result<T, Failure>> + Send + 'static,
) -> Result<T, Failure> {
    tokio::spawn(change).await.map_err(|_| Failure::new(Code::Internal, "The change failed. See the server's log."))?
}
