//! What all our HTTP clients share: those for providers, MCP servers, the model hub and the identity provider.

use std::error::Error;
use std::time::Duration;

use reqwest::redirect::Attempt;
use reqwest::{Client, ClientBuilder};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 5;

pub fn client_for(base: &Url) -> ClientBuilder {
    let agent = concat!("brooklet/", env!("CARGO_PKG_VERSION"));
    let mut builder = Client::builder().user_agent(agent).referer(false).connect_timeout(CONNECT_TIMEOUT);
    if base.scheme() == "http" {
        // A local server must work on a machine with no certificates.
        builder = builder.tls_certs_only([]);
    }
    if is_loopback(base) { builder.no_proxy() } else { builder }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    }
}

/// The innermost error. The outermost quotes the URL, which may hold credentials.
pub fn cause_of(error: &dyn Error) -> String {
    let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
    cause.map_or("no reason given".into(), |cause| cause.to_string())
}

/// A key must not travel to another origin, and other statuses than these would turn a POST into a GET.
pub fn is_safe_redirect(attempt: &Attempt) -> bool {
    let is_same_origin = attempt.previous().first().is_some_and(|first| first.origin() == attempt.url().origin());
    matches!(attempt.status().as_u16(), 307 | 308) && is_same_origin && attempt.previous().len() <= MAX_REDIRECTS
}
