//! Our own archive: export, then import.

use std::io::{Cursor, Read};

use brooklet::chat::team::OWNER;
use brooklet::chat::{
    CallState, Conversation, Message, Notice, Outcome, Part, Reasoning, Role, Setup, Source, Status, Summary, ToolCall,
    ToolResult, Usage,
};
use brooklet::store::new_id;
use serde_json::{Value, json};

use crate::harness::{App, hello, samples};

fn random_text(rng: &mut fastrand::Rng) -> String {
    (0..rng.usize(1..9))
        .map(|_| rng.choice(["a", "한", "🙂", "\0", "\"", "\\ud83d", "}]", "\r\n", " "]).unwrap())
        .collect()
}

async fn random_chat(app: &App, rng: &mut fastrand::Rng) -> Conversation {
    let (id, mut messages) = (new_id(false), Vec::<Message>::new());
    for _ in 0..rng.usize(..12) {
        let parent = rng.choice(&messages).filter(|_| rng.u8(..8) > 0);
        let role = if parent.is_some_and(|parent| parent.role == Role::User) { Role::Assistant } else { Role::User };
        let mut message = Message {
            id: new_id(false),
            conversation_id: id.clone(),
            parent_id: parent.map(|parent| parent.id.clone()),
            created_at: rng.i64(0..1 << 41),
            ..Message::blank(role)
        };
        for _ in 0..rng.usize(..5) {
            let (text, value) = (random_text(rng), json!({ "z": rng.f64(), "a": [rng.u64(..), null] }));
            let file = async |bytes: Vec<u8>| {
                app.server.app.store.file_info(OWNER, &app.attach("한 1", bytes).await).await.unwrap()
            };
            message.append(match rng.u8(..20) {
                0 => Part::Reasoning(text),
                1 => Part::Handover(value),
                2 => Part::Structured(value),
                3 => Part::ToolCall(ToolCall {
                    id: text.clone(),
                    name: text,
                    state: CallState::NeedsApproval { arguments: value },
                }),
                4 => Part::ToolResult(ToolResult {
                    id: text.clone(),
                    ok: rng.bool(),
                    content: text,
                    images: vec![file(samples::picture(9, 9, image::ImageFormat::Jpeg)).await],
                }),
                5 => Part::Notice(Notice::FilesLeftOut { files: 2 }),
                6 => Part::Source(Source::new("https://a.example/한", &text).unwrap()),
                7 => Part::File(file(b"\xef\xbb\xbfa\r\n".into()).await),
                8 => Part::File(file(samples::pdf(&[&samples::page("Words")], "")).await),
                _ => Part::Text(text),
            });
        }
        if role == Role::Assistant {
            let mut outcome = Outcome::bare(
                rng.choice([Status::Complete, Status::Stopped, Status::Failed]).unwrap(),
                "m",
                Usage::estimate(9, 9),
            );
            outcome.done.cost_usd = Some(rng.f64() / 1000.0);
            (message.outcome, message.setup) =
                (Some(outcome), Setup { model: "m".into(), schema: Some(random_text(rng)), ..Setup::default() });
        }
        messages.push(message);
    }
    let (current_id, folder) =
        (rng.choice(&messages).map_or_default(|message| message.id.clone()), rng.choice(["", "일"]).unwrap().into());
    let (pinned, archived, comparing) = (rng.bool(), rng.bool(), rng.bool());
    let summary = Summary {
        id,
        title: "A \"title\"".into(),
        current_id,
        created_at: rng.i64(0..99),
        updated_at: rng.i64(0..99),
        pinned,
        archived,
        folder,
        comparing,
    };
    Conversation { summary, messages }
}

#[tokio::test]
async fn whatever_is_exported_imports_back_the_same_and_only_once() {
    let (from, to, mut rng) = (App::start().await, App::start().await, fastrand::Rng::with_seed(6));
    let mut chats = Vec::new();
    for _ in 0..30 {
        chats.push(random_chat(&from, &mut rng).await);
    }
    let (store, other) = (from.server.app.store.clone(), &to.server.app.store);
    store.add_chats(OWNER, chats.clone()).await.unwrap();
    from.patch("/api/profile", json!({ "instructions": "Be kind." })).await;
    from.post("/api/presets", json!({ "name": "P", "setup": { "model": "m" } })).await;
    let (runtime, exported) = (tokio::runtime::Handle::current(), store.clone());
    let archive = tokio::task::spawn_blocking(move || {
        let mut bytes = Vec::new();
        brooklet::transfer::export(&runtime, &exported, OWNER, Reasoning::Shown, &mut bytes).map(|()| bytes)
    });
    let archive = archive.await.unwrap().unwrap();

    for (app, field) in [(&to, "imported"), (&to, "unchanged"), (&from, "unchanged")] {
        let report = app.import(&*archive).await;
        assert_eq!([&report[field], &report["skipped"], &report["missing_files"]], [30, 0, 0], "{report}");
    }
    for chat in &chats {
        assert_eq!(other.conversation(OWNER, &chat.summary.id).await.unwrap(), *chat);
        for file in chat.messages.iter().flat_map(Message::files) {
            assert_eq!(other.file_data(OWNER, &file.id).await, store.file_data(OWNER, &file.id).await);
            assert_eq!(other.file_text(OWNER, &file.id).await, store.file_text(OWNER, &file.id).await);
        }
    }
    assert_eq!(to.json("/api/profile").await, from.json("/api/profile").await);
}

#[tokio::test]
async fn the_pages_archive_has_no_hidden_reasoning() {
    for (is_shown, has_it) in [("false", false), ("true", true)] {
        let app = App::with(&[("BROOKLET_SHOW_REASONING", is_shown)], |_| {}).await;
        let (mut events, mut call) = app.ask(hello()).await;
        call.delta(json!({ "reasoning": "secret", "reasoning_details": [{ "text": "secret" }] }))
            .text("Open")
            .finish("stop");
        events.rest().await;
        let (bytes, mut text) = (app.get("/api/export").await.bytes().await.unwrap(), String::new());
        zip::ZipArchive::new(Cursor::new(bytes))
            .unwrap()
            .by_name("brooklet.json")
            .unwrap()
            .read_to_string(&mut text)
            .unwrap();
        assert_eq!((text.contains("Open"), text.contains("secret")), (true, has_it));
    }
}

#[tokio::test]
async fn an_archive_that_was_tampered_with_cannot_plant_a_script_or_a_broken_tree() {
    let app = App::start().await;
    let (chat, message) = (new_id(false), new_id(false));
    let record = |id: &str, parent: Value, parts: Value| {
        let summary = Summary { id: chat.clone(), title: "T".into(), current_id: id.into(), ..Summary::default() };
        let message =
            json!({ "id": id, "parent_id": parent, "role": "assistant", "created_at": 0, "setup": {}, "parts": parts });
        json!({ "brooklet": 1, "chat": { "summary": summary, "messages": [message] } })
    };
    let parts = json!([{ "source": { "url": "javascript:hit()", "title": "" } }, { "text": "Hi" }]);
    let records = json!([record("'] x", Value::Null, json!([])), record(&message, json!(message), json!([])), { "brooklet": 2 }, record(&message, Value::Null, parts)]);
    let report = app.import(records.to_string()).await;
    assert_eq!([&report["imported"], &report["skipped"]], [1, 3], "{report}");
    assert!(report["problems"][2].as_str().unwrap().contains("newer Brooklet"));
    let answer = &app.json(&format!("/api/conversations/{chat}")).await["messages"][0];
    assert_eq!((&answer["status"], &answer["sources"]), (&json!("interrupted"), &json!([])));
}
