//! Who is let in.

use brooklet::chat::team::OWNER;
use brooklet::store::{Kind, now_ms};
use futures_util::future::join_all;
use reqwest::{Method, Response};
use serde_json::json;

use crate::harness::{App, Client, hello, refusal};

async fn sign_in(app: &App, token: &str) -> Response {
    app.stranger(Method::POST, "/api/sign-in").json(&json!({ "token": token })).send().await.unwrap()
}

#[tokio::test]
async fn of_twenty_uses_of_one_link_exactly_one_signs_in() {
    let app = App::start().await;
    let link = app.server.app.store.create_credential(OWNER, Kind::Link, now_ms()).await.unwrap();
    let responses = join_all((0..20).map(|_| sign_in(&app, &link))).await;
    let cookies: Vec<_> = responses.iter().filter_map(|response| response.headers().get("set-cookie")).collect();
    assert_eq!(cookies.len(), 1);
    assert_eq!(responses.iter().filter(|response| response.status() == 401).count(), 19);

    let cookie = cookies[0].to_str().unwrap();
    assert!(["HttpOnly", "SameSite=Lax", "Max-Age="].iter().all(|part| cookie.contains(part)), "{cookie}");
    let request = app.stranger(Method::GET, "/api/conversations").header("cookie", cookie.split(';').next().unwrap());
    assert_eq!(request.send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn an_old_link_is_refused() {
    let app = App::start().await;
    let long_ago = now_ms() - Kind::Link.lifetime().unwrap().as_millis() as i64 - 1;
    let link = app.server.app.store.create_credential(OWNER, Kind::Link, long_ago).await.unwrap();
    assert_eq!(sign_in(&app, &link).await.status(), 401);
}

#[tokio::test]
async fn host_and_origin_are_checked_with_or_without_sign_in() {
    for auth in ["link", "none"] {
        let app = App::with(&[("BROOKLET_AUTH", auth), ("BROOKLET_PUBLIC_URL", "https://chat.example")], |_| {}).await;
        let client = Client::new(&format!("http://{}", app.server.app.config.addr));
        for (name, value, is_allowed) in [
            ("host", "localhost:1", true),
            ("host", "192.0.2.7:3000", true),
            ("host", "[::1]:3000", true),
            ("host", "Chat.Example", true),
            ("origin", "https://chat.example", true),
            ("origin", &client.url, true),
            ("host", "other.example", false),
            ("host", "127.0.0.1.other.example", false),
            ("origin", "https://other.example", false),
            ("origin", "http://127.0.0.1:1", false),
            ("origin", "null", false),
        ] {
            let request = client.owner(Method::POST, "/api/chat/stream").header(name, value);
            let response = request.json(&hello()).send().await.unwrap();
            assert_eq!(response.status(), if is_allowed { 200 } else { 403 }, "{name}: {value}");
            assert!(is_allowed || refusal(response).await.2.contains("BROOKLET_PUBLIC_URL"));
        }
        for probe in ["/healthz", "/readyz"] {
            let request = client.stranger(Method::GET, probe).header("host", "other.example");
            assert_eq!(request.send().await.unwrap().status(), 200);
        }
    }
}
