//! The HTML pages. A handler reads all that its page needs, so rendering never waits.

use axum::extract::{Request, State};
use axum::http::header::{ACCEPT_LANGUAGE, CONTENT_SECURITY_POLICY};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use leptos::nonce::use_nonce;
use leptos::prelude::*;
use leptos_axum::ResponseOptions;

use super::access::{self, Owner, User};
use super::extract::Path;
use super::{App, AppState, assets, connections, conversations, parts, refusal, tools};
use crate::chat::{Code, Failure};
use crate::ui::parts::Words;
use crate::ui::{self, Boot, ChatData, Page, Preferences};

pub async fn new_chat(State(app): AppState, user: Result<User, Failure>, request: Request) -> Response {
    match chat(&app, user, None, preferences(request.headers())).await {
        Ok(Page::Chat(data)) if data.catalog.connections.is_empty() && !data.has_chats => {
            Redirect::to("/setup").into_response()
        }
        page => render(&app, page, request).await,
    }
}

pub async fn setup(State(app): AppState, owner: Result<Owner, Failure>, request: Request) -> Response {
    render(&app, owner.map(|_| Page::Setup(connections::overview_of(&app))), request).await
}

pub async fn stored_chat(
    State(app): AppState,
    user: Result<User, Failure>,
    Path(id): Path<String>,
    request: Request,
) -> Response {
    render(&app, chat(&app, user, Some(&id), preferences(request.headers())).await, request).await
}

pub async fn sign_in(State(app): AppState, user: Result<User, Failure>, request: Request) -> Response {
    // The empty fragment keeps the browser from carrying the link's secret over to the next address.
    if user.is_ok() { Redirect::to("/#").into_response() } else { render(&app, Ok(Page::SignIn), request).await }
}

pub async fn not_found(State(app): AppState, request: Request) -> Response {
    render(&app, Err(Failure::new(Code::NotFound, "There is no page at this address.")), request).await
}

async fn chat(
    app: &App,
    user: Result<User, Failure>,
    id: Option<&str>,
    preferences: Preferences,
) -> Result<Page, Failure> {
    let User(user) = user?;
    // First, so that no change is missed.
    let version = app.store.version(&user).await?;
    let branch = match id {
        Some(id) => Some(conversations::current_branch(app, app.generations.conversation(&user, id).await?)),
        None => None,
    };
    // Whole lists have hundreds of models, and come after the first paint.
    let in_use = branch.as_ref().and_then(|branch| Some(&*branch.messages.last()?.setup.as_ref()?.model));
    let connections = app.generations.providers.all().into_iter();
    let connections = connections.map(|connection| connection.info(|model| Some(model) == in_use)).collect();
    let catalog = tools::catalog(app, &user, connections).await?;
    let shelves = parts::shelves(app, &user, 1).await?;
    let sidebar = ui::parts::sidebar(Words::of(preferences.language), &shelves, id.unwrap_or_default());
    Ok(Page::Chat(Box::new(ChatData { sidebar, has_chats: !shelves.is_empty(), version, branch, catalog })))
}

pub fn preferences(headers: &HeaderMap) -> Preferences {
    let chosen = access::cookie(headers, Preferences::COOKIE).unwrap_or_default();
    Preferences::read(&chosen, access::text(headers, ACCEPT_LANGUAGE).unwrap_or_default())
}

pub async fn render(app: &App, page: Result<Page, Failure>, request: Request) -> Response {
    let status = page.as_ref().map_or_else(|failure| refusal::status(failure.code), |_| StatusCode::OK);
    let page =
        page.unwrap_or_else(
            |failure| if failure.code == Code::Unauthorized { Page::SignIn } else { Page::Problem(failure) },
        );
    let preferences = preferences(request.headers());
    let boot =
        Boot { page, preferences, assets: assets::ROOT.into(), heartbeat_ms: app.config.heartbeat.as_millis() as u32 };
    let options = app.leptos.clone();
    let document = move || ui::document(options.clone(), boot.clone());
    let mut response = leptos_axum::render_app_async_with_context(set_policy, document)(request).await;
    *response.status_mut() = status;
    response
}

fn set_policy() {
    let nonce = use_nonce().map_or_default(|nonce| nonce.to_string());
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
