//! What each model is given of a chat's files.

use base64::prelude::*;
use serde_json::json;

use crate::harness::samples::{SCAN, page, pdf, png};
use crate::harness::{ALL_PROTOCOLS, App, refusal, reply};

#[tokio::test]
async fn images_and_pdfs_go_in_each_protocols_own_form() {
    let connections = ["openai", "openrouter", "anthropic", "gemini"];
    let file = connections.map(|id| format!("[models.'{id}:m']\nvision = true\npdf = true\n")).concat();
    let app = App::with_file(&file, ALL_PROTOCOLS).await;
    let document = pdf(&[&page("Words")], "");
    let files = [
        app.attach("a.png", png()).await,
        app.attach("b.pdf", &*document).await,
        app.attach("c.rs", "fn c() {}\n").await,
    ];
    let image = BASE64_STANDARD.encode(app.get(&format!("/api/files/{}", files[0])).await.bytes().await.unwrap());
    let document = BASE64_STANDARD.encode(document);
    let (image_url, document_url) =
        (format!("data:image/png;base64,{image}"), format!("data:application/pdf;base64,{document}"));
    let text = "[Attached: \"a.png\"]\n\n[Attached: \"b.pdf\"]\n\n<file name=\"c.rs\">\nfn c() {}\n</file>\n\nCompare";
    let expected = [
        (
            "/input/0/content",
            json!([{ "type": "input_image", "image_url": image_url, "detail": "auto" },
            { "type": "input_file", "filename": "b.pdf", "file_data": document_url }, { "type": "input_text", "text": text }]),
        ),
        (
            "/messages/0/content",
            json!([{ "type": "image_url", "image_url": { "url": image_url } },
            { "type": "file", "file": { "filename": "b.pdf", "file_data": document_url } }, { "type": "text", "text": text }]),
        ),
        (
            "/messages/0/content",
            json!([{ "type": "image", "source": { "type": "base64", "media_type": "image/png", "data": image } },
            { "type": "document", "source": { "type": "base64", "media_type": "application/pdf", "data": document } },
            { "type": "text", "text": text }]),
        ),
        (
            "/contents/0/parts",
            json!([{ "inlineData": { "mimeType": "image/png", "data": image } },
            { "inlineData": { "mimeType": "application/pdf", "data": document } }, { "text": text }]),
        ),
    ];
    for (connection, (path, content)) in connections.into_iter().zip(expected) {
        let (_events, call) =
            app.ask(json!({ "message": "Compare", "files": files, "connection": connection, "model": "m" })).await;
        assert_eq!(call.body.pointer(path), Some(&content), "{connection}");
    }
}

#[tokio::test]
async fn a_model_gets_what_it_can_read_and_a_new_file_that_it_cannot_is_refused() {
    let app = App::with_file(
        "[models.'openai:first']\nvision = false\ncontext = 8000\n[models.'openai:second']\npdf = true",
        &[],
    )
    .await;
    let (image, scan) = (app.attach("a.png", png()).await, app.attach("scan.pdf", pdf(&[SCAN], "")).await);
    let long = app.attach("long.txt", "word ".repeat(4000)).await;
    for (files, why) in [
        (vec![&image], "cannot see images"),
        (vec![&scan], "scan.pdf has only scanned pages"),
        (vec![&long; 2], "about 10000 tokens, and first takes 8000"),
        (vec![&long; 21], "at most 20 files"),
    ] {
        let (_, _, message) =
            refusal(app.post("/api/chat/stream", json!({ "message": "See", "files": files })).await).await;
        assert!(message.contains(why), "{message}");
    }
    assert_eq!(app.json("/api/conversations").await["conversations"], json!([]));

    let files = [image, scan, app.attach("b.pdf", pdf(&[&page("Words")], "")).await];
    let start = app.exchange(json!({ "files": files, "model": "second" }), "Seen").await;
    let (mut events, call) = app.ask(reply(&start, "And you?")).await;
    assert_eq!(events.until("notice").await, json!({ "type": "files_left_out", "files": 2 }));
    let question = &call.turns()[0];
    assert!(
        question.ends_with("cannot be shown to you.]\n\n<file name=\"b.pdf\">\n[Page 1]\nWords\n</file>"),
        "{question}"
    );
}

#[tokio::test]
async fn an_image_that_a_model_has_refused_does_not_sink_the_chat() {
    let app = App::start().await;
    let start = app.exchange(json!({ "files": [app.attach("a.png", png()).await], "model": "second" }), "Seen").await;
    for reason in ["temperature is too high", "unknown variant `image_url`"] {
        let (mut events, call) = app.ask(reply(&start, "And you?")).await;
        assert!(call.body.to_string().contains("image_url"));
        call.refuse(400, json!({ "error": { "message": reason } }));
        assert_eq!(events.rest().await["status"], "failed");
    }
    assert!(!app.ask(reply(&start, "Then just talk")).await.1.body.to_string().contains("image_url"));
}

#[tokio::test]
async fn the_oldest_files_give_way_when_a_request_is_full_and_base64_is_not_counted_as_tokens() {
    let app = App::with_file("[models.'openai:first']\npdf = true", &[]).await;
    let heavy = |words| pdf(&[&format!("{}\n%{}", page(words), "x".repeat(8_000_000))], "");
    let start = app.exchange(json!({ "files": [app.attach("old.pdf", heavy("Old")).await] }), "Seen").await;
    let files = [app.attach("new.pdf", heavy("New")).await];
    let (mut events, call) = app.ask(json!({ "files": files, "conversation_id": start["conversation_id"] })).await;
    assert!(call.body["messages"][0]["content"].as_str().unwrap().contains("Old"));
    assert_eq!(call.body["messages"][2]["content"][0]["file"]["filename"], "new.pdf");
    app.stop(&events.start).await;
    assert!(events.rest().await["usage"]["input_tokens"].as_u64().unwrap() < 2000);
}

#[tokio::test]
async fn an_image_that_is_attached_again_is_sent_once() {
    let app = App::start().await;
    let files = [app.attach("a.png", png()).await];
    let start = app.exchange(json!({ "files": files }), "Seen").await;
    let (_events, call) = app.ask(json!({ "files": files, "conversation_id": start["conversation_id"] })).await;
    assert_eq!(call.body.to_string().matches("data:image/png").count(), 1);
    assert_eq!(call.body["messages"][2]["content"], "[Attached again: \"a.png\"]");
}

#[tokio::test]
async fn a_budget_must_cover_the_pages_of_a_pdf_that_goes_whole() {
    let app = App::with_file("[models.'openai:first']\npdf = true", &[]).await;
    let person = app.member("a", json!({ "budget": 5000 })).await;
    let files = [person.attach("a.pdf", pdf(&[&*page("Word"); 10], "")).await];
    assert_eq!(person.send(json!({ "files": files })).await.until("error").await["code"], "budget_spent");
    let _as_text = person.send(json!({ "files": files, "model": "second" })).await;
    assert_eq!(app.provider.call().await.body["model"], "second");
}
