//! Who is asking. Taking one of these as an argument is what makes a route private.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header::{self, HeaderMap};
use axum::http::request::Parts;
use axum::http::uri::Authority;

use super::App;
use super::extract::{cookie, text};
use crate::chat::team::Account;
use crate::chat::{Code, Failure};
use crate::config::Auth;
use crate::store::{Kind, hash, now_ms};

/// The id of the user who made a request.
pub struct User(pub String);
/// The same, with all that they may do.
pub struct Member(pub Account);
pub struct Admin(pub Account);
pub struct Owner;

pub async fn account_of(app: &App, headers: &HeaderMap) -> Result<Account, Failure> {
    if app.config.auth == Auth::None || is_bearer(headers, app.config.token.as_deref()) {
        return Ok(Account::owner());
    }
    // A proxy in front may send a bearer token of its own.
    for (kind, secret) in [(Kind::Token, bearer(headers).map(String::from)), (Kind::Session, session(headers))] {
        if let Some(secret) = secret
            && let Some(account) = app.store.holder(kind, &secret, now_ms()).await?
        {
            return Ok(account);
        }
    }
    Err(Failure::new(
        Code::Unauthorized,
        "You are not signed in. Sign in at /sign-in, or send an API token as a bearer token.",
    ))
}

/// Hashed first, so that the time a comparison takes says nothing of the token.
pub fn is_bearer(headers: &HeaderMap, token: Option<&str>) -> bool {
    bearer(headers).zip(token).is_some_and(|(given, token)| hash(given) == hash(token))
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn session(headers: &HeaderMap) -> Option<String> {
    cookie(headers, &cookie_name("session", headers))
}

/// Of the sign-in that a request came with. Blank for none.
pub fn session_id(headers: &HeaderMap) -> String {
    session(headers).map_or_default(|secret| hash(&secret))
}

/// Browsers share cookies among a host's ports, and two servers there must not sign each other's users out.
pub fn cookie_name(purpose: &str, headers: &HeaderMap) -> String {
    let port = text(headers, header::HOST).and_then(|host| host.parse::<Authority>().ok()?.port_u16());
    format!("brooklet_{purpose}{}", port.map_or_default(|port| format!("_{port}")))
}

impl FromRequestParts<Arc<App>> for Member {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        account_of(app, &parts.headers).await.map(Self)
    }
}

impl FromRequestParts<Arc<App>> for User {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        Ok(Self(account_of(app, &parts.headers).await?.id))
    }
}

impl FromRequestParts<Arc<App>> for Admin {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        let admin = Some(account_of(app, &parts.headers).await?).filter(Account::is_admin);
        admin.map(Self).ok_or_else(|| Failure::new(Code::NotAllowed, "Only an admin may do this."))
    }
}

impl FromRequestParts<Arc<App>> for Owner {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        let is_owner = account_of(app, &parts.headers).await?.is_owner();
        is_owner.then_some(Self).ok_or_else(|| Failure::new(Code::NotAllowed, "Only the owner may do this."))
    }
}
