//! What becomes of an answer when those who watch it go away.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::harness::{App, Call, Events, hello, pause, soon};

const GRACE: &[(&str, &str)] = &[("BROOKLET_GRACE", "400ms")];
const PAST_GRACE_MS: u64 = 900;

/// Sends as a page does, and gives what a `start` event would hold.
async fn send_from_page(app: &App, page: &str, request: Value) -> (Value, Call) {
    let branch: Value = app.post(&format!("/api/pages/{page}/send"), request).await.json().await.unwrap();
    (
        json!({ "conversation_id": branch["summary"]["id"], "message_id": branch["messages"][1]["id"] }),
        app.provider.call().await,
    )
}

async fn feed(app: &App, page: &str, starts: &[&Value]) -> Events {
    let answers: Vec<_> =
        starts.iter().map(|start| json!({ "id": start["message_id"], "last_event_id": "" })).collect();
    Events::new(app.post(&format!("/api/pages/{page}/feed"), json!({ "answers": answers, "follow": true })).await)
}

#[tokio::test]
async fn an_answer_is_interrupted_once_its_last_viewer_has_left() {
    let app = App::with(GRACE, |_| {}).await;
    let (mut first, mut call) = app.ask(hello()).await;
    call.text("So far");
    first.until("delta").await;
    let start = first.start.clone();
    let second = app.resume(&start, "").await;
    drop(first);
    pause(PAST_GRACE_MS).await;
    assert!(!call.is_closed());
    drop(second);
    call.closed().await;
    assert_eq!(app.ended(&start).await, ["interrupted", "So far"]);
}

#[tokio::test]
async fn serving_the_chats_page_restarts_the_grace_period() {
    let app = App::with(&[("BROOKLET_GRACE", "2s")], |_| {}).await;
    let (Events { start, .. }, call) = { app.ask(hello()).await };
    for _ in 0..12 {
        app.get(&format!("/c/{}", start["conversation_id"].as_str().unwrap())).await;
        pause(250).await;
    }
    assert!(!call.is_closed());
    call.closed().await;
}

#[tokio::test]
async fn a_page_holds_its_answer_without_a_connection_until_its_beacon_gives_that_up_for_good() {
    let app = App::with(GRACE, |_| {}).await;
    let (start, call) = send_from_page(&app, "tab", hello()).await;
    drop(feed(&app, "tab", &[&start]).await);
    pause(PAST_GRACE_MS).await;
    assert!(!call.is_closed());

    app.post("/api/pages/tab/leave", json!({})).await;
    // A request that the beacon overtook.
    drop(feed(&app, "tab", &[&start]).await);
    call.closed().await;
    assert_eq!(app.ended(&start).await[0], "interrupted");
}

#[tokio::test]
async fn a_page_that_never_comes_back_loses_its_hold() {
    let app = App::with(GRACE, |config| config.answers.patience.hold = Duration::from_millis(600)).await;
    let (start, call) = send_from_page(&app, "tab", hello()).await;
    call.closed().await;
    assert_eq!(app.ended(&start).await[0], "interrupted");
}

#[tokio::test]
async fn an_answer_goes_on_unwatched_if_the_request_says_so() {
    let app = App::with(GRACE, |_| {}).await;
    let (start, mut call) = send_from_page(&app, "tab", json!({ "message": "Hello", "keep_answering": true })).await;
    app.post("/api/pages/tab/leave", json!({})).await;
    pause(PAST_GRACE_MS).await;
    call.text("All of it").finish("stop");
    assert_eq!(app.ended(&start).await, ["complete", "All of it"]);
}

#[tokio::test]
async fn one_feed_carries_several_answers_and_outlives_one_that_is_gone() {
    let app = App::start().await;
    let (a, mut call_a) = send_from_page(&app, "tab", hello()).await;
    let (b, mut call_b) = send_from_page(&app, "tab", hello()).await;
    let mut events = feed(&app, "tab", &[&a, &json!({ "message_id": "gone" }), &b]).await;
    for (start, call, text) in [(&b, &mut call_b, "B"), (&a, &mut call_a, "A")] {
        call.text(text).finish("stop");
        events.until("done").await;
        assert!(events.last_id().starts_with(start["message_id"].as_str().unwrap()));
    }
    assert_eq!((events.next().await, &*events.text()), (None, "BA"));
}

#[tokio::test]
async fn a_viewer_that_reads_nothing_delays_nobody_and_is_dropped() {
    let app = App::with(GRACE, |config| config.stalled_client = Duration::from_secs(2)).await;
    let (stalled, mut call) = app.ask(hello()).await;
    let mut reader = Events::new(app.resume(&stalled.start, "").await);
    // Escaped in JSON, this is more than the sockets' buffers hold.
    let text = "\u{1}".repeat(2 << 20);
    call.text(&text).text(".");
    while !reader.until("delta").await["text"].as_str().unwrap().ends_with('.') {}
    assert_eq!(reader.text().len(), text.len() + 1);
    drop(reader);
    call.closed().await;
    assert_eq!(app.ended(&stalled.start).await[0], "interrupted");
}

#[tokio::test]
async fn a_connection_that_brings_no_request_is_closed_but_not_one_that_waits_for_a_model() {
    let app = App::with(&[], |config| config.idle_client = Duration::from_millis(300)).await;
    let (mut events, mut call) = app.ask(hello()).await;
    for sent in ["", "GET /healthz HTTP/1.1\r\n", "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n"] {
        let mut socket = tokio::net::TcpStream::connect(app.server.app.config.addr).await.unwrap();
        socket.write_all(sent.as_bytes()).await.unwrap();
        soon(socket.read_to_end(&mut Vec::new())).await.unwrap();
    }
    call.text("Hi").finish("stop");
    assert_eq!(events.rest().await["status"], "complete");
}
