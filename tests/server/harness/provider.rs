//! A provider that hands each POST to the test, and answers each GET with what the test has put there.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc, oneshot};

use super::soon;

pub struct Provider {
    pub origin: String,
    pub url: String,
    calls: Mutex<mpsc::UnboundedReceiver<Call>>,
    shared: Arc<Shared>,
}

struct Shared {
    calls: mpsc::UnboundedSender<Call>,
    pages: parking_lot::Mutex<HashMap<String, (u16, Value)>>,
    gets: parking_lot::Mutex<Vec<(String, HeaderMap)>>,
}

/// No byte of the response is sent until the test writes one. Dropping it ends the body.
pub struct Call {
    /// With its query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
    head: Option<oneshot::Sender<axum::http::response::Builder>>,
    bytes: mpsc::UnboundedSender<Bytes>,
}

impl Provider {
    pub async fn start() -> Self {
        let (sender, calls) = mpsc::unbounded_channel();
        let shared = Arc::new(Shared { calls: sender, pages: Default::default(), gets: Default::default() });
        let router = Router::new()
            .route("/{*path}", get(page).post(hand_over))
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), router).into_future());
        let provider = Self { url: format!("{origin}/v1"), origin, calls: Mutex::new(calls), shared };
        provider.lists(json!([{ "id": "text-embedding" }, { "id": "first" }, { "id": "second" }]));
        provider
    }

    /// A null body never comes.
    pub fn serves(&self, path_and_query: &str, status: u16, body: Value) {
        self.shared.pages.lock().insert(path_and_query.into(), (status, body));
    }

    pub fn lists(&self, models: Value) {
        self.serves("/v1/models", 200, json!({ "data": models }));
    }

    pub fn gets(&self) -> Vec<(String, HeaderMap)> {
        self.shared.gets.lock().clone()
    }

    pub async fn call(&self) -> Call {
        soon(self.calls.lock().await.recv()).await.unwrap()
    }

    #[track_caller]
    pub fn assert_no_call(&self) {
        assert!(self.calls.try_lock().unwrap().is_empty(), "the provider got a request too many");
    }
}

async fn page(shared: State<Arc<Shared>>, uri: Uri, headers: HeaderMap) -> Response {
    shared.gets.lock().push((uri.to_string(), headers));
    let page = shared.pages.lock().get(&uri.to_string()).cloned();
    match page.unwrap_or((404, json!({}))) {
        (_, Value::Null) => std::future::pending().await,
        (status, body) => (StatusCode::from_u16(status).unwrap(), Json(body)).into_response(),
    }
}

async fn hand_over(shared: State<Arc<Shared>>, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let is_json = headers.get("content-type").is_some_and(|kind| kind == "application/json");
    let body = if is_json { serde_json::from_slice(&body).unwrap() } else { Value::Null };
    let ((head, decided), (bytes, mut written)) = (oneshot::channel(), mpsc::unbounded_channel());
    let _ = shared.calls.send(Call { path: uri.to_string(), headers, body, head: Some(head), bytes });
    let stream = futures_util::stream::poll_fn(move |cx| written.poll_recv(cx).map(|next| next.map(Ok::<_, !>)));
    decided.await.unwrap_or_default().body(Body::from_stream(stream)).unwrap()
}

impl Call {
    pub fn head(&mut self, status: u16, (name, value): (&str, &str)) -> &mut Self {
        let _ = self.head.take().map(|head| head.send(Response::builder().status(status).header(name, value)));
        self
    }

    pub fn refuse(mut self, status: u16, body: Value) {
        self.head(status, ("content-type", "application/json")).raw(body.to_string());
    }

    pub fn raw(&mut self, bytes: impl Into<Bytes>) -> &mut Self {
        let _ = self.head(200, ("content-type", "text/event-stream")).bytes.send(bytes.into());
        self
    }

    pub fn data(&mut self, payload: Value) -> &mut Self {
        self.raw(format!("data: {payload}\n\n"))
    }

    pub fn play(&mut self, payloads: Value) {
        payloads.as_array().unwrap().iter().for_each(|payload| _ = self.data(payload.clone()));
    }

    pub fn delta(&mut self, delta: Value) -> &mut Self {
        self.data(chunk(delta, None))
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.delta(json!({ "content": text }))
    }

    pub fn usage(&mut self, input: u64, output: u64) -> &mut Self {
        self.data(json!({ "choices": [], "usage": { "prompt_tokens": input, "completion_tokens": output } }))
    }

    pub fn finish(&mut self, reason: &str) {
        self.data(chunk(json!({}), Some(reason))).raw("data: [DONE]\n\n");
    }

    pub fn is_closed(&self) -> bool {
        self.bytes.is_closed()
    }

    pub async fn closed(&self) {
        soon(self.bytes.closed()).await;
    }

    /// Each message of the request as `role: content`.
    pub fn turns(&self) -> Vec<String> {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let messages = self.body["messages"].as_array().unwrap().iter();
        messages.map(|message| format!("{}: {}", text(&message["role"]), text(&message["content"]))).collect()
    }
}

pub fn chunk(delta: Value, finish_reason: Option<&str>) -> Value {
    json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish_reason }] })
}

/// A delta with a piece of a tool call. The first piece has the call's id and name.
pub fn fragment(index: usize, opening: Option<(&str, &str)>, arguments: &str) -> Value {
    let (id, name) = opening.unzip();
    json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": name, "arguments": arguments } }] })
}
