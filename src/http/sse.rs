//! Writes viewers out as Server-Sent Events.

use std::future::ready;
use std::time::Duration;

use axum::http::HeaderName;
use axum::http::header::CACHE_CONTROL;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;

use crate::chat::Event;
use crate::generation::Viewer;

const RETRY: Duration = Duration::from_secs(1);

pub type Frame = Result<sse::Event, axum::Error>;

/// Proxies must neither transform a stream nor buffer it.
const HEADERS: [(HeaderName, &str); 2] =
    [(CACHE_CONTROL, "no-cache, no-transform"), (HeaderName::from_static("x-accel-buffering"), "no")];

/// A viewer's events with their ids. Unless it is to `follow`, it ends once it has caught up.
pub fn events(viewer: Viewer, follow: bool) -> impl Stream<Item = (String, Event)> {
    stream::unfold(viewer, move |mut viewer| async move {
        let (position, event) = if follow { viewer.next().await } else { viewer.next_ready() }?;
        Some(((position.to_string(), event), viewer))
    })
}

pub fn frame((id, event): (String, Event)) -> Frame {
    named(event.name(), id, event)
}

pub fn named(name: &str, id: String, data: impl Serialize) -> Frame {
    sse::Event::default().id(id).event(name).json_data(data)
}

pub fn respond(frames: impl Stream<Item = Frame> + Send + 'static, heartbeat: Duration) -> Response {
    let opening = stream::once(ready(Ok(sse::Event::default().retry(RETRY))));
    let stream = Sse::new(opening.chain(frames)).keep_alive(KeepAlive::new().interval(heartbeat).text("ping"));
    (HEADERS, stream).into_response()
}
