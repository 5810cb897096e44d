//! Other apps' exports, and the traps in each.

use base64::prelude::*;
use brooklet::transfer::{MAX_DEPTH, MAX_VALUES};
use serde_json::{Value, json};

use crate::harness::{App, samples};

async fn chats(app: &App) -> Vec<Value> {
    let mut chats = Vec::new();
    for query in ["", "?archived=true"] {
        for chat in app.json(&format!("/api/conversations{query}")).await["conversations"].as_array().unwrap() {
            chats.push(app.json(&format!("/api/conversations/{}", chat["id"].as_str().unwrap())).await);
        }
    }
    chats
}

/// Each message as its parent's number, its role, and its blocks and files. The current one ends with a star.
fn outline(chat: &Value) -> Vec<String> {
    let (messages, text) =
        (chat["messages"].as_array().unwrap(), |value: &Value| value.as_str().unwrap_or("?").to_owned());
    let block = |block: &Value| match block["type"].as_str().unwrap() {
        "text" => text(&block["text"]),
        "thinking" => format!("think({})", text(&block["text"])),
        _ => format!(
            "{}({}) → {}",
            text(&block["call"]["name"]),
            block["call"]["arguments"],
            text(&block["result"]["content"])
        ),
    };
    let line = |message: &Value| {
        let parent = messages
            .iter()
            .position(|other| other["id"] == message["parent_id"])
            .map_or("-".into(), |at| at.to_string());
        let files = message["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|file| format!("{} {}", text(&file["kind"]), text(&file["name"])));
        let parts: Vec<_> = message["blocks"].as_array().unwrap().iter().map(block).chain(files).collect();
        format!(
            "{parent} {}: {}{}",
            &text(&message["role"])[..1],
            parts.join(" | "),
            if message["id"] == chat["current_id"] { " *" } else { "" }
        )
    };
    messages.iter().map(line).collect()
}

async fn app() -> App {
    App::with(&[("BROOKLET_SHOW_REASONING", "true")], |_| {}).await
}

/// The one chat of an export.
async fn imported(bytes: impl Into<Vec<u8>>) -> Value {
    let app = app().await;
    let report = app.import(bytes).await;
    assert_eq!([&report["imported"], &report["skipped"]], [1, 0], "{report}");
    chats(&app).await.remove(0)
}

/// Each node is an id, its parent's, a role, and its content with any other fields of its message.
fn chatgpt(id: &str, nodes: &[(&str, &str, &str, Value)]) -> Value {
    let node = |(at, (id, parent, role, fields)): (usize, &(&str, &str, &str, Value))| {
        let mut message = if fields.is_string() {
            json!({ "content": { "content_type": "text", "parts": [fields] } })
        } else {
            fields.clone()
        };
        (message["author"]["role"], message["create_time"]) = (json!(role), json!(1_700_000_000.5 + at as f64));
        (id.to_string(), json!({ "id": id, "parent": parent, "message": message }))
    };
    let root = ("client-created-root".into(), json!({ "parent": null, "message": null }));
    // Backwards, since nothing may depend on their order.
    let mapping: Value = nodes.iter().enumerate().rev().map(node).chain([root]).collect();
    json!({ "conversation_id": id, "title": null, "default_model_slug": "gpt-default", "mapping": mapping })
}

const ROOT: &str = "client-created-root";

#[tokio::test]
async fn a_thread_through_a_system_node_stays_whole_and_a_chat_with_no_mapping_is_skipped() {
    let app = app().await;
    let good = chatgpt(
        "a",
        &[
            ("u", ROOT, "user", json!("Hi")),
            ("s", "u", "system", json!("Rules")),
            ("a", "s", "assistant", json!("Hello")),
        ],
    );
    let report = app.import(json!([{ "title": "Broken", "id": "b" }, good]).to_string()).await;
    assert_eq!([&report["imported"], &report["skipped"], &report["error"]], [&json!(1), &json!(1), &Value::Null]);
    assert_eq!(report["problems"], json!(["Chat 1 Broken: it has no messages in a form that Brooklet knows"]));
    let chat = chats(&app).await.remove(0);
    assert_eq!(outline(&chat), ["- u: Hi", "0 a: Hello *"]);
    assert_eq!((&chat["title"], &chat["messages"][1]["done"]["model"]), (&json!("Hi"), &json!("gpt-default")));
    assert_eq!(chat["messages"][1]["created_at"], 1_700_000_002_500_i64);
}

#[tokio::test]
async fn chatgpts_chains_become_answers_and_its_branches_stay() {
    let context = json!({ "content": { "content_type": "user_editable_context", "user_instructions": "Hidden" } });
    let hidden =
        json!({ "content": { "parts": ["Hidden"] }, "metadata": { "is_visually_hidden_from_conversation": true } });
    let voice = json!({ "content": { "parts": [{ "content_type": "audio_asset_pointer" }, { "content_type": "audio_transcription", "text": "Spoken" }] } });
    let mut chat = chatgpt(
        "a",
        &[
            ("c", ROOT, "user", context),
            ("u", "c", "user", voice),
            (
                "t",
                "u",
                "assistant",
                json!({ "content": { "content_type": "thoughts", "thoughts": [{ "content": "Hm" }, { "summary": "Ah" }] } }),
            ),
            (
                "recap",
                "t",
                "assistant",
                json!({ "content": { "content_type": "reasoning_recap", "content": "Thought for 2s" } }),
            ),
            (
                "call",
                "recap",
                "assistant",
                json!({ "recipient": "python", "content": { "content_type": "code", "text": "print(1)" } }),
            ),
            ("out", "call", "tool", json!({ "content": { "content_type": "execution_output", "text": "1" } })),
            ("h", "out", "assistant", hidden),
            ("a", "h", "assistant", json!({ "content": { "parts": ["One"] }, "metadata": { "model_slug": "o9" } })),
            ("b", "t", "assistant", json!("Other")),
            ("empty", "a", "assistant", json!("")),
            ("edit", "c", "user", json!("Edited")),
        ],
    );
    (chat["current_node"], chat["is_archived"], chat["is_starred"]) = (json!("empty"), json!(true), json!(true));
    let chat = imported(json!([chat]).to_string()).await;
    let expected = [
        "- u: Spoken",
        "0 a: think(Hm\n\nAh) | python(\"print(1)\") → 1 | One *",
        "0 a: think(Hm\n\nAh) | Other",
        "- u: Edited",
    ];
    assert_eq!(outline(&chat), expected);
    assert_eq!(
        [&chat["archived"], &chat["pinned"], &chat["messages"][1]["done"]["model"]],
        [&json!(true), &json!(true), &json!("o9")]
    );
}

#[tokio::test]
async fn chatgpts_citations_become_sources_and_the_words_in_its_frames_stay() {
    let text = "한\u{e200}cite\u{e202}turn0search3\u{e201} \u{e200}entity\u{e202}[\"city\",\"Seoul\"]\u{e201}\u{e200}filecite\u{e202}f\u{e201} \
        \u{e200}url\u{e202}site\u{e202}https://c.example\u{e201}【7†source】 【見出し】";
    let metadata = json!({ "content_references": [{ "items": [{ "title": "A", "url": "https://a.example/" }] }],
        "citations": [{ "start_ix": 1, "end_ix": 9999, "metadata": { "title": "B", "url": "https://b.example/" } }] });
    let chat = chatgpt(
        "a",
        &[
            ("u", ROOT, "user", json!("Q")),
            ("a", "u", "assistant", json!({ "content": { "parts": [text] }, "metadata": metadata })),
        ],
    );
    let answer = &imported(json!([chat]).to_string()).await["messages"][1];
    assert_eq!(answer["text"], "한 Seoul [site](https://c.example) 【見出し】");
    assert_eq!(
        answer["sources"],
        json!([{ "url": "https://a.example/", "title": "A" }, { "url": "https://b.example/", "title": "B" }])
    );
}

#[tokio::test]
async fn chatgpts_zip_is_read_in_all_its_shards_with_the_files_that_are_there() {
    let pointer = |address: &str| json!({ "content_type": "image_asset_pointer", "asset_pointer": address });
    let attachments = json!([{ "id": "file-1", "name": "photo.png" }, { "id": "file-2", "name": "gone.pdf" }]);
    let first = chatgpt(
        "a",
        &[
            (
                "u",
                ROOT,
                "user",
                json!({ "content": { "parts": [pointer("file-service://file-1"), "Draw"] }, "metadata": { "attachments": attachments } }),
            ),
            ("t", "u", "tool", json!({ "content": { "parts": [pointer("sediment://file_3")] } })),
        ],
    );
    let [first, second] =
        [first, chatgpt("b", &[("u", ROOT, "user", json!("Second"))])].map(|chat| json!([chat]).to_string());
    let inner = samples::zip(&[
        ("user.json", br#"{"email":"canary@example.com"}"#),
        ("shared_conversations.json", br#"[{"id":"1","conversation_id":"a","title":"Shared"}]"#),
        ("export/conversations-000.json", first.as_bytes()),
        ("__MACOSX/._conversations-000.json", b"{\0"),
        ("export/Conversations-001.JSON", format!("\u{feff}{second}\r\n").as_bytes()),
        ("file-1.dat", &samples::png()),
        ("file-22.dat", b"another file"),
        ("../dalle/file_3-abc.png", &samples::png()),
    ]);
    for bytes in [samples::zip(&[("Conversations 2026.zip", &inner)]), inner] {
        let app = app().await;
        let report = app.import(bytes).await;
        assert_eq!([&report["imported"], &report["skipped"], &report["missing_files"]], [2, 0, 1], "{report}");
        assert_eq!(
            outline(&chats(&app).await[0]),
            ["- u: Draw\n\n[gone.pdf was not imported] | image photo.png", "0 a: image image *"]
        );
        assert!(
            std::fs::read_dir(app.data.path()).unwrap().all(|entry| !entry
                .unwrap()
                .file_name()
                .to_string_lossy()
                .starts_with('.'))
        );
    }
}

fn claude(messages: Value) -> String {
    json!([{ "uuid": "c", "name": "", "created_at": "2025-10-01T12:00:00.123456Z", "chat_messages": messages }])
        .to_string()
}

#[tokio::test]
async fn claudes_blocks_count_before_its_flat_text_and_its_branches_stay() {
    let sentinel = "00000000-0000-4000-8000-000000000000";
    let blocks = json!([{ "type": "thinking", "thinking": "Hm" }, { "type": "tool_use", "id": "t", "name": "search", "input": { "q": 1 } },
        { "type": "tool_result", "tool_use_id": "t", "content": [{ "type": "knowledge", "title": "Hit" }] }, { "type": "token_budget" }, { "type": "text", "text": "Found" }]);
    let export = claude(json!([
        { "uuid": "1", "sender": "human", "parent_message_uuid": sentinel, "text": "Read", "content": [],
            "attachments": [{ "file_name": "a.pdf", "extracted_content": "Words" }], "files": [{ "file_name": "a.pdf" }] },
        { "uuid": "2", "sender": "assistant", "parent_message_uuid": "1", "text": "This block is not supported", "content": blocks },
        { "uuid": "3", "sender": "assistant", "parent_message_uuid": "1", "text": "Again" },
        { "uuid": "4", "sender": "human", "parent_message_uuid": null, "text": "Root" },
    ]));
    // Under the name that ChatGPT uses too.
    let chat = imported(samples::zip(&[("conversations.json", export.as_bytes())])).await;
    assert_eq!(
        outline(&chat),
        ["- u: Read | text a.pdf", "0 a: think(Hm) | search({\"q\":1}) → Hit | Found", "0 a: Again", "- u: Root *"]
    );
    assert_eq!(
        (&chat["created_at"], &chat["messages"][1]["done"]["model"]),
        (&json!(1_759_320_000_123_i64), &json!(""))
    );
}

#[tokio::test]
async fn a_later_export_adds_its_new_messages_and_blanks_nothing() {
    let app = app().await;
    for (texts, field) in [
        (&["Q", "A"][..], "imported"),
        (&["Q", "A"], "unchanged"),
        (&["", ""], "unchanged"),
        (&["", "A", "Q2", "A2"], "updated"),
    ] {
        assert_eq!(app.import(thread(texts)).await[field], 1, "{texts:?}");
    }
    assert_eq!(
        chats(&app).await.iter().map(outline).collect::<Vec<_>>(),
        [["- u: Q", "0 a: A", "1 u: Q2", "2 a: A2 *"]]
    );
}

#[tokio::test]
async fn a_message_that_was_rewritten_in_the_other_app_keeps_both_its_texts() {
    let app = app().await;
    for (answer, field) in [("Blue", "imported"), ("Red", "updated"), ("Red", "unchanged"), ("Yellow", "updated")] {
        assert_eq!(app.import(thread(&["Q", answer])).await[field], 1, "{answer}");
    }
    assert_eq!(outline(&chats(&app).await[0]), ["- u: Q", "0 a: Blue *", "0 a: Red", "0 a: Yellow"]);
}

#[tokio::test]
async fn an_imported_chat_with_gaps_can_be_carried_on() {
    let app = app().await;
    let turns = [("assistant", "Welcome"), ("human", "One"), ("assistant", ""), ("human", "Two")];
    app.import(claude(turns.map(|(sender, text)| json!({ "sender": sender, "text": text })).into())).await;
    let (_events, call) = app.ask(json!({ "message": "Three", "conversation_id": chats(&app).await[0]["id"] })).await;
    assert_eq!(call.turns(), ["user: (The chat begins.)", "assistant: Welcome", "user: One\n\nTwo\n\nThree"]);
}

#[tokio::test]
async fn open_webuis_answers_are_read_in_both_forms_and_broken_links_lose_nothing() {
    let output = json!([{ "type": "reasoning", "content": [{ "text": "Hm" }] }, { "type": "function_call", "call_id": "c", "name": "f", "arguments": "{\"a\":1}" },
        { "type": "function_call_output", "call_id": "c", "output": [{ "text": "2" }] }, { "type": "message", "content": [{ "type": "output_text", "text": "New" }] }]);
    let html = "<details type=\"reasoning\" done=\"true\">\n<summary>Thought</summary>\n&gt; a &lt; b\n</details>\n\
        <details type=\"tool_calls\" name=\"f\" arguments=\"&quot;{\\&quot;a\\&quot;:1}&quot;\" result=\"&quot;2&quot;\">\n<summary>Tool</summary>\n</details>\nOld";
    let image =
        json!({ "type": "image", "url": format!("data:image/png;base64,{}", BASE64_STANDARD.encode(samples::png())) });
    let messages = json!({
        "u": { "parentId": null, "role": "user", "content": "Q", "timestamp": 1, "files": [image] },
        "a": { "parentId": "u", "role": "assistant", "content": "", "output": output, "timestamp": 2 },
        "b": { "parentId": "u", "role": "assistant", "content": html, "timestamp": 3 },
        "c": { "parentId": "u", "role": "assistant", "content": html, "output": output, "timestamp": 4, "done": false },
        "lost": { "parentId": "missing", "role": "user", "content": "Lost", "timestamp": 5 },
        "x": { "parentId": "y", "role": "user", "content": "Ring", "timestamp": 6 },
        "y": { "parentId": "x", "role": "assistant", "content": "Round", "timestamp": 7 },
    });
    let bare = json!({ "title": "T", "models": ["llama"], "params": { "system": "Be brief." }, "history": { "currentId": "bad", "messages": messages } });
    for entry in [json!({ "id": "i", "chat": bare }), bare] {
        let chat = imported(json!([entry]).to_string()).await;
        let new = "0 a: think(Hm) | f({\"a\":1}) → 2 | New";
        assert_eq!(
            outline(&chat),
            [
                "- u: Q | image image",
                new,
                "0 a: think(a < b) | f({\"a\":1}) → 2 | Old",
                new,
                "- u: Lost",
                "- u: Ring",
                "5 a: Round *"
            ]
        );
        assert_eq!([1, 3].map(|at| &chat["messages"][at]["status"]), ["complete", "interrupted"]);
        assert_eq!(
            (&chat["messages"][1]["setup"]["model"], &chat["messages"][1]["setup"]["options"]["system"]),
            (&json!("llama"), &json!("Be brief."))
        );
    }
}

#[tokio::test]
async fn librechats_list_and_both_its_trees_give_the_same_chat() {
    let call = json!({ "type": "tool_call", "tool_call": { "id": "c", "name": "f", "args": "{}", "output": "2" } });
    let content = json!([null, { "type": "think", "think": "Hm" }, call, { "type": "text", "text": { "value": "One" } }, { "type": "text", "text": "Two" }]);
    let answer = json!({ "messageId": "a", "parentMessageId": "u", "sender": "User", "isCreatedByUser": false, "text": "Flat", "content": content });
    let mut question = json!({ "messageId": "u", "parentMessageId": "00000000-0000-0000-0000-000000000000", "sender": "GPT",
        "isCreatedByUser": true, "text": "Q", "createdAt": "2025-01-01T00:00:00.000Z" });
    let flat = json!([question, answer]);
    question["children"] = json!([answer]);
    for (key, messages) in [("messages", flat), ("messages", json!([question])), ("messagesTree", json!([question]))] {
        let chat =
            imported(json!({ "conversationId": "c", "exportAt": "14:03:22 GMT+0900", key: messages }).to_string())
                .await;
        assert_eq!(outline(&chat), ["- u: Q", "0 a: think(Hm) | f({}) → 2 | One\n\nTwo *"]);
        assert_eq!(chat["updated_at"], 1_735_689_600_000_i64);
    }
}

#[tokio::test]
async fn a_tree_is_read_down_to_the_stated_depth_and_refused_below_it() {
    let app = app().await;
    let tree = |count: usize| {
        let open = |at| format!(r#"{{"messageId":"{at}","isCreatedByUser":{},"text":"t","children":["#, at % 2 == 0);
        format!(
            r#"{{"conversationId":"{count}","messages":[{}{}]}}"#,
            (0..count).map(open).collect::<String>(),
            "]}".repeat(count)
        )
    };
    let report = app.import(format!("[{},{}]", tree(MAX_DEPTH / 2 - 1), tree(MAX_DEPTH * 10))).await;
    assert_eq!(
        (&report["imported"], &report["problems"]),
        (&json!(1), &json!(["Chat 2: it is nested over 10000 levels deep"]))
    );
    assert_eq!(chats(&app).await[0]["messages"].as_array().unwrap().len(), MAX_DEPTH / 2 - 1);
}

#[tokio::test]
async fn a_chat_that_would_outgrow_its_export_is_skipped_and_the_next_is_read() {
    let app = app().await;
    let roots = |count| claude(vec![json!({ "parent_message_uuid": null, "text": "A" }); count].into());
    let calls = |count| claude(json!([{ "content": vec![json!({ "type": "tool_use" }); count] }]));
    let answers: Vec<_> = (0..600).map(|at| json!({ "messageId": at.to_string(), "text": "A" })).collect();
    let prompted =
        json!({ "conversationId": "c", "options": { "promptPrefix": "x".repeat(128 << 10) }, "messages": answers });
    for (export, why) in [
        (format!(r#"{{"chat_messages":[],"more":[{}0]}}"#, "0,".repeat(MAX_VALUES)), "over 3 million values"),
        (thread(&vec!["t"; 100_001]), "over 100000 messages"),
        (prompted.to_string(), "system prompt"),
        (roots(1001), "too many versions"),
        (calls(2501), "over 2500 tool calls"),
    ] {
        let report = app.import(export + &thread(&["Q"])).await;
        assert!(report["problems"][0].as_str().is_some_and(|problem| problem.contains(why)), "{why}: {report}");
        assert_eq!(report["skipped"], 1);
        assert_eq!(chats(&app).await.iter().map(outline).collect::<Vec<_>>(), [["- u: Q *"]]);
    }
    assert_eq!(app.import(roots(1000)).await["skipped"], 0);
    assert_eq!(app.import(calls(2500)).await["skipped"], 0);
}

#[tokio::test]
async fn what_all_messages_share_is_not_copied_into_each() {
    let long = "x".repeat(4 << 20);
    let mut children = vec![json!({}); 10_000];
    children.push(json!({ "messageId": "a", "text": "A" }));
    let question = json!({ "messageId": long, "isCreatedByUser": true, "text": "Q", "children": children });
    let export = json!({ "conversationId": "c", "options": { "model": long }, "messages": [question] });
    let chat = imported(export.to_string()).await;
    assert_eq!(outline(&chat), ["- u: Q", "0 a: A *"]);
    assert_eq!(chat["messages"][1]["done"]["model"], format!("{}…", &long[..200]));
}

#[tokio::test]
async fn a_damaged_file_gives_what_it_has_and_one_with_no_chats_says_so() {
    let app = app().await;
    let good =
        chatgpt("a", &[("u", ROOT, "user", json!("Half an emoji: HALF"))]).to_string().replace("HALF", "\\ud83d");
    let report = app.import(format!(r#"[{{"mapping":tru}},{good},{{"mapping":{{"a"#)).await;
    assert_eq!([&report["imported"], &report["skipped"]], [1, 2], "{report}");
    assert!(report["problems"][1].as_str().unwrap().contains("ends in the middle"));

    let cut = samples::zip(&[("a.json", b"[]")])[..40].to_vec();
    for (bytes, why) in [
        (b"Hello {}".to_vec(), "has no chats"),
        (b"[{}]".to_vec(), "has no chats"),
        (samples::zip(&[("a.txt", b"a")]), "has no chats"),
        (cut, "damaged"),
    ] {
        let report = app.import(bytes).await;
        assert!(report["error"].as_str().unwrap().contains(why), "{report}");
    }
}

#[tokio::test]
async fn a_zip_that_would_unpack_past_the_limit_is_refused_unread() {
    let names: Vec<_> = (0..20).map(|number| format!("{number}.json")).collect();
    let mut bomb = samples::zip(&names.iter().map(|name| (&**name, &b"[]"[..])).collect::<Vec<_>>());
    let headers: Vec<_> = (0..bomb.len()).filter(|&at| bomb[at..].starts_with(b"PK\x01\x02")).collect();
    headers.into_iter().for_each(|at| bomb[at + 24..at + 28].copy_from_slice(&4_000_000_000_u32.to_le_bytes()));
    assert_eq!(app().await.import(bomb).await["error"], "the ZIP unpacks to over 50 GB");
}

#[tokio::test]
async fn a_file_in_a_zip_that_fails_its_checksum_counts_as_missing() {
    let image = json!({ "content_type": "image_asset_pointer", "asset_pointer": "file-service://file-1" });
    let content = json!({ "content": { "content_type": "multimodal_text", "parts": [image, "Look"] } });
    let chats = json!([chatgpt("c", &[("u", ROOT, "user", content)])]).to_string();
    for (change, missing) in [(0, 0), (1, 1)] {
        let mut zip = samples::zip(&[("conversations.json", chats.as_bytes()), ("file-1.png", &samples::png())]);
        let checksum = zip.array_windows().rposition(|bytes| bytes == b"PK\x01\x02").unwrap() + 16;
        zip[checksum] ^= change;
        assert_eq!(app().await.import(zip).await["missing_files"], missing);
    }
}

fn thread(texts: &[&str]) -> String {
    let message =
        |(at, text): (usize, &&str)| json!({ "sender": if at % 2 == 0 { "human" } else { "assistant" }, "text": text });
    json!([{ "uuid": "c", "chat_messages": texts.iter().enumerate().map(message).collect::<Vec<_>>() }]).to_string()
}

#[tokio::test]
async fn two_exports_of_a_chat_make_one_thread_whichever_has_the_gaps() {
    let whole = ["- u: q1", "0 a: a1", "1 u: q2", "2 a: a2 and more *"];
    for exports in [
        [&["q1", "a1"][..], &["", "", "q2", "a2 and more"]],
        [&["q1", "", "q2", "a2"], &["q1", "a1", "q2", "a2 and more"]],
        [&["", "", "q2", "a2 and more"], &["q1", "a1", "q2", "a2"]],
    ] {
        let app = app().await;
        app.import(thread(exports[0])).await;
        assert_eq!(app.import(thread(exports[1])).await["updated"], 1);
        assert_eq!(outline(&chats(&app).await[0]), whole);
        assert_eq!(app.titles("q=more").await.len(), 1);
        assert_eq!(app.import(thread(exports[0])).await["unchanged"], 1);
    }
}

#[tokio::test]
async fn new_turns_bring_back_the_deleted_messages_that_they_follow() {
    let app = app().await;
    app.import(thread(&["q1", "a1"])).await;
    let path = format!("/api/messages/{}", chats(&app).await[0]["messages"][1]["id"].as_str().unwrap());
    app.delete(&path).await;
    assert_eq!(outline(&chats(&app).await[0]), ["- u: q1 *"]);
    app.import(thread(&["q1", "a1", "q2"])).await;
    assert_eq!(outline(&chats(&app).await[0]), ["- u: q1", "0 a: a1", "1 u: q2 *"]);
}

#[tokio::test]
async fn an_answer_and_its_reasoning_are_told_apart_wherever_they_are() {
    let open_webui = |content: &str, output: Value| json!({ "history": { "messages": { "a": { "role": "assistant", "content": content, "output": output } } } });
    let librechat = |text: &str, content: Value| json!({ "conversationId": "c", "messages": [{ "messageId": "a", "text": text, "content": content }] });
    let blank = json!({ "sender": "assistant", "text": "A", "content": [{ "type": "text", "text": "" }] });
    for (chat, expected) in [
        (open_webui("<think>R</think>\n\nA", json!([])), "think(R) | A"),
        (open_webui("<details type=\"reasoning\"><summary>…</summary>\n> R", json!([])), "think(R)"),
        (open_webui("A", json!([{ "type": "reasoning", "content": [{ "text": "R" }] }])), "think(R) | A"),
        (librechat(":::thinking\nR\n:::\nA", json!([])), "think(R) | A"),
        (librechat("A", json!([{ "type": "think", "think": "R" }])), "think(R) | A"),
        (json!({ "uuid": "c", "chat_messages": [blank] }), "A"),
    ] {
        assert_eq!(outline(&imported(chat.to_string()).await), [format!("- a: {expected} *")], "{chat}");
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_kept_to_download_and_fills_the_gap_of_an_earlier_import() {
    let app = app().await;
    let question = json!({ "content": { "content_type": "text", "parts": ["Sum it"] },
        "metadata": { "attachments": [{ "id": "file-1", "name": "budget.xlsx" }] } });
    let export =
        json!([chatgpt("a", &[("1", "", "user", question), ("2", "1", "assistant", json!("42"))])]).to_string();
    app.import(export.clone()).await;
    assert_eq!(outline(&chats(&app).await[0])[0], "- u: Sum it\n\n[budget.xlsx was not imported]");

    let sheet = samples::zip(&[("xl/workbook.xml", b"<workbook/>")]);
    let report = app.import(samples::zip(&[("conversations.json", export.as_bytes()), ("file-1.dat", &sheet)])).await;
    assert_eq!([&report["updated"], &report["missing_files"]], [1, 0], "{report}");
    let elsewhere = App::start().await;
    elsewhere.import(app.get("/api/export").await.bytes().await.unwrap()).await;
    for app in [&app, &elsewhere] {
        let chat = chats(app).await.remove(0);
        assert_eq!(outline(&chat)[0], "- u: Sum it | other budget.xlsx");
        let id = &chat["messages"][0]["files"][0]["id"];
        let file = app.get(&format!("/api/files/{}", id.as_str().unwrap())).await;
        assert!(file.headers()["content-disposition"].to_str().unwrap().starts_with("attachment"));
        assert_eq!(file.bytes().await.unwrap(), sheet);

        let edit = json!({ "message": "Again", "files": [id], "conversation_id": chat["id"], "parent_id": null });
        let (mut events, call) = app.ask(edit).await;
        assert!(call.body["messages"].to_string().contains("budget.xlsx"), "{}", call.body);
        assert_eq!(events.until("notice").await, json!({ "type": "files_left_out", "files": 1 }));
    }
}
