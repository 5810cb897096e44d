//! One configured provider: its HTTP client and its list of models.

use std::error::Error;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::header::{ACCEPT_ENCODING, LOCATION};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, redirect};
use url::Host;

use super::openai_chat::{self, Dialect};
use super::{Endpoint, MAX_EVENT_BYTES, http_failure};
use crate::chat::api::ConnectionInfo;
use crate::chat::{Code, Failure};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MODEL_LIST_TIMEOUT: Duration = Duration::from_secs(10);
const MODEL_LIST_LIFETIME: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;
const MAX_ERROR_BODY_BYTES: usize = 64 * 1024;
const MAX_ERROR_BYTES_SHOWN: usize = 800;

pub struct Connection {
    pub(super) endpoint: Endpoint,
    default_model: Option<String>,
    idle_timeout: Duration,
    /// Built on first use: loading the system's certificates would slow the start.
    client: OnceLock<reqwest::Result<Client>>,
    models: Mutex<Option<(Instant, Vec<String>)>>,
}

impl Connection {
    pub(super) fn new(endpoint: Endpoint, default_model: Option<String>, idle_timeout: Duration) -> Self {
        let default_model = default_model.or(endpoint.preset.default_model.map(Into::into));
        Self { endpoint, default_model, idle_timeout, client: OnceLock::new(), models: Mutex::default() }
    }

    pub fn id(&self) -> &'static str {
        self.endpoint.preset.id
    }

    pub async fn default_model(&self) -> Result<String, Failure> {
        let known = || self.default_model.clone().or_else(|| self.models.lock().as_ref()?.1.first().cloned());
        if known().is_none() {
            self.refresh_models().await?;
        }
        known().ok_or_else(|| {
            let name = self.endpoint.name();
            Failure::new(Code::NoProvider, format!("{name} lists no chat model. Add one there, or set BROOKLET_MODEL."))
        })
    }

    pub(super) fn info(&self, error: Option<Failure>) -> ConnectionInfo {
        let listed = self.models.lock().as_ref().map(|(_, models)| models.clone()).unwrap_or_default();
        let others = listed.into_iter().filter(|model| Some(model) != self.default_model.as_ref());
        let models = self.default_model.iter().cloned().chain(others).collect();
        ConnectionInfo { id: self.id().into(), name: self.endpoint.name().into(), models, error }
    }

    pub(super) async fn refresh_models(&self) -> Result<(), Failure> {
        let is_fresh = |(at, models): &(Instant, Vec<String>)| at.elapsed() < MODEL_LIST_LIFETIME && !models.is_empty();
        if self.models.lock().as_ref().is_some_and(is_fresh) {
            return Ok(());
        }
        let fetch = async {
            let response = self.send(self.request(Method::GET, "models")?).await?;
            openai_chat::chat_models(&self.read_body(response, MAX_EVENT_BYTES).await?)
        };
        let too_slow = |_| Failure::new(Code::Timeout, "The list of models did not come in time. Try again.");
        let models = tokio::time::timeout(MODEL_LIST_TIMEOUT, fetch).await.map_err(too_slow).flatten();
        *self.models.lock() = Some((Instant::now(), models.map_err(|failure| self.explain(failure, ""))?));
        Ok(())
    }

    pub(super) fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, Failure> {
        let client = self.client.get_or_init(|| self.build_client()).as_ref();
        let client = client.map_err(|error| self.unreachable(error))?;
        // A compressor would hold text back.
        let request = client.request(method, self.endpoint.url(path)).header(ACCEPT_ENCODING, "identity");
        Ok(match (&self.endpoint.key, self.endpoint.dialect) {
            (Some(key), Dialect::Azure) => request.header("api-key", key),
            (Some(key), _) => request.bearer_auth(key),
            (None, _) => request,
        })
    }

    /// Gives the response only if it is a success.
    pub(super) async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        if status.is_redirection() {
            let location = response.headers().get(LOCATION).and_then(|location| location.to_str().ok());
            let target =
                response.url().join(location.unwrap_or_default()).map(|url| url.origin().ascii_serialization());
            let (target, setting) = (target.unwrap_or_default(), self.endpoint.preset.url_setting);
            let message =
                format!("A redirect ({status}) to {target} was not followed. Set {setting} to the final address.");
            return Err(Failure::new(Code::ProviderError, message));
        }
        let body = self.read_body(response, MAX_ERROR_BODY_BYTES).await.unwrap_or_default();
        let mut failure = http_failure(status.as_u16(), &body);
        if status == StatusCode::NOT_FOUND {
            failure.message += &format!(" Check the model's name and {}.", self.endpoint.preset.url_setting);
        }
        Err(failure)
    }

    pub(super) fn unreachable(&self, error: &reqwest::Error) -> Failure {
        if error.is_timeout() && !error.is_connect() {
            let silence = self.idle_timeout;
            let advice = "Try again, or raise BROOKLET_IDLE_TIMEOUT for a slow model.";
            return Failure::new(Code::Timeout, format!("Nothing came for {silence:?}. {advice}"));
        }
        // The outermost error quotes the URL, which may hold credentials.
        let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
        let cause = cause.map_or("no reason given".into(), |cause| cause.to_string());
        let setting = self.endpoint.preset.url_setting;
        let message = format!("The connection failed: {cause}. Check that the server runs, and {setting}.");
        Failure::new(Code::Unreachable, message)
    }

    /// Makes a failure fit to show: says whose it is, adds what the preset knows, and removes the key.
    pub(super) fn explain(&self, failure: Failure, model: &str) -> Failure {
        let Endpoint { preset, key, .. } = &self.endpoint;
        let mut message = failure.message;
        // A shorter key is a placeholder for a local server, such as "ollama", and would match ordinary words.
        if let Some(key) = key.as_ref().filter(|key| key.len() > 8) {
            message = message.replace(key, "[key]");
        }
        if message.len() > MAX_ERROR_BYTES_SHOWN {
            message.replace_range(message.floor_char_boundary(MAX_ERROR_BYTES_SHOWN).., "…");
        }
        let advice = match failure.code {
            Code::AuthFailed => &format!("Check {}.", preset.key_setting),
            Code::RateLimited if model.ends_with("-free") => preset.free_rate_limit,
            Code::ContextTooLong if model.ends_with("-free") => preset.free_prompt_limit,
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
        let base = &self.endpoint.base_url;
        let origin = base.origin();
        // The key must not travel to another origin, and other statuses would turn a POST into a GET.
        let redirects = redirect::Policy::custom(move |attempt| {
            let keeps_method = matches!(attempt.status().as_u16(), 307 | 308);
            if keeps_method && attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });
        let mut builder = Client::builder()
            .user_agent(concat!("brooklet/", env!("CARGO_PKG_VERSION")))
            .redirect(redirects)
            .referer(false)
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(self.idle_timeout);
        if base.scheme() == "http" {
            // A local server must work on a machine with no certificates.
            builder = builder.tls_certs_only([]);
        }
        let is_local = match base.host() {
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => ip.is_loopback(),
            name => name == Some(Host::Domain("localhost")),
        };
        if is_local { builder.no_proxy() } else { builder }.build()
    }
}
