//! Every route, walked by those whom it is not for.

use std::collections::BTreeSet;

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::harness::{App, Client, Events, McpServer, Person, chat_path, fragment, samples, soon};
use crate::openapi;

macro_rules! routes {
    ($($(#[doc = $summary:literal])? $route:literal, $access:expr $(, $aim:literal)* $(=> $types:expr)?;)*) => {
        const ROUTES: &[(&str, Access, &[&str])] = &[$(($route, $access, &[$($aim),*])),*];
    };
}
include!("routes/table.rs");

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
    let aimed = ROUTES.iter().flat_map(|&(route, access, aims)| {
        if aims.is_empty() { &[""] } else { aims }.iter().map(move |&aim| (route, access, aim))
    });
    for (route, access, extra) in aimed {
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
async fn the_table_and_the_openapi_document_have_every_route() {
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
    let described: BTreeSet<_> = openapi::operations().map(|(route, _)| route).collect();
    assert_eq!(Vec::from_iter(described.difference(&served)), [""; 0]);
    assert_eq!(served.difference(&described).find(|route| route.contains(" /api/")), None);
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
