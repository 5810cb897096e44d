//! A provider that fails: `error`, then `done`, with the text so far kept.

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use crate::harness::{App, Events, KEY, NO_PROVIDER, Provider, hello, refusal, reply, soon};

async fn failure(app: &App, events: &mut Events, text: &str) -> Value {
    let error = events.until("error").await;
    assert_eq!(events.rest().await["status"], "failed");
    assert_eq!(app.stored(&events.start).await, ["failed", text]);
    error
}

#[tokio::test]
async fn a_refusal_gets_its_code_and_never_shows_the_key() {
    let app = App::with(&[("BROOKLET_RETRIES", "0")], |_| {}).await;
    for (status, code, retryable) in [
        (401, "auth_failed", false),
        (402, "quota_exceeded", false),
        (404, "provider_error", false),
        (429, "rate_limited", true),
        (503, "provider_error", true),
    ] {
        let (mut events, call) = app.ask(hello()).await;
        call.refuse(status, json!({ "error": { "message": format!("No, {KEY}") } }));
        let error = failure(&app, &mut events, "").await;
        assert_eq!(json!([error["code"], error["retryable"]]), json!([code, retryable]));
        assert!(!error.to_string().contains(KEY), "{error}");
    }
}

#[tokio::test]
async fn a_stream_that_is_cut_is_not_complete_and_the_chat_goes_on() {
    let app = App::start().await;
    let (mut events, mut call) = app.ask(hello()).await;
    call.text("Half");
    drop(call);
    assert_eq!(failure(&app, &mut events, "Half").await["code"], "truncated");
    let (_events, call) = app.ask(reply(&events.start, "go on")).await;
    assert_eq!(call.turns(), ["user: Hello", "assistant: Half", "user: go on"]);
}

#[tokio::test]
async fn a_provider_that_stalls_is_given_up_before_or_after_its_first_byte() {
    let app = App::with(&[("BROOKLET_IDLE_TIMEOUT", "1s"), ("BROOKLET_MODEL", "m")], |_| {}).await;
    for text in ["", "Half"] {
        let (mut events, mut call) = app.ask(hello()).await;
        if !text.is_empty() {
            call.text(text);
        }
        assert_eq!(failure(&app, &mut events, text).await["code"], "timeout");
        call.closed().await;
    }
}

#[tokio::test]
async fn an_answer_with_no_text_is_a_failure() {
    let app = App::start().await;
    let (mut events, mut call) = app.ask(hello()).await;
    call.delta(json!({ "reasoning": "hm" })).finish("length");
    assert_eq!(failure(&app, &mut events, "").await["code"], "empty_answer");
}

#[tokio::test]
async fn a_provider_that_is_down_is_named_with_its_setting() {
    // Bound but not listening, so that nothing else can have the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://user:hunter2@{}/v1", socket.local_addr().unwrap());
    let app = App::with(&[("OPENAI_BASE_URL", &url), ("BROOKLET_MODEL", "m")], |_| {}).await;
    let error = failure(&app, &mut app.send(hello()).await, "").await;
    assert_eq!(error["code"], "unreachable");
    assert!(error.to_string().contains("OPENAI_BASE_URL") && !error.to_string().contains("hunter2"), "{error}");
}

#[tokio::test]
async fn a_redirect_to_another_origin_is_named_and_not_followed() {
    let (app, other) = (App::start().await, Provider::start().await);
    for status in [301, 302, 303, 307, 308] {
        let (mut events, mut call) = app.ask(hello()).await;
        call.head(status, ("location", &format!("{}/chat/completions", other.url)));
        drop(call);
        let message = failure(&app, &mut events, "").await["message"].to_string();
        assert!(message.contains("redirect") && message.contains(other.url.trim_suffix("/v1")), "{message}");
        other.assert_no_call();
    }
}

#[tokio::test]
async fn with_no_provider_a_message_is_refused_and_the_page_leads_to_the_set_up() {
    let app = App::with(NO_PROVIDER, |_| {}).await;
    let (status, code, _) = refusal(app.post("/api/chat/stream", hello()).await).await;
    assert_eq!((status, &*code), (503, "no_provider"));
    assert_eq!(app.get("/").await.headers()["location"], "/setup");
}

#[tokio::test]
async fn http_2_is_not_offered_so_each_answer_has_a_connection_of_its_own() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}/v1", listener.local_addr().unwrap());
    let app = App::with(&[("OPENAI_BASE_URL", &url), ("BROOKLET_MODEL", "m")], |_| {}).await;
    let _events = app.send(hello()).await;
    let (mut socket, mut head) = (soon(listener.accept()).await.unwrap().0, [0; 5]);
    socket.read_exact(&mut head).await.unwrap();
    let mut client_hello = vec![0; u16::from_be_bytes([head[3], head[4]]).into()];
    socket.read_exact(&mut client_hello).await.unwrap();
    // The ALPN extension, with this one protocol in its list.
    let offer = b"\0\x10\0\x0b\0\x09\x08http/1.1";
    assert!(client_hello.windows(offer.len()).any(|bytes| bytes == offer));
}
