//! What every request passes through: an id, a line in the log, and the Host and Origin checks.

use std::net::IpAddr;
use std::time::Instant;

use axum::extract::{ConnectInfo, MatchedPath, Request, State};
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::http::uri::Authority;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use ipnet::IpNet;
use tracing::Instrument;
use url::Url;

use super::extract::text;
use super::listener::Peer;
use super::{AppState, assets};
use crate::chat::api::BUILD_HEADER;
use crate::chat::{Code, Failure};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const MAX_REQUEST_ID_BYTES: usize = 128;

/// Set on every response that does not set its own.
const DEFAULT_HEADERS: [(HeaderName, &str); 6] = [
    (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'"),
    (header::CACHE_CONTROL, "no-store"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // Under `no-referrer`, browsers would send `Origin: null` with our own beacon.
    (header::REFERRER_POLICY, "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    (HeaderName::from_static(BUILD_HEADER), assets::ROOT),
];

/// The address that a request came from, as far as that can be believed.
#[derive(Clone, Copy)]
pub struct Client(pub IpAddr);

pub async fn identify(
    State(app): AppState,
    ConnectInfo(Peer(peer)): ConnectInfo<Peer>,
    mut request: Request,
    next: Next,
) -> Response {
    // HTTP/2 has the host elsewhere.
    if let Some(host) = request.uri().authority().and_then(|authority| authority.as_str().parse().ok()) {
        request.headers_mut().insert(header::HOST, host);
    }
    let (headers, proxies) = (request.headers(), &app.config.trusted_proxies);
    let is_plain = |id: &&str| {
        id.len() <= MAX_REQUEST_ID_BYTES && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let given = text(headers, REQUEST_ID).filter(|id| !id.is_empty() && is_trusted(peer, proxies)).filter(is_plain);
    let id = given.map_or_else(|| format!("{:016x}", fastrand::u64(..)), String::from);
    let client = client_of(peer, headers, proxies);
    request.extensions_mut().insert(Client(client));

    let span = tracing::info_span!("request", request_id = %id);
    let (started, method, route) =
        (Instant::now(), request.method().clone(), request.extensions().get::<MatchedPath>().cloned());
    let mut response = next.run(request).instrument(span.clone()).await;
    if app.config.logs_json {
        // The route, because a path or a query may hold a secret.
        let (route, status) = (route.as_ref().map_or("", MatchedPath::as_str), response.status().as_u16());
        tracing::info!(parent: &span, %method, route, status, %client, elapsed_ms = started.elapsed().as_millis() as u64, "request");
    }
    response.headers_mut().extend(HeaderValue::try_from(id).map(|id| (REQUEST_ID, id)));
    response
}

fn is_trusted(address: IpAddr, proxies: &[IpNet]) -> bool {
    proxies.iter().any(|network| network.contains(&address))
}

/// Each proxy adds its own peer at the end, and a client may have written the rest.
fn client_of(peer: IpAddr, headers: &HeaderMap, proxies: &[IpNet]) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").into_iter().map(HeaderValue::as_bytes);
    let mut hops = lines.flat_map(|line| line.split(|&byte| byte == b',')).rev().map_while(|hop| {
        let hop = str::from_utf8(hop).ok()?.trim();
        hop.parse::<IpAddr>().or_else(|_| hop.parse::<std::net::SocketAddr>().map(|socket| socket.ip())).ok()
    });
    let mut client = peer;
    while is_trusted(client, proxies)
        && let Some(hop) = hops.next()
    {
        client = hop.to_canonical();
    }
    client
}

pub async fn guard(State(app): AppState, request: Request, next: Next) -> Response {
    let mut response = match check_host_and_origin(request.headers(), app.config.public_url.as_ref()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in DEFAULT_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// The Host check stops DNS rebinding, and the Origin check stops requests forged by other sites.
pub fn check_host_and_origin(headers: &HeaderMap, public_url: Option<&Url>) -> Result<(), Failure> {
    let refuse = |what: &str| {
        let advice = "If that is the address you use for Brooklet, set BROOKLET_PUBLIC_URL to it.";
        Err(Failure::new(Code::Forbidden, format!("Requests {what} are not allowed. {advice}")))
    };
    let authority = text(headers, header::HOST).unwrap_or_default();
    let host = authority.parse::<Authority>().map_or_default(|authority| authority.host().to_lowercase());
    let is_known = host == "localhost"
        || host.ends_with(".localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || public_url.and_then(Url::host_str) == Some(&host);
    if !is_known {
        return refuse(&format!("for the host {authority:?}"));
    }

    let Some(origin) = text(headers, header::ORIGIN) else { return Ok(()) };
    let is_ours = origin.split_once("://").is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(authority))
        || public_url.is_some_and(|url| url.origin().ascii_serialization() == origin);
    if is_ours { Ok(()) } else { refuse(&format!("from the origin {origin:?}")) }
}
