//! The one error that clients see, as a refusal or as a stream's `error` event.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Code {
    // Why a request was refused.
    BadRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Conflict,
    NoProvider,
    ShuttingDown,
    Overloaded,
    UnsupportedFile,
    EncryptedFile,
    NotAllowed,
    WrongPassword,
    LinkSpent,
    NameTaken,
    SignInFailed,
    TooManyRequests,
    // Why an answer failed.
    AuthFailed,
    RateLimited,
    QuotaExceeded,
    ContextTooLong,
    Unreachable,
    Timeout,
    Truncated,
    EmptyAnswer,
    InvalidOutput,
    ToolLimit,
    ProviderError,
    // Either.
    TooLarge,
    BudgetSpent,
    StorageFailed,
    Internal,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[error("{message}")]
pub struct Failure {
    pub code: Code,
    /// What happened and what to do next. It may quote a provider, so it is never logged.
    pub message: String,
    /// Whether the same request may succeed later with nothing changed.
    #[serde(default)]
    pub retryable: bool,
    /// How long to wait before that.
    #[serde(skip)]
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        use Code::*;
        let retryable = matches!(
            code,
            ShuttingDown
                | Overloaded
                | TooManyRequests
                | RateLimited
                | Unreachable
                | Timeout
                | Truncated
                | EmptyAnswer
                | StorageFailed
        );
        Self { code, message: message.into(), retryable, retry_after: None }
    }

    pub fn after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(Code::NotFound, format!("There is no such {what}. It may have been deleted."))
    }
}
