//! Links that providers and tools give as sources.

use brooklet::providers::{Protocol, Quirks};
use serde_json::json;

use crate::approval::asking;
use crate::harness::{App, McpServer, chunk, decode_at_any_split, hello};

#[test]
fn each_protocols_citations_are_read() {
    let (url, title) = ("https://a.example/", "A");
    for (protocol, event) in [
        (
            Protocol::Chat,
            chunk(json!({ "annotations": [{ "type": "url_citation", "url_citation": { "url": url } }] }), None),
        ),
        (Protocol::Chat, json!({ "citations": [url] })),
        (Protocol::Chat, json!({ "search_results": [{ "url": url, "title": title }], "citations": 7 })),
        (Protocol::Responses, json!({ "type": "response.output_text.annotation.added", "annotation": { "url": url } })),
        (
            Protocol::Anthropic,
            json!({ "type": "content_block_delta", "delta": { "type": "citations_delta", "citation": { "url": url } } }),
        ),
        (
            Protocol::Gemini,
            json!({ "candidates": [{ "groundingMetadata": { "groundingChunks": [{ "web": { "uri": url } }] } }] }),
        ),
    ] {
        let decoded = decode_at_any_split(format!("data: {event}\n\n").as_bytes(), (protocol, Quirks::default()));
        assert_eq!(decoded.sources, [url], "{event}");
    }
}

#[tokio::test]
async fn a_source_is_given_once_and_only_if_it_is_a_web_page() {
    let app = App::start().await;
    let (mut events, mut call) = app.ask(hello()).await;
    for text in ["One", " two"] {
        let citations = ["https://a.example/한", "javascript:alert(1)", "file:///etc", "http://bank.example@b.example"];
        call.data(json!({ "citations": citations, "choices": [{ "delta": { "content": text } }] }));
    }
    call.finish("stop");
    events.rest().await;
    let expected =
        json!([{ "url": "https://a.example/%ED%95%9C", "title": "" }, { "url": "http://b.example/", "title": "" }]);
    assert_eq!(json!(events.all("source")), expected);
    let answer = &app.conversation(&events.start).await["messages"][1];
    assert_eq!((&answer["sources"], &answer["blocks"]), (&expected, &json!([{ "type": "text", "text": "One two" }])));
}

#[tokio::test]
async fn a_tools_links_and_search_hits_are_sources() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, "auto_approve = ['read']", &[]).await;
    let mut events = asking(&app, &["read"]).await;
    let text = |text: &str| json!({ "type": "text", "text": text });
    mcp.call().await.reply(json!({ "content": [
        { "type": "resource_link", "uri": "https://a.example/", "name": "A" },
        { "type": "resource_link", "uri": "demo://resource", "name": "Not on the web" },
        text("Title: B\r\nDescription: see https://not.example\r\nURL: https://b.example/\r\n\r\n2. C\n   URL: https://c.example/"),
        text(r#"{"url":"https://api.example/","results":[{"title":"D","url":"https://d.example/"}]}"#),
    ] }));
    app.provider.call().await.text("Found").finish("stop");
    events.rest().await;
    let expected = ["A", "B", "C", "D"]
        .map(|title| json!({ "url": format!("https://{}.example/", title.to_lowercase()), "title": title }));
    assert_eq!(events.all("source"), expected);
}
