//! Every route, walked by those whom it is not for.

use std::collections::BTreeSet;

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::harness::{App, Client, Events, McpServer, Person, chat_path, fragment, samples, soon};
use Access::*;

#[derive(Clone, Copy, PartialEq, Debug)]
enum Access {
    /// It has a secret of its own, or nothing to hide.
    Open,
    /// Another member gets this status, and nothing of the victim's.
    Member(u16),
    Admin,
    Owner,
}

/// A route, who may use it, and the query or body that aims it at the victim. Capitals stand for the victim's ids.
const ROUTES: &[(&str, Access, &str)] = &[
    ("GET /healthz", Open, ""),
    ("GET /readyz", Open, ""),
    ("GET /sign-in", Open, ""),
    ("GET /join", Open, ""),
    ("GET /reset-password", Open, ""),
    ("GET /oidc/start", Open, ""),
    ("GET /oidc/callback", Open, ""),
    ("GET /s/{token}", Open, ""),
    ("GET /s/{token}/{file}", Open, ""),
    ("POST /api/sign-in", Open, r#"{"token":"SIGN_IN"}"#),
    ("POST /api/join", Open, r#"{"token":"SIGN_IN"}"#),
    ("POST /api/reset-password", Open, r#"{"token":"SIGN_IN"}"#),
    ("GET /api/doctor/stream", Open, ""),
    ("GET /", Member(200), ""),
    ("GET /c/{id}", Member(404), ""),
    ("GET /account", Member(200), ""),
    ("GET /usage", Member(200), "?by=user"),
    ("POST /api/sign-out", Member(204), ""),
    ("GET /api/account", Member(200), ""),
    ("PUT /api/account/password", Member(401), r#"{"current":"wrong","password":"a long new one"}"#),
    ("POST /api/account/tokens", Member(200), ""),
    ("DELETE /api/account/tokens/{id}", Member(204), ""),
    ("DELETE /api/account/sign-ins/{id}", Member(204), ""),
    ("GET /api/usage", Member(200), ""),
    ("GET /api/usage.csv", Member(200), ""),
    ("GET /api/catalog", Member(200), ""),
    ("GET /api/mcp", Member(200), ""),
    ("DELETE /api/tools/{name}/approval", Member(204), ""),
    ("POST /api/chat/stream", Member(404), r#"{"message":"x","conversation_id":"CHAT"}"#),
    ("POST /api/chat/stream", Member(404), r#"{"message":"x","conversation_id":"OWN","parent_id":"ANSWER"}"#),
    ("POST /api/chat/stream", Member(404), r#"{"message":"x","files":["FILE"]}"#),
    ("GET /api/messages/{id}/stream", Member(404), ""),
    ("POST /api/messages/{id}/stop", Member(404), ""),
    ("POST /api/messages/{id}/regenerate", Member(404), ""),
    ("POST /api/messages/{id}/approval", Member(404), r#"{"call_id":"a","decision":"always"}"#),
    ("GET /api/messages/{id}/structured", Member(404), ""),
    ("DELETE /api/messages/{id}", Member(404), ""),
    ("POST /api/messages/{id}/restore", Member(404), ""),
    ("POST /api/files", Member(200), "text"),
    ("GET /api/files/{id}", Member(404), ""),
    ("DELETE /api/files/{id}", Member(204), ""),
    ("GET /api/conversations", Member(200), ""),
    ("GET /api/conversations", Member(200), "?q=canar"),
    ("GET /api/conversations/{id}", Member(404), ""),
    ("PATCH /api/conversations/{id}", Member(404), r#"{"title":"x"}"#),
    ("DELETE /api/conversations/{id}", Member(404), "?forever=true"),
    ("POST /api/conversations/{id}/restore", Member(404), ""),
    ("POST /api/conversations/{id}/fork", Member(400), ""),
    ("GET /api/conversations/{id}/markdown", Member(404), ""),
    ("POST /api/conversations/{id}/shares", Member(400), ""),
    ("GET /api/conversations/{id}/cost", Member(404), ""),
    ("GET /api/conversations/{id}/branch", Member(404), ""),
    ("POST /api/conversations/{id}/branch", Member(404), r#"{"message_id":"ANSWER"}"#),
    ("GET /api/shares", Member(200), ""),
    ("DELETE /api/shares/{token}", Member(204), ""),
    ("GET /api/profile", Member(200), ""),
    ("PATCH /api/profile", Member(204), r#"{"instructions":"x"}"#),
    ("POST /api/presets", Member(204), r#"{"name":"p","setup":{}}"#),
    ("DELETE /api/presets", Member(204), r#"{"name":"p"}"#),
    ("GET /api/import", Member(404), ""),
    ("POST /api/import", Member(202), "[]"),
    ("GET /api/export", Member(200), ""),
    ("GET /api/parts/sidebar", Member(200), "?pages=1"),
    ("GET /api/parts/hits", Member(200), "?q=canar"),
    ("GET /api/parts/chats", Member(200), ""),
    ("GET /api/parts/chat/{id}", Member(404), ""),
    ("GET /api/parts/instructions", Member(200), ""),
    ("GET /api/parts/presets", Member(200), ""),
    ("GET /api/parts/data", Member(200), ""),
    ("POST /api/pages/{page}/send", Member(404), r#"{"message":"x","conversation_id":"CHAT"}"#),
    ("POST /api/pages/{page}/regenerate/{id}", Member(404), ""),
    (
        "POST /api/pages/{page}/feed",
        Member(200),
        r#"{"answers":[{"id":"ANSWER","last_event_id":""}],"follow":false,"version":"0.0"}"#,
    ),
    ("POST /api/pages/{page}/leave", Member(204), ""),
    ("GET /metrics", Admin, ""),
    ("GET /team", Admin, ""),
    ("GET /team/{user}", Admin, ""),
    ("GET /doctor", Admin, ""),
    ("POST /api/parts/diagnosis", Admin, ""),
    ("GET /api/team", Admin, ""),
    ("PUT /api/team/rules", Admin, ""),
    ("PUT /api/team/allowance", Admin, ""),
    ("POST /api/team/presets", Admin, ""),
    ("DELETE /api/team/presets", Admin, ""),
    ("POST /api/team/invitations", Admin, ""),
    ("DELETE /api/team/invitations/{id}", Admin, ""),
    ("GET /api/team/users/{user}", Admin, ""),
    ("PATCH /api/team/users/{user}", Admin, ""),
    ("DELETE /api/team/users/{user}", Admin, ""),
    ("PUT /api/team/users/{user}/allowance", Admin, ""),
    ("DELETE /api/team/users/{user}/sign-ins", Admin, ""),
    ("DELETE /api/team/users/{user}/sign-ins/{id}", Admin, ""),
    ("DELETE /api/team/users/{user}/tokens/{id}", Admin, ""),
    ("GET /setup", Owner, ""),
    ("GET /api/connections", Owner, ""),
    ("POST /api/connections", Owner, ""),
    ("PUT /api/connections/{id}", Owner, ""),
    ("DELETE /api/connections/{id}", Owner, ""),
    ("POST /api/connections/{id}/test", Owner, ""),
    ("POST /api/builtin/installation", Owner, ""),
    ("DELETE /api/builtin/installation", Owner, ""),
    ("DELETE /api/builtin/models/{id}", Owner, ""),
];

/// Someone with one of everything, each with the word "canary".
struct Victim {
    person: Person,
    /// A stored chat's and a temporary one's. Each is waiting for an approval.
    answers: Vec<Events>,
    file: String,
    share: String,
}

impl Victim {
    async fn new(app: &App) -> Self {
        let person = app.member("victim", json!({ "servers": ["box"] })).await;
        person
            .import(
                json!([{ "uuid": "a", "name": "canary", "chat_messages": [{ "sender": "human", "text": "canary" }] }])
                    .to_string(),
            )
            .await;
        let mut answers = Vec::new();
        for temporary in [false, true] {
            let request =
                json!({ "message": "canary", "model": "canary", "tools": ["box__write"], "temporary": temporary });
            answers.push(person.send(request).await);
            app.provider
                .call()
                .await
                .text("canary")
                .delta(fragment(0, Some(("a", "box__write")), "{}"))
                .finish("tool_calls");
            let events = answers.last_mut().unwrap();
            while events.until("tool_call").await["status"] != "needs_approval" {}
        }
        let stopped = person.send(json!({ "message": "canary", "model": "canary" })).await;
        let _call = app.provider.call().await;
        person.stop(&stopped.start).await;
        person.patch("/api/profile", json!({ "instructions": "canary" })).await;
        person.post("/api/presets", json!({ "name": "p", "setup": { "model": "canary" } })).await;
        let share: Value = person.post(&chat_path(&answers[0].start, "/shares"), json!({})).await.json().await.unwrap();
        let file = person.attach("canary.png", samples::png()).await;
        Self { person, answers, file, share: share["token"].as_str().unwrap().into() }
    }

    async fn belongings(&self) -> Vec<Value> {
        let paths = ["/api/account", "/api/conversations", "/api/profile", "/api/shares", "/api/mcp", "/api/import"]
            .map(String::from);
        let mut all = vec![json!(self.person.get(&format!("/api/files/{}", self.file)).await.status().as_u16())];
        for path in paths.into_iter().chain(self.answers.iter().map(|events| chat_path(&events.start, ""))) {
            all.push(self.person.json(&path).await);
        }
        all
    }

    /// `own` is a chat of the one who asks.
    fn request(
        &self,
        client: &Client,
        (route, extra): (&str, &str),
        (start, account): (&Value, &Value),
        own: &str,
    ) -> RequestBuilder {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let (chat, answer, sign_in) =
            (text(&start["conversation_id"]), text(&start["message_id"]), text(&account["sign_ins"][0]["id"]));
        let places = [
            ("/messages/{id}", format!("/messages/{answer}")),
            ("/regenerate/{id}", format!("/regenerate/{answer}")),
            ("/files/{id}", format!("/files/{}", self.file)),
            ("/tokens/{id}", format!("/tokens/{}", text(&account["tokens"][0]["id"]))),
            ("/sign-ins/{id}", format!("/sign-ins/{sign_in}")),
            ("/shares/{token}", format!("/shares/{}", self.share)),
            ("{id}", chat.clone()),
            ("{user}", self.person.id.clone()),
            ("{name}", "box__write".into()),
            ("CHAT", chat),
            ("ANSWER", answer),
            ("FILE", self.file.clone()),
            ("SIGN_IN", sign_in),
            ("OWN", own.into()),
        ];
        let [route, extra] =
            [route, extra].map(|text| places.iter().fold(text.to_owned(), |text, (mark, id)| text.replace(mark, id)));
        let ((method, path), (query, body)) =
            (route.split_once(' ').unwrap(), if extra.starts_with('?') { (&*extra, "") } else { ("", &*extra) });
        client.stranger(method.parse().unwrap(), &format!("{path}{query}")).body(body.to_owned())
    }
}

#[tokio::test]
async fn nobody_reads_or_touches_what_is_anothers() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, "", &[("BROOKLET_HEARTBEAT", "50ms")]).await;
    let victim = Victim::new(&app).await;
    let (member, admin, disabled) =
        (app.person("m", "member").await, app.person("a", "admin").await, app.person("d", "admin").await);
    app.patch(&disabled.path(""), json!({ "disabled": true })).await.error_for_status().unwrap();
    let own = member.send(json!({ "message": "Mine" })).await.start;
    let _call = app.provider.call().await;
    let (before, own) = (victim.belongings().await, own["conversation_id"].as_str().unwrap());

    let bearer = |person: &Person| ("authorization", format!("Bearer {}", person.token));
    let outsiders = [
        ("accept", "*/*".into()),
        ("authorization", "Bearer x".into()),
        ("cookie", format!("{}x", member.cookie)),
        bearer(&disabled),
        ("cookie", disabled.cookie.clone()),
    ];
    for &(route, access, extra) in ROUTES {
        let mut tries: Vec<_> =
            outsiders.iter().map(|header| (header.clone(), (access != Open).then_some(401))).collect();
        match access {
            Open => tries.truncate(1),
            // Admins see what everyone has used, and no more.
            Member(status) if route.contains("usage") => tries.push((bearer(&member), Some(status))),
            Member(status) => tries.extend([&member, &admin].map(|person| (bearer(person), Some(status)))),
            Admin => tries.push((bearer(&member), Some(403))),
            Owner => tries.extend([&member, &admin].map(|person| (bearer(person), Some(403)))),
        }
        // Only a route that names a chat or an answer has a temporary twin.
        let answers = &victim.answers
            [..if route.contains("{id}") || extra.contains("CHAT") || extra.contains("ANSWER") { 2 } else { 1 }];
        for (is_temporary, events) in [false, true].into_iter().zip(answers) {
            for ((name, value), status) in &tries {
                let request =
                    victim.request(&app, (route, extra), (&events.start, &before[1]), own).header(*name, value);
                let response = soon(request.send()).await.unwrap();
                // What is refused for any temporary chat is not found for another's stored one.
                let status = status.map(|status| if status == 400 && !is_temporary { 404 } else { status });
                assert!(
                    status.is_none_or(|status| response.status() == status),
                    "{route} {extra} {name}: {}",
                    response.status()
                );
                assert!(!response.headers().contains_key("set-cookie") || route == "POST /api/sign-out", "{route}");
                let mut body = response.bytes().await.unwrap().to_vec();
                if body.starts_with(b"PK") {
                    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(body)).unwrap();
                    assert_eq!(archive.len(), 1);
                    body = std::io::read_to_string(archive.by_index(0).unwrap()).unwrap().into();
                }
                let body = String::from_utf8(body).unwrap();
                let is_named =
                    route.ends_with("/feed") && body.contains(events.start["conversation_id"].as_str().unwrap());
                assert!(!body.contains("canary") && !is_named, "{route} {name}: {body}");
            }
        }
    }
    assert_eq!(victim.belongings().await, before);
    assert!(app.is_signed_in(&victim.person.cookie).await);
    app.provider.assert_no_call();
    assert_eq!(mcp.count("tools/call"), 0);
}

#[tokio::test]
async fn the_table_has_every_route() {
    let app = App::with(&[("BROOKLET_HEARTBEAT", "50ms")], |_| {}).await;
    // axum lists its paths nowhere else. Their methods are found by asking.
    let listing = format!("{:?}", brooklet::http::router(app.server.app.clone()));
    let paths = listing.split('"').filter(|text| text.starts_with('/') && !text.contains("__private__axum"));
    let mut served = BTreeSet::new();
    for path in BTreeSet::from_iter(paths)
        .into_iter()
        .filter(|path| !["/assets", "/pkg", "/api"].contains(&path.trim_suffix("/")))
    {
        for method in [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE] {
            if app.stranger(method.clone(), path).send().await.unwrap().status() != 405 {
                served.insert(format!("{method} {path}"));
            }
        }
    }
    let listed: BTreeSet<_> = ROUTES.iter().map(|(route, ..)| route.to_string()).collect();
    assert_eq!(Vec::from_iter(served.symmetric_difference(&listed)), [""; 0]);
    assert_eq!(leptos::server_fn::axum::server_fn_paths().count(), 0, "server functions belong in the table too");
}

#[tokio::test]
async fn an_archive_with_anothers_ids_takes_nothing_of_theirs() {
    let app = App::start().await;
    let file = app.attach("a.txt", "canary").await;
    let start = app.exchange(json!({ "message": "canary", "files": [file] }), "canary").await;
    let before = app.conversation(&start).await;
    let info = &before["messages"][0]["files"][0];
    for chat in [start["conversation_id"].as_str().unwrap(), "01900000-0000-7000-8000-000000000000"] {
        let member = app.person(chat, "member").await;
        let message = json!({ "id": start["parent_id"], "role": "user", "created_at": 1, "setup": {},
            "parts": [{ "text": "Longer than what is there. ".repeat(20) }, { "file": info }] });
        let summary = json!({ "id": chat, "title": "Mine", "current_id": start["parent_id"], "created_at": 1, "updated_at": 1,
            "pinned": false, "archived": false, "folder": "", "comparing": false });
        let records = json!([{ "brooklet": 1, "chat": { "summary": summary, "messages": [message] } }]).to_string();
        let report = member
            .import(samples::zip(&[("brooklet.json", records.as_bytes()), (&format!("files/{file}"), b"mine")]))
            .await;
        assert_eq!(report["imported"], 1, "{report}");
        let own = member.json("/api/conversations").await["conversations"][0]["id"].take();
        let message = member.conversation(&json!({ "conversation_id": own })).await["messages"][0].take();
        let path = format!("/api/files/{}", message["files"][0]["id"].as_str().unwrap());
        assert_eq!(member.get(&path).await.text().await.unwrap(), "mine");
    }
    assert_eq!(app.conversation(&start).await, before);
    assert_eq!(app.get(&format!("/api/files/{file}")).await.text().await.unwrap(), "canary");
}
