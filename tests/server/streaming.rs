//! An answer's stream: its form, resuming it, and stopping it.

use serde_json::json;

use crate::harness::{App, Events, KEY, hello, pause, refusal, reply};

#[tokio::test]
async fn a_stream_has_the_promised_headers_and_events() {
    let app = App::start().await;
    let request = app.owner(reqwest::Method::POST, "/api/chat/stream").header("accept-encoding", "gzip, br");
    let mut events = Events::new(request.json(&hello()).send().await.unwrap());
    let headers = events.response.headers();
    assert_eq!(headers["content-type"], "text/event-stream");
    assert_eq!(headers["cache-control"], "no-cache, no-transform");
    assert_eq!(headers["x-accel-buffering"], "no");
    assert!(!headers.contains_key("content-encoding"));
    assert!(events.frame().await.unwrap().starts_with("retry:"));
    let start = events.until("start").await;
    assert_eq!(start["model"], "first");

    let mut call = app.provider.call().await;
    assert_eq!(call.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(call.headers["accept-encoding"], "identity");
    // Each word must arrive before the next is written.
    for word in [" one", " 둘", "\0\n"] {
        call.text(word);
        assert_eq!(events.until("delta").await, json!({ "text": word }));
    }
    call.usage(3, 4).finish("stop");
    let done = events.rest().await;
    assert_eq!(json!([done["status"], done["finish_reason"], done["cost_usd"]]), json!(["complete", "stop", null]));
    assert!(done["ttft_ms"].as_u64().unwrap() <= done["elapsed_ms"].as_u64().unwrap());
    assert_eq!(events.outline(), "start delta done");
    assert_eq!(app.stored(&start).await, ["complete", " one 둘\0\n"]);
    assert_eq!(app.conversation(&start).await["messages"][0]["id"], start["parent_id"]);
}

#[tokio::test]
async fn bytes_to_the_client_grow_in_step_with_the_text() {
    let app = App::start().await;
    for count in [1000, 10_000] {
        let (mut events, mut call) = app.ask(hello()).await;
        for piece in 0..count {
            call.text("word");
            if piece % 500 == 0 {
                events.until("delta").await;
            }
        }
        call.finish("stop");
        events.rest().await;
        assert_eq!(events.text(), "word".repeat(count));
        assert!(events.raw.len() < 2 * 4 * count, "{} bytes for {count} deltas", events.raw.len());
    }
}

#[tokio::test]
async fn slow_words_go_out_one_by_one_and_a_burst_after_them_is_merged() {
    let app = App::start().await;
    let (mut events, mut call) = app.ask(hello()).await;
    for word in ["a", "b", "c"] {
        call.text(word);
        assert_eq!(events.until("delta").await, json!({ "text": word }));
        pause(100).await;
    }
    (0..1000).for_each(|_| _ = call.text("d"));
    events.until_text(&format!("abc{}", "d".repeat(1000))).await;
    assert!(events.all("delta").len() < 100);
    pause(100).await;
    call.finish("stop");
    assert_eq!(events.rest().await["status"], "complete");
}

#[tokio::test]
async fn stored_text_is_the_joined_deltas() {
    let app = App::start().await;
    let (mut events, mut call) = app.ask(hello()).await;
    let pieces = ["```", "py\n", "x = 1", "\n", "```"];
    for piece in pieces {
        call.text(piece);
        events.until("delta").await;
    }
    call.finish("stop");
    assert_eq!(events.rest().await["usage"]["estimated"], true);
    assert_eq!(app.stored(&events.start).await[1], pieces.concat());
}

#[tokio::test]
async fn a_stream_resumes_after_any_event_with_exactly_the_missing_part() {
    let app = App::start().await;
    let (mut events, mut call) = app.ask(hello()).await;
    call.delta(json!({ "reasoning": "hm" })).text("w1 한");
    events.until("delta").await;
    let mut midway = Events::new(app.resume(&events.start, &events.last_id()).await);
    call.text(" w2");
    events.until("delta").await;
    drop(call);
    events.rest().await;
    midway.rest().await;
    assert_eq!((&*midway.outline(), &*midway.text()), ("delta error done", " w2"));

    let expected = [
        ("thinking delta error done", "w1 한 w2"),
        ("delta error done", "w1 한 w2"),
        ("delta error done", " w2"),
        ("error done", ""),
        ("done", ""),
    ];
    for (event, expected) in events.seen.iter().zip(expected) {
        let mut resumed = Events::new(app.resume(&events.start, &event.id).await);
        resumed.rest().await;
        assert_eq!((&*resumed.outline(), &*resumed.text()), expected);
    }
    assert_eq!(app.resume(&events.start, &events.last_id()).await.status(), 204);
    assert_eq!(refusal(app.resume(&events.start, "nonsense").await).await.0, 400);
    app.provider.assert_no_call();
}

#[tokio::test]
async fn a_repeated_request_id_joins_the_first_answer() {
    let app = App::start().await;
    let request = json!({ "message": "Hello", "request_id": "once" });
    let mut viewers = futures_util::future::join_all((0..10).map(|_| app.send(request.clone()))).await;
    app.provider.call().await.text("Hi").finish("stop");
    viewers[0].until("delta").await;
    viewers.push(app.send(request).await);
    let start = viewers[0].start.clone();
    for events in &mut viewers {
        events.rest().await;
        assert_eq!((&events.start, &*events.text()), (&start, "Hi"));
    }
    app.provider.assert_no_call();
    assert_eq!(app.json("/api/conversations").await["conversations"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_silent_stream_gets_heartbeats() {
    let app = App::with(&[("BROOKLET_HEARTBEAT", "30ms")], |_| {}).await;
    let (mut events, _call) = app.ask(hello()).await;
    for _ in 0..3 {
        assert_eq!(events.frame().await.unwrap(), ": ping");
    }
}

#[tokio::test]
async fn stop_closes_the_provider_and_every_viewer_keeps_the_same_text() {
    let app = App::start().await;
    let (mut first, mut call) = app.ask(hello()).await;
    call.text("1").text("2").text("3").text("4").text("5");
    first.until_text("12345").await;
    let mut second = Events::new(app.resume(&first.start, "").await);

    app.stop(&first.start).await;
    call.text("late").closed().await;
    app.stop(&first.start).await;
    for events in [&mut first, &mut second] {
        assert_eq!(events.rest().await["status"], "stopped");
        assert_eq!(events.text(), "12345");
    }
    assert_eq!(app.stored(&first.start).await, ["stopped", "12345"]);
}

#[tokio::test]
async fn stop_works_before_the_providers_first_byte() {
    let app = App::start().await;
    let (mut events, mut call) = app.ask(hello()).await;
    app.stop(&events.start).await;
    call.closed().await;
    call.text("late");
    assert_eq!(events.rest().await["status"], "stopped");
    assert_eq!(app.stored(&events.start).await, ["stopped", ""]);
}

#[tokio::test]
async fn a_message_straight_after_stop_gets_the_whole_history_and_makes_no_branch() {
    let app = App::start().await;
    let (mut events, mut call) = app.ask(hello()).await;
    call.text("A long");
    events.until("delta").await;
    let ((), (next, call)) = tokio::join!(app.stop(&events.start), async {
        call.closed().await;
        app.ask(reply(&events.start, "shorter")).await
    });
    assert_eq!(call.turns(), ["user: Hello", "assistant: A long", "user: shorter"]);
    assert_eq!(app.conversation(&next.start).await["messages"][2]["parent_id"], events.start["message_id"]);
}
