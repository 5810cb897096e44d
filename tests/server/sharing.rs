//! What leaves for other people: a shared snapshot, and Markdown.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{App, chat_path, reply, samples};

/// A chat with a system prompt, reasoning and another branch, each with the word "private".
async fn chat(app: &App, files: &[String]) -> Value {
    let request = json!({ "message": "<script>hit()</script>", "files": files, "options": { "system": "private" } });
    let old = app.exchange(request, "private").await;
    let mut events = app.regenerate(&old, json!({})).await;
    let text = r"**Public** <img src=x onerror=hit()> $\operatorname{<svg onload=hit()>}$";
    app.provider.call().await.delta(json!({ "reasoning_content": "private" })).text(text).finish("stop");
    events.rest().await;
    old
}

#[tokio::test]
async fn a_snapshot_has_one_branch_as_it_was_and_can_be_revoked() {
    let app = App::with(&[("BROOKLET_SHOW_REASONING", "true")], |_| {}).await;
    let files = [app.attach("a.png", samples::png()).await, app.attach("notes.txt", "private").await];
    let start = chat(&app, &files).await;
    let share: Value = app.post(&chat_path(&start, "/shares"), json!({})).await.json().await.unwrap();
    let token = share["token"].as_str().unwrap();
    assert!(token.len() >= 32);
    let later = app.attach("b.png", samples::png()).await;
    app.exchange(
        json!({ "message": "private", "files": [later], "conversation_id": start["conversation_id"] }),
        "private",
    )
    .await;

    let get = async |rest: &str| app.stranger(Method::GET, &format!("/s/{token}{rest}")).send().await.unwrap();
    let page = get("").await;
    assert!(page.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'; style-src"));
    let html = page.text().await.unwrap();
    assert!(html.contains("<strong>Public</strong>") && html.contains("notes.txt"), "{html}");
    assert!(["private", "<script", "<img src=x", "<svg"].iter().all(|word| !html.contains(word)), "{html}");
    for (file, status) in [(&files[0], 200), (&files[1], 404), (&later, 404)] {
        assert_eq!(get(&format!("/{file}")).await.status(), status);
    }

    app.delete(&chat_path(&start, "")).await;
    assert_eq!(get("").await.status(), 404);
    app.post(&chat_path(&start, "/restore"), json!({})).await;
    assert_eq!(app.json("/api/shares").await, json!([share]));
    app.delete(&format!("/api/shares/{token}")).await;
    assert_eq!([get("").await.status(), get(&format!("/{}", files[0])).await.status()], [404, 404]);
}

#[tokio::test]
async fn markdown_has_the_current_branch_and_no_reasoning() {
    let app = App::start().await;
    let start = chat(&app, &[]).await;
    app.patch(&chat_path(&start, ""), json!({ "title": "A *b*/\"c" })).await;
    app.exchange(reply(&start, "More"), "~~~~sh\nCut").await;
    let response = app.get(&chat_path(&start, "/markdown")).await;
    assert_eq!(response.headers()["content-disposition"], "attachment; filename*=UTF-8''A%20%2Ab%2A%2F%22c%2Emd");
    let text = response.text().await.unwrap();
    assert!(text.starts_with("# A \\*b\\*/\"c\n\n## You\n\n```\n<script>") && !text.contains("private"), "{text}");
    assert!(text.ends_with("## You\n\nMore\n\n## first\n\n~~~~sh\nCut\n~~~~\n"), "{text}");
}

#[tokio::test]
async fn an_answer_that_was_cut_for_any_reason_is_not_passed_off_as_whole() {
    let app = App::start().await;
    for reason in ["stop", "length", "model_length", "max_tokens", "content_filter"] {
        let (mut events, mut call) = app.ask(json!({ "message": "Hello" })).await;
        call.text("Hi").finish(reason);
        events.rest().await;
        let markdown = app.get(&chat_path(&events.start, "/markdown")).await.text().await.unwrap();
        assert_eq!(markdown.contains("did not end normally"), reason != "stop", "{markdown}");
    }
}

#[tokio::test]
async fn deleting_a_message_ends_the_links_that_show_it() {
    let app = App::start().await;
    let share = async |start: &Value| {
        let share: Value = app.post(&chat_path(start, "/shares"), json!({})).await.json().await.unwrap();
        format!("/s/{}", share["token"].as_str().unwrap())
    };
    let first = app.exchange(json!({ "message": "One" }), "1").await;
    let early = share(&first).await;
    let second = app.exchange(reply(&first, "A secret"), "2").await;
    let late = share(&second).await;
    let statuses = async || [app.get(&early).await.status(), app.get(&late).await.status()];

    let secret = format!("/api/messages/{}", second["parent_id"].as_str().unwrap());
    app.delete(&secret).await;
    assert_eq!(statuses().await, [200, 404]);
    assert_eq!(app.json("/api/shares").await.as_array().unwrap().len(), 1);
    app.post(&format!("{secret}/restore"), json!({})).await;
    assert_eq!(statuses().await, [200, 200]);
    app.delete(&secret).await;
    app.server.app.store.purge(i64::MAX).await.unwrap();
    assert_eq!(statuses().await, [200, 404]);
}
