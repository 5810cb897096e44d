//! The ways in which Chat Completions servers differ, each as a small stream of our own.

use brooklet::chat::Code;
use brooklet::providers::{Protocol, Quirks};
use serde_json::{Value, json};

use crate::harness::{App, Decoded, chunk, decode_at_any_split, fragment, hello, reply};

const DONE: &str = "data: [DONE]\n\n";

fn data(payload: Value) -> String {
    format!("data: {payload}\n\n")
}

fn delta(delta: Value) -> String {
    data(chunk(delta, None))
}

fn text(text: &str) -> String {
    delta(json!({ "content": text }))
}

fn finish(reason: &str) -> String {
    data(chunk(json!({}), Some(reason)))
}

fn decode(frames: &[&str]) -> Decoded {
    decode_at_any_split(frames.concat().as_bytes(), (Protocol::Chat, Quirks::default()))
}

#[test]
fn framing_does_not_change_the_text() {
    let blank_first = data(json!({ "id": "", "model": "", "choices": [], "error": null }));
    let nulls = delta(json!({ "role": "", "content": null, "tool_calls": null, "reasoning": null }));
    let usual = [&*blank_first, &text(" 한"), &nulls, &text("글🙂\0"), &finish("stop"), DONE].concat();
    for stream in [
        usual.clone(),
        usual.replace('\n', "\r\n"),
        usual.replace("data: ", "data:"),
        usual.replace("\n\n", "\n\n: keep-alive\n\n"),
        usual.trim_end().into(),
        usual.replace(DONE, ""),
        usual.replace(DONE, "").trim_end().into(),
        usual.replace(&finish("stop"), ""),
        usual.replace("\"stop\"", "\"a_new_reason\""),
        format!("\u{feff}{usual}data: ignored"),
    ] {
        let decoded = decode(&[&stream]);
        assert_eq!((&*decoded.text, decoded.error), (" 한글🙂\0", None), "{stream}");
    }
}

#[test]
fn an_error_counts_wherever_it_is_put_and_the_text_before_it_is_kept() {
    let error = json!({ "error": { "message": "broke" } });
    for (ending, code) in [
        (data(error.clone()) + DONE, Code::ProviderError),
        (finish("length") + &data(error.clone()) + DONE, Code::ProviderError),
        (format!("event: error\ndata: {error}\n\n"), Code::ProviderError),
        (format!("error: {error}\n\n{DONE}"), Code::ProviderError),
        (format!("error: {error}"), Code::ProviderError),
        (data(json!({ "choices": [], "x_groq": { "error": "broke" } })) + DONE, Code::ProviderError),
        (data(json!({ "error": { "code": 429, "message": "slow" } })), Code::RateLimited),
        (finish("error") + DONE, Code::ProviderError),
        (finish("insufficient_system_resource") + DONE, Code::ProviderError),
        ("data: {oops\n\n".into(), Code::ProviderError),
        (String::new(), Code::Truncated),
        (r#"data: {"choices":[{"del"#.into(), Code::Truncated),
    ] {
        let decoded = decode(&[&text("So"), &ending]);
        assert_eq!((&*decoded.text, decoded.error), ("So", Some(code)), "{ending}");
    }
    assert_eq!(decode(&[r#"{"error":"The context length is exceeded"}"#]).error, Some(Code::ContextTooLong));
}

#[test]
fn usage_counts_once_however_often_it_is_reported() {
    let usage = |output: u64| json!({ "prompt_tokens": 5, "completion_tokens": output });
    for reports in [
        vec![json!({ "usage": usage(9) }), json!({ "choices": [], "usage": usage(9) })],
        vec![json!({ "usage": usage(1) }), json!({ "usage": usage(9) }), json!({ "usage": null })],
        vec![json!({ "x_groq": { "usage": usage(9) } })],
        vec![json!({ "usage": usage(9), "x_groq": { "usage": usage(9) } })],
        vec![json!({ "usage": { "prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 14 } })],
    ] {
        let reports: String = reports.into_iter().map(data).collect();
        assert_eq!(decode(&[&finish("stop"), &reports, DONE]).usage, Some((5, 9)), "{reports}");
    }
}

#[test]
fn reasoning_is_kept_apart_from_text_in_every_form() {
    let items = json!([{ "type": "thinking", "thinking": [{ "type": "text", "text": "hm" }] }, { "type": "text", "text": "A" }]);
    for opening in [
        delta(json!({ "reasoning_content": "hm", "content": "" })) + &text("A"),
        delta(json!({ "reasoning": "hm", "content": "A" })),
        delta(json!({ "reasoning": "hm", "reasoning_content": "hm", "reasoning_details": [{ "text": "hm" }] }))
            + &text("A"),
        delta(json!({ "content": items })),
        text("<think>hm</think>\n\nA"),
        ["\n<thi", "nk>h", "m</", "think", ">\n", "\nA"].map(text).concat(),
    ] {
        let decoded = decode(&[&opening, &text(" <think>"), DONE]);
        assert_eq!((&*decoded.reasoning, &*decoded.text), ("hm", "A <think>"), "{opening}");
    }
    let open_think = (Protocol::Chat, Quirks { open_think: true, ..Quirks::default() });
    let only_closed = decode_at_any_split((text("hm</think>A") + DONE).as_bytes(), open_think);
    assert_eq!((&*only_closed.reasoning, &*only_closed.text), ("hm", "A"));
    assert_eq!(decode(&[&text("<th"), DONE]).text, "<th");
}

#[test]
fn tool_calls_are_told_apart_in_every_form() {
    let calls = |calls: Value| delta(json!({ "tool_calls": calls }));
    let function = |name: &str, arguments: Value| json!({ "name": name, "arguments": arguments });
    let (a, b) = (function("f", r#"{"a":1}"#.into()), function("g", r#"{"b":2}"#.into()));
    let pieces = |first: usize, [f, g]: [Option<(&str, &str)>; 2]| {
        let openings =
            [fragment(first, Some(("x", "f")), r#"{"a":"#), fragment(first + 1, Some(("y", "g")), r#"{"b":"#)];
        openings.into_iter().chain([fragment(first, f, "1}"), fragment(first + 1, g, "2}")]).map(delta).collect()
    };
    for stream in [
        pieces(0, [None; 2]),
        pieces(1, [None; 2]),
        pieces(0, [Some(("", "")); 2]),
        pieces(0, [Some(("x", "f")), Some(("y", "g"))]),
        calls(json!([{ "id": "x", "function": a }, { "id": "y", "function": b }])),
        calls(json!([{ "index": 0, "id": "x", "function": a }]))
            + &calls(json!([{ "index": 0, "id": "y", "function": b }])),
        calls(json!([{ "function": a }, { "function": b }, { "extra_content": { "google": {} } }])),
        calls(
            json!([{ "function": function("f", json!({ "a": 1 })) }, { "function": function("g", json!({ "b": 2 })) }]),
        ),
    ] {
        assert_eq!(decode(&[&stream, &finish("stop"), DONE]).calls, [r#"f {"a":1}"#, r#"g {"b":2}"#], "{stream}");
    }
}

const ORCA: &[(&str, &str)] =
    &[("OPENAI_BASE_URL", ""), ("OPENAI_API_KEY", ""), ("ORCA_BASE_URL", "MOCK"), ("ORCA_ROUTER_API_KEY", "orca-key")];

#[tokio::test]
async fn orcas_reasoning_reaches_no_client_in_any_form() {
    let app = App::with(ORCA, |_| {}).await;
    let (mut events, mut call) = app.ask(hello()).await;
    assert_eq!(call.body["model"], "deepseek/deepseek-v4-flash-free");
    assert_eq!(call.headers["authorization"], "Bearer orca-key");
    call.delta(json!({ "reasoning_content": "canary one" })).delta(json!({ "reasoning_content": "canary two" }));
    assert_eq!(events.until("thinking").await, json!({}));

    let [chat, answer] = ["conversation_id", "message_id"].map(|id| events.start[id].as_str().unwrap().to_owned());
    let assert_hidden = async || {
        let feed = json!({ "answers": [{ "id": answer, "last_event_id": "" }], "follow": false });
        let mut responses = vec![app.post("/api/pages/p/feed", feed).await];
        for path in ["/c/ID", "/api/conversations/ID", "/api/conversations/ID/branch", "/api/conversations?q=canary"] {
            responses.push(app.get(&path.replace("ID", &chat)).await);
        }
        for response in responses {
            let body = response.error_for_status().unwrap().text().await.unwrap();
            assert!(!body.contains("canary") && !body.contains("orca-key"), "{body}");
        }
        assert_eq!(app.json("/api/conversations?q=canary").await["conversations"], json!([]));
    };
    assert_hidden().await;
    call.text("Hi").usage(10, 30).usage(10, 30).finish("stop");
    assert_eq!(events.rest().await["usage"], json!({ "input_tokens": 10, "output_tokens": 30, "estimated": false }));
    assert_eq!(events.outline(), "start thinking delta done");
    assert!(!String::from_utf8_lossy(&events.raw).contains("canary"));
    assert_hidden().await;
}

#[tokio::test]
async fn orcas_refusals_name_its_free_limits() {
    let app = App::with(ORCA, |config| config.answers.retries = 0).await;
    for (status, said, code, words) in [
        (429, "Too many requests", "rate_limited", "50 a day"),
        (400, "Prompt is too long for this model", "context_too_long", "shorter prompts"),
    ] {
        let (mut events, call) = app.ask(hello()).await;
        call.refuse(status, json!({ "error": { "message": said } }));
        let error = events.until("error").await;
        assert_eq!(error["code"], code);
        assert!(error["message"].as_str().unwrap().contains(words), "{error}");
    }
}

#[tokio::test]
async fn reasoning_is_sent_where_the_operator_allows_it_but_is_not_replayed() {
    let app = App::with(&[("BROOKLET_SHOW_REASONING", "true")], |_| {}).await;
    let (mut events, mut call) = app.ask(hello()).await;
    call.delta(json!({ "reasoning": "hm" })).text("Hi").finish("stop");
    assert!(events.rest().await["reasoning_ms"].is_u64());
    assert_eq!(events.all("thinking"), [json!({ "text": "hm" })]);
    let (_events, call) = app.ask(reply(&events.start, "More")).await;
    assert_eq!(call.body["messages"][1], json!({ "role": "assistant", "content": "Hi" }));
}

#[tokio::test]
async fn azure_gets_its_key_in_its_own_header() {
    let app = App::with(&[("OPENAI_DIALECT", "azure"), ("BROOKLET_MODEL", "deployed")], |_| {}).await;
    let (_events, call) = app.ask(hello()).await;
    assert_eq!(call.path, "/v1/responses");
    assert_eq!((call.headers.contains_key("api-key"), call.headers.contains_key("authorization")), (true, false));
}

/// The request that follows a round of reasoning and one call.
async fn after_a_call(dialect: &str, model: &str, options: Value) -> Value {
    let app = App::with(&[("OPENAI_DIALECT", dialect)], |_| {}).await;
    let request = json!({ "message": "Hello", "model": model, "tools": ["calculate"], "options": options });
    let (_events, mut call) = app.ask(request).await;
    call.delta(json!({ "reasoning_content": "hm" }));
    call.delta(fragment(0, Some(("call_with_a_long_id", "calculate")), r#"{"expression":"1"}"#)).finish("tool_calls");
    app.provider.call().await.body
}

#[tokio::test]
async fn each_dialect_gets_the_fields_that_it_needs() {
    let deepseek = after_a_call("deepseek", "deepseek-v4", json!({ "effort": "none", "temperature": 1 })).await;
    assert_eq!(deepseek["messages"][1]["reasoning_content"], "hm");
    let settings = json!([deepseek["thinking"], deepseek["reasoning_effort"], deepseek["temperature"]]);
    assert_eq!(settings, json!([{ "type": "disabled" }, null, null]));

    let mistral = after_a_call("mistral", "m", json!({})).await;
    let id = mistral["messages"][1]["tool_calls"][0]["id"].as_str().unwrap();
    assert!(id.len() == 9 && mistral["messages"][2]["tool_call_id"] == id && mistral.get("stream_options").is_none());

    let groq = after_a_call("groq", "openai/gpt-oss-20b", json!({ "effort": "low", "max_tokens": 9 })).await;
    let settings = json!([groq["reasoning_effort"], groq["max_completion_tokens"], groq["max_tokens"]]);
    assert_eq!(settings, json!(["low", 9, null]));
}

#[tokio::test]
async fn deepseek_gets_blank_reasoning_with_another_models_answer() {
    let app = App::with(&[("OPENAI_DIALECT", "deepseek")], |_| {}).await;
    let start = app.exchange(hello(), "Hi").await;
    let mut request = reply(&start, "More");
    request["model"] = "deepseek-v4".into();
    let (_events, call) = app.ask(request).await;
    assert_eq!(call.body["messages"][1], json!({ "role": "assistant", "content": "Hi", "reasoning_content": "" }));
}

#[tokio::test]
async fn reasoning_that_led_to_a_call_goes_back_under_the_servers_own_name_for_it() {
    let app = App::start().await;
    for (field, other) in [("reasoning", "reasoning_content"), ("reasoning_content", "reasoning")] {
        let (events, mut call) = app.ask(json!({ "message": "Hello", "tools": ["current_time"] })).await;
        call.delta(json!({ field: "h" })).delta(json!({ field: "m" }));
        call.delta(fragment(0, Some(("a", "current_time")), "{}")).finish("tool_calls");
        let replayed = app.provider.call().await.body["messages"][1].take();
        assert_eq!((&replayed[field], replayed.get(other)), (&json!("hm"), None));
        app.stop(&events.start).await;
    }
}
