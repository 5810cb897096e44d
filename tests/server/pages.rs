//! The HTML that the server renders. `end2end/` has what happens to it in a browser.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{App, hello};

fn path(start: &Value) -> String {
    format!("/c/{}", start["conversation_id"].as_str().unwrap())
}

#[tokio::test]
async fn a_chat_is_rendered_on_the_server_and_its_text_stays_text() {
    let app = App::start().await;
    let markup = "</title></script><script>hit()</script><!--";
    let start = app.exchange(json!({ "message": markup, "model": markup }), &format!("**Bold** {markup}")).await;
    let html = app.get(&path(&start)).await.text().await.unwrap();
    assert!(html.contains(r#"data-role="user""#) && html.contains("<strong>Bold</strong> &lt;/title&gt;"), "{html}");
    assert!(!html.contains("<script>hit"), "{html}");
}

#[tokio::test]
async fn every_page_has_a_strict_policy_with_a_fresh_nonce() {
    let app = App::start().await;
    let mut nonces = std::collections::HashSet::new();
    for (path, status) in [("/", 200), ("/", 200), ("/c/unknown", 404), ("/elsewhere", 404)] {
        let response = app.get(path).await;
        assert_eq!(response.status(), status);
        let policy = response.headers()["content-security-policy"].to_str().unwrap().to_owned();
        assert!(policy.starts_with("default-src 'self';") && policy.ends_with("frame-ancestors 'none'"), "{policy}");
        let nonce = policy.split_once("script-src 'self' 'nonce-").unwrap().1.split_once("' 'wasm-unsafe-eval';");
        let nonce = nonce.unwrap().0.to_owned();
        assert!(response.text().await.unwrap().contains(&format!("nonce=\"{nonce}\"")));
        assert!(nonces.insert(nonce));
    }
}

#[tokio::test]
async fn pages_and_json_are_compressed() {
    let app = App::start().await;
    app.exchange(hello(), "Hi").await;
    for path in ["/", "/api/conversations"] {
        let response = app.owner(Method::GET, path).header("accept-encoding", "gzip").send().await.unwrap();
        assert_eq!(response.headers()["content-encoding"], "gzip", "{path}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn pages_rendered_at_once_do_not_mix() {
    let app = App::start().await;
    let (mut events, mut call) = app.ask(hello()).await;
    call.text("Still **going");
    events.until("delta").await;
    let languages = [("ko-KR,en;q=0.8", "새 대화"), ("fr, en-GB;q=0.5", "New chat")];
    let check = async |(language, words): (&str, &str)| {
        let request = app.owner(Method::GET, &path(&events.start)).header("accept-language", language);
        let html = request.send().await.unwrap().text().await.unwrap();
        assert!(html.contains(words) && html.contains("Still <strong>going</strong>"), "{html}");
    };
    join_all(languages.into_iter().cycle().take(100).map(check)).await;
}

#[test]
fn the_server_and_cargo_leptos_read_the_same_options() {
    let options = |text: &str| text.parse::<toml::Table>().unwrap()["package"]["metadata"]["leptos"].clone();
    let (ours, theirs) = (options(include_str!("../../Leptos.toml")), options(include_str!("../../Cargo.toml")));
    for (key, value) in ours.as_table().unwrap() {
        assert_eq!(Some(value), theirs.get(key), "{key}");
    }
}
