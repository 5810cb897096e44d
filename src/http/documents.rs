//! The HTML pages. A handler reads all that its page needs, so rendering never waits.

use axum::extract::{Request, State};
use axum::http::header::{ACCEPT_LANGUAGE, CONTENT_SECURITY_POLICY};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use leptos::nonce::use_nonce;
use leptos::prelude::*;
use leptos_axum::ResponseOptions;

use super::access::{self, User};
use super::extract::Path;
use super::{App, AppState, assets, conversations, refusal};
use crate::chat::api::Catalog;
use crate::chat::{Code, Failure};
use crate::ui::{self, Boot, ChatData, Page, Preferences};

pub async fn new_chat(State(app): AppState, user: Result<User, Failure>, request: Request) -> Response {
    render(&app, chat(&app, user, None).await, request).await
}

pub async fn stored_chat(
    State(app): AppState,
    user: Result<User, Failure>,
    Path(id): Path<String>,
    request: Request,
) -> Response {
    render(&app, chat(&app, user, Some(&id)).await, request).await
}

pub async fn sign_in(State(app): AppState, user: Result<User, Failure>, request: Request) -> Response {
    // The empty fragment keeps the browser from carrying the link's secret over to the next address.
    if user.is_ok() { Redirect::to("/#").into_response() } else { render(&app, Ok(Page::SignIn), request).await }
}

pub async fn not_found(State(app): AppState, request: Request) -> Response {
    render(&app, Err(Failure::new(Code::NotFound, "There is no page at this address.")), request).await
}

async fn chat(app: &App, user: Result<User, Failure>, id: Option<&str>) -> Result<Page, Failure> {
    let User(user) = user?;
    let branch = match id {
        Some(id) => Some(conversations::current_branch(app, app.generations.conversation(&user, id).await?)),
        None => None,
    };
    let catalog = Catalog { connections: app.generations.providers.known(), tools: app.generations.tools.names() };
    Ok(Page::Chat(Box::new(ChatData { list: app.store.conversations(&user, "", None).await?, branch, catalog })))
}

async fn render(app: &App, page: Result<Page, Failure>, request: Request) -> Response {
    let status = page.as_ref().map_or_else(|failure| refusal::status(failure.code), |_| StatusCode::OK);
    let page =
        page.unwrap_or_else(
            |failure| if failure.code == Code::Unauthorized { Page::SignIn } else { Page::Problem(failure) },
        );
    let chosen = access::cookie(request.headers(), Preferences::COOKIE).unwrap_or_default();
    let preferences = Preferences::read(&chosen, access::text(request.headers(), ACCEPT_LANGUAGE).unwrap_or_default());
    let boot =
        Boot { page, preferences, assets: assets::ROOT.into(), heartbeat_ms: app.config.heartbeat.as_millis() as u32 };
    let options = app.leptos.clone();
    let document = move || ui::document(options.clone(), boot.clone());
    let mut response = leptos_axum::render_app_async_with_context(set_policy, document)(request).await;
    *response.status_mut() = status;
    response
}

fn set_policy() {
    let nonce = use_nonce().map(|nonce| nonce.to_string()).unwrap_or_default();
    // `cargo leptos watch` reloads the page through a WebSocket on another port.
    let reload = if std::env::var_os("LEPTOS_WATCH").is_some() { "; connect-src 'self' ws:" } else { "" };
    // MathML and long tables use style attributes, and an image from any host may be loaded by a click.
    let policy = format!(
        "default-src 'self'; script-src 'self' 'nonce-{nonce}' 'wasm-unsafe-eval'; style-src-attr 'unsafe-inline'; \
        img-src 'self' data: https: http:; object-src 'none'; \
        base-uri 'none'; form-action 'self'; frame-ancestors 'none'{reload}"
    );
    if let (Some(response), Ok(policy)) = (use_context::<ResponseOptions>(), HeaderValue::try_from(policy)) {
        response.insert_header(CONTENT_SECURITY_POLICY, policy);
    }
}
