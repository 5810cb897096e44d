//! Chats as trees, and the list of them.

use serde_json::{Value, json};

use crate::harness::{App, hello, refusal, reply};

fn under(start: &Value, message: &str, parent_id: &Value) -> Value {
    json!({ "message": message, "conversation_id": start["conversation_id"], "parent_id": parent_id })
}

#[tokio::test]
async fn regenerate_makes_a_sibling_and_the_old_answer_stays() {
    let app = App::start().await;
    let old = app.exchange(hello(), "One").await;
    let mut events = app.regenerate(&old, json!({ "model": "second" })).await;
    let mut call = app.provider.call().await;
    assert_eq!((call.turns(), &call.body["model"]), (vec!["user: Hello".into()], &json!("second")));
    call.text("Two").finish("stop");
    events.rest().await;
    assert_eq!(events.start["parent_id"], old["parent_id"]);
    assert_eq!(app.stored(&old).await, ["complete", "One"]);
    assert_eq!(app.conversation(&old).await["current_id"], events.start["message_id"]);

    let path = format!("/api/conversations/{}/branch", old["conversation_id"].as_str().unwrap());
    app.post(&path, json!({ "message_id": old["message_id"] })).await.error_for_status().unwrap();
    assert_eq!(app.ask(reply(&old, "More")).await.1.turns(), ["user: Hello", "assistant: One", "user: More"]);
}

#[tokio::test]
async fn a_stale_tab_makes_a_visible_branch_and_later_turns_survive() {
    let app = App::start().await;
    let first = app.exchange(hello(), "1").await;
    for turn in ["2", "3", "4"] {
        app.exchange(reply(&first, turn), turn).await;
    }
    let (_events, call) = app.ask(under(&first, "stale", &first["message_id"])).await;
    assert_eq!(call.turns(), ["user: Hello", "assistant: 1", "user: stale"]);
    let messages = app.conversation(&first).await["messages"].as_array().unwrap().clone();
    let texts: Vec<_> = messages.iter().map(|message| message["text"].as_str().unwrap()).collect();
    assert_eq!(texts, ["Hello", "1", "2", "2", "3", "3", "4", "4", "stale", ""]);
    assert_eq!(messages[8]["siblings"], json!([messages[2]["id"], messages[8]["id"]]));
}

#[tokio::test]
async fn a_null_parent_starts_a_new_root() {
    let app = App::start().await;
    let first = app.exchange(hello(), "1").await;
    assert_eq!(app.ask(under(&first, "Anew", &Value::Null)).await.1.turns(), ["user: Anew"]);
}

#[tokio::test]
async fn a_wrong_parent_is_refused_and_nothing_is_stored() {
    let app = App::start().await;
    let other = app.exchange(hello(), "1").await;
    let (events, _call) = app.ask(hello()).await;
    let start = &events.start;
    for (request, status) in [
        (reply(start, "x"), 409),
        (under(start, "x", &start["message_id"]), 409),
        (under(start, "x", &other["message_id"]), 404),
        (json!({ "message": "x", "conversation_id": "unknown" }), 404),
    ] {
        assert_eq!(refusal(app.post("/api/chat/stream", request.clone()).await).await.0, status, "{request}");
    }
    assert_eq!(app.conversation(start).await["messages"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn chats_are_listed_newest_first_in_pages_and_can_be_searched() {
    let app = App::start().await;
    for number in 0..60 {
        app.exchange(json!({ "message": format!("Chat {number}%") }), "Hi").await;
    }
    let titles = |list: &Value| -> Vec<String> {
        list["conversations"].as_array().unwrap().iter().map(|chat| chat["title"].as_str().unwrap().into()).collect()
    };
    let first = app.json("/api/conversations").await;
    let second = app.json(&format!("/api/conversations?after={}", first["next"].as_str().unwrap())).await;
    let expected: Vec<_> = (0..60).rev().map(|number| format!("Chat {number}%")).collect();
    assert_eq!(([titles(&first), titles(&second)].concat(), second.get("next")), (expected, None));
    assert_eq!(titles(&app.json("/api/conversations?q=chat%205%25").await), ["Chat 5%"]);
}
