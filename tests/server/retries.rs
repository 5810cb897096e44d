//! Temporary failures: retried, then passed down the fallbacks, but only before the first output.

use serde_json::{Value, json};

use crate::harness::{App, Call, hello};

fn refuse(mut call: Call, status: u16, retry_after: &str) -> Value {
    call.head(status, ("retry-after", retry_after));
    call.body["model"].clone()
}

#[tokio::test]
async fn a_temporary_failure_is_retried_and_each_wait_is_told() {
    let app = App::start().await;
    let (mut events, call) = app.ask(hello()).await;
    refuse(call, 429, "0.05");
    let mut call = app.provider.call().await;
    call.data(json!({ "error": { "type": "overloaded_error" } }));
    app.provider.call().await.text("Hi").usage(3, 1).finish("stop");

    let done = events.rest().await;
    assert_eq!((&*events.outline(), &done["usage"]["input_tokens"]), ("start notice notice delta done", &json!(3)));
    let notices = events.all("notice");
    assert_eq!(notices[0], json!({ "type": "retrying", "model": "first", "cause": "rate_limited", "wait_ms": 50 }));
    assert!((750..=1000).contains(&notices[1]["wait_ms"].as_u64().unwrap()));
    assert_eq!(app.conversation(&events.start).await["messages"][1]["notices"], json!([]));
}

#[tokio::test]
async fn stop_ends_a_wait() {
    let app = App::with(&[("BROOKLET_FALLBACKS", "openai:second")], |_| {}).await;
    let (mut events, call) = app.ask(hello()).await;
    refuse(call, 503, "10");
    assert_eq!(events.until("notice").await["wait_ms"], 10_000);
    app.stop(&events.start).await;
    let done = events.rest().await;
    assert_eq!(json!([done["status"], done["billing_after_stop"]]), json!(["stopped", null]));
    assert!(done["elapsed_ms"].as_u64().unwrap() < 10_000);
    app.provider.assert_no_call();
}

#[tokio::test]
async fn fallbacks_are_asked_in_turn_and_the_one_that_answers_is_named() {
    let settings =
        [("BROOKLET_FALLBACKS", "openai:first, groq:gone, openai:second, vllm:third"), ("VLLM_BASE_URL", "MOCK")];
    let app = App::with(&settings, |_| {}).await;
    let mut events = app.send(hello()).await;
    let mut asked = Vec::new();
    for status in [429, 429, 429, 404] {
        asked.push(refuse(app.provider.call().await, status, "0.001"));
    }
    assert_eq!(asked, ["first", "first", "first", "second"]);
    let mut call = app.provider.call().await;
    assert!(!call.headers.contains_key("authorization"));
    call.text("Hi").finish("stop");
    assert_eq!(events.rest().await["model"], "third");
    let told = json!([{ "type": "fallback", "connection": "vllm", "model": "third", "cause": "provider_error" }]);
    assert_eq!(app.conversation(&events.start).await["messages"][1]["notices"], told);
}

#[tokio::test]
async fn a_free_model_leads_to_a_paid_one_only_if_the_operator_listed_it() {
    let app = App::with_file("[models.'orca:b-free']\nfallbacks = ['orca:paid']", &[("ORCA_BASE_URL", "MOCK")]).await;
    for (model, expected) in
        [("a-free", &["a-free", "a-free"][..]), ("b-free", &["b-free", "b-free", "paid", "paid", "paid"])]
    {
        let mut events = app.send(json!({ "message": "Hello", "connection": "orca", "model": model })).await;
        for expected in expected {
            assert_eq!(refuse(app.provider.call().await, 429, "0.001"), *expected);
        }
        assert_eq!(events.until("error").await["code"], "rate_limited");
        app.provider.assert_no_call();
    }
}

#[tokio::test]
async fn nothing_is_retried_after_any_output_or_a_lasting_failure() {
    let app = App::with(&[("BROOKLET_FALLBACKS", "openai:second")], |_| {}).await;
    for output in
        [json!({ "content": "So" }), json!({ "reasoning": "hm" }), crate::harness::fragment(0, Some(("a", "f")), "")]
    {
        let (mut events, mut call) = app.ask(hello()).await;
        call.delta(output).data(json!({ "error": { "code": 429, "message": "slow" } }));
        assert_eq!(events.rest().await["status"], "failed");
        app.provider.assert_no_call();
    }
    for status in [400, 401, 402, 404] {
        let (mut events, call) = app.ask(hello()).await;
        refuse(call, status, "0.001");
        events.rest().await;
        assert_eq!(events.outline(), "start error done");
        app.provider.assert_no_call();
    }
}

#[tokio::test]
async fn a_long_wait_is_named_and_not_sat_out() {
    let app = App::start().await;
    let (mut events, call) = app.ask(hello()).await;
    refuse(call, 429, "3600");
    assert!(events.until("error").await["message"].as_str().unwrap().ends_with("a wait of 3600 s."));
    app.provider.assert_no_call();
}
