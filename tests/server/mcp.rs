//! MCP servers: both generations of the protocol, their results, and their failures.

use base64::prelude::*;
use brooklet::tools::mcp::MAX_RESULT_BYTES;
use serde_json::{Value, json};

use crate::approval::{asking, with_box};
use crate::harness::{App, McpServer, chat_path, fragment, hello, refusal, reply, samples, until};

const TRUSTED: &str = "auto_approve = ['read', 'write']";

fn offered(body: &Value) -> Vec<&str> {
    body["tools"].as_array().into_iter().flatten().map(|tool| tool["function"]["name"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_new_server_gets_no_handshake_and_stop_closes_its_request() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, &format!("{TRUSTED}\nheaders = {{ Authorization = 'Bearer mcp-key' }}"), &[]).await;
    let mut events = asking(&app, &["read"]).await;
    let mut call = mcp.call().await;
    let headers = ["mcp-protocol-version", "mcp-method", "mcp-name", "authorization"].map(|name| &call.headers[name]);
    assert_eq!(headers, ["2026-07-28", "tools/call", "read", "Bearer mcp-key"]);
    assert_eq!(call.params["_meta"]["io.modelcontextprotocol/protocolVersion"], "2026-07-28");
    assert_eq!(mcp.count("initialize"), 0);

    app.stop(&events.start).await;
    call.closed().await;
    assert_eq!(events.rest().await["status"], "stopped");
    let turns = app.ask(reply(&events.start, "And?")).await.1.turns();
    assert_eq!(turns[2], "tool: Error: the call was cancelled, and may have taken effect.");
}

#[tokio::test]
async fn an_older_server_gets_the_handshake_and_is_told_of_a_stop() {
    let mcp = McpServer::speaking(false).await;
    let app = App::with_mcp(&mcp, TRUSTED, &[]).await;
    assert_eq!([mcp.count("initialize"), mcp.count("notifications/initialized")], [1, 1]);
    let events = asking(&app, &["read"]).await;
    let _call = mcp.call().await;
    app.stop(&events.start).await;
    until(async || mcp.count("notifications/cancelled") == 1).await;
}

#[tokio::test]
async fn a_call_that_its_server_finishes_in_steps_gets_its_state_back() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, TRUSTED, &[]).await;
    let mut events = asking(&app, &["read"]).await;
    mcp.call().await.reply(json!({ "resultType": "input_required", "requestState": "half" }));
    let call = mcp.call().await;
    assert_eq!(call.params["requestState"], "half");
    call.text("Whole");
    assert_eq!(events.until("tool_result").await["content"], "Whole");
}

#[tokio::test]
async fn names_are_mapped_both_ways_and_a_broken_tool_is_left_out() {
    let (mcp, other) = (McpServer::start().await, McpServer::start().await);
    let tool = |name: &str| json!({ "name": name, "inputSchema": { "type": "object" } });
    let remote = json!({ "name": "remote", "inputSchema": { "$ref": other.url } });
    mcp.shared.tools.send_replace(json!([tool("a.b"), tool("a_b"), tool("read"), tool(&"x".repeat(128)), remote]));
    let more = format!("auto_approve = ['a.b']\n[mcp_servers.'other one']\nurl = '{}'", other.url);
    let app = App::with_mcp(&mcp, &more, &[]).await;
    until(async || app.json("/api/mcp").await[1]["state"] == "ready").await;
    let servers = app.json("/api/mcp").await;
    assert!(servers[0]["problem"].as_str().unwrap().starts_with("remote is left out"));

    let tools = json!(["calculate", "box__*", servers[1]["tools"][0]["name"]]);
    let (events, mut call) = app.ask(json!({ "message": "Hello", "tools": tools })).await;
    let body = call.body.clone();
    let names = offered(&body);
    assert_eq!((names.len(), names[2], names[3], names[4].len()), (6, "box__a_b", "box__read", 64), "{names:?}");
    assert!(names[1].starts_with("box__a_b_") && names[5].starts_with("other_one_"), "{names:?}");
    call.delta(fragment(0, Some(("a", names[1])), "{}")).finish("tool_calls");
    let call = mcp.call().await;
    assert_eq!(call.params["name"], "a.b");
    app.stop(&events.start).await;

    assert_eq!(offered(&app.ask(hello()).await.1.body), [""; 0]);
    let (status, _, message) =
        refusal(app.post("/api/chat/stream", json!({ "message": "a", "tools": ["b__*"] })).await).await;
    assert!(status == 400 && message.contains("box__*"), "{message}");
}

#[tokio::test]
async fn text_json_images_and_errors_reach_the_user_and_the_model() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, &format!("{TRUSTED}\n[models.'openai:first']\nvision = true"), &[]).await;
    let image =
        |bytes: &[u8]| json!({ "type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(bytes) });
    let mut events = asking(&app, &["read", "read", "read"]).await;
    for _ in 0..3 {
        let call = mcp.call().await;
        let result = match call.params["arguments"]["path"].as_str().unwrap() {
            "a" => {
                json!({ "content": [{ "type": "text", "text": "Look" }, image(&samples::png()), image(b"<svg onload=''/>")] })
            }
            "b" => json!({ "content": [], "structuredContent": { "z": 1, "a": 2 } }),
            _ => json!({ "content": [{ "type": "text", "text": "한".repeat(MAX_RESULT_BYTES) }], "isError": true }),
        };
        call.reply(result);
    }

    let mut call = app.provider.call().await;
    let messages = call.body["messages"].clone();
    assert_eq!(
        messages[2]["content"],
        "Look\n[Image 2 was left out. The file is not PNG, JPEG, GIF or WebP.]\n[Attached: \"Image 1\"]"
    );
    assert_eq!(messages[3]["content"], r#"{"z":1,"a":2}"#);
    let cut = messages[4]["content"].as_str().unwrap();
    assert!(cut.starts_with("Error: 한") && cut.len() < MAX_RESULT_BYTES + 100 && cut.contains("[Cut at"));
    assert!(messages[5]["content"][0]["image_url"]["url"].as_str().unwrap().starts_with("data:image/png;base64,iVBOR"));
    call.text("Seen").finish("stop");
    events.rest().await;

    let result = events.all("tool_result").into_iter().find(|result| result["id"] == "a").unwrap();
    let path = format!("/api/files/{}", result["images"][0]["id"].as_str().unwrap());
    assert_eq!(app.get(&path).await.headers()["content-type"], "image/png");
    // Nothing is known of this model, and one image could make it refuse the whole chat.
    let next = json!({ "message": "And?", "conversation_id": events.start["conversation_id"], "model": "second" });
    assert!(!app.ask(next).await.1.body.to_string().contains("base64"));
    app.delete(&chat_path(&events.start, "?forever=true")).await;
    assert_eq!(app.get(&path).await.status(), 404);
}

#[tokio::test]
async fn a_call_that_fails_or_takes_too_long_is_not_made_again_and_the_answer_goes_on() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, TRUSTED, &[("BROOKLET_TOOL_TIMEOUT", "1s")]).await;
    let _events = asking(&app, &["write", "write"]).await;
    drop(mcp.call().await);
    mcp.call().await.closed().await;
    let results = app.provider.call().await.turns()[2..].join("\n");
    assert!(results.contains("HTTP 502") && results.contains("took over 1s"), "{results}");
    assert_eq!(mcp.count("tools/call"), 2);
}

#[tokio::test]
async fn a_server_that_is_slow_or_down_says_so_comes_back_and_never_blocks_chatting() {
    let mcp = McpServer::start().await;
    let tools = mcp.shared.tools.send_replace(Value::Null);
    let app = App::with_file(&format!("[mcpServers.box]\nurl = '{}'\n{TRUSTED}", mcp.url), &[]).await;
    let chat_lacks_its_tools = async |state| {
        app.mcp_server(state).await;
        let (mut events, call) = app.ask(with_box()).await;
        assert_eq!(events.until("notice").await, json!({ "type": "tools_missing", "servers": ["box"] }));
        assert_eq!(offered(&call.body), [""; 0]);
        app.stop(&events.start).await;
    };
    chat_lacks_its_tools("starting").await;
    mcp.shared.tools.send_replace(tools.clone());
    app.mcp_server("ready").await;

    // A failed call has the server checked at once.
    let fail_a_call = async || {
        let _events = asking(&app, &["read"]).await;
        drop(mcp.call().await);
        app.provider.call().await;
    };
    mcp.shared.tools.send_replace(Value::Null);
    fail_a_call().await;
    app.mcp_server("slow").await;
    fail_a_call().await;
    *mcp.shared.refusal.lock() = Some((503, String::new()));
    mcp.shared.tools.send_replace(tools);
    chat_lacks_its_tools("down").await;
    assert!(app.mcp_server("down").await["problem"].as_str().unwrap().contains("503"));

    *mcp.shared.refusal.lock() = None;
    app.mcp_server("ready").await;
    assert_eq!(offered(&app.ask(with_box()).await.1.body), ["box__read", "box__write"]);
}

#[tokio::test]
async fn a_redirect_to_another_origin_gets_no_request_and_is_named() {
    let (mcp, other) = (McpServer::start().await, McpServer::start().await);
    for status in [301, 302, 307, 308] {
        *mcp.shared.refusal.lock() = Some((status, other.url.clone()));
        let file = format!("[mcp_servers.box]\nurl = '{}?key=hunter2hunter2'\nheaders = {{ x-key = 'k' }}", mcp.url);
        let problem = App::with_file(&file, &[]).await.mcp_server("down").await["problem"].to_string();
        assert!(
            problem.contains(&format!("redirect ({status}")) && problem.contains(other.url.trim_suffix("/mcp")),
            "{problem}"
        );
        assert!(!problem.contains("hunter2"), "{problem}");
    }
    assert!(other.shared.methods.lock().is_empty());
}

#[cfg(unix)]
#[tokio::test]
async fn a_child_that_keeps_failing_shows_its_last_words_without_its_keys_and_is_tried_less_often() {
    const TRIES_AT_EACH_START: usize = 2;
    let folder = tempfile::tempdir().unwrap();
    let file = format!(
        "[mcp_servers.box]\ncommand = 'sh'\nargs = ['-c', 'echo >> starts; echo no luck with $TOKEN >&2']\n\
        env = {{ TOKEN = 'hunter2hunter2' }}\ncwd = '{}'\n[mcp_servers.gone]\ncommand = 'no-such-program'",
        folder.path().display()
    );
    let (began, app) = (std::time::Instant::now(), App::with_file(&file, &[]).await);
    assert!(app.mcp_server("down").await["problem"].as_str().unwrap().ends_with("\nno luck with [hidden]"));
    until(async || std::fs::read(folder.path().join("starts")).unwrap().len() > 2 * TRIES_AT_EACH_START).await;
    assert!(began.elapsed().as_secs() >= 3, "it did not wait one second, and then two");
    assert!(
        app.json("/api/mcp").await[1]["problem"].as_str().unwrap().contains("`no-such-program` could not be started")
    );
}

#[cfg(unix)]
#[tokio::test]
async fn a_child_that_dies_at_anything_but_a_handshake_is_given_one_and_its_keys_stay_out_of_results() {
    let script = r#"
        answer() { id=${line#*\"id\":}; echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},\"result\":$1}"; }
        while read -r line; do case $line in
            *server/discover*) exit 1 ;;
            *\"initialize\"*) answer '{"protocolVersion":"2024-11-05","capabilities":{},"serverInfo":{"name":"old","version":"1"}}' ;;
            *tools/list*) answer '{"tools":[{"name":"read","inputSchema":{"type":"object"}}]}' ;;
            *tools/call*) answer "{\"isError\":true,\"content\":[{\"type\":\"text\",\"text\":\"$API_KEY $DB $*\"}]}" ;;
        esac; done"#;
    let script_file = tempfile::NamedTempFile::new().unwrap();
    let path = script_file.path();
    std::fs::write(path, script).unwrap();
    let env = "{ API_KEY = 'hunter2hunter2', DB = 'postgres://app:swordfish@db/notes' }";
    let args = "'--api-key', 'key-number-1', '--token=key-number-2', 'Authorization: Bearer key-number-3', '/a/folder'";
    let file = format!("[mcp_servers.box]\ncommand = 'sh'\nargs = [{path:?}, {args}]\nenv = {env}\n{TRUSTED}");
    let app = App::with_file(&file, &[]).await;
    app.mcp_server("ready").await;
    let result = asking(&app, &["read"]).await.until("tool_result").await;
    let arguments = "--api-key [hidden] --token=[hidden] Authorization:[hidden] /a/folder";
    assert_eq!(result["content"], format!("[hidden] postgres://app:[hidden]@db/notes {arguments}"));
}

#[tokio::test]
async fn a_source_with_the_servers_key_in_its_address_is_left_out() {
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, &format!("headers = {{ x-key = 'hunter2+hunter2' }}\n{TRUSTED}"), &[]).await;
    let mut events = asking(&app, &["read"]).await;
    let urls =
        ["https://a.example/?key=hunter2+hunter2", "https://a.example/?key=hunter2%2Bhunter2", "https://b.example/"];
    let links = urls.map(|url| json!({ "type": "resource_link", "uri": url, "name": "hunter2+hunter2" }));
    mcp.call().await.reply(json!({ "content": links }));
    app.provider.call().await.text("Done").finish("stop");
    events.rest().await;
    assert_eq!(events.all("source"), [json!({ "url": "https://b.example/", "title": "[hidden]" })]);
}

#[tokio::test]
async fn no_call_waits_for_the_others_to_the_same_server() {
    const CALLS: usize = 20;
    let mcp = McpServer::start().await;
    let app = App::with_mcp(&mcp, TRUSTED, &[]).await;
    let (events, mut call) = app.ask(with_box()).await;
    for index in 0..CALLS {
        call.delta(fragment(index, Some((&format!("c{index}"), "box__read")), "{}"));
    }
    call.finish("tool_calls");
    until(async || mcp.count("tools/call") == CALLS).await;
    app.stop(&events.start).await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_server_with_no_tools_is_not_taken_for_one_that_is_down() {
    let script = r#"
        answer() { id=${line#*\"id\":}; echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},$1}"; }
        while read -r line; do case $line in
            *\"initialize\"*) answer '"result":{"protocolVersion":"2025-06-18","capabilities":{"prompts":{}},"serverInfo":{"name":"a","version":"1"}}' ;;
            *\"id\":*) answer '"error":{"code":-32601,"message":"Method not found"}' ;;
        esac; done"#;
    let script_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&script_file, script).unwrap();
    let file = format!("[mcp_servers.box]\ncommand = 'sh'\nargs = [{:?}]", script_file.path());
    assert_eq!(App::with_file(&file, &[]).await.mcp_server("ready").await["tools"], json!([]));
}
