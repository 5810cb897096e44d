//! What each user may use: models, MCP servers, rates and budgets.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::harness::{
    App, Call, Client, Events, McpServer, Provider, chat_path, fragment, hello, pause, refusal, until,
};

async fn code(client: &Client, request: Value) -> (u16, String) {
    let (status, code, _) = refusal(client.post("/api/chat/stream", request).await).await;
    (status, code)
}

async fn tokens_used(client: &Client) -> u64 {
    let spent = client.json("/api/account").await["spent"].take();
    spent["input_tokens"].as_u64().unwrap() + spent["output_tokens"].as_u64().unwrap()
}

/// A token at a time, until it is cut off.
pub async fn write_for_ever(mut call: Call) {
    while !call.is_closed() {
        call.text("word");
        pause(2).await;
    }
}

/// Sends twenty messages at once, in turn to each client, and gives the answers that were admitted.
pub async fn flood(clients: &[&Client]) -> Vec<Events> {
    let responses =
        join_all(clients.iter().cycle().take(20).map(|client| client.post("/api/chat/stream", hello()))).await;
    let is_admitted = |response: &reqwest::Response| {
        assert!(response.status() == 200 || response.status() == 429 && response.headers().contains_key("retry-after"));
        response.status() == 200
    };
    responses.into_iter().filter(is_admitted).map(Events::new).collect()
}

/// With endless answers, against a budget of 1,000 tokens.
pub async fn check_budget_holds(provider: &Provider, clients: &[&Client]) {
    let answers = async { join_all(flood(clients).await.iter_mut().map(|events| events.until("error"))).await };
    let errors = tokio::select! {
        errors = answers => errors,
        never = async { loop { tokio::spawn(write_for_ever(provider.call().await)); } } => never,
    };
    assert!(!errors.is_empty() && errors.iter().all(|error| error["code"] == "budget_spent"), "{errors:?}");
    // Each answer is cut at the first chunk past its claim, and a few tokens may come in that one.
    let used = tokens_used(clients[0]).await;
    assert!((800..1200).contains(&used), "{used}");
}

#[tokio::test]
async fn only_allowed_models_are_listed_asked_or_fallen_back_on() {
    let app = App::with(&[("BROOKLET_FALLBACKS", "openai:first"), ("BROOKLET_RETRIES", "0")], |_| {}).await;
    let person = app.member("a", json!({ "models": ["OpenAI:sec*"] })).await;
    let models = person.json("/api/catalog").await["connections"][0]["models"].take();
    assert_eq!(Vec::from_iter(models.as_array().unwrap().iter().map(|model| &model["id"])), ["second"]);
    assert!(!person.get("/").await.text().await.unwrap().contains("\"first\""));
    for request in
        [json!({ "message": "Hi", "model": "first" }), json!({ "message": "Hi", "compare": [{ "model": "first" }] })]
    {
        assert_eq!(code(&person, request).await, (403, "not_allowed".into()));
    }
    assert_eq!(person.titles("").await, [""; 0]);

    let (mut events, call) = (person.send(hello()).await, app.provider.call().await);
    assert_eq!(call.body["model"], "second");
    call.refuse(503, json!({}));
    assert_eq!(events.rest().await["status"], "failed");
    let again = format!("/api/messages/{}/regenerate", events.start["message_id"].as_str().unwrap());
    assert_eq!(person.post(&again, json!({ "model": "first" })).await.status(), 403);
    app.provider.assert_no_call();
    for wrong in [
        json!({ "models": ["first"] }),
        json!({ "models": ["opnai:first"] }),
        json!({ "servers": ["none"] }),
        json!({ "answers_at_once": 0 }),
        json!({ "budget": -1 }),
    ] {
        assert_eq!(app.put(&person.path("/allowance"), wrong).await.status(), 400);
    }
}

#[tokio::test]
async fn a_member_has_no_mcp_server_until_it_is_granted_and_none_once_it_is_taken() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, "", &[]).await;
    let (person, request) =
        (app.person("a", "member").await, json!({ "message": "Hi", "tools": ["box__*", "calculate"] }));
    assert_eq!(person.json("/api/mcp").await, json!([]));
    assert_eq!(code(&person, request.clone()).await.0, 403);

    app.put(&person.path("/allowance"), json!({ "servers": ["box"] })).await.error_for_status().unwrap();
    let (mut events, mut call) = (person.send(request).await, app.provider.call().await);
    call.delta(fragment(0, Some(("a", "box__write")), "{}")).finish("tool_calls");
    while events.until("tool_call").await["status"] != "needs_approval" {}
    // A call may wait for days, and must not outlive the grant.
    app.put(&person.path("/allowance"), json!({})).await.error_for_status().unwrap();
    assert_eq!(events.rest().await["status"], "stopped");
    assert_eq!(person.decide(&events.start, "a", "once").await, 409);
    let _again = person.regenerate(&events.start, json!({})).await;
    assert_eq!(app.provider.call().await.body["tools"].as_array().unwrap().len(), 1);
    assert_eq!(mcp.count("tools/call"), 0);
}

#[tokio::test]
async fn a_new_account_starts_with_the_teams_allowance() {
    let app = App::start().await;
    app.put("/api/team/allowance", json!({ "budget": 0 })).await.error_for_status().unwrap();
    assert_eq!(code(&*app.person("a", "member").await, hello()).await, (429, "budget_spent".into()));
}

#[tokio::test]
async fn the_rate_holds_for_requests_made_together_and_a_repeat_does_not_count() {
    let app = App::start().await;
    let (person, request) =
        (app.member("a", json!({ "requests_per_minute": 4 })).await, json!({ "message": "Hi", "request_id": "r" }));
    let first = person.send(request.clone()).await;
    assert_eq!(flood(&[&person]).await.len(), 3);
    assert_eq!(person.titles("").await.len(), 4);
    assert_eq!(
        person.send(json!({ "message": "Hi", "request_id": "r", "compare": [{ "model": "second" }] })).await.start,
        first.start
    );
    assert_eq!(person.conversation(&first.start).await["messages"].as_array().unwrap().len(), 2);
    assert_eq!(code(&person, json!({ "message": "Hi", "temporary": true })).await, (429, "too_many_requests".into()));
}

#[tokio::test]
async fn answers_at_once_are_limited_and_each_way_of_ending_makes_room() {
    let app = App::start().await;
    let person = app.member("a", json!({ "answers_at_once": 2 })).await;
    // Refused after it was admitted.
    assert_eq!(code(&person, json!({ "message": "Hi", "conversation_id": "none" })).await.0, 404);
    let compare = json!({ "message": "Hi", "temporary": true, "compare": [{ "model": "second" }] });
    until(async || person.post("/api/chat/stream", compare.clone()).await.status() == 200).await;
    let calls = [app.provider.call().await, app.provider.call().await];
    assert_eq!(flood(&[&person]).await.len(), 0);
    calls.into_iter().for_each(|call| call.refuse(400, json!({})));
    until(async || app.server.app.generations.running_count() == 0).await;

    let mut admitted = flood(&[&person]).await;
    assert_eq!(admitted.len(), 2);
    person.stop(&admitted[0].until("start").await).await;
    let (status, _, message) = refusal(person.post("/api/chat/stream", compare).await).await;
    assert!(status == 429 && message.ends_with("The oldest is in “Hello”."), "{message}");
    assert_eq!(flood(&[&person]).await.len(), 1);
}

#[tokio::test]
async fn a_budget_holds_for_answers_that_run_together() {
    let app = App::start().await;
    let person = app.member("a", json!({ "budget": 1000, "budget_period": "day" })).await;
    check_budget_holds(&app.provider, &[&person]).await;
}

#[tokio::test]
async fn a_budget_that_is_only_claimed_is_not_called_spent() {
    let app = App::start().await;
    let (person, long) =
        (app.member("a", json!({ "budget": 100_000 })).await, json!({ "message": "word".repeat(55_000) }));
    let (mut running, mut call) = (person.send(hello()).await, app.provider.call().await);
    let error = person.send(long.clone()).await.until("error").await;
    assert!(error["message"].as_str().unwrap().contains("set aside for a running answer"), "{error}");
    call.text("Hi").finish("stop");
    running.rest().await;
    let mut events = person.send(long).await;
    app.provider.call().await.text("Hi").finish("stop");
    assert_eq!(events.rest().await["status"], "complete");
}

#[tokio::test]
async fn stopped_deleted_and_temporary_answers_count() {
    let app = App::start().await;
    let person = app.member("a", json!({ "budget": 1000 })).await;
    let (mut events, mut call) = (person.send(hello()).await, app.provider.call().await);
    call.text(&"word".repeat(100));
    events.until("delta").await;
    person.delete(&chat_path(&events.start, "?forever=true")).await;
    let usage = events.rest().await["usage"].take();
    let stopped = usage["input_tokens"].as_u64().unwrap() + 100;
    assert_eq!(tokens_used(&person).await, stopped);

    let mut events = person.send(json!({ "message": "Hi", "temporary": true })).await;
    app.provider.call().await.text("Hi").usage(400, 500).finish("stop");
    assert_eq!(events.rest().await["status"], "complete");
    assert_eq!(tokens_used(&person).await, stopped + 900);
    assert_eq!(code(&person, hello()).await, (429, "budget_spent".into()));
}

#[tokio::test]
async fn a_budget_in_dollars_refuses_an_unknown_price_and_a_prompt_that_it_cannot_pay() {
    let prices = "[models.'openai:first']\nprice = { input = 1000, output = 1000 }\n[models.'openai:free']\nprice = { input = 0, output = 0 }";
    let app = App::with_file(prices, &[]).await;
    let person = app.member("a", json!({ "budget": 1, "budget_unit": "usd" })).await;
    assert!(
        refusal(person.post("/api/chat/stream", json!({ "message": "Hi", "model": "second" })).await)
            .await
            .2
            .contains("price")
    );
    let mut events = person.send(json!({ "message": "word".repeat(1100) })).await;
    assert_eq!(events.until("error").await["code"], "budget_spent");
    app.provider.assert_no_call();

    let mut events = person.send(json!({ "message": "word".repeat(1100), "model": "free" })).await;
    app.provider.call().await.text(&"word".repeat(5000)).text("!").finish("stop");
    assert_eq!(events.rest().await["status"], "complete");
    let mut events = person.send(hello()).await;
    write_for_ever(app.provider.call().await).await;
    let cost = events.rest().await["cost_usd"].as_f64().unwrap();
    assert!((0.9..1.1).contains(&cost), "{cost}");
}

#[tokio::test]
async fn reasoning_that_is_not_streamed_is_bounded_by_the_limit_that_is_sent() {
    let app = App::with(&[("BROOKLET_TITLE_MODEL", "openai:second")], |_| {}).await;
    let person = app.member("a", json!({ "budget": 10_000 })).await;
    let answers = async { join_all(flood(&[&person]).await.iter_mut().map(Events::rest)).await };
    let reason = async {
        loop {
            let mut call = app.provider.call().await;
            assert_eq!(call.body["model"], "first");
            let limit = call.body["max_tokens"].as_u64().or(call.body["max_completion_tokens"].as_u64()).unwrap();
            call.text("Hi").usage(10, limit).finish("length");
        }
    };
    tokio::select! {
        _ = answers => {}
        never = reason => never,
    }
    assert!((9000..=10_000).contains(&tokens_used(&person).await));

    app.put(&person.path("/allowance"), json!({ "budget": 1e6 })).await.error_for_status().unwrap();
    let (mut events, call) = (person.send(hello()).await, app.provider.call().await);
    assert!(!call.body.to_string().contains("_tokens"), "{}", call.body);
    app.put(&person.path("/allowance"), json!({ "budget": 0 })).await.error_for_status().unwrap();
    assert_eq!(events.rest().await["status"], "stopped");
}
