//! The HTML pages. A handler reads all that its page needs, so rendering never waits.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{ACCEPT_LANGUAGE, CONTENT_SECURITY_POLICY};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use leptos::nonce::use_nonce;
use leptos::prelude::*;
use leptos_axum::ResponseOptions;

use super::access::{Member, Owner};
use super::extract::{Path, cookie, text};
use super::{App, AppState, assets, connections, parts, refusal};
use crate::chat::{Code, Failure};
use crate::providers::Connection;
use crate::ui::parts::{Locale, Words};
use crate::ui::{self, Boot, ChatData, Page, Preferences};

pub async fn new_chat(State(app): AppState, user: Result<Member, Failure>, request: Request) -> Response {
    match chat(&app, user, None, locale(request.headers())).await {
        Ok(Page::Chat(data)) if data.is_owner && data.catalog.connections.is_empty() && !data.has_chats => {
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
    user: Result<Member, Failure>,
    Path(id): Path<String>,
    request: Request,
) -> Response {
    render(&app, chat(&app, user, Some(&id), locale(request.headers())).await, request).await
}

pub async fn sign_in(State(app): AppState, user: Result<Member, Failure>, request: Request) -> Response {
    if user.is_ok() {
        // The empty fragment keeps the browser from carrying the link's secret over to the next address.
        return Redirect::to("/#").into_response();
    }
    render(&app, sign_in_page(&app, preferences(request.headers()), "/").await, request).await
}

async fn sign_in_page(app: &App, preferences: Preferences, next: &str) -> Result<Page, Failure> {
    let provider = app.config.oidc.as_ref().and_then(|oidc| oidc.issuer.host_str());
    Ok(Page::Panel(ui::parts::sign_in(
        Words::of(preferences.language),
        app.store.has_passwords().await?,
        provider,
        next,
    )))
}

pub async fn or_problem(app: &App, response: Result<Response, Failure>, request: Request) -> Response {
    match response {
        Ok(response) => response,
        Err(failure) => render(app, Err(failure), request).await,
    }
}

pub async fn not_found(State(app): AppState, request: Request) -> Response {
    render(&app, Err(Failure::new(Code::NotFound, "There is no page at this address.")), request).await
}

async fn chat(app: &App, user: Result<Member, Failure>, id: Option<&str>, locale: Locale) -> Result<Page, Failure> {
    let Member(account) = user?;
    let user = &account.id;
    // First, so that no change is missed.
    let version = app.store.version(user).await?;
    let branch = match id {
        Some(id) => Some(app.generations.branch(user, id, None).await?),
        None => None,
    };
    // Whole lists have hundreds of models, and come after the first paint.
    let in_use = branch.as_ref().and_then(|branch| Some(&*branch.messages.last()?.setup.as_ref()?.model));
    let info = |connection: &Arc<Connection>| {
        let is_own = |model: &str| account.may_use_model(&connection.id, model);
        // Where the default is not for this user, one of the others takes its place.
        let has_default = connection.info(|_| false).models.iter().all(|default| is_own(&default.id));
        connection.info(|model| Some(model) == in_use || !has_default && is_own(model))
    };
    let catalog = app.generations.catalog(&account, app.providers.all().iter().map(info).collect()).await?;
    let shelves = parts::shelves(app, user, 1).await?;
    let sidebar = ui::parts::sidebar(&locale, &shelves, id.unwrap_or_default());
    let (has_chats, is_owner, has_temporary) =
        (!shelves.is_empty(), account.is_owner(), !app.generations.has_replicas());
    Ok(Page::Chat(Box::new(ChatData {
        sidebar,
        has_chats,
        user: account.id,
        is_owner,
        has_temporary,
        version,
        branch,
        catalog,
    })))
}

pub fn preferences(headers: &HeaderMap) -> Preferences {
    let chosen = cookie(headers, Preferences::COOKIE).unwrap_or_default();
    Preferences::read(&chosen, text(headers, ACCEPT_LANGUAGE).unwrap_or_default())
}

pub fn locale(headers: &HeaderMap) -> Locale {
    Locale::new(preferences(headers).language, &cookie(headers, Preferences::ZONE_COOKIE).unwrap_or_default())
}

pub async fn render(app: &App, page: Result<Page, Failure>, request: Request) -> Response {
    let status = page.as_ref().map_or_else(|failure| refusal::status(failure.code), |_| StatusCode::OK);
    let (preferences, path) = (preferences(request.headers()), request.uri().path().to_owned());
    let page = match page {
        Err(failure) if failure.code == Code::Unauthorized => sign_in_page(app, preferences, &path).await,
        page => page,
    };
    let page = page.unwrap_or_else(Page::Problem);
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
