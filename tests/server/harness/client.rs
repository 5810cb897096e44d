//! A script's view of the API. It reads SSE by hand, so that it shares no parser with the product.

use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};

use super::{TOKEN, soon};

pub struct Client {
    pub url: String,
    /// The owner's, unless it is set to another's.
    pub token: String,
    http: reqwest::Client,
}

impl Client {
    pub fn new(url: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
        Self { url: url.into(), token: TOKEN.into(), http: http.build().unwrap() }
    }

    pub fn stranger(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    pub fn owner(&self, method: Method, path: &str) -> RequestBuilder {
        self.stranger(method, path).bearer_auth(&self.token)
    }

    pub async fn get(&self, path: &str) -> Response {
        soon(self.owner(Method::GET, path).send()).await.unwrap()
    }

    pub async fn json(&self, path: &str) -> Value {
        self.get(path).await.error_for_status().unwrap().json().await.unwrap()
    }

    pub async fn post(&self, path: &str, body: Value) -> Response {
        soon(self.owner(Method::POST, path).json(&body).send()).await.unwrap()
    }

    pub async fn send(&self, request: Value) -> Events {
        Events::started(self.post("/api/chat/stream", request).await).await
    }

    pub async fn resume(&self, start: &Value, last_event_id: &str) -> Response {
        let request = self.owner(Method::GET, &message_path(start, "stream"));
        soon(request.header("last-event-id", last_event_id).send()).await.unwrap()
    }

    pub async fn stop(&self, start: &Value) {
        self.post(&message_path(start, "stop"), json!({})).await.error_for_status().unwrap();
    }

    pub async fn regenerate(&self, start: &Value, request: Value) -> Events {
        Events::started(self.post(&message_path(start, "regenerate"), request).await).await
    }

    /// Gives the response's status.
    pub async fn decide(&self, start: &Value, call_id: &str, decision: &str) -> u16 {
        let request = json!({ "call_id": call_id, "decision": decision });
        self.post(&message_path(start, "approval"), request).await.status().as_u16()
    }

    /// The first MCP server, once it is in this state.
    pub async fn mcp_server(&self, state: &str) -> Value {
        soon(async {
            loop {
                match self.json("/api/mcp").await[0].take() {
                    server if server["state"] == state => return server,
                    _ => super::pause(20).await,
                }
            }
        })
        .await
    }

    pub async fn upload(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Response {
        let name: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
        soon(self.owner(Method::POST, &format!("/api/files?name={name}")).body(bytes.into()).send()).await.unwrap()
    }

    /// Gives the file's id.
    pub async fn attach(&self, name: &str, bytes: impl Into<Vec<u8>>) -> String {
        let file: Value = self.upload(name, bytes).await.json().await.unwrap();
        file["id"].as_str().unwrap_or_else(|| panic!("{file}")).into()
    }

    pub async fn put(&self, path: &str, body: Value) -> Response {
        soon(self.owner(Method::PUT, path).json(&body).send()).await.unwrap()
    }

    pub async fn patch(&self, path: &str, body: Value) -> Response {
        soon(self.owner(Method::PATCH, path).json(&body).send()).await.unwrap()
    }

    /// Gives the report, once the import has ended.
    pub async fn import(&self, bytes: impl Into<Vec<u8>>) -> Value {
        assert_eq!(
            soon(self.owner(Method::POST, "/api/import").body(bytes.into()).send()).await.unwrap().status(),
            202
        );
        super::until(async || self.json("/api/import").await["running"] == false).await;
        self.json("/api/import").await
    }

    /// `query` is that of the address.
    pub async fn titles(&self, query: &str) -> Vec<String> {
        let list = self.json(&format!("/api/conversations?{query}")).await;
        list["conversations"].as_array().unwrap().iter().map(|chat| chat["title"].as_str().unwrap().into()).collect()
    }

    pub async fn delete(&self, path: &str) {
        soon(self.owner(Method::DELETE, path).send()).await.unwrap().error_for_status().unwrap();
    }

    pub async fn conversation(&self, start: &Value) -> Value {
        self.json(&chat_path(start, "")).await
    }

    /// The stored status and text of an answer.
    pub async fn stored(&self, start: &Value) -> [String; 2] {
        let conversation = self.conversation(start).await;
        let messages = conversation["messages"].as_array().unwrap();
        let message = messages.iter().find(|message| message["id"] == start["message_id"]).unwrap();
        ["status", "text"].map(|field| message[field].as_str().unwrap().into())
    }

    /// The same, once it has ended, learnt without becoming its viewer.
    pub async fn ended(&self, start: &Value) -> [String; 2] {
        super::until(async || self.stored(start).await[0] != "streaming").await;
        self.stored(start).await
    }
}

/// `rest` begins with `/` or `?`, or is blank.
pub fn chat_path(start: &Value, rest: &str) -> String {
    format!("/api/conversations/{}{rest}", start["conversation_id"].as_str().unwrap())
}

fn message_path(start: &Value, action: &str) -> String {
    format!("/api/messages/{}/{action}", start["message_id"].as_str().unwrap())
}

/// The status, code and message of one of our own refusals.
pub async fn refusal(response: Response) -> (u16, String, String) {
    let (status, body) = (response.status().as_u16(), response.json::<Value>().await.unwrap());
    let [code, message] = ["code", "message"].map(|field| body["error"][field].as_str().unwrap().to_owned());
    (status, code, message)
}

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub id: String,
    pub name: String,
    pub data: Value,
}

pub struct Events {
    pub response: Response,
    pub start: Value,
    pub seen: Vec<Event>,
    pub raw: Vec<u8>,
    parsed: usize,
}

impl Events {
    pub fn new(response: Response) -> Self {
        assert_eq!(response.status(), 200);
        Self { response, start: Value::Null, seen: Vec::new(), raw: Vec::new(), parsed: 0 }
    }

    async fn started(response: Response) -> Self {
        let mut events = Self::new(response);
        events.start = events.until("start").await;
        events
    }

    /// The lines up to the next blank one.
    pub async fn frame(&mut self) -> Option<String> {
        loop {
            if let Some(length) = self.raw[self.parsed..].windows(2).position(|pair| pair == b"\n\n") {
                let frame = String::from_utf8(self.raw[self.parsed..][..length].into()).unwrap();
                self.parsed += length + 2;
                return Some(frame);
            }
            self.raw.extend(soon(self.response.chunk()).await.ok()??);
        }
    }

    pub async fn next(&mut self) -> Option<Event> {
        loop {
            let frame = self.frame().await?;
            let field = |name| frame.lines().find_map(|line| line.strip_prefix(name)).map(str::to_owned);
            if let Some(data) = field("data: ") {
                let (id, name) = (field("id: ").unwrap(), field("event: ").unwrap());
                self.seen.push(Event { id, name, data: serde_json::from_str(&data).unwrap() });
                return self.seen.last().cloned();
            }
        }
    }

    pub async fn until(&mut self, name: &str) -> Value {
        // Pings would keep a stream that has stalled alive for ever.
        while let Some(event) = soon(self.next()).await {
            if event.name == name {
                return event.data;
            }
        }
        panic!("no `{name}` in {:?}", self.seen);
    }

    pub async fn until_text(&mut self, text: &str) {
        while self.text() != text {
            self.until("delta").await;
        }
    }

    /// Reads to the end, which must be the one `done`, and gives that.
    pub async fn rest(&mut self) -> Value {
        let done = self.until("done").await;
        assert_eq!(self.next().await, None);
        done
    }

    pub fn all(&self, name: &str) -> Vec<Value> {
        self.seen.iter().filter(|event| event.name == name).map(|event| event.data.clone()).collect()
    }

    pub fn text(&self) -> String {
        self.all("delta").iter().map(|delta| delta["text"].as_str().unwrap()).collect()
    }

    /// The events' names, with a run of deltas as one.
    pub fn outline(&self) -> String {
        let mut names: Vec<_> = self.seen.iter().map(|event| &*event.name).collect();
        names.dedup_by(|next, before| next == before && *next == "delta");
        names.join(" ")
    }

    pub fn last_id(&self) -> String {
        self.seen.last().unwrap().id.clone()
    }
}
