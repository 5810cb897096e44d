//! Finding chats by their titles and text.

use serde_json::json;

use crate::harness::{App, chat_path, hello};

async fn found(app: &App, query: &str) -> Vec<String> {
    app.titles(&format!("q={}", url::form_urlencoded::byte_serialize(query.as_bytes()).collect::<String>())).await
}

#[tokio::test]
async fn case_and_normal_form_do_not_matter_and_signs_are_plain_text() {
    let app = App::start().await;
    for (title, text) in [
        ("ko", "웹서버를 띄우세요"),
        ("nfd", "\u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af}로 Cafe\u{301}"),
        ("zh", "我们的缓存很重要"),
        ("ja", "東京都のﾃﾞｰﾀ"),
        ("de", "Die Straße, ΟΔΟΣ"),
        ("signs", r#"It is 50% off in C++, "as is", for foo_bar NEAR -x*"#),
        ("decoy", "500 off in C as is foobar near x, 서 버"),
    ] {
        app.exchange(json!({ "message": title }), text).await;
    }
    for (query, title) in [
        ("서버", "ko"),
        ("띄 서버를", "ko"),
        ("한글", "nfd"),
        ("CAFÉ", "nfd"),
        ("\u{1109}\u{1165}\u{1107}\u{1165}", "ko"),
        ("缓存", "zh"),
        ("京都", "ja"),
        ("データ", "ja"),
        ("STRASSE οδος", "de"),
        ("stra", "de"),
        ("50%", "signs"),
        ("%", "signs"),
        ("c++", "signs"),
        ("\"as is\"", "signs"),
        ("\"", "signs"),
        ("foo_b", "signs"),
        ("-x* NEAR", "signs"),
    ] {
        assert_eq!(found(&app, query).await, [title], "{query}");
    }
    for query in ["off OR 缓存", "terms:off", "^off", "(", "'", "\\", "\0", "f_o", "버서"] {
        assert_eq!(found(&app, query).await, [""; 0], "{query}");
    }
}

#[tokio::test]
async fn a_hit_names_its_message_on_any_branch_and_never_comes_from_reasoning() {
    let app = App::with(&[("BROOKLET_SHOW_REASONING", "true")], |_| {}).await;
    let (mut events, mut call) = app.ask(hello()).await;
    call.delta(json!({ "reasoning_content": "secret" })).text("A Needle here").finish("stop");
    events.rest().await;
    let again = app.regenerate(&events.start, json!({})).await;
    app.stop(&again.start).await;
    app.patch(&chat_path(&events.start, ""), json!({ "archived": true })).await;

    let hit = &app.json("/api/conversations?q=needle").await["conversations"][0];
    assert_eq!((&hit["message_id"], &hit["snippet"]), (&events.start["message_id"], &json!(["A ", "Needle", " here"])));
    assert!(found(&app, "secret").await.is_empty());
}

#[tokio::test]
async fn the_latest_hits_come_first_and_every_one_is_reached_through_the_pages() {
    let app = App::start().await;
    // Newest first, and one has more matches than are put in order at a time.
    let chat = |number: usize| {
        let text = if number == 30 { "haystack" } else { "needle haystack" };
        let messages = vec![json!({ "sender": "human", "text": text }); if number == 30 { 4100 } else { 1 }];
        json!({ "uuid": number.to_string(), "name": format!("title {number}"), "updated_at": 1_700_000_000 - number, "chat_messages": messages })
    };
    app.import(json!((0..45).map(chat).collect::<Vec<_>>()).to_string()).await;
    assert_eq!(found(&app, "needle").await[..2], ["title 0", "title 1"]);
    for (word, count) in [("needle", 44), ("haystack", 45), ("title", 45)] {
        let (mut titles, mut query) = (std::collections::HashSet::new(), Some(format!("q={word}")));
        while let Some(page) = query {
            titles.extend(app.titles(&page).await);
            let list = app.json(&format!("/api/conversations?{page}")).await;
            query = list["next"].as_str().map(|next| format!("q={word}&after={next}"));
        }
        assert_eq!(titles.len(), count, "{word}");
    }
}

#[tokio::test]
async fn a_huge_message_and_a_huge_word_are_found_by_their_own_words_alone() {
    let app = App::start().await;
    let many: String = (0..200_000).map(|number| format!("w{number} ")).collect();
    let long = "한x".repeat(10) + &"y".repeat(3000);
    for message in [format!("Many {many}"), format!("Long {long}")] {
        app.exchange(json!({ "message": message }), "Hi").await;
    }
    let start = "y".repeat(100);
    for (query, count) in [("w199999", 1), ("w200000", 0), (&format!("x{start}"), 1), (&format!("x{start}z"), 0)] {
        assert_eq!(app.titles(&format!("q={query}")).await.len(), count, "{query}");
    }
}

#[tokio::test]
async fn hits_come_from_all_shelves_of_the_index_and_from_ones_own_chats_alone() {
    let app = App::start().await;
    let chat = |name: &str, text: &str, count| json!({ "uuid": name, "name": name, "chat_messages": vec![json!({ "sender": "human", "text": text }); count] });
    let member = app.member("a", json!({})).await;
    app.import(json!([chat("old", "needle", 1)]).to_string()).await;
    member.import(json!([chat("theirs", "needle", 8200)]).to_string()).await;
    app.import(json!([chat("new", "needles", 1)]).to_string()).await;
    assert_eq!(found(&app, "needle").await, ["new", "old"]);
    assert_eq!(member.titles("q=needle").await, ["theirs"]);
    for query in ["owner", "Ⓤowner", "u"] {
        assert_eq!(found(&app, query).await, [""; 0], "{query}");
    }
}
