//! axum's extractors, refusing in our error format, and readers of headers.

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{self, FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderMap, HeaderName};
use axum::http::request::Parts;
use cookie::Cookie;
use serde::de::DeserializeOwned;

use crate::chat::{Code, Failure};

/// About a million tokens of text.
pub const MAX_BODY_BYTES: usize = 4 << 20;

/// A JSON body, whatever its Content-Type, so that a bare `curl -d` works. The Origin check is what stops forged forms.
pub struct Body<T>(pub T);
pub struct Path<T>(pub T);
pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Result<Self, Failure> {
        let too_large = || {
            Failure::new(
                Code::TooLarge,
                format!("The request is over {} MiB. Send less at once.", MAX_BODY_BYTES >> 20),
            )
        };
        let bytes = Bytes::from_request(request, state).await.map_err(|rejection| unread(rejection, too_large))?;
        // Windows tools save JSON with a byte order mark.
        let json = bytes.trim_prefix("\u{feff}".as_bytes());
        let json = axum::Json::from_bytes(if json.is_empty() { b"{}" } else { json });
        json.map(|json| Self(json.0)).map_err(|rejection| bad_request(rejection.body_text()))
    }
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Failure> {
        let path = extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|rejection| bad_request(rejection.body_text()))
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        let query = extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|rejection| bad_request(rejection.body_text()))
    }
}

pub fn unread(body: BytesRejection, too_large: fn() -> Failure) -> Failure {
    if body.status() == StatusCode::PAYLOAD_TOO_LARGE { too_large() } else { bad_request(body.body_text()) }
}

fn bad_request(message: String) -> Failure {
    Failure::new(Code::BadRequest, message)
}

/// A header that is present but not ASCII reads as empty.
pub fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

pub fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    // Other apps on the same host may have set cookies that are not ASCII.
    let lines = headers.get_all(header::COOKIE).into_iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    lines
        .flat_map(Cookie::split_parse)
        .flatten()
        .find(|cookie| cookie.name() == name)
        .map(|cookie| cookie.value().into())
}
