//! Answers that must fit a JSON Schema.

use serde_json::{Value, json};

use crate::harness::{ALL_PROTOCOLS, App, fragment, refusal, reply};

const VALID: &str = r#"{"name":"Ada","age":36}"#;

fn schema() -> Value {
    let properties = json!({ "name": { "type": "string" }, "age": { "type": "integer", "minimum": 0 } });
    json!({ "type": "object", "properties": properties, "required": ["name", "age"] })
}

fn request() -> Value {
    json!({ "message": "Who?", "schema": schema() })
}

#[tokio::test]
async fn the_text_streams_and_is_judged_once_at_its_end() {
    let app = App::start().await;
    let (mut events, mut call) = app.ask(request()).await;
    assert!(call.turns()[0].starts_with("system: ") && call.turns()[0].ends_with(&schema().to_string()));
    call.text(VALID);
    events.until_text(VALID).await;
    assert_eq!(app.conversation(&events.start).await["messages"][1].get("structured"), None);
    call.text("\n").finish("stop");
    assert_eq!(events.rest().await["status"], "complete");
    assert_eq!(events.outline(), "start delta structured done");
    assert_eq!(events.all("structured")[0]["value"].to_string(), VALID);

    let saved = app.get(&format!("/api/messages/{}/structured", events.start["message_id"].as_str().unwrap())).await;
    assert_eq!(saved.json::<Value>().await.unwrap().to_string(), VALID);
    for (request, has_schema) in [(json!({}), true), (json!({ "schema": null }), false)] {
        let again = app.regenerate(&events.start, request).await;
        assert_eq!(app.provider.call().await.body["response_format"].is_object(), has_schema);
        app.stop(&again.start).await;
    }
    assert_eq!(app.ask(reply(&events.start, "Thanks")).await.1.body.get("response_format"), None);
}

#[tokio::test]
async fn an_answer_that_does_not_fit_is_kept_and_fails_with_its_path_and_rule() {
    let app = App::start().await;
    for (text, why) in [
        (r#"{"name":"Ada","age":-1}"#.into(), "at /age, rule `minimum`"),
        (r#"{"name":"Ada"}"#.into(), r#"at the top level, rule `required`: "age""#),
        (format!("```json\n{VALID}\n```"), "not valid JSON"),
        (format!("{VALID} There!"), "not valid JSON"),
        (r#"{"name":"Ada","age":123456789012345678901}"#.into(), "123456789012345678901"),
        (format!("{}{}", "[".repeat(127), "]".repeat(127)), "nested over"),
    ] {
        let (mut events, mut call) = app.ask(request()).await;
        call.text(&text).finish("stop");
        let error = events.until("error").await;
        assert!(error["code"] == "invalid_output" && error["message"].as_str().unwrap().contains(why), "{error}");
        events.rest().await;
        assert_eq!(
            (&*events.outline(), app.stored(&events.start).await),
            ("start delta error done", ["failed".into(), text])
        );
    }
}

#[tokio::test]
async fn a_cut_or_stopped_answer_never_counts_even_if_it_would_fit() {
    let app = App::start().await;
    for (ending, code) in
        [("length", "invalid_output"), ("content_filter", "invalid_output"), ("cut", "truncated"), ("Stop", "")]
    {
        let (mut events, mut call) = app.ask(request()).await;
        call.text(VALID);
        events.until_text(VALID).await;
        match ending {
            "cut" => drop(call),
            "Stop" => app.stop(&events.start).await,
            reason => call.finish(reason),
        }
        assert_ne!(events.rest().await["status"], "complete");
        assert!(events.all("structured").is_empty(), "{ending}");
        assert_eq!(events.all("error").first().map_or("", |error| error["code"].as_str().unwrap()), code);
    }
}

#[tokio::test]
async fn a_broken_schema_is_refused_and_no_reference_is_fetched() {
    let app = App::start().await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{}").unwrap();
    for (schema, why) in [
        (json!({ "type": "text" }), "at /type"),
        (json!({ "pattern": "(" }), "/pattern"),
        (json!({ "$ref": "#/$defs/missing" }), "missing"),
        (json!({ "$ref": format!("{}/schema.json", app.provider.origin) }), "schema.json"),
        (json!({ "$schema": format!("{}/schema.json", app.provider.origin) }), "schema.json"),
        (json!({ "$ref": format!("file://{}", file.path().display()) }), "file://"),
        (json!("{\n\"type\": }"), "line 2"),
        (json!([]), "JSON object"),
        (json!({ "description": "x".repeat(brooklet::generation::MAX_SCHEMA_BYTES) }), "over 64 KiB"),
    ] {
        let (status, _, message) =
            refusal(app.post("/api/chat/stream", json!({ "message": "a", "schema": schema })).await).await;
        assert!((400..500).contains(&status) && message.contains(why), "{message}");
    }
    assert!(app.provider.gets().iter().all(|(path, _)| !path.contains("schema")));
    assert_eq!(app.json("/api/conversations").await["conversations"], json!([]));
}

#[tokio::test]
async fn a_reference_within_the_schema_is_followed() {
    let app = App::start().await;
    let tree = json!({ "type": "array", "items": { "$ref": "#" } });
    for (text, event, field, expected) in
        [("[[],[[]]]", "structured", "value", "[[],[[]]]"), ("[[],[1]]", "error", "message", "at /1/0, rule `type`")]
    {
        let (mut events, mut call) = app.ask(json!({ "message": "a", "schema": tree })).await;
        call.text(text).finish("stop");
        assert!(events.until(event).await[field].to_string().contains(expected), "{:?}", events.seen);
    }
}

#[tokio::test]
async fn a_costly_schema_with_no_reference_costs_only_its_answer() {
    let app = App::start().await;
    let schema = json!({ "anyOf": vec![json!({ "items": { "type": "string" } }); 2000] });
    let (mut events, mut call) = app.ask(json!({ "message": "a", "schema": schema })).await;
    call.text(&json!(vec![0; 10_000]).to_string()).finish("stop");
    assert!(events.until("error").await["message"].as_str().unwrap().contains("too costly"));
}

#[tokio::test]
async fn schemas_that_loop_or_fan_out_come_to_an_end() {
    let app = App::start().await;
    let fan_out = |keyword: &str, last: Value| {
        let level = |index| {
            (
                format!("d{index}"),
                json!({ keyword: [{ "$ref": format!("#/$defs/d{}", index + 1) }, { "$ref": format!("#/$defs/d{}", index + 1) }] }),
            )
        };
        let definitions: Value = (0..60).map(level).chain([("d60".into(), last)]).collect();
        json!({ "$ref": "#/$defs/d0", "$defs": definitions })
    };
    let chain: Value = (0..1800)
        .map(|index| (index.to_string(), json!({ "$ref": format!("#/$defs/{}", (index + 1) % 1800) })))
        .collect();
    for schema in [
        json!({ "$ref": "#" }),
        json!({ "anyOf": [{ "$ref": "#" }], "not": { "$ref": "#" } }),
        json!({ "$ref": "#/$defs/0", "$defs": chain }),
        fan_out("allOf", json!({ "type": "string" })),
        fan_out("anyOf", json!({ "type": "number" })),
        (0..60).fold(json!({ "type": "number" }), |inner, _| json!({ "not": inner })),
        json!({ "pattern": "^(?=(a+)+$)" }),
    ] {
        let response = app.post("/api/chat/stream", json!({ "message": "a", "schema": schema })).await;
        if response.status() != 400 {
            app.provider.call().await.text(&format!("\"{}!\"", "a".repeat(60))).finish("stop");
            crate::harness::Events::new(response).rest().await;
        }
    }
}

#[tokio::test]
async fn each_protocol_is_asked_in_its_own_mode_with_the_fields_in_their_order() {
    let app = App::with(&[ALL_PROTOCOLS, &[("DEEPSEEK_BASE_URL", "MOCK")]].concat(), |_| {}).await;
    let closed = json!({ "type": "object", "properties": { "name": { "type": "string" }, "age": { "type": "integer" } },
        "required": ["name", "age"], "additionalProperties": false });
    for (connection, field, expected) in [
        (
            "openrouter",
            "response_format",
            json!({ "type": "json_schema", "json_schema": { "name": "answer", "schema": schema(), "strict": false } }),
        ),
        ("deepseek", "response_format", json!({ "type": "json_object" })),
        (
            "openai",
            "text",
            json!({ "format": { "type": "json_schema", "name": "answer", "schema": closed, "strict": true } }),
        ),
        ("anthropic", "output_config", json!({ "format": { "type": "json_schema", "schema": closed } })),
        (
            "gemini",
            "generationConfig",
            json!({ "responseMimeType": "application/json", "responseJsonSchema": schema() }),
        ),
    ] {
        let request = json!({ "message": "Who?", "connection": connection, "model": "deepseek-m", "schema": schema() });
        assert_eq!(app.ask(request).await.1.body[field].to_string(), expected.to_string(), "{connection}");
    }
}

#[tokio::test]
async fn a_model_that_refuses_the_mode_is_asked_once_more_with_the_prompt_alone() {
    let app = App::start().await;
    let no = json!({ "error": { "message": "response_format is not supported" } });
    for is_refused_again in [false, true] {
        let (mut events, call) = app.ask(request()).await;
        call.refuse(400, no.clone());
        let mut call = app.provider.call().await;
        assert!(call.body["response_format"].is_null() && call.turns()[0].contains("JSON Schema"));
        if is_refused_again {
            call.refuse(400, no.clone())
        } else {
            call.text(VALID).finish("stop")
        }
        events.rest().await;
        assert_eq!(events.outline(), if is_refused_again { "start error done" } else { "start delta structured done" });
    }
    app.provider.assert_no_call();
}

#[tokio::test]
async fn with_tools_only_the_last_round_must_fit() {
    let app = App::start().await;
    let (mut events, mut call) =
        app.ask(json!({ "message": "Who?", "schema": schema(), "tools": ["calculate"] })).await;
    call.text("Let me see.")
        .delta(fragment(0, Some(("a", "calculate")), r#"{"expression":"6*6"}"#))
        .finish("tool_calls");
    app.provider.call().await.text(VALID).finish("stop");
    assert_eq!(events.until("structured").await["value"]["age"], 36);
}
