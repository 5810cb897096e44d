//! The HTTP client of one provider.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::{ACCEPT_ENCODING, LOCATION};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, redirect};
use serde_json::Value;
use url::Url;

use crate::chat::{Code, Failure};
use crate::outbound::{cause_of, client_for, is_safe_redirect};
use crate::providers::listing::Entry;
use crate::providers::{Endpoint, MAX_EVENT_BYTES, http_failure};

const MAX_ERROR_BODY_BYTES: usize = 64 * 1024;
const MAX_ERROR_BYTES_SHOWN: usize = 800;

pub struct Remote {
    pub endpoint: Endpoint,
    /// Kept from one list to the next, because each takes a request.
    pub(super) descriptions: Mutex<HashMap<String, Entry>>,
    idle_timeout: Duration,
    /// Built on first use: loading the system's certificates would slow the start.
    client: OnceLock<reqwest::Result<Client>>,
}

impl Remote {
    pub fn new(endpoint: Endpoint, idle_timeout: Duration) -> Self {
        Self { endpoint, descriptions: Mutex::default(), idle_timeout, client: OnceLock::new() }
    }

    pub fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, Failure> {
        let client = self.client.get_or_init(|| self.build_client()).as_ref();
        let client = client.map_err(|error| self.unreachable(error))?;
        let Endpoint { preset, key, header, .. } = &self.endpoint;
        // A compressor would hold text back.
        let mut request = client.request(method, url).header(ACCEPT_ENCODING, "identity");
        for (name, usual) in &preset.headers {
            let chosen = header.as_ref().filter(|(chosen, _)| chosen == name);
            request = request.header(name, chosen.map_or(usual, |(_, value)| value));
        }
        Ok(match (key, &preset.key_header) {
            (Some(key), Some(name)) => request.header(name, key),
            (Some(key), None) => request.bearer_auth(key),
            (None, _) => request,
        })
    }

    pub async fn get_json(&self, url: Url) -> Result<Value, Failure> {
        self.json(self.request(Method::GET, url)?).await
    }

    pub async fn json(&self, request: RequestBuilder) -> Result<Value, Failure> {
        let response = self.send(request).await?;
        serde_json::from_slice(&self.read_body(response, MAX_EVENT_BYTES).await?).map_err(|_| {
            let message = format!("The reply is not JSON. Check {}: most end in /v1.", self.endpoint.url_place());
            Failure::new(Code::ProviderError, message)
        })
    }

    /// Gives the response only if it is a success.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        if status.is_redirection() {
            let location = response.headers().get(LOCATION).and_then(|location| location.to_str().ok());
            let target =
                response.url().join(location.unwrap_or_default()).map(|url| url.origin().ascii_serialization());
            let (target, setting) = (target.unwrap_or_default(), self.endpoint.url_place());
            let message =
                format!("A redirect ({status}) to {target} was not followed. Set {setting} to the final address.");
            return Err(Failure::new(Code::ProviderError, message));
        }
        let headers = response.headers().clone();
        let body = self.read_body(response, MAX_ERROR_BODY_BYTES).await.unwrap_or_default();
        let mut failure = http_failure(status.as_u16(), &headers, &body);
        if status == StatusCode::NOT_FOUND {
            failure.message += &format!(" Check the model's name and {}.", self.endpoint.url_place());
        }
        Err(failure)
    }

    pub fn unreachable(&self, error: &reqwest::Error) -> Failure {
        if error.is_timeout() && !error.is_connect() {
            let silence = self.idle_timeout;
            let advice = "Try again, or raise BROOKLET_IDLE_TIMEOUT for a slow model.";
            return Failure::new(Code::Timeout, format!("Nothing came for {silence:?}. {advice}"));
        }
        let cause = cause_of(error);
        let setting = self.endpoint.url_place();
        let message = format!("The connection failed: {cause}. Check that the server runs, and {setting}.");
        Failure::new(Code::Unreachable, message)
    }

    /// Makes a failure fit to show: says whose it is, adds what the preset knows, and removes the key.
    pub fn explain(&self, failure: Failure, model: &str) -> Failure {
        let mut message = failure.message;
        // A shorter key is a placeholder for a local server, such as "ollama", and would match ordinary words.
        if let Some(key) = self.endpoint.key.as_ref().filter(|key| key.len() > 8) {
            message = message.replace(key, "[key]");
        }
        if message.len() > MAX_ERROR_BYTES_SHOWN {
            message.replace_range(message.floor_char_boundary(MAX_ERROR_BYTES_SHOWN).., "…");
        }
        let advice = match (failure.code, self.endpoint.preset.free_tier(model)) {
            (Code::AuthFailed, _) => &format!("Check {}.", self.endpoint.key_place()),
            (Code::RateLimited, Some(free)) => &free.rate_limit,
            (Code::ContextTooLong, Some(free)) => &free.prompt_limit,
            _ => "",
        };
        Failure { message: format!("{}: {message} {advice}", self.endpoint.name()).trim_end().into(), ..failure }
    }

    /// Stops reading once past `limit`.
    async fn read_body(&self, mut response: Response, limit: usize) -> Result<Vec<u8>, Failure> {
        let mut body = Vec::new();
        while body.len() < limit
            && let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(&error))?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    fn build_client(&self) -> reqwest::Result<Client> {
        let redirects =
            redirect::Policy::custom(
                |attempt| if is_safe_redirect(&attempt) { attempt.follow() } else { attempt.stop() },
            );
        // Over HTTP/2 all answers would share one connection, and those past the server's limit would wait unseen.
        client_for(&self.endpoint.base_url).http1_only().redirect(redirects).read_timeout(self.idle_timeout).build()
    }
}
