//! The one mapping from a failure to a response.

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::chat::{Code, Failure};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Refusal {
    error: Reason,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Reason {
    code: Code,
    message: String,
}

pub fn status(code: Code) -> StatusCode {
    match code {
        Code::BadRequest => StatusCode::BAD_REQUEST,
        Code::Unauthorized | Code::WrongPassword | Code::LinkSpent | Code::SignInFailed => StatusCode::UNAUTHORIZED,
        Code::Forbidden | Code::NotAllowed => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Code::Conflict | Code::NameTaken => StatusCode::CONFLICT,
        Code::TooManyRequests | Code::BudgetSpent => StatusCode::TOO_MANY_REQUESTS,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::UnsupportedFile | Code::EncryptedFile => StatusCode::UNSUPPORTED_MEDIA_TYPE,
        // The rest are the server's or its provider's trouble, not the request's.
        _ => StatusCode::SERVICE_UNAVAILABLE,
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let body = Json(Refusal { error: Reason { code: self.code, message: self.message } });
        let mut response = (status(self.code), body).into_response();
        if response.status() == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
            .headers_mut()
            .extend(self.retry_after.map(|wait| (RETRY_AFTER, (wait.as_millis().div_ceil(1000) as u64).into())));
        response
    }
}
