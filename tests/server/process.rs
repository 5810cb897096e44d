//! The `brooklet` binary itself: its output, its log, signals and crashes.

#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use brooklet::config::SETTINGS;
use reqwest::Method;
use serde_json::json;
use tokio::process::Command;

use crate::harness::{Events, Home, KEY, McpServer, Process, TOKEN, fragment, hello, pause, refusal, reply, soon};

#[tokio::test]
async fn the_printed_links_sign_in_and_the_data_is_private() {
    let home = Home::new().await;
    let folder = home.data.path().join("new/folder");
    let settings = [("BROOKLET_DATA_DIR", folder.to_str().unwrap())];
    assert_eq!(home.command(&settings).arg("link").output().await.unwrap().status.code(), Some(1));
    let process = home.serve(&settings).await;
    let fresh = String::from_utf8(home.command(&settings).arg("link").output().await.unwrap().stdout).unwrap();
    for link in [&*process.link, fresh.trim()] {
        let request = process.client.stranger(Method::POST, "/api/sign-in");
        let response = request.json(&json!({ "token": link.split_once('#').unwrap().1 })).send().await;
        assert_eq!(response.unwrap().status(), 204);
    }
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o077, 0);
}

#[tokio::test]
async fn the_data_folder_may_lie_behind_a_symbolic_link() {
    let home = Home::new().await;
    std::fs::create_dir_all(home.data.path().join("far/away")).unwrap();
    std::os::unix::fs::symlink("far/away", home.data.path().join("link")).unwrap();
    let process = home.serve(&[("BROOKLET_DATA_DIR", "link/../data"), ("BROOKLET_DATABASE_URL", "")]).await;
    assert_eq!(process.client.get("/api/conversations").await.status(), 200);
    assert!(home.data.path().join("far/data/brooklet.db").exists());
}

/// The exit status, stdout and stderr.
async fn outcome(command: &mut Command) -> (i32, String, String) {
    // `output` would replace a stdout that the test has chosen.
    let output = soon(command.spawn().unwrap().wait_with_output()).await.unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

#[tokio::test]
async fn a_start_that_cannot_work_names_the_cause_and_the_fix() {
    let home = Home::new().await;
    let process = home.serve(&[]).await;
    for (name, text) in [("name.toml", "grase = '1s'"), ("value.toml", "grace = 'soon'")] {
        std::fs::write(home.data.path().join(name), text).unwrap();
    }
    let busy = [("BROOKLET_ADDR", process.client.url.trim_prefix("http://"))];
    // Permissions would not stop root, and a file in the way does.
    let unwritable = [("BROOKLET_DATA_DIR", "name.toml/data"), ("BROOKLET_DATABASE_URL", "")];
    for (settings, arguments, status, cause, fix) in [
        (&busy[..], "", 1, "in use", "Set BROOKLET_ADDR"),
        (&unwritable, "", 1, "cannot write to name.toml/data", "Set BROOKLET_DATA_DIR"),
        (&[], "serve", 1, "another Brooklet is serving", "Stop it"),
        (&[("BROOKLET_GRASE", "1s")], "", 2, "BROOKLET_GRASE", "BROOKLET_GRACE?"),
        (&[("BROOKLET_GRACE", "soon")], "", 2, "BROOKLET_GRACE", "such as 15s"),
        (&[], "--config name.toml", 2, "`grase` in name.toml", "grace?"),
        (&[], "--config value.toml", 2, "`grace` in value.toml", "such as 15s"),
        (&[], "--config none.toml", 2, "none.toml: No such file", "--config"),
        (&[], "--grase 1s", 2, "--grase", "--grace"),
        (&[], "--grace soon user list", 2, "--grace", "such as 15s"),
        (&[], "user list --grace soon", 2, "--grace", "such as 15s"),
        (&[], "--token-file none", 2, "--token-file: No such file", "Check its path"),
        (&[], "lnk", 2, "'lnk'", "'link'"),
        (&[], "doctor localhost", 2, "'localhost'", "http://"),
        (&[], "completions csh", 2, "'csh'", "zsh"),
    ] {
        let (ended, printed, said) = outcome(home.command(settings).args(arguments.split_whitespace())).await;
        assert!(ended == status && printed.is_empty() && said.contains(cause) && said.contains(fix), "{ended}: {said}");
    }
}

#[tokio::test]
async fn help_version_and_completions_go_to_stdout_whatever_the_settings() {
    let home = Home::new().await;
    let printed = async |arguments: &[&str]| {
        let (status, printed, said) = outcome(home.command(&[("BROOKLET_GRACE", "soon")]).args(arguments)).await;
        assert_eq!((status, &*said), (0, ""));
        printed
    };
    assert_eq!(printed(&["--version"]).await, format!("brooklet {}\n", env!("CARGO_PKG_VERSION")));
    let (all, one) = (printed(&["--help"]).await, printed(&["user", "invite", "--help"]).await);
    assert!(SETTINGS.iter().all(|setting| all.contains(setting.name)), "{all}");
    assert!(one.contains("--admin") && !one.contains("--grace"), "{one}");
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = printed(&["completions", shell]).await;
        assert!(script.contains("reset-password") && script.contains("data-dir"), "{shell}");
        assert!(!script.contains("read-file"), "{shell}");
    }
}

#[tokio::test]
async fn a_closed_pipe_changes_no_commands_status() {
    let home = Home::new().await;
    let _process = home.serve(&[]).await;
    let closed = || std::io::pipe().unwrap().1;
    for arguments in ["--help", "completions bash", "link", "user list", "doctor", "backup", "export"] {
        let (status, _, said) = outcome(home.command(&[]).args(arguments.split(' ')).stdout(closed())).await;
        assert_eq!((status, &*said), (0, ""), "{arguments}");
    }
    assert_eq!(outcome(home.command(&[]).args(["import", "none.zip"]).stderr(closed())).await.0, 1);
}

#[tokio::test]
async fn each_answer_gets_one_log_line_with_how_it_ended_and_no_text_or_key() {
    let home = Home::new().await;
    let process = home.serve(&[("BROOKLET_GRACE", "500ms")]).await;
    let endings = ["model", "error", "stop", "no_viewer"];
    for ending in endings {
        let mut events = process.client.send(json!({ "message": "canary", "model": "m\nforged" })).await;
        let mut call = home.provider.call().await;
        call.delta(json!({ "reasoning": "canary" })).text("canary").text("!");
        events.until_text("canary!").await;
        let start = events.start.clone();
        match ending {
            "model" => call.usage(1, 2).finish("stop"),
            "error" => drop(call.data(json!({ "error": { "message": "canary" } }))),
            "stop" => process.client.stop(&start).await,
            _ => drop(events),
        }
        process.client.ended(&start).await;
    }
    process.terminate().await;
    let log = process.exits_cleanly().await;
    assert!(["canary", KEY, TOKEN, "\nforged"].iter().all(|secret| !log.contains(secret)), "{log}");
    let lines: Vec<_> = log.lines().filter(|line| line.contains("ended_by=")).collect();
    assert_eq!(lines.len(), endings.len(), "{log}");
    for (line, ending) in lines.iter().zip(endings) {
        let (ended_by, estimated) = (format!("ended_by={ending} "), format!("estimated={}", ending != "model"));
        let fields =
            ["ttft_ms=", "elapsed_ms=", " chunks=", "content_chunks=2 reasoning_chunks=1", &ended_by, &estimated];
        assert!(fields.iter().all(|field| line.contains(field)), "{line}");
    }
}

#[tokio::test]
async fn sigterm_refuses_new_answers_drains_running_ones_and_interrupts_the_rest() {
    let home = Home::new().await;
    let process = home.serve(&[("BROOKLET_DRAIN", "3s")]).await;
    let (mut quick, mut quick_call) = (process.client.send(hello()).await, home.provider.call().await);
    let (mut slow, mut slow_call) = (process.client.send(hello()).await, home.provider.call().await);
    slow_call.text("Half");
    process.terminate().await;
    soon(async { while process.client.get("/readyz").await.status() == 200 {} }).await;
    assert_eq!(process.client.get("/healthz").await.status(), 200);
    assert_eq!(refusal(process.client.post("/api/chat/stream", hello()).await).await.0, 503);

    quick_call.text("Whole").finish("stop");
    assert_eq!(quick.rest().await["status"], "complete");
    assert_eq!(slow.rest().await["status"], "interrupted");
    assert!(process.exits_cleanly().await.contains("ended_by=shutdown"));
    let again = home.serve(&[]).await;
    assert_eq!(again.client.stored(&quick.start).await, ["complete", "Whole"]);
    assert_eq!(again.client.stored(&slow.start).await, ["interrupted", "Half"]);
}

#[tokio::test]
async fn after_kill_9_the_answer_is_interrupted_and_the_chat_goes_on_from_it() {
    let home = Home::new().await;
    let mut process = home.serve(&[]).await;
    let (mut events, mut call) = (process.client.send(hello()).await, home.provider.call().await);
    call.text("Saved");
    pause(2500).await;
    call.text(" and perhaps not");
    events.until_text("Saved and perhaps not").await;
    let acknowledged = process.client.send(json!({ "message": "Just sent" })).await;
    let _unanswered = home.provider.call().await;
    process.child.kill().await.unwrap();

    let Process { client, child: _child, .. } = home.serve(&[]).await;
    let [status, text] = client.stored(&events.start).await;
    assert!(status == "interrupted" && text.starts_with("Saved"), "{status}: {text}");
    assert_eq!(client.conversation(&acknowledged.start).await["messages"][0]["text"], "Just sent");
    let mut resumed = Events::new(client.resume(&events.start, &events.last_id()).await);
    assert_eq!((&resumed.rest().await["status"], &*resumed.outline()), (&json!("interrupted"), "done"));

    let _next = client.send(reply(&events.start, "go on")).await;
    assert_eq!(home.provider.call().await.turns(), ["user: Hello", &format!("assistant: {text}"), "user: go on"]);
}

#[tokio::test]
async fn after_a_crash_a_call_that_had_begun_is_known_and_is_not_made_again() {
    let (home, mcp) = (Home::new().await, McpServer::start().await);
    let servers = json!({ "mcpServers": { "box": { "type": "http", "url": mcp.url, "alwaysAllow": ["write"] } } });
    std::fs::write(home.data.path().join("mcp.json"), servers.to_string()).unwrap();
    let settings = [("BROOKLET_MCP_CONFIG", "mcp.json")];
    let mut process = home.serve(&settings).await;
    process.client.mcp_server("ready").await;
    let start = process.client.send(json!({ "message": "Hello", "tools": ["box__write"] })).await.start;
    home.provider.call().await.delta(fragment(0, Some(("a", "box__write")), "{}")).finish("tool_calls");
    let _call = mcp.call().await;
    process.child.kill().await.unwrap();

    let process = home.serve(&settings).await;
    assert_eq!(process.client.stored(&start).await[0], "interrupted");
    process.client.decide(&start, "a", "once").await;
    let _events = process.client.send(reply(&start, "And?")).await;
    assert!(home.provider.call().await.turns()[2].contains("may have taken effect"));
    assert_eq!(mcp.count("tools/call"), 1);
}

#[tokio::test]
async fn the_commands_import_and_export_beside_a_running_server() {
    let (home, other) = (Home::new().await, Home::new().await);
    let process = home.serve(&[]).await;
    let export =
        json!([{ "uuid": "a", "chat_messages": [{ "sender": "human", "text": "Needle" }] }, { "title": "Bad" }]);
    std::fs::write(home.data.path().join("in.json"), export.to_string()).unwrap();
    let report = "1 imported, 0 updated, 0 already there, 1 skipped.\n  Chat 2 Bad: it has no messages in a form that Brooklet knows.\n";
    let page = json!({ "answers": [], "follow": true, "version": "" });
    let mut feed = Events::new(process.client.post("/api/pages/p/feed", page).await);
    feed.until("changed").await;
    assert_eq!(home.run(&[], &["import", "in.json"]).await, (true, report.into()));
    let chat = process.client.json("/api/conversations").await["conversations"][0]["id"].take();
    assert_eq!(feed.until("changed").await, json!([chat]));
    assert_eq!(process.client.titles("q=needle").await, ["Needle"]);

    let archive = home.data.path().join("out.zip");
    assert!(home.run(&[], &["export", "out.zip"]).await.0);
    assert_eq!(archive.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(other.run(&[], &["import", archive.to_str().unwrap()]).await.1.starts_with("1 imported"));
    for (arguments, why) in
        [(["export", "out.zip"], "exists already"), (["import", "none.zip"], "cannot read none.zip")]
    {
        let (succeeded, said) = home.run(&[], &arguments).await;
        assert!(!succeeded && said.contains(why), "{said}");
    }
}
