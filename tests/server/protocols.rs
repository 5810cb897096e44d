//! The requests of each protocol, on one chat that has tools, reasoning, a stopped turn and a change of model.

use std::collections::HashSet;

use base64::prelude::*;
use brooklet::providers::{Protocol, Quirks};
use serde_json::{Value, json};

use crate::harness::{ALL_PROTOCOLS, App, Call, KEY, McpServer, chunk, decode_at_any_split, fragment, samples};

const ARGUMENTS: &str = r#"{"expression":"6*7"}"#;
const FILE: &str = r#"
    [models."openai:m"]
    efforts = ["high"]
    [models."openrouter:m"]
    efforts = ["high"]
    [models."anthropic:m"]
    efforts = ["high"]
    thinking = "adaptive"
    [models."gemini:m"]
    efforts = ["high"]
"#;

/// What a provider sends: signed reasoning with a call; the text "42." to its end; the text "Once" with no end.
struct Script {
    connection: &'static str,
    call: Value,
    answer: Value,
    unfinished: Value,
}

async fn app() -> App {
    App::with_file(FILE, ALL_PROTOCOLS).await
}

/// Plays the chat so far, and gives the request for one more turn from `next`, with those fields changed.
async fn next_request(script: &Script, next: Value) -> Call {
    let app = app().await;
    let options = json!({ "system": "Be brief.", "effort": "high", "temperature": 0.5, "max_tokens": 4000 });
    let mut request = json!({ "message": "6*7?", "connection": script.connection, "model": "m", "tools": ["calculate"], "options": options });
    let (mut events, mut call) = app.ask(request.clone()).await;
    call.play(script.call.clone());
    drop(call);
    app.provider.call().await.play(script.answer.clone());
    assert_eq!(events.rest().await["status"], "complete");
    assert_eq!(events.outline(), "start thinking tool_call tool_call tool_result delta done");
    assert!(!String::from_utf8_lossy(&events.raw).contains("SIGNED"));

    (request["conversation_id"], request["message"]) = (events.start["conversation_id"].clone(), "A story".into());
    let (mut events, mut call) = app.ask(request.clone()).await;
    call.play(script.unfinished.clone());
    events.until_text("Once").await;
    app.stop(&events.start).await;

    request["message"] = "Go on".into();
    request.as_object_mut().unwrap().extend(next.as_object().unwrap().clone());
    app.ask(request).await.1
}

/// Compares all but the tool's own description and schema.
#[track_caller]
fn assert_body(call: &Call, (tool, schema): (&str, &str), expected: Value) {
    let mut body = call.body.clone();
    let tool = body.pointer_mut(tool).unwrap().as_object_mut().unwrap();
    assert!(tool.remove("description").unwrap().is_string());
    assert_eq!(tool.remove(schema).unwrap()["required"], json!(["expression"]));
    assert_eq!(body, expected);
}

fn chat() -> Script {
    let details = |piece: Value| chunk(json!({ "reasoning": piece["text"], "reasoning_details": [piece] }), None);
    Script {
        connection: "openrouter",
        call: json!([
            details(json!({ "type": "reasoning.text", "index": 0, "text": "h" })),
            details(json!({ "type": "reasoning.text", "index": 0, "text": "m", "signature": "SIGNED" })),
            chunk(fragment(0, Some(("c1", "calculate")), ARGUMENTS), Some("tool_calls")),
        ]),
        answer: json!([chunk(json!({ "content": "42." }), Some("stop"))]),
        unfinished: json!([chunk(json!({ "content": "Once" }), None)]),
    }
}

fn responses() -> Script {
    let text = |text: &str| json!({ "type": "response.output_text.delta", "output_index": 0, "delta": text });
    let item = |stage: &str, index: u8, item: &Value| json!({ "type": format!("response.output_item.{stage}"), "output_index": index, "item": item });
    let reasoning = json!({ "type": "reasoning", "id": "rs_1", "encrypted_content": "SIGNED" });
    let call = json!({ "type": "function_call", "call_id": "c1", "name": "calculate", "arguments": ARGUMENTS });
    let end = json!({ "type": "response.completed", "response": {} });
    Script {
        connection: "openai",
        call: json!([item("added", 0, &reasoning), item("done", 0, &reasoning), item("done", 1, &call), end]),
        answer: json!([text("42."), end]),
        unfinished: json!([text("Once")]),
    }
}

fn anthropic() -> Script {
    let start =
        |index: u8, block: Value| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let delta = |index: u8, delta: Value| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    let text = |text: &str| delta(0, json!({ "type": "text_delta", "text": text }));
    let end = |reason: &str| json!({ "type": "message_delta", "delta": { "stop_reason": reason } });
    Script {
        connection: "anthropic",
        call: json!([
            start(0, json!({ "type": "thinking", "thinking": "", "signature": "" })),
            delta(0, json!({ "type": "thinking_delta", "thinking": "hm" })),
            delta(0, json!({ "type": "signature_delta", "signature": "SIGNED" })),
            { "type": "content_block_stop", "index": 0 },
            start(1, json!({ "type": "tool_use", "id": "c1", "name": "calculate", "input": {} })),
            delta(1, json!({ "type": "input_json_delta", "partial_json": ARGUMENTS })),
            end("tool_use"),
        ]),
        answer: json!([text("42."), end("end_turn")]),
        unfinished: json!([text("Once")]),
    }
}

fn gemini() -> Script {
    let part = |part: Value, end: Option<&str>| json!({ "candidates": [{ "content": { "parts": [part] }, "finishReason": end }] });
    let call = json!({ "id": "c1", "name": "calculate", "args": { "expression": "6*7" } });
    Script {
        connection: "gemini",
        call: json!([
            part(json!({ "text": "hm", "thought": true }), None),
            part(json!({ "functionCall": call, "thoughtSignature": "SIGNED" }), Some("STOP")),
        ]),
        answer: json!([part(json!({ "text": "42." }), Some("STOP"))]),
        unfinished: json!([part(json!({ "text": "Once" }), None)]),
    }
}

fn said(role: &str, content: impl Into<Value>) -> Value {
    json!({ "role": role, "content": content.into() })
}

#[tokio::test]
async fn chat_completions_request() {
    let call = next_request(&chat(), json!({})).await;
    assert_eq!(call.path, "/v1/chat/completions");
    let calls =
        json!([{ "id": "c1", "type": "function", "function": { "name": "calculate", "arguments": ARGUMENTS } }]);
    let details = json!([{ "type": "reasoning.text", "index": 0, "text": "hm", "signature": "SIGNED" }]);
    let expected = json!({
        "model": "m", "stream": true, "stream_options": { "include_usage": true },
        "temperature": 0.5, "max_tokens": 4000, "reasoning": { "effort": "high" },
        "tools": [{ "type": "function", "function": { "name": "calculate" } }],
        "messages": [
            said("system", "Be brief."),
            said("user", "6*7?"),
            { "role": "assistant", "content": "", "tool_calls": calls, "reasoning_details": details },
            { "role": "tool", "tool_call_id": "c1", "content": "42" },
            said("assistant", "42."), said("user", "A story"), said("assistant", "Once"), said("user", "Go on"),
        ],
    });
    assert_body(&call, ("/tools/0/function", "parameters"), expected);
}

#[tokio::test]
async fn responses_request() {
    let call = next_request(&responses(), json!({})).await;
    assert_eq!(call.path, "/v1/responses");
    let wrote = |text: &str| json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": text }] });
    let expected = json!({
        "model": "m", "stream": true, "store": false, "instructions": "Be brief.", "temperature": 0.5,
        "max_output_tokens": 4000, "reasoning": { "effort": "high" }, "include": ["reasoning.encrypted_content"],
        "tools": [{ "type": "function", "name": "calculate", "strict": false }],
        "input": [
            said("user", "6*7?"),
            { "type": "reasoning", "summary": [], "encrypted_content": "SIGNED" },
            { "type": "function_call", "call_id": "c1", "name": "calculate", "arguments": ARGUMENTS },
            { "type": "function_call_output", "call_id": "c1", "output": "42" },
            wrote("42."), said("user", "A story"), wrote("Once"), said("user", "Go on"),
        ],
    });
    assert_body(&call, ("/tools/0", "parameters"), expected);
}

#[tokio::test]
async fn anthropic_request() {
    let call = next_request(&anthropic(), json!({})).await;
    assert_eq!((&*call.path, call.headers["x-api-key"].to_str().unwrap()), ("/v1/messages", KEY));
    assert_eq!(call.headers["anthropic-version"], "2026-10-21");
    let wrote = |text: &str| said("assistant", json!([{ "type": "text", "text": text }]));
    let expected = json!({
        "model": "m", "stream": true, "system": "Be brief.", "max_tokens": 4000, "cache_control": { "type": "ephemeral" },
        "thinking": { "type": "adaptive", "display": "summarized" }, "output_config": { "effort": "high" },
        "tools": [{ "name": "calculate" }],
        "messages": [
            said("user", "6*7?"),
            said("assistant", json!([
                { "type": "thinking", "thinking": "hm", "signature": "SIGNED" },
                { "type": "tool_use", "id": "c1", "name": "calculate", "input": { "expression": "6*7" } },
            ])),
            said("user", json!([{ "type": "tool_result", "tool_use_id": "c1", "content": "42", "is_error": false }])),
            wrote("42."), said("user", "A story"), wrote("Once"), said("user", "Go on"),
        ],
    });
    assert_body(&call, ("/tools/0", "input_schema"), expected);
}

#[tokio::test]
async fn gemini_request() {
    let call = next_request(&gemini(), json!({})).await;
    assert_eq!(call.path, "/v1beta/models/m:streamGenerateContent?alt=sse");
    assert_eq!(call.headers["x-goog-api-key"], KEY);
    let turn = |role: &str, part: Value| json!({ "role": role, "parts": [part] });
    let text = |role: &str, text: &str| turn(role, json!({ "text": text }));
    let function = json!({ "id": "c1", "name": "calculate", "args": { "expression": "6*7" } });
    let thinking = json!({ "includeThoughts": true, "thinkingLevel": "HIGH" });
    let expected = json!({
        "systemInstruction": { "parts": [{ "text": "Be brief." }] },
        "generationConfig": { "temperature": 0.5, "maxOutputTokens": 4000, "thinkingConfig": thinking },
        "tools": [{ "functionDeclarations": [{ "name": "calculate" }] }],
        "contents": [
            text("user", "6*7?"),
            turn("model", json!({ "functionCall": function, "thoughtSignature": "SIGNED" })),
            turn("user", json!({ "functionResponse": { "id": "c1", "name": "calculate", "response": { "output": "42" } } })),
            text("model", "42."), text("user", "A story"), text("model", "Once"), text("user", "Go on"),
        ],
    });
    assert_body(&call, ("/tools/0/functionDeclarations/0", "parametersJsonSchema"), expected);
}

#[tokio::test]
async fn any_other_model_gets_the_whole_chat_and_none_of_the_reasoning() {
    let scripts = [chat(), responses(), anthropic(), gemini()];
    for (from, to) in scripts.iter().flat_map(|from| scripts.iter().map(move |to| (from, to.connection))) {
        let model = if to == from.connection { "other" } else { "m" };
        let body = next_request(from, json!({ "connection": to, "model": model })).await.body;
        let turns = ["messages", "input", "contents"].map(|field| body[field].to_string()).concat();
        let mut rest = &*turns;
        for piece in ["6*7?", "6*7", "\"42\"", "42.", "A story", "Once", "Go on"] {
            rest = rest.split_once(piece).unwrap_or_else(|| panic!("no {piece} from {}: {turns}", from.connection)).1;
        }
        assert!(!turns.contains("SIGNED") && !turns.contains("\"hm\""), "{turns}");
        assert_eq!(turns.contains("skip_thought_signature_validator"), to == "gemini", "{turns}");
    }
}

#[tokio::test]
async fn signed_reasoning_is_dropped_once_what_came_before_it_has_changed() {
    for script in [chat(), anthropic()] {
        for change in [json!({ "options": { "system": "Be wordy." } }), json!({ "tools": ["current_time"] })] {
            let body = next_request(&script, change).await.body.to_string();
            assert!(body.contains("6*7") && !body.contains("SIGNED"), "{body}");
        }
    }
}

#[tokio::test]
async fn a_call_id_that_a_server_repeats_is_replayed_only_once() {
    let app = app().await;
    let mut request = json!({ "message": "6*7?", "connection": "openrouter", "model": "m", "tools": ["calculate"] });
    for _ in 0..3 {
        let (mut events, mut call) = app.ask(request.clone()).await;
        call.delta(fragment(0, Some(("call_0", "calculate")), ARGUMENTS)).finish("tool_calls");
        app.provider.call().await.text("42.").finish("stop");
        events.rest().await;
        request["conversation_id"] = events.start["conversation_id"].clone();
    }
    request["connection"] = "anthropic".into();
    let body = app.ask(request).await.1.body;
    let ids = |field: &str| -> Vec<_> {
        body["messages"].as_array().unwrap().iter().filter_map(|turn| turn["content"][0][field].as_str()).collect()
    };
    assert_eq!(ids("id"), ids("tool_use_id"));
    assert_eq!(HashSet::<_>::from_iter(ids("id")).len(), 3);
}

#[tokio::test]
async fn regenerate_can_cross_to_another_protocol_and_a_name_cannot_lead_to_another_path() {
    let app = app().await;
    let start = app.exchange(json!({ "message": "Hello", "connection": "openrouter" }), "Hi").await;
    let _events = app.regenerate(&start, json!({ "connection": "gemini", "model": "../../x?y#z" })).await;
    let call = app.provider.call().await;
    assert_eq!(call.path, "/v1beta/models/..%2F..%2Fx%3Fy%23z:streamGenerateContent?alt=sse");
    assert_eq!(call.body["contents"], json!([{ "role": "user", "parts": [{ "text": "Hello" }] }]));
}

#[tokio::test]
async fn a_tools_image_goes_inside_its_result_from_gemini_3_on() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, "auto_approve = ['read']", ALL_PROTOCOLS).await;
    for (model, place) in [("gemini-3.8-flash", "/0/functionResponse/parts/0"), ("gemini-2.5-flash", "/1")] {
        let request = json!({ "message": "Look", "connection": "gemini", "model": model, "tools": ["box__read"] });
        let (events, mut call) = app.ask(request).await;
        let parts = json!([{ "functionCall": { "name": "box__read" } }]);
        call.data(json!({ "candidates": [{ "content": { "parts": parts }, "finishReason": "STOP" }] }));
        drop(call);
        let image = json!({ "type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(samples::png()) });
        mcp.call().await.reply(json!({ "content": [image] }));
        let parts = app.provider.call().await.body["contents"][2]["parts"].take();
        assert_eq!(parts.pointer(place).unwrap()["inlineData"]["mimeType"], "image/png");
        assert_eq!(parts.to_string().matches("inlineData").count(), 1);
        app.stop(&events.start).await;
    }
}

#[test]
fn each_of_geminis_filters_is_an_ending_and_not_a_failure_to_retry() {
    for reason in
        ["SAFETY", "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION", "ESCALATION", "MODEL_ARMOR"]
    {
        let stream = format!("data: {}\n\n", json!({ "candidates": [{ "finishReason": reason }] }));
        let decoded = decode_at_any_split(stream.as_bytes(), (Protocol::Gemini, Quirks::default()));
        assert_eq!((decoded.finish_reason.as_deref(), decoded.error), (Some("content_filter"), None), "{reason}");
    }
}
