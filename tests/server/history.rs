//! Keeping chats in order: names, folders, forks, deletion, temporary chats, titles, presets and comparisons.

use brooklet::chat::history::UNDO_TIME;
use brooklet::store::{TEMPORARY_LIFETIME, now_ms};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{App, Events, chat_path, databases, hello, refusal, reply, samples, until};

fn texts(chat: &Value) -> Vec<&str> {
    chat["messages"].as_array().unwrap().iter().map(|message| message["text"].as_str().unwrap()).collect()
}

async fn after(app: &App, time: std::time::Duration) {
    app.server.app.store.purge(now_ms() + time.as_millis() as i64 + 1).await.unwrap();
}

#[tokio::test]
async fn chats_are_renamed_pinned_filed_and_archived() {
    let app = App::start().await;
    let (first, second) = (app.exchange(hello(), "1").await, app.exchange(hello(), "2").await);
    app.patch(&chat_path(&first, ""), json!({ "title": " <b>New\0\nname ", "pinned": true, "folder": "Work" })).await;
    app.patch(&chat_path(&second, ""), json!({ "archived": true })).await;
    for query in ["", "pinned=true", "folder=Work", "q=NAME"] {
        assert_eq!(app.titles(query).await, ["<b>New name"], "{query}");
    }
    assert_eq!([app.titles("archived=true").await, app.titles("folder=").await], [vec!["Hello"], vec![]]);
    assert_eq!(app.patch(&chat_path(&first, ""), json!({ "title": " " })).await.status(), 400);
    assert_eq!(app.patch("/api/conversations/unknown", json!({ "pinned": true })).await.status(), 404);
    for part in [
        "sidebar?pages=1",
        "hits?q=name",
        "chats?folder=Work",
        &format!("chat/{}", first["conversation_id"].as_str().unwrap()),
    ] {
        let html = app.get(&format!("/api/parts/{part}")).await.text().await.unwrap();
        assert!(html.contains("&lt;b&gt;New") && !html.contains("<b>New"), "{html}");
    }

    app.exchange(reply(&second, "Back"), "Yes").await;
    assert_eq!(app.titles("").await.len(), 2);
}

#[tokio::test]
async fn a_fork_has_one_branch_and_its_files_and_leaves_the_original_alone() {
    let app = App::start().await;
    let file = app.attach("a.txt", "words").await;
    let first = app.exchange(json!({ "message": "One", "files": [file] }), "1").await;
    app.exchange(reply(&first, "Two"), "2").await;
    let fork: Value =
        app.post(&chat_path(&first, "/fork"), json!({ "message_id": first["message_id"] })).await.json().await.unwrap();
    let fork = json!({ "conversation_id": fork["id"] });
    assert_eq!(texts(&app.conversation(&fork).await), ["One", "1"]);
    assert_eq!(texts(&app.conversation(&first).await), ["One", "1", "Two", "2"]);

    app.delete(&chat_path(&first, "?forever=true")).await;
    let (_events, call) = app.ask(reply(&fork, "Other")).await;
    assert_eq!(call.turns(), ["user: <file name=\"a.txt\">\nwords\n</file>\n\nOne", "assistant: 1", "user: Other"]);
    assert_eq!(app.post(&chat_path(&fork, "/fork"), json!({})).await.status(), 409);
}

#[tokio::test]
async fn a_deleted_chat_can_be_brought_back_until_it_is_purged() {
    let app = App::start().await;
    let start = app.exchange(hello(), "Needle").await;
    for (is_purged, status) in [(false, 200), (true, 404)] {
        assert_eq!(app.titles("q=needle").await, ["Hello"]);
        app.delete(&chat_path(&start, "")).await;
        assert!(app.titles("").await.is_empty() && app.titles("q=needle").await.is_empty());
        assert_eq!(app.post("/api/chat/stream", reply(&start, "More")).await.status(), 404);
        after(&app, if is_purged { UNDO_TIME } else { UNDO_TIME / 2 }).await;
        assert_eq!(app.post(&chat_path(&start, "/restore"), json!({})).await.status(), status);
    }
    app.exchange(hello(), "Another needle").await;
    assert_eq!(app.titles("q=needle").await, ["Hello"]);
}

#[tokio::test]
async fn a_purged_chat_leaves_no_word_in_sqlites_files() {
    let app = App::with(&[("BROOKLET_DATABASE_URL", "")], |_| {}).await;
    let text: String = (0..20_000).map(|number| format!("{number}needle ")).collect();
    let start = app.exchange(hello(), &text).await;
    app.exchange(json!({ "message": "Kept" }), "haystack").await;
    assert_eq!(app.titles("q=1needle").await, ["Hello"]);
    assert!(databases::dump(&app.data).contains("needle"));
    app.delete(&chat_path(&start, "?forever=true")).await;
    until(async || !databases::dump(&app.data).contains("needle")).await;
    assert_eq!(app.titles("q=haystack").await, ["Kept"]);
}

#[tokio::test]
async fn a_purged_message_takes_with_it_the_files_that_no_other_has() {
    let app = App::start().await;
    let files = [app.attach("kept.txt", "a").await, app.attach("gone.txt", "b").await];
    let first = app.exchange(json!({ "message": "One", "files": [files[0]] }), "1").await;
    let mut request = reply(&first, "Two");
    request["files"] = json!(files);
    let second = app.exchange(request, "2").await;
    app.delete(&format!("/api/messages/{}", second["parent_id"].as_str().unwrap())).await;
    after(&app, UNDO_TIME).await;
    for (file, status) in files.iter().zip([200, 404]) {
        assert_eq!(app.get(&format!("/api/files/{file}")).await.status(), status);
    }
}

#[tokio::test]
async fn deleting_a_prompt_in_mid_answer_cancels_it_and_leaves_no_orphan() {
    let app = App::start().await;
    let first = app.exchange(hello(), "1").await;
    let (mut events, mut call) = app.ask(reply(&first, "Oops")).await;
    call.text("Half");
    events.until_text("Half").await;
    let path = |start: &Value| format!("/api/messages/{}", start["parent_id"].as_str().unwrap());
    app.delete(&path(&events.start)).await;
    call.closed().await;
    let chat = app.conversation(&first).await;
    assert_eq!((texts(&chat), &chat["current_id"]), (vec!["Hello", "1"], &first["message_id"]));
    assert!(app.titles("q=oops").await.is_empty());

    app.delete(&path(&first)).await;
    assert_eq!(app.get(&format!("/c/{}", first["conversation_id"].as_str().unwrap())).await.status(), 200);
    let restore = async |start| app.post(&format!("{}/restore", path(start)), json!({})).await.status();
    assert_eq!([restore(&events.start).await, restore(&first).await], [409, 204]);
    assert_eq!(texts(&app.conversation(&first).await), ["Hello", "1"]);
    assert_eq!(restore(&events.start).await, 204);
    assert_eq!(app.stored(&events.start).await, ["stopped", "Half"]);

    app.delete(&path(&first)).await;
    after(&app, UNDO_TIME).await;
    assert_eq!(app.ask(reply(&first, "Anew")).await.1.turns(), ["user: Anew"]);
}

#[tokio::test]
async fn a_temporary_chat_works_as_any_other_and_leaves_nothing_on_disk() {
    let app = App::with(&[("BROOKLET_TITLE_MODEL", "openai:second")], |_| {}).await;
    let upload = app.owner(Method::POST, "/api/files?name=canary.png&temporary=true").body(samples::png());
    let file: Value = upload.send().await.unwrap().json().await.unwrap();
    let (mut events, mut call) =
        app.ask(json!({ "message": "canary", "temporary": true, "files": [file["id"]] })).await;
    call.text("canary");
    // Longer than the saver's interval.
    crate::harness::pause(1200).await;
    call.finish("stop");
    events.rest().await;
    let start = events.start;
    app.exchange(reply(&start, "canary again"), "canary too").await;
    assert_eq!(texts(&app.conversation(&start).await), ["canary", "canary", "canary again", "canary too"]);
    assert_eq!(
        app.get(&format!("/api/files/{}", file["id"].as_str().unwrap())).await.headers()["cache-control"],
        "no-store"
    );
    for action in ["/fork", "/shares"] {
        assert_eq!(app.post(&chat_path(&start, action), json!({})).await.status(), 400);
    }
    assert!(app.titles("").await.is_empty() && app.titles("q=canary").await.is_empty());
    app.provider.assert_no_call();
    for entry in std::fs::read_dir(app.data.path()).unwrap() {
        let bytes = std::fs::read(entry.unwrap().path()).unwrap();
        assert!(!bytes.windows(6).any(|word| word == b"canary" || word.starts_with(b"tmp-")));
    }

    after(&app, TEMPORARY_LIFETIME).await;
    assert_eq!(app.get(&chat_path(&start, "")).await.status(), 404);
}

#[tokio::test]
async fn only_a_named_model_writes_titles_and_never_over_the_users_own() {
    let plain = App::start().await;
    plain.exchange(hello(), "Hi").await;
    plain.provider.assert_no_call();

    let app = App::with(&[("BROOKLET_TITLE_MODEL", "openai:second")], |_| {}).await;
    for own in [None, Some("Mine")] {
        let start = app.send(hello()).await.start;
        let mut calls = [app.provider.call().await, app.provider.call().await];
        let call = calls.iter_mut().find(|call| call.body["model"] == "second").unwrap();
        app.patch(&chat_path(&start, ""), json!({ "title": own })).await;
        call.text("\"A greeting.\"\nI hope that helps").finish("stop");
        call.closed().await;
        app.stop(&start).await;
        until(async || app.titles("").await[0] == own.unwrap_or("A greeting")).await;
    }
    assert_eq!(app.titles("").await, ["Mine", "A greeting"]);
}

#[tokio::test]
async fn instructions_go_before_every_system_prompt_and_presets_are_checked() {
    let app = App::start().await;
    app.patch("/api/profile", json!({ "instructions": "Be kind.\0" })).await;
    let (_events, call) = app.ask(json!({ "message": "Hi", "options": { "system": "Be brief." } })).await;
    assert_eq!(call.turns()[0], "system: Be kind.\0\n\nBe brief.");

    let save = async |setup: Value| app.post("/api/presets", json!({ "name": "Sums", "setup": setup })).await;
    assert!(refusal(save(json!({ "schema": "{" })).await).await.2.contains("schema"));
    save(json!({ "model": "first" })).await;
    save(json!({ "model": "second", "tools": ["calculate"] })).await;
    let expected = json!([{ "name": "Sums", "setup": { "connection": "", "model": "second", "tools": ["calculate"], "options": {} } }]);
    assert_eq!(app.json("/api/profile").await["presets"], expected);
}

#[tokio::test]
async fn compared_answers_run_at_once_and_picking_one_stops_the_rest() {
    let app = App::start().await;
    let request = json!({ "message": "Hi", "request_id": "r", "keep_answering": true, "compare": [{ "model": "second" }, { "model": "third" }] });
    let start = app.send(request.clone()).await.start;
    let mut calls = [app.provider.call().await, app.provider.call().await, app.provider.call().await];
    calls.sort_by_key(|call| call.body["model"].to_string());
    app.send(request).await;
    app.provider.assert_no_call();

    let chat = app.conversation(&start).await;
    assert_eq!((&chat["comparing"], chat["messages"][1]["siblings"].as_array().unwrap().len()), (&json!(true), 3));
    app.post(&chat_path(&start, "/branch"), json!({ "message_id": chat["messages"][2]["id"] })).await;
    calls[0].closed().await;
    calls[2].closed().await;
    calls[1].text("Mine").finish("stop");
    assert_eq!(
        app.ended(&json!({ "conversation_id": chat["id"], "message_id": chat["messages"][2]["id"] })).await[1],
        "Mine"
    );
    assert_eq!(app.ask(reply(&start, "More")).await.1.turns()[1], "assistant: Mine");

    for compare in [
        json!([{ "model": "a", "connection": "unknown" }]),
        json!([{ "model": "a" }, { "model": "b" }, { "model": "c" }]),
    ] {
        assert_eq!(app.post("/api/chat/stream", json!({ "message": "No", "compare": compare })).await.status(), 400);
    }
    assert_eq!(app.titles("").await, ["Hi"]);
}

#[tokio::test]
async fn the_feed_names_the_chats_that_have_changed_since_its_version() {
    let app = App::start().await;
    let feed = async |version: &str, follow| {
        Events::new(app.post("/api/pages/p/feed", json!({ "answers": [], "follow": follow, "version": version })).await)
    };
    let mut events = feed("1", true).await;
    assert_eq!(events.until("changed").await, Value::Null);
    let version = events.last_id();
    assert_eq!(feed(&version, false).await.next().await, None);
    let start = app.exchange(hello(), "Hi").await;
    assert_eq!(events.until("changed").await, json!([start["conversation_id"]]));
    assert_eq!(feed(&version, false).await.until("changed").await, json!([start["conversation_id"]]));
}
