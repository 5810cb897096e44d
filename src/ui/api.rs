//! The page's requests to the server.

use std::cell::RefCell;

use leptos::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    AbortSignal, Blob, ProgressEvent, ReadableStreamDefaultReader, ReadableStreamReadResult, RequestInit, Response,
    XmlHttpRequest,
};

use crate::chat::api::*;
use crate::chat::connecting::{Connected, ConnectionRequest, InstallRequest, Overview};
use crate::chat::{Catalog, Cost, Failure, FileInfo, ServerInfo, json, probe};

thread_local! {
    /// The build of the server that answered last.
    static SERVER_BUILD: RefCell<Option<String>> = const { RefCell::new(None) };
}

#[derive(Debug, Clone, PartialEq)]
pub enum Error {
    /// The request may or may not have arrived.
    Network,
    Refused(Failure),
}

pub type Result<T> = std::result::Result<T, Error>;

pub async fn catalog() -> Result<Catalog> {
    get("/api/catalog?quick=true").await
}

pub async fn overview() -> Result<Overview> {
    get("/api/connections").await
}

/// Changes the connection `id`, or adds one.
pub async fn save_connection(id: Option<&str>, request: &ConnectionRequest) -> Result<Connected> {
    let (method, path) = id.map_or(("POST", "/api/connections".into()), |id| ("PUT", format!("/api/connections/{id}")));
    json(fetch(&path, &with_body(method, request)).await?).await
}

pub async fn test_connection(id: &str) -> Result<Connected> {
    json(post(&format!("/api/connections/{id}/test"), &(), None).await?).await
}

pub async fn remove_connection(id: &str) -> Result<()> {
    delete(&format!("/api/connections/{id}")).await
}

pub async fn install(source: String) -> Result<Overview> {
    json(post("/api/builtin/installation", &InstallRequest { source }, None).await?).await
}

pub async fn cancel_install() -> Result<()> {
    delete("/api/builtin/installation").await
}

pub async fn uninstall(id: &str) -> Result<()> {
    delete(&format!("/api/builtin/models/{}", encoded(id))).await
}

pub async fn cost(conversation: &str) -> Result<Cost> {
    get(&format!("/api/conversations/{conversation}/cost")).await
}

/// HTML that the server has rendered.
pub async fn part(name: &str) -> Result<String> {
    text(fetch(&format!("/api/parts/{name}"), &RequestInit::new()).await?).await
}

/// That of a page that the server renders whole.
pub async fn content(path: &str) -> Result<String> {
    text(fetch(&format!("{path}?content"), &RequestInit::new()).await?).await
}

/// `call` is a method and a path.
pub async fn call(call: &str, body: &str) -> Result<String> {
    let ((method, path), request) = (call.split_once(' ').unwrap_or_default(), RequestInit::new());
    request.set_method(method);
    request.set_body(&body.into());
    text(fetch(path, &request).await?).await
}

pub async fn branch(conversation: &str, until: Option<&str>) -> Result<Branch> {
    get(&format!("/api/conversations/{conversation}/branch{}", query("until", until))).await
}

pub async fn select(conversation: &str, message_id: String) -> Result<Branch> {
    json(post(&format!("/api/conversations/{conversation}/branch"), &SelectRequest { message_id }, None).await?).await
}

pub async fn send(page: &str, request: &SendRequest) -> Result<Branch> {
    json(post(&format!("/api/pages/{page}/send"), request, None).await?).await
}

pub async fn regenerate(page: &str, answer: &str, request: &RegenerateRequest) -> Result<Branch> {
    json(post(&format!("/api/pages/{page}/regenerate/{answer}"), request, None).await?).await
}

pub async fn stop(answer: &str) -> Result<()> {
    post(&format!("/api/messages/{answer}/stop"), &(), None).await.map(drop)
}

pub async fn decide(answer: &str, request: &ApprovalRequest) -> Result<()> {
    post(&format!("/api/messages/{answer}/approval"), request, None).await.map(drop)
}

pub async fn ask_again(tool: &str) -> Result<()> {
    delete(&format!("/api/tools/{tool}/approval")).await
}

pub async fn servers() -> Result<Vec<ServerInfo>> {
    get("/api/mcp").await
}

pub fn structured_url(answer: &str) -> String {
    format!("/api/messages/{answer}/structured")
}

pub fn file_url(id: &str) -> String {
    format!("/api/files/{id}")
}

pub async fn discard_file(id: &str) -> Result<()> {
    delete(&file_url(id)).await
}

pub async fn upload_file(
    name: &str,
    is_temporary: bool,
    body: &Blob,
    goes_on: Box<dyn Fn(u32) -> bool>,
) -> Result<FileInfo> {
    parse(&upload(&format!("/api/files?name={}&temporary={is_temporary}", encoded(name)), body, goes_on).await?)
}

pub async fn import(body: &Blob, goes_on: Box<dyn Fn(u32) -> bool>) -> Result<()> {
    upload("/api/import", body, goes_on).await.map(drop)
}

/// Not through fetch, which tells no progress. `goes_on` gets the percentage sent, and may call the upload off.
async fn upload(path: &str, body: &Blob, goes_on: Box<dyn Fn(u32) -> bool>) -> Result<String> {
    let exchange = async {
        let request = XmlHttpRequest::new()?;
        request.open("POST", path)?;
        let running = request.clone();
        let on_progress = Closure::<dyn Fn(ProgressEvent)>::new(move |event: ProgressEvent| {
            if !goes_on((100.0 * event.loaded() / event.total()) as u32) {
                let _ = running.abort();
            }
        });
        request.upload()?.set_onprogress(Some(on_progress.as_ref().unchecked_ref()));
        let ended = js_sys::Promise::new(&mut |resolve, _| request.set_onloadend(Some(&resolve)));
        request.send_with_opt_blob(Some(body))?;
        JsFuture::from(ended).await?;
        Ok::<_, JsValue>((request.status()?, request.response_text()?.unwrap_or_default()))
    };
    match exchange.await.map_err(|_| Error::Network)? {
        (200..300, text) => Ok(text),
        (_, text) => Err(refusal(&text)),
    }
}

/// A beacon, which is delivered even though the page is closing.
pub fn leave(page: &str) {
    let _ = window().navigator().send_beacon(&format!("/api/pages/{page}/leave"));
}

pub async fn feed(page: &str, request: &FeedRequest, abort: &AbortSignal) -> Result<Chunks> {
    Chunks::of(&post(&format!("/api/pages/{page}/feed"), request, Some(abort)).await?)
}

/// The doctor's test stream, with the encoding that it came in.
pub async fn probe(abort: &AbortSignal) -> Result<(String, Chunks)> {
    let request = RequestInit::new();
    request.set_signal(Some(abort));
    let response = fetch(probe::PATH, &request).await?;
    Ok((response.headers().get("content-encoding").ok().flatten().unwrap_or_default(), Chunks::of(&response)?))
}

pub struct Chunks(ReadableStreamDefaultReader);

impl Chunks {
    fn of(response: &Response) -> Result<Self> {
        Ok(Self(response.body().ok_or(Error::Network)?.get_reader().unchecked_into()))
    }

    /// Raw bytes, which may end inside a character.
    pub async fn next(&self) -> Result<Option<Vec<u8>>> {
        let read: ReadableStreamReadResult =
            JsFuture::from(self.0.read()).await.map_err(|_| Error::Network)?.unchecked_into();
        Ok((read.get_done() != Some(true)).then(|| read.get_value().unchecked_into::<js_sys::Uint8Array>().to_vec()))
    }
}

pub fn server_is_other_than(build: &str) -> bool {
    SERVER_BUILD.with_borrow(|server| server.as_ref().is_some_and(|server| server != build))
}

fn query(name: &str, value: Option<&str>) -> String {
    value.map_or_default(|value| format!("?{name}={}", encoded(value)))
}

pub fn encoded(text: &str) -> String {
    js_sys::encode_uri_component(text).into()
}

async fn get<T: DeserializeOwned>(path: &str) -> Result<T> {
    json(fetch(path, &RequestInit::new()).await?).await
}

async fn post(path: &str, body: &impl Serialize, abort: Option<&AbortSignal>) -> Result<Response> {
    let request = with_body("POST", body);
    request.set_signal(abort);
    fetch(path, &request).await
}

async fn delete(path: &str) -> Result<()> {
    let request = RequestInit::new();
    request.set_method("DELETE");
    fetch(path, &request).await.map(drop)
}

fn with_body(method: &str, body: &impl Serialize) -> RequestInit {
    let request = RequestInit::new();
    request.set_method(method);
    request.set_body(&serde_json::to_string(body).unwrap_or_default().into());
    request
}

async fn fetch(path: &str, request: &RequestInit) -> Result<Response> {
    let response = JsFuture::from(window().fetch_with_str_and_init(path, request)).await;
    let response: Response = response.map_err(|_| Error::Network)?.unchecked_into();
    if let Ok(Some(build)) = response.headers().get(BUILD_HEADER) {
        SERVER_BUILD.set(Some(build));
    }
    if response.ok() { Ok(response) } else { Err(refusal(&text(response).await?)) }
}

async fn text(response: Response) -> Result<String> {
    let text = JsFuture::from(response.text().map_err(|_| Error::Network)?).await.map_err(|_| Error::Network)?;
    Ok(text.as_string().unwrap_or_default())
}

async fn json<T: DeserializeOwned>(response: Response) -> Result<T> {
    parse(&text(response).await?)
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    json::parse(text).ok_or(Error::Network)
}

/// An error that is not in our format is a proxy's, and says that the server was not reached.
fn refusal(text: &str) -> Error {
    #[derive(Deserialize)]
    struct Refusal {
        error: Failure,
    }
    parse::<Refusal>(text).map_or(Error::Network, |refusal| Error::Refused(refusal.error))
}
