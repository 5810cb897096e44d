//! Tool calls: collected in fragments, validated once when complete, and only then run.

use brooklet::generation::MAX_TOOL_ROUNDS;
use serde_json::{Value, json};

use crate::harness::{App, Events, fragment, hello, reply};

const SUM: &str = r#"{"expression":"1+1"}"#;

fn with_tools() -> Value {
    json!({ "message": "Hello", "tools": ["calculate"] })
}

fn statuses(events: &Events) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    events.all("tool_call").iter().map(|call| format!("{} {}", text(&call["id"]), text(&call["status"]))).collect()
}

#[tokio::test]
async fn interleaved_calls_run_after_the_ending_and_the_answer_streams_on() {
    let app = App::start().await;
    let (mut events, mut call) = app.ask(with_tools()).await;
    assert_eq!(call.body["tools"][0]["function"]["name"], "calculate");
    call.delta(fragment(0, Some(("a", "calculate")), r#"{"expression":"#));
    call.delta(fragment(1, Some(("b", "calculate")), r#"{"expression":"#));
    call.delta(fragment(0, None, r#""6*7"}"#)).delta(fragment(1, None, r#""2^10"}"#)).text("Wait.");
    events.until("delta").await;
    assert_eq!(statuses(&events), ["a receiving", "b receiving"]);
    assert!(!String::from_utf8_lossy(&events.raw).contains("expression"), "a fragment was sent");
    call.usage(10, 5).finish("tool_calls");

    let mut call = app.provider.call().await;
    assert_eq!(call.turns(), ["user: Hello", "assistant: Wait.", "tool: 42", "tool: 1024"]);
    call.text(" Done.").usage(20, 2).finish("stop");
    assert_eq!(events.rest().await["usage"], json!({ "input_tokens": 30, "output_tokens": 7, "estimated": false }));
    assert_eq!(statuses(&events)[2..], ["a ready", "b ready"]);
    assert_eq!(events.all("tool_call")[2]["arguments"], json!({ "expression": "6*7" }));
    let mut results = events.all("tool_result");
    results.sort_by_key(|result| result["id"].to_string());
    assert_eq!(
        json!(results),
        json!([{ "id": "a", "ok": true, "content": "42" }, { "id": "b", "ok": true, "content": "1024" }])
    );
}

#[tokio::test]
async fn an_invalid_call_does_not_run_and_both_user_and_model_learn_why() {
    let app = App::start().await;
    for (name, arguments, why) in [
        ("calculate", r#"{"expression":"1""#, "not valid JSON"),
        ("calculate", r#"{"expression":1}"#, "/expression"),
        ("calculate", r#"{"expression":" "}"#, "is empty"),
        ("current_time", "{}", "no tool named"),
    ] {
        let (mut events, mut call) = app.ask(with_tools()).await;
        call.delta(fragment(0, Some(("a", name)), arguments)).finish("tool_calls");
        let mut call = app.provider.call().await;
        assert!(call.turns()[2].contains(why), "{:?}", call.turns());
        call.text("Sorry").finish("stop");
        assert_eq!(events.rest().await["status"], "complete");
        assert_eq!(events.outline(), "start tool_call tool_call delta done");
        assert!(events.all("tool_call")[1]["reason"].as_str().unwrap().contains(why));
    }
}

#[tokio::test]
async fn nothing_runs_after_an_abnormal_ending_and_the_chat_stays_usable() {
    let app = App::start().await;
    for (ending, status) in [("length", "complete"), ("error", "failed"), ("cut", "failed"), ("Stop", "stopped")] {
        let (mut events, mut call) = app.ask(with_tools()).await;
        call.delta(fragment(0, Some(("whole", "calculate")), SUM));
        call.delta(fragment(1, Some(("part", "calculate")), r#"{"expression":"1","dry_run":tr"#));
        events.until("tool_call").await;
        events.until("tool_call").await;
        match ending {
            "cut" => drop(call),
            "Stop" => app.stop(&events.start).await,
            reason => call.finish(reason),
        }
        assert_eq!(events.rest().await["status"], status, "{ending}");
        assert_eq!(statuses(&events)[2..], ["whole invalid", "part invalid"], "{ending}");
        assert!(events.all("tool_result").is_empty());

        let (_events, call) = app.ask(reply(&events.start, "Again")).await;
        assert_eq!(call.turns().len(), 3);
        assert!(!call.body.to_string().contains("tool_calls"), "{ending}");
    }
}

#[tokio::test]
async fn tool_rounds_are_limited() {
    let app = App::start().await;
    let mut events = app.send(with_tools()).await;
    for _ in 0..=MAX_TOOL_ROUNDS {
        app.provider.call().await.delta(fragment(0, Some(("same", "calculate")), SUM)).finish("tool_calls");
    }
    assert_eq!(events.until("error").await["code"], "tool_limit");
    assert_eq!(events.all("tool_result").len(), MAX_TOOL_ROUNDS);
    app.provider.assert_no_call();
}

#[tokio::test]
async fn no_tool_is_offered_unasked() {
    assert_eq!(App::start().await.ask(hello()).await.1.body.get("tools"), None);
}

#[tokio::test]
async fn signed_reasoning_goes_back_whole_with_its_call() {
    let app = App::start().await;
    let (_events, mut call) = app.ask(with_tools()).await;
    for piece in [json!({ "text": "Let me " }), json!({ "text": "add." }), json!({ "signature": "sig" })] {
        call.delta(json!({ "reasoning_details": [piece] }));
    }
    call.delta(fragment(0, Some(("a", "calculate")), SUM)).finish("stop");
    let replayed = &app.provider.call().await.body["messages"][1]["reasoning_details"];
    assert_eq!(*replayed, json!([{ "text": "Let me add.", "signature": "sig" }]));
}
