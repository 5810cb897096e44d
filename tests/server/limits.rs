//! Bad and oversized input gets a clear refusal, and nothing is stored or lost.

use brooklet::chat::{Code, Message};
use brooklet::generation::MAX_ANSWER_BYTES;
use brooklet::http::MAX_BODY_BYTES;
use brooklet::providers::MAX_EVENT_BYTES;
use brooklet::store::{StoredFile, new_id};
use reqwest::Method;
use serde_json::json;

use crate::harness::{App, Events, hello, refusal};

#[tokio::test]
async fn a_bad_request_names_its_fault_and_stores_nothing() {
    let app = App::start().await;
    for (body, status, words) in [
        ("{".into(), 400, "EOF"),
        ("{}".into(), 400, "`message`"),
        (r#"{"message":" "}"#.into(), 400, "empty"),
        (r#"{"message":1}"#.into(), 400, "message"),
        (r#"{"message":"\ud800"}"#.into(), 400, "message"),
        (r#"{"message":"x","modle":"y"}"#.into(), 400, "modle"),
        (r#"{"message":"x","tools":["rm"]}"#.into(), 400, "calculate"),
        (r#"{"message":"x","connection":"y"}"#.into(), 400, "openai"),
        (r#"{"message":"x","request_id":""}"#.into(), 400, "request_id"),
        (format!(r#"{{"message":{}"#, "[".repeat(100_000)), 400, "message"),
        (json!({ "message": "x".repeat(MAX_BODY_BYTES) }).to_string(), 413, "4 MiB"),
    ] {
        let found = refusal(app.owner(Method::POST, "/api/chat/stream").body(body).send().await.unwrap()).await;
        assert!(found.0 == status && found.2.contains(words), "{words}: {found:?}");
    }
    assert_eq!(app.json("/api/conversations").await, json!({ "conversations": [] }));
    for (path, status) in [("/api/none", 404), ("/api/chat/stream", 405), ("/api/conversations/%FF", 400)] {
        assert_eq!(refusal(app.get(path).await).await.0, status, "{path}");
    }
}

#[tokio::test]
async fn any_text_up_to_the_limit_is_passed_on_and_stored_unchanged() {
    let app = App::start().await;
    for message in ["\0 ' \" \r\n\u{2028}🙂".into(), "x".repeat(MAX_BODY_BYTES - 100)] {
        let body = format!("\u{feff}{}\r\n", json!({ "message": message }));
        let mut events = Events::new(app.owner(Method::POST, "/api/chat/stream").body(body).send().await.unwrap());
        let mut call = app.provider.call().await;
        assert!(call.text("Hi").body["messages"][0]["content"] == message);
        assert!(app.conversation(&events.until("start").await).await["messages"][0]["text"] == message);
    }
}

#[tokio::test]
async fn an_endless_event_or_answer_is_cut_and_the_text_before_is_kept() {
    let app = App::start().await;
    let (mut events, mut call) = app.ask(hello()).await;
    call.text("Kept").raw("data: ").raw("x".repeat(MAX_EVENT_BYTES + 1));
    assert_eq!(events.until("error").await["code"], "too_large");
    assert_eq!(app.ended(&events.start).await, ["failed", "Kept"]);
    call.closed().await;

    let (mut events, mut call) = app.ask(hello()).await;
    call.text(&"x".repeat(MAX_ANSWER_BYTES)).text("x");
    assert_eq!(events.until("error").await["code"], "too_large");
    assert_eq!(events.text().len(), MAX_ANSWER_BYTES);
    call.closed().await;
}

#[tokio::test]
async fn an_answer_of_endless_parts_or_reasoning_data_is_cut() {
    let app = App::start().await;
    let (mut events, mut call) = app.ask(hello()).await;
    (0..Message::MAX_PARTS).for_each(|_| _ = call.delta(json!({ "reasoning_content": "r", "content": "t" })));
    assert_eq!(events.until("error").await["code"], "too_large");
    assert_eq!(events.text().len(), Message::MAX_PARTS / 2);

    let (mut events, mut call) = app.ask(hello()).await;
    call.text("Kept");
    (0..17).for_each(|_| _ = call.delta(json!({ "reasoning_details": [{ "data": "x".repeat(1 << 20) }] })));
    assert_eq!(events.until("error").await["code"], "too_large");
    assert_eq!(app.ended(&events.start).await, ["failed", "Kept"]);
}

#[tokio::test]
async fn presets_and_temporary_files_are_taken_up_to_their_limits() {
    let app = App::start().await;
    let preset = |name| json!({ "name": name, "setup": { "model": "x".repeat(1_000_000) } });
    for (name, status) in [("a", 204), ("b", 204), ("c", 413), ("b", 204)] {
        assert_eq!(app.post("/api/presets", preset(name)).await.status(), status, "{name}");
    }

    let store = &app.server.app.store;
    let mut info = store.file_info("owner", &app.attach("a.txt", "a").await).await.unwrap();
    for (is_temporary, is_taken) in [(true, true), (true, true), (true, false), (false, true)] {
        info.id = new_id(is_temporary);
        let (media_type, text, data) =
            (String::new(), String::new(), vec![0; if is_temporary { 100_000_000 } else { 1 }]);
        let added = store.add_file("owner", StoredFile { info: info.clone(), media_type, data, text }, None).await;
        assert_eq!(added.err().map(|refusal| refusal.code), (!is_taken).then_some(Code::TooLarge));
    }
}

#[tokio::test]
async fn a_message_has_at_most_so_many_versions() {
    let app = App::start().await;
    let question = json!({ "uuid": "q", "sender": "human", "text": "Q" });
    let answer =
        |id: usize| json!({ "uuid": id.to_string(), "parent_message_uuid": "q", "sender": "assistant", "text": "A" });
    let messages: Vec<_> = [question].into_iter().chain((1..Message::MAX_VERSIONS).map(answer)).collect();
    assert_eq!(app.import(json!([{ "uuid": "c", "chat_messages": messages }]).to_string()).await["imported"], 1);
    let last = app.json("/api/conversations").await["conversations"][0]["current_id"].take();
    let path = format!("/api/messages/{}/regenerate", last.as_str().unwrap());
    assert_eq!(app.post(&path, json!({})).await.status(), 200);
    assert_eq!(app.post(&path, json!({})).await.status(), 413);
}
