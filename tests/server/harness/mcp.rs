//! An MCP server over Streamable HTTP that hands each `tools/call` to the test.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc, oneshot, watch};

use super::soon;

pub struct McpServer {
    pub url: String,
    pub shared: Arc<Shared>,
    calls: Mutex<mpsc::UnboundedReceiver<McpCall>>,
}

pub struct Shared {
    /// While it is null, a request for the list gets no reply.
    pub tools: watch::Sender<Value>,
    /// The status and `Location` that every request gets in place of a reply.
    pub refusal: parking_lot::Mutex<Option<(u16, String)>>,
    /// Of every message so far.
    pub methods: parking_lot::Mutex<Vec<String>>,
    is_modern: bool,
    calls: mpsc::UnboundedSender<McpCall>,
}

pub struct McpCall {
    pub headers: HeaderMap,
    pub params: Value,
    reply: oneshot::Sender<Value>,
}

impl McpServer {
    /// It speaks the protocol of 2026-07-28, and has the tools `read` and `write`.
    pub async fn start() -> Self {
        Self::speaking(true).await
    }

    pub async fn speaking(is_modern: bool) -> Self {
        let schema = json!({ "type": "object", "properties": { "path": { "type": "string" } } });
        let tools = json!(["read", "write"].map(|name| json!({ "name": name, "inputSchema": schema })));
        let ((sender, calls), (refusal, methods)) = (mpsc::unbounded_channel(), Default::default());
        let shared = Arc::new(Shared { tools: watch::Sender::new(tools), refusal, methods, is_modern, calls: sender });
        let router = Router::new().route("/mcp", post(serve)).layer(DefaultBodyLimit::disable());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router.with_state(shared.clone())).into_future());
        Self { url, shared, calls: Mutex::new(calls) }
    }

    pub async fn call(&self) -> McpCall {
        soon(self.calls.lock().await.recv()).await.unwrap()
    }

    pub fn count(&self, method: &str) -> usize {
        self.shared.methods.lock().iter().filter(|seen| *seen == method).count()
    }
}

impl McpCall {
    pub fn text(self, text: &str) {
        self.reply(json!({ "content": [{ "type": "text", "text": text }] }));
    }

    pub fn reply(self, result: Value) {
        self.reply.send(result).unwrap();
    }

    /// Returns once the client has closed the request.
    pub async fn closed(&mut self) {
        soon(self.reply.closed()).await;
    }
}

async fn serve(State(shared): State<Arc<Shared>>, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let method = request["method"].as_str().unwrap();
    shared.methods.lock().push(method.into());
    if let Some((status, location)) = shared.refusal.lock().clone() {
        return (StatusCode::from_u16(status).unwrap(), [("location", location)]).into_response();
    }
    let (capabilities, info) = (json!({ "tools": {} }), json!({ "name": "mock", "version": "1" }));
    let mut result = match (method, shared.is_modern) {
        ("server/discover", true) => json!({ "supportedVersions": ["2026-07-28"], "capabilities": capabilities,
            "ttlMs": 0, "cacheScope": "private" }),
        ("initialize", false) => {
            json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": info })
        }
        ("tools/list", _) => {
            let tools = shared.tools.subscribe().wait_for(|tools| !tools.is_null()).await.unwrap().clone();
            json!({ "tools": tools, "ttlMs": 3_600_000, "cacheScope": "private" })
        }
        ("tools/call", _) => {
            let (reply, replied) = oneshot::channel();
            shared.calls.send(McpCall { headers, params: request["params"].clone(), reply }).ok().unwrap();
            let Ok(result) = replied.await else { return StatusCode::BAD_GATEWAY.into_response() };
            result
        }
        _ if request["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
        _ => return StatusCode::BAD_REQUEST.into_response(),
    };
    if shared.is_modern && result["resultType"].is_null() {
        result["resultType"] = "complete".into();
    }
    Json(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })).into_response()
}
