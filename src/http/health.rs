//! The routes for probes, Prometheus and the stream doctor.

use std::time::Duration;

use axum::extract::{FromRequestParts, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep_until};

use super::access::{self, Admin};
use super::{AppState, guard, sse};
use crate::chat::probe::{self, Tick};
use crate::chat::{Code, Failure};

/// The test stream is open to all, so that the doctor never sends a credential to an address that may be mistyped.
pub const MAX_PROBES: usize = 16;
/// Of the test's silence, after the ping that is due in it.
const AFTER_THE_PING_MS: u32 = 500;

pub async fn ready(State(app): AppState) -> Result<&'static str, Failure> {
    if app.generations.is_draining() {
        Err(Failure::new(Code::ShuttingDown, "The server is shutting down."))
    } else {
        Ok("ok\n")
    }
}

pub async fn metrics(State(app): AppState, mut request: Parts) -> Result<Response, Failure> {
    // A scraper names any Host, and no forged request has its token.
    if !access::is_bearer(&request.headers, app.config.metrics_token.as_deref()) {
        Admin::from_request_parts(&mut request, &app).await?;
        guard::check_host_and_origin(&request.headers, app.config.public_url.as_ref())?;
    }
    let headers = [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Ok((headers, app.generations.metrics()).into_response())
}

/// Goes out just as an answer does: some events at a steady pace, then the silence of a model that is thinking.
pub async fn probe(State(app): AppState) -> Result<Response, Failure> {
    let busy = |_| Failure::new(Code::TooManyRequests, "Too many tests are running. Try again in a minute.");
    let turn = app.probes.clone().try_acquire_owned().map_err(busy)?;
    let (start, silence_ms) = (Instant::now(), (app.config.heartbeat.as_millis() as u32).min(probe::MAX_SILENCE_MS));
    let ticks = (0..probe::TICKS).map(|number| (probe::TICK, number * probe::PACE_MS));
    let end = (probe::END, (probe::TICKS - 1) * probe::PACE_MS + silence_ms + AFTER_THE_PING_MS);
    let events = stream::iter(ticks.chain([end])).then(move |(name, at_ms)| {
        let _held = &turn;
        async move {
            sleep_until(start + Duration::from_millis(at_ms.into())).await;
            sse::named(name, at_ms.to_string(), Tick { silence_ms })
        }
    });
    Ok(sse::respond(events, app.config.heartbeat))
}
