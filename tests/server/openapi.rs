//! Real requests and responses, held against `docs/openapi.json`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use reqwest::Response;
use serde_json::{Value, json};

use crate::harness::{App, Events, McpServer, fragment, samples, soon};

static DOCUMENT: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../docs/openapi.json")).unwrap());

/// Each with its method and path.
pub fn operations() -> impl Iterator<Item = (String, &'static Value)> {
    DOCUMENT["paths"].as_object().unwrap().iter().flat_map(|(path, item)| {
        let methods = item.as_object().unwrap().iter().filter(|(name, _)| *name != "parameters");
        methods.map(move |(method, operation)| (format!("{} {path}", method.to_uppercase()), operation))
    })
}

fn operation(route: &str) -> &'static Value {
    operations().find(|(known, _)| known == route).unwrap().1
}

fn assert_fits(route: &str, schema: &Value, value: &Value) {
    // A field that the schema lacks would mean that the table names the wrong type.
    let schema =
        json!({ "allOf": [schema], "unevaluatedProperties": schema == true, "components": DOCUMENT["components"] });
    if let Err(error) = jsonschema::validate(&schema, value) {
        panic!("{route}, at {}: {error}", error.instance_path());
    }
}

/// Gives its JSON, or its events.
async fn checked(route: &str, response: Response) -> Value {
    let described = match response.status() {
        status if status.is_success() => &operation(route)["responses"][status.as_str()],
        _ => &DOCUMENT["components"]["responses"]["Refusal"],
    };
    assert!(described.is_object(), "{route}: {}", response.status());
    let Some(media_type) = response.headers().get("content-type") else {
        assert!(described["content"].is_null(), "{route}");
        return Value::Null;
    };
    let media_type = media_type.to_str().unwrap().split(';').next().unwrap().to_owned();
    let content = described["content"].get(&media_type).or(described["content"].get("*/*"));
    let Some(schema) = content.unwrap_or_else(|| panic!("{route}: {media_type}")).get("schema") else {
        return Value::Null;
    };
    let body = if media_type == "text/event-stream" {
        let mut events = Events::new(response);
        while events.next().await.is_some() {}
        events.seen.iter().map(|event| json!({ "event": event.name, "data": event.data })).collect()
    } else {
        response.json().await.unwrap()
    };
    assert_fits(route, schema, &body);
    body
}

/// `id` fills the route's parameter. A null body is none.
async fn call(app: &App, route: &str, id: &Value, body: Value) -> Value {
    let (method, path) = route.split_once(' ').unwrap();
    let fill = |segment| if str::starts_with(segment, '{') { id.as_str().unwrap() } else { segment };
    let mut request = app.owner(method.parse().unwrap(), &Vec::from_iter(path.split('/').map(fill)).join("/"));
    if !body.is_null() {
        assert_fits(route, &operation(route)["requestBody"]["content"]["application/json"]["schema"], &body);
        request = request.json(&body);
    }
    let response = soon(request.send()).await.unwrap();
    assert!(response.status().is_success(), "{route}: {}", response.text().await.unwrap());
    checked(route, response).await
}

#[tokio::test]
async fn real_requests_and_responses_fit_their_schemas() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, "", &[("BROOKLET_HEARTBEAT", "50ms")]).await;
    let (member, none) = (json!(app.member("m", json!({ "budget": 1 })).await.id), Value::Null);
    let file = checked("POST /api/files", app.upload("a.png", samples::png()).await).await["id"].take();
    checked("POST /api/import", app.post("/api/import", json!([])).await).await;
    assert_eq!(
        checked("GET /api/conversations/{id}", app.get("/api/conversations/x").await).await["error"]["code"],
        "not_found"
    );

    let provider = async {
        app.provider.call().await.refuse(503, json!({}));
        let calculation = fragment(0, Some(("a", "calculate")), r#"{"expression":"1+1"}"#);
        app.provider.call().await.delta(json!({ "reasoning": "Hm" })).delta(calculation).finish("tool_calls");
        app.provider.call().await.data(json!({ "citations": ["https://a.example/"] })).text("{}").finish("stop");
        app.provider.call().await.refuse(401, json!({}));
    };
    let client = async {
        let request =
            json!({ "message": "Hi", "files": [file], "tools": ["calculate"], "schema": { "type": "object" } });
        let first = call(&app, "POST /api/chat/stream", &none, request).await;
        let again = json!({ "schema": null, "options": { "effort": "xhigh" } });
        let second = call(&app, "POST /api/messages/{id}/regenerate", &first[0]["data"]["message_id"], again).await;
        [first, second]
    };
    let ((), streams) = tokio::join!(provider, client);
    let seen = streams.iter().flat_map(|events| events.as_array().unwrap()).map(|event| event["event"].as_str());
    let described = DOCUMENT["components"]["schemas"]["Event"]["oneOf"].as_array().unwrap().iter();
    let described = described.map(|event| event["properties"]["event"]["const"].as_str());
    assert_eq!(BTreeSet::from_iter(seen), BTreeSet::from_iter(described));

    let (chat, answer) = (&streams[0][0]["data"]["conversation_id"], &streams[0][0]["data"]["message_id"]);
    let preset = json!({ "name": "p", "setup": { "model": "first" } });
    for (route, id, body) in [
        ("POST /api/messages/{id}/stop", answer, none.clone()),
        ("PATCH /api/conversations/{id}", chat, json!({ "pinned": true })),
        ("POST /api/conversations/{id}/fork", chat, json!({ "message_id": answer })),
        ("POST /api/conversations/{id}/shares", chat, none.clone()),
        ("POST /api/presets", &none, preset.clone()),
        ("POST /api/team/presets", &none, preset),
        ("POST /api/account/tokens", &none, json!({ "label": "a" })),
        ("POST /api/team/invitations", &none, json!({ "role": "admin" })),
        ("PUT /api/team/rules", &none, json!({ "keep_days": 30 })),
        ("PATCH /api/team/users/{user}", &member, json!({ "role": "admin" })),
        ("POST /api/connections", &none, json!({ "preset": "ollama", "url": app.provider.url })),
    ] {
        call(&app, route, id, body).await;
    }
    let is_public_read =
        |(route, operation): &(String, &Value)| route.starts_with("GET") && operation["x-internal"] != true;
    for (route, _) in operations().filter(is_public_read) {
        let id = match route.split('/').nth(2) {
            Some("messages") => answer,
            Some("files") => &file,
            Some("team") => &member,
            _ => chat,
        };
        call(&app, &route, id, Value::Null).await;
    }
}
