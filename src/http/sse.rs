//! Writes viewers out as Server-Sent Events.

use std::future::ready;
use std::time::Duration;

use axum::http::HeaderName;
use axum::http::header::CACHE_CONTROL;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::watch;

use crate::chat::Event;
use crate::chat::api::CHANGED;
use crate::generation::Viewer;
use crate::store::ChangeLog;

const RETRY: Duration = Duration::from_secs(1);
/// An import changes hundreds of chats a second.
const CHANGE_INTERVAL: Duration = Duration::from_millis(250);

type Frame = Result<sse::Event, axum::Error>;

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
    sse::Event::default().id(id).event(event.name()).json_data(event)
}

/// The `changed` events after `version`. Unless it is to `follow`, it ends once it has caught up.
pub fn changes(log: watch::Receiver<ChangeLog>, version: u64, follow: bool) -> impl Stream<Item = Frame> {
    stream::unfold((log, version, Duration::ZERO), move |(mut log, version, rest)| async move {
        if follow {
            tokio::time::sleep(rest).await;
        }
        let (now, chats) = {
            let log = log.wait_for(|log| log.version != version || log.is_closed || !follow).await.ok()?;
            (log.version != version).then(|| (log.version, log.chats_since(version)))?
        };
        Some((sse::Event::default().id(now.to_string()).event(CHANGED).json_data(chats), (log, now, CHANGE_INTERVAL)))
    })
}

pub fn respond(frames: impl Stream<Item = Frame> + Send + 'static, heartbeat: Duration) -> Response {
    let opening = stream::once(ready(Ok(sse::Event::default().retry(RETRY))));
    let stream = Sse::new(opening.chain(frames)).keep_alive(KeepAlive::new().interval(heartbeat).text("ping"));
    (HEADERS, stream).into_response()
}
