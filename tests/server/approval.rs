//! An MCP call waits for its user, and never runs twice.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::harness::{App, Events, McpServer, fragment, pause, reply};

pub fn with_box() -> Value {
    json!({ "message": "Hello", "tools": ["box__*"] })
}

/// An answer whose calls, named `a`, `b` and so on, have been judged.
pub async fn asking(app: &App, tools: &[&str]) -> Events {
    let (mut events, mut call) = app.ask(with_box()).await;
    for (index, (id, tool)) in ["a", "b", "c"].into_iter().zip(tools).enumerate() {
        call.delta(fragment(index, Some((id, &format!("box__{tool}"))), &json!({ "path": id }).to_string()));
    }
    call.finish("tool_calls");
    call.closed().await;
    for _ in 0..2 * tools.len() {
        events.until("tool_call").await;
    }
    events
}

#[tokio::test]
async fn a_call_waits_with_nobody_watching_and_runs_once_however_often_it_is_allowed() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, "", &[("BROOKLET_GRACE", "300ms")]).await;
    let events = asking(&app, &["write"]).await;
    let expected = json!({ "id": "a", "name": "box__write", "status": "needs_approval", "arguments": { "path": "a" } });
    assert_eq!(events.all("tool_call")[1], expected);
    let (start, last_id) = (events.start.clone(), events.last_id());
    drop(events);
    pause(900).await;
    assert_eq!((&*app.stored(&start).await[0], mcp.count("tools/call")), ("streaming", 0));

    let mut events = Events::new(app.resume(&start, &last_id).await);
    assert_eq!(join_all((0..10).map(|_| app.decide(&start, "a", "once"))).await, [204; 10]);
    assert_eq!(app.decide(&start, "a", "refuse").await, 409);
    let call = mcp.call().await;
    assert_eq!((&call.params["name"], &call.params["arguments"]), (&json!("write"), &json!({ "path": "a" })));
    call.text("Written");
    let mut call = app.provider.call().await;
    assert_eq!(call.turns(), ["user: Hello", "assistant: ", "tool: Written"]);
    call.text("Done").finish("stop");
    events.rest().await;
    assert_eq!(events.outline(), "tool_call tool_result delta done");

    assert_eq!([app.decide(&start, "a", "once").await, app.decide(&start, "x", "once").await], [204, 404]);
    Events::new(app.resume(&start, "").await).rest().await;
    assert_eq!(mcp.count("tools/call"), 1);
}

#[tokio::test]
async fn calls_are_decided_one_by_one_and_run_side_by_side() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, "", &[]).await;
    let events = asking(&app, &["read", "write", "read"]).await;
    app.decide(&events.start, "c", "once").await;
    let third = mcp.call().await;
    app.decide(&events.start, "b", "refuse").await;
    app.decide(&events.start, "a", "once").await;
    mcp.call().await.text("first");
    third.text("third");

    let call = app.provider.call().await;
    assert_eq!(call.body["messages"][1]["tool_calls"].as_array().unwrap().len(), 3);
    let refused = "tool: Error: The user refused this call. Do not try it again unless they ask.";
    assert_eq!(call.turns()[2..], ["tool: first", refused, "tool: third"]);
    assert_eq!((app.decide(&events.start, "b", "always").await, mcp.count("tools/call")), (409, 2));
    assert_eq!(app.mcp_server("ready").await["tools"][1]["always_allowed"], false);
}

#[tokio::test]
async fn always_holds_for_that_tool_in_every_chat_until_it_is_taken_back() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, "", &[]).await;
    let events = asking(&app, &["read", "write", "read"]).await;
    app.decide(&events.start, "a", "always").await;
    let released = [mcp.call().await, mcp.call().await];
    assert!(released.iter().all(|call| call.params["name"] == "read"));

    let statuses = async || {
        let events = asking(&app, &["read", "write"]).await;
        events.all("tool_call")[2..].iter().map(|call| call["status"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(statuses().await, ["ready", "needs_approval"]);
    assert_eq!(app.mcp_server("ready").await["tools"][0]["always_allowed"], true);
    app.delete("/api/tools/box__read/approval").await;
    assert_eq!(statuses().await, ["needs_approval", "needs_approval"]);
}

#[tokio::test]
async fn a_call_that_was_waiting_at_a_stop_or_a_restart_never_runs() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, "", &[]).await;
    let (mut stopped, mut drained) = (asking(&app, &["write"]).await, asking(&app, &["write"]).await);
    app.stop(&stopped.start).await;
    assert_eq!(stopped.rest().await["status"], "stopped");
    // With no time limit: a call that is waiting does not hold a shutdown up.
    crate::harness::soon(app.server.app.generations.drain(std::future::pending())).await;
    assert_eq!(drained.rest().await["status"], "interrupted");

    let starts = [stopped.start.clone(), drained.start.clone()];
    let app = app.restart(&[]).await;
    for start in starts {
        assert_eq!(app.decide(&start, "a", "once").await, 409);
        assert_eq!(app.ask(reply(&start, "And?")).await.1.turns()[2], "tool: Error: the call was not run.");
    }
    assert_eq!(mcp.count("tools/call"), 0);
}

#[tokio::test]
async fn regenerate_asks_before_it_repeats_a_call_even_of_a_trusted_tool() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, "auto_approve = ['write']", &[]).await;
    let mut first = asking(&app, &["write"]).await;
    mcp.call().await.text("Paid");
    app.provider.call().await.refuse(429, json!({}));
    assert_eq!(first.rest().await["status"], "failed");

    let mut again = app.regenerate(&first.start, json!({})).await;
    let mut call = app.provider.call().await;
    call.delta(fragment(0, Some(("same", "box__write")), r#"{"path":"a"}"#));
    call.delta(fragment(1, Some(("new", "box__write")), r#"{"path":"b"}"#)).finish("tool_calls");
    mcp.call().await.text("Paid");
    assert_eq!(again.until("tool_result").await["id"], "new");
    assert_eq!((&again.all("tool_call")[2]["status"], mcp.count("tools/call")), (&json!("needs_approval"), 2));
}

/// The arguments as JSON text, and the value that a tool must get if it runs.
fn random_arguments(rng: &mut fastrand::Rng, id: usize) -> (String, Option<Value>) {
    let text: String =
        (0..rng.usize(..12)).map(|_| rng.choice(["}", "{", "\"", "\\", "한", "🙂", "\0", " ", ":"]).unwrap()).collect();
    let value =
        json!({ "path": text, "id": id, "n": [rng.u64(..), rng.i64(..), rng.f64() * 1e-7], "in": { "a": null } });
    let whole = if rng.bool() { value.to_string() } else { format!("{value:#}") };
    match rng.u8(..10) {
        0 => (whole[..whole.floor_char_boundary(rng.usize(1..whole.len()))].into(), None),
        1 => (whole.repeat(2), None),
        2 => (json!({ "path": 7, "id": id }).to_string(), None),
        3 => (format!(r#"{{"id":{id},"n":18446744073709551616}}"#), None),
        _ => (whole, Some(value)),
    }
}

#[tokio::test]
async fn however_fragments_are_split_and_mixed_a_tool_gets_exactly_its_arguments_or_does_not_run() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, "auto_approve = ['write']", &[]).await;
    let mut runs = 0;
    for seed in 0..120 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let calls: Vec<_> = (0..rng.usize(1..5)).map(|id| random_arguments(&mut rng, id)).collect();
        let mut rests: Vec<_> = calls.iter().map(|(text, _)| &**text).enumerate().collect();
        // Calls are told apart by their index, by an id on every fragment, or only by their order.
        let (by_index, by_id) = [(true, false), (false, true), (false, false)][rng.usize(..3)];
        let mut stream = String::new();
        while !rests.is_empty() {
            let slot = if by_index || by_id { rng.usize(..rests.len()) } else { 0 };
            let (id, rest) = rests[slot];
            let (piece, after) = rest.split_at(rest.ceil_char_boundary(rng.usize(1..20)));
            let is_first = rest.len() == calls[id].0.len();
            let call = json!({ "index": by_index.then_some(id + 1), "id": (is_first || by_id).then(|| format!("id{id}")),
                "function": { "name": is_first.then_some("box__write"), "arguments": piece } });
            stream += &format!("data: {}\n\n", crate::harness::chunk(json!({ "tool_calls": [call] }), None));
            rests[slot].1 = after;
            rests.retain(|(_, rest)| !rest.is_empty());
        }

        let (mut events, mut call) = app.ask(with_box()).await;
        stream.as_bytes().chunks(rng.usize(1..300)).for_each(|bytes| _ = call.raw(bytes.to_vec()));
        let ending = ["tool_calls", "stop", "stop", "length", "error", "cut"][rng.usize(..6)];
        if ending != "cut" {
            call.finish(ending);
        }
        drop(call);
        if matches!(ending, "tool_calls" | "stop") {
            let expected: Vec<_> = calls.into_iter().filter_map(|(_, value)| value).collect();
            let mut got = Vec::new();
            for _ in &expected {
                let call = mcp.call().await;
                got.push(call.params["arguments"].clone());
                call.text("ok");
            }
            got.sort_by_key(|arguments| arguments["id"].as_u64());
            assert_eq!(got, expected, "seed {seed}");
            runs += got.len();
            app.provider.call().await.text("Done").finish("stop");
        }
        events.rest().await;
        assert_eq!(mcp.count("tools/call"), runs, "seed {seed}");
    }
    assert!(runs > 50);
}
