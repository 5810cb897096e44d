//! Writes the database of a new version, with every kind of record in it.

use brooklet::store::{Location, VERSION, backup};
use serde_json::{Value, json};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor};

use super::{Record, SETTINGS, file, read};
use crate::harness::{App, Client, McpServer, Provider, chat_path, fragment, hello, pause, reply, samples};

#[tokio::test]
#[ignore = "run it once for each new version, on SQLite"]
async fn write_this_version() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, "", SETTINGS).await;
    let member = app.member("a", json!({ "servers": ["box"], "budget": 1e9, "requests_per_minute": 100 })).await;
    let invitation = set_up_team(&app, &member).await;
    let with_tool = use_tool(&app.provider, &mcp, &member).await;
    let mut paths = chat(&app.provider, &member).await;
    paths.push(chat_path(&with_tool, ""));
    let lists = ["conversations", "conversations?archived=true", "conversations?q=needle", "profile", "shares"];
    paths.extend(lists.iter().chain(&["usage?days=3660"]).map(|path| format!("/api/{path}")));

    // Two that are still running. The second has a claim on a budget.
    let other = app.member("b", json!({ "budget": 1e9 })).await;
    let (running, mut call) = app.ask(hello()).await;
    call.text("So far");
    let _claimed = (other.send(hello()).await, app.provider.call().await);
    pause(2000).await;

    let database = app.data.path().join("brooklet.db");
    let mut sqlite = SqliteConnectOptions::new().filename(&database).connect().await.unwrap();
    // In the year 3000, so that the test outlasts them.
    sqlite.execute("UPDATE credentials SET expires_at = MAX(expires_at, 32503680000000)").await.unwrap();
    for table in backup::TABLES {
        let row = sqlite.fetch_optional(AssertSqlSafe(format!("SELECT 1 FROM {table}"))).await.unwrap();
        assert!(row.is_some(), "store something in `{table}` too");
    }
    sqlite.close().await.unwrap();

    let mut for_member = Vec::new();
    for path in paths {
        for_member.push((path.clone(), read(&member, &path).await));
    }
    // The first is from the settings.
    let connections = json!({ "connections": [{}, app.json("/api/connections").await["connections"][1]] });
    let for_owner = vec![("/api/team".into(), app.json("/api/team").await), ("/api/connections".into(), connections)];
    let (token, cookie, running) = (member.token.clone(), member.cookie.clone(), running.start.clone());
    let record = Record { token, cookie, invitation, with_tool, running, for_member, for_owner };
    backup::write(&Location::Sqlite(database), &file(VERSION, "db")).await.unwrap();
    std::fs::write(file(VERSION, "json"), serde_json::to_string(&record).unwrap() + "\n").unwrap();
}

async fn post(client: &Client, path: &str, body: Value) {
    client.post(path, body).await.error_for_status().unwrap();
}

/// Gives an invitation's secret.
async fn set_up_team(app: &App, member: &Client) -> String {
    post(app, "/api/connections", json!({ "preset": "standard", "url": app.provider.url, "key": "saved" })).await;
    post(app, "/api/team/presets", json!({ "name": "Ours", "setup": { "model": "second" } })).await;
    app.put("/api/team/rules", json!({ "links_for_members": true })).await.error_for_status().unwrap();
    post(member, "/api/presets", json!({ "name": "Mine", "setup": { "options": { "temperature": 0.5 } } })).await;
    member.patch("/api/profile", json!({ "instructions": "한\0" })).await.error_for_status().unwrap();
    app.invite("admin").await
}

async fn use_tool(provider: &Provider, mcp: &McpServer, member: &Client) -> Value {
    let mut events = member.send(json!({ "message": "Hello", "tools": ["box__*"] })).await;
    let mut call = provider.call().await;
    call.delta(fragment(0, Some(("a", "box__write")), r#"{"path":"a"}"#)).finish("tool_calls");
    while events.until("tool_call").await["status"] != "needs_approval" {}
    assert_eq!(member.decide(&events.start, "a", "always").await, 204);
    mcp.call().await.text("Written");
    provider.call().await.text("Done").finish("stop");
    events.rest().await;
    events.start
}

/// Every part of a message, every ending, and all that can be done to a chat. Gives the paths that show them.
async fn chat(provider: &Provider, member: &Client) -> Vec<String> {
    let files = [
        member.attach("a.png", samples::png()).await,
        member.attach("b.txt", "text").await,
        member.attach("c.pdf", samples::pdf(&[&samples::page("words")], "")).await,
    ];
    let options = json!({ "system": "Be brief", "effort": "low", "max_tokens": 1000 });
    let mut events = member.send(json!({ "message": "Needle 한글\0", "files": files, "options": options })).await;
    let mut call = provider.call().await;
    call.delta(json!({ "reasoning_content": "Hm" })).data(json!({ "citations": ["https://a.example/"] }));
    call.text("**Hi**").usage(1, 2).finish("stop");
    events.rest().await;
    let start = events.start;

    let mut stopped = member.regenerate(&start, json!({})).await;
    let mut call = provider.call().await;
    call.text("Half");
    stopped.until_text("Half").await;
    member.stop(&stopped.start).await;

    let mut failed = member.send(reply(&start, "Fail")).await;
    provider.call().await.head(429, ("retry-after", "0"));
    provider.call().await.refuse(401, json!({}));
    assert_eq!(failed.rest().await["status"], "failed");

    let mut request = reply(&start, "As JSON");
    request["schema"] = json!({ "type": "object" });
    let mut structured = member.send(request).await;
    provider.call().await.text(r#"{"a":1}"#).finish("stop");
    assert_eq!(structured.rest().await["status"], "complete");

    let share: Value = member.post(&chat_path(&start, "/shares"), json!({})).await.json().await.unwrap();
    let fork: Value = member.post(&chat_path(&start, "/fork"), json!({})).await.json().await.unwrap();
    let fork = format!("/api/conversations/{}", fork["id"].as_str().unwrap());
    member.patch(&fork, json!({ "archived": true, "title": "Fork" })).await.error_for_status().unwrap();
    member.patch(&chat_path(&start, ""), json!({ "pinned": true, "folder": "Work" })).await.error_for_status().unwrap();

    let imported =
        |id| json!({ "uuid": id, "name": id, "chat_messages": [{ "sender": "human", "text": "Old needle" }] });
    assert_eq!(member.import(json!([imported("Imported"), imported("Deleted")]).to_string()).await["imported"], 2);
    let deleted = member.json("/api/conversations?q=deleted").await["conversations"][0]["id"].take();
    member.delete(&format!("/api/conversations/{}", deleted.as_str().unwrap())).await;

    let shared_image = format!("/s/{}/{}", share["token"].as_str().unwrap(), files[0]);
    files.iter().map(|id| format!("/api/files/{id}")).chain([chat_path(&start, ""), fork, shared_image]).collect()
}
