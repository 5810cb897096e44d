//! What admins do to people, and set for everyone.

use brooklet::chat::history::UNDO_TIME;
use brooklet::store::now_ms;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{App, PASSWORD, chat_path, hello, refusal};

#[tokio::test]
async fn disabling_stops_a_users_answers_and_links_and_enabling_gives_all_back() {
    let app = App::start().await;
    let person = app.person("a", "member").await;
    let (mut events, mut call) = (person.send(hello()).await, app.provider.call().await);
    call.text("Half");
    events.until_text("Half").await;
    let share: Value = person.post(&chat_path(&events.start, "/shares"), json!({})).await.json().await.unwrap();
    let link = format!("/s/{}", share["token"].as_str().unwrap());

    app.patch(&person.path(""), json!({ "disabled": true })).await.error_for_status().unwrap();
    call.closed().await;
    assert_eq!(events.rest().await["status"], "stopped");
    assert_eq!(app.get(&link).await.status(), 404);
    assert!(
        refusal(app.enter("/api/sign-in", json!({ "name": "a", "password": PASSWORD })).await)
            .await
            .2
            .contains("disabled")
    );

    app.patch(&person.path(""), json!({ "disabled": false })).await.error_for_status().unwrap();
    assert_eq!(person.stored(&events.start).await, ["stopped", "Half"]);
    assert_eq!(app.get(&link).await.status(), 200);
}

#[tokio::test]
async fn a_deleted_user_leaves_only_sums_and_their_name_is_free_again() {
    let app = App::start().await;
    let person = app.person("a", "member").await;
    let file = person.attach("a.txt", "text").await;
    let (mut events, call) =
        (person.send(json!({ "message": "Hello", "files": [file] })).await, app.provider.call().await);
    app.delete(&person.path("")).await;
    call.closed().await;
    events.rest().await;
    let store = &app.server.app.store;
    assert_eq!(store.saved_answer(events.start["message_id"].as_str().unwrap()).await, Ok(None));
    assert!(store.file_info(&person.id, &file).await.is_err());
    assert_eq!(person.get("/api/account").await.status(), 401);

    let namesake = app.person("a", "member").await;
    assert_eq!((namesake.titles("").await, namesake.json("/api/usage").await), (vec![], json!([])));
    let usage = app.json("/api/usage").await;
    assert_eq!([&usage[0]["user"], &usage[0]["answers"]], [&json!(""), &json!(1)]);
}

#[tokio::test]
async fn no_admin_changes_the_owner_or_themselves() {
    let app = App::start().await;
    let admin = app.person("a", "admin").await;
    for path in ["/api/team/users/owner".into(), admin.path("")] {
        for (method, rest) in
            [(Method::PATCH, ""), (Method::DELETE, ""), (Method::PUT, "/allowance"), (Method::DELETE, "/sign-ins")]
        {
            assert_eq!(
                admin.owner(method, &format!("{path}{rest}")).send().await.unwrap().status(),
                403,
                "{path}{rest}"
            );
        }
    }
    let open = App::with(&[("BROOKLET_AUTH", "none")], |_| {}).await;
    assert!(refusal(open.post("/api/team/invitations", json!({})).await).await.2.contains("BROOKLET_AUTH"));
}

#[tokio::test]
async fn presets_are_shared_and_withdrawn() {
    let app = App::start().await;
    let (person, preset) =
        (app.person("a", "member").await, json!({ "name": "Review", "setup": { "model": "second" } }));
    app.post("/api/team/presets", preset).await.error_for_status().unwrap();
    let profile = person.json("/api/profile").await;
    assert_eq!([&profile["presets"], &profile["shared_presets"][0]["name"]], [&json!([]), &json!("Review")]);
    app.owner(Method::DELETE, "/api/team/presets").json(&json!({ "name": "Review" })).send().await.unwrap();
    assert_eq!(person.json("/api/profile").await["shared_presets"], Value::Null);
}

#[tokio::test]
async fn links_can_be_limited_to_members_also_those_made_before() {
    let app = App::start().await;
    let file = app.attach("a.png", crate::harness::samples::png()).await;
    let (person, start) =
        (app.person("a", "member").await, app.exchange(json!({ "message": "Hi", "files": [file] }), "Hi").await);
    let share: Value = app.post(&chat_path(&start, "/shares"), json!({})).await.json().await.unwrap();
    for (is_limited, stranger_gets) in [(false, 200), (true, 401)] {
        app.put("/api/team/rules", json!({ "links_for_members": is_limited })).await.error_for_status().unwrap();
        for rest in [String::new(), format!("/{file}")] {
            let path = format!("/s/{}{rest}", share["token"].as_str().unwrap());
            assert_eq!(app.stranger(Method::GET, &path).send().await.unwrap().status(), stranger_gets);
            assert_eq!(person.get(&path).await.status(), 200);
        }
    }
}

#[tokio::test]
async fn chats_are_kept_for_ever_or_for_the_days_that_are_set() {
    let app = App::start().await;
    let (start, store, day) = (app.exchange(hello(), "Hi").await, &app.server.app.store, 24 * 60 * 60 * 1000);
    store.purge(now_ms() + 9999 * day).await.unwrap();
    assert_eq!(app.put("/api/team/rules", json!({ "keep_days": 0 })).await.status(), 400);
    app.put("/api/team/rules", json!({ "keep_days": 30 })).await.error_for_status().unwrap();
    let old = json!([{ "uuid": "a", "created_at": "2020-01-01T00:00:00Z", "chat_messages": [{ "sender": "human", "text": "Old" }] }]);
    assert!(app.import(old.to_string()).await["problems"][0].as_str().unwrap().contains("older than chats are kept"));
    store.purge(now_ms() + 29 * day).await.unwrap();
    assert_eq!(app.titles("").await, ["Hello"]);
    store.purge(now_ms() + 31 * day).await.unwrap();
    assert_eq!([app.titles("").await, app.titles("q=hi").await], [[""; 0]; 2]);
    store.purge(now_ms() + 31 * day + 2 * UNDO_TIME.as_millis() as i64).await.unwrap();
    assert_eq!(store.saved_answer(start["message_id"].as_str().unwrap()).await, Ok(None));
}

#[tokio::test]
async fn usage_is_summed_by_day_model_and_user_and_its_file_holds_no_formula() {
    let app = App::with_file("[models.'openai:first']\nprice = { input = 1000, output = 2000 }", &[]).await;
    let person = app.person("-cmd", "member").await;
    for (client, model) in [(&*person, "first"), (&*person, "first"), (&*app, "<b>\",=1;=2")] {
        let mut events = client.send(json!({ "message": "Hello", "model": model })).await;
        app.provider.call().await.text("Hi").usage(10, 20).finish("stop");
        events.rest().await;
    }
    let (file, day) =
        (app.get("/api/usage.csv").await.text().await.unwrap(), app.json("/api/usage").await[0]["day"].take());
    let lines: Vec<_> = file.lines().skip(1).map(|line| line.rsplit_once(',').unwrap().0).collect();
    let expected = [r#""'-cmd","openai:first",2,20,40,0.100000,0"#, r#""owner","openai:<b>"",=1;=2",1,10,20,"",1"#];
    assert_eq!(lines, expected.map(|rest| format!("{day},{rest}")));
    assert_eq!(person.json("/api/usage").await.as_array().unwrap().len(), 1);
    let page = app.get("/usage").await.text().await.unwrap();
    assert!(
        page.contains("openai:&lt;b&gt;") && !page.contains("openai:<b>\",=1;=2</") && page.contains("$0.10"),
        "{page}"
    );
}
