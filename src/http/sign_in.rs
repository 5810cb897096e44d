//! The routes that open a session, and the one that ends it.

use std::time::Duration;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderMap, HeaderName};
use axum::http::request::Parts;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use serde::Deserialize;

use super::access::{self, User};
use super::extract::{self, Body, Query, text};
use super::guard::Client;
use super::{App, AppState, documents};
use crate::accounts::{self, oidc};
use crate::chat::{Code, Failure};
use crate::store::{Kind, NewCredential, new_secret, now_ms};

const OIDC_TIME: Duration = Duration::from_secs(15 * 60);

/// Each route says which of these it needs. A `token` is the fragment of a link.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Proof {
    token: String,
    name: String,
    password: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct OidcQuery {
    /// The page to come back to.
    next: String,
    state: String,
    code: String,
    error: Option<String>,
}

/// The browser that is being signed in.
pub struct Visitor {
    headers: HeaderMap,
    client: Client,
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        let client =
            *parts.extensions.get().ok_or_else(|| Failure::new(Code::Internal, "The request has no address."))?;
        Ok(Self { headers: parts.headers.clone(), client })
    }
}

pub async fn sign_in(State(app): AppState, visitor: Visitor, Body(proof): Body<Proof>) -> Result<Response, Failure> {
    let user = match &*proof.token {
        "" => accounts::by_password(&app.store, &proof.name, &proof.password, visitor.client.0).await?,
        token => accounts::by_link(&app.store, token).await?,
    };
    visitor.welcome(&app, &user).await
}

pub async fn join(State(app): AppState, visitor: Visitor, Body(proof): Body<Proof>) -> Result<Response, Failure> {
    visitor.welcome(&app, &accounts::by_invitation(&app.store, &proof.token, &proof.name, &proof.password).await?).await
}

pub async fn reset_password(
    State(app): AppState,
    visitor: Visitor,
    Body(proof): Body<Proof>,
) -> Result<Response, Failure> {
    visitor.welcome(&app, &accounts::by_reset(&app.store, &proof.token, &proof.password).await?).await
}

pub async fn check_invitation(State(app): AppState, Body(proof): Body<Proof>) -> Result<StatusCode, Failure> {
    accounts::check_link(&app.store, Kind::Invitation, &proof.token).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn check_reset(State(app): AppState, Body(proof): Body<Proof>) -> Result<StatusCode, Failure> {
    accounts::check_link(&app.store, Kind::Reset, &proof.token).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn sign_out(State(app): AppState, User(user): User, visitor: Visitor) -> Result<Response, Failure> {
    app.store.revoke(Kind::Session, Some(&user), &access::session_id(&visitor.headers)).await?;
    Ok((StatusCode::NO_CONTENT, [visitor.cookie(&app, "session", "", Duration::ZERO)]).into_response())
}

pub async fn start_oidc(
    State(app): AppState,
    visitor: Visitor,
    Query(query): Query<OidcQuery>,
    request: Request,
) -> Response {
    let start = async {
        let secret = new_secret()?;
        let url = provider(&app)?.authorization_url(&app.config.browser_url(), &secret).await?;
        let cookie = visitor.cookie(&app, "oidc", &format!("{secret}{}", own_path(&query.next)), OIDC_TIME);
        Ok(([cookie], Redirect::to(&url)).into_response())
    };
    documents::or_problem(&app, start.await, request).await
}

pub async fn finish_oidc(
    State(app): AppState,
    visitor: Visitor,
    Query(query): Query<OidcQuery>,
    request: Request,
) -> Response {
    let finish = async {
        let (provider, headers) = (provider(&app)?, &visitor.headers);
        if let Some(error) = &query.error {
            // Anyone can write this address, so it must not put their words on our page.
            let known = ["access_denied", "invalid_scope", "invalid_request", "unauthorized_client", "login_required"];
            return Err(oidc::trouble(&format!(
                "it said {}",
                known.into_iter().find(|code| code == error).unwrap_or("no")
            )));
        }
        let kept = extract::cookie(headers, &access::cookie_name("oidc", headers)).unwrap_or_default();
        let (secret, next) = kept.split_at(kept.find('/').unwrap_or(0));
        let person = provider.finish(&app.config.browser_url(), secret, &query.state, &query.code).await?;
        let user = accounts::by_oidc(&app.store, person).await?;
        let session = visitor.open_session(&app, &user, Some(oidc::SESSION_LIFETIME)).await?;
        let cookies = AppendHeaders([session, visitor.cookie(&app, "oidc", "", Duration::ZERO)]);
        Ok((cookies, Redirect::to(own_path(next))).into_response())
    };
    documents::or_problem(&app, finish.await, request).await
}

fn provider(app: &App) -> Result<&oidc::Settings, Failure> {
    app.config
        .oidc
        .as_ref()
        .ok_or_else(|| Failure::new(Code::NotFound, "No identity provider is set. See BROOKLET_OIDC_ISSUER."))
}

/// Never another site's.
fn own_path(path: &str) -> &str {
    let is_plain = path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-".contains(&byte));
    if is_plain && path.starts_with('/') && !path.contains("//") { path } else { "/" }
}

impl Visitor {
    async fn welcome(&self, app: &App, user: &str) -> Result<Response, Failure> {
        Ok((StatusCode::NO_CONTENT, [self.open_session(app, user, Kind::Session.lifetime()).await?]).into_response())
    }

    async fn open_session(
        &self,
        app: &App,
        user: &str,
        lifetime: Option<Duration>,
    ) -> Result<(HeaderName, String), Failure> {
        let (label, address) =
            (text(&self.headers, header::USER_AGENT).unwrap_or_default().into(), self.client.0.to_string());
        let session = NewCredential { lifetime, label, address, ..Kind::Session.into() };
        let secret = app.store.create_credential(user, session, now_ms()).await?;
        Ok(self.cookie(app, "session", &secret, lifetime.unwrap_or_default()))
    }

    fn cookie(&self, app: &App, purpose: &str, value: &str, lifetime: Duration) -> (HeaderName, String) {
        // The browser knows best whether it is on HTTPS: a proxy may end TLS without saying so.
        let is_https = match text(&self.headers, header::ORIGIN) {
            Some(origin) => origin.starts_with("https://"),
            None => app.config.browser_url().starts_with("https://"),
        };
        let cookie = Cookie::build((access::cookie_name(purpose, &self.headers), value))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(is_https)
            .max_age(cookie::time::Duration::seconds(lifetime.as_secs() as i64));
        (header::SET_COOKIE, cookie.to_string())
    }
}
