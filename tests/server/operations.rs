//! Metrics, logs, TLS, the doctor, and a full disk.

use std::path::Path;

use brooklet::chat::team::OWNER;
use brooklet::chat::{FileInfo, FileKind};
use brooklet::store::StoredFile;
use futures_util::future::join_all;
use reqwest::{Certificate, Method, Version};
use serde_json::{Value, json};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Executor};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::harness::{App, Client, Events, Home, KEY, TOKEN, hello, pause, soon, until};

#[tokio::test]
async fn metrics_count_endings_tokens_and_cost_and_are_closed_to_strangers() {
    let app = App::with_file(
        "[models.'openai:first']\nprice = { input = 1000, output = 2000 }",
        &[("BROOKLET_METRICS_TOKEN", "m")],
    )
    .await;
    let (mut events, mut call) = app.ask(hello()).await;
    call.text("Hi").usage(100, 200).finish("stop");
    events.rest().await;
    let (_running, _call) = app.ask(hello()).await;
    until(async || app.server.app.generations.running_count() == 1).await;

    let scrape =
        |token| app.stranger(Method::GET, "/metrics").header("host", "brooklet:3000").bearer_auth(token).send();
    let text = scrape("m").await.unwrap().text().await.unwrap();
    for line in [
        "brooklet_running_answers 1",
        r#"brooklet_answers_total{connection="openai",status="complete",ended_by="model"} 1"#,
        r#"brooklet_tokens_total{connection="openai",kind="output"} 200"#,
        r#"brooklet_cost_usd_total{connection="openai"} 0.5"#,
        r#"brooklet_ttft_seconds_count{connection="openai"} 1"#,
    ] {
        assert!(text.lines().any(|found| found == line), "{line} in {text}");
    }
    assert_eq!([scrape("x").await.unwrap().status(), scrape(TOKEN).await.unwrap().status()], [401, 403]);
    assert_eq!(app.get("/metrics").await.status(), 200);
    assert_eq!(app.stranger(Method::GET, "/api/conversations").bearer_auth("m").send().await.unwrap().status(), 401);
}

#[tokio::test]
async fn json_logs_tie_an_answer_to_its_request_and_hold_no_secret() {
    for (proxies, believes) in [("", false), ("127.0.0.1", true)] {
        let home = Home::new().await;
        let mut child =
            home.command(&[("BROOKLET_LOG_FORMAT", "json"), ("BROOKLET_TRUSTED_PROXIES", proxies)]).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
        let mut line = async || {
            let line = soon(log.next_line()).await.unwrap().unwrap();
            assert!(["canary", KEY, TOKEN].iter().all(|secret| !line.contains(secret)), "{line}");
            serde_json::from_str::<Value>(&line).unwrap()
        };
        let client = Client::new(&format!("http://{}", line().await["addr"].as_str().unwrap()));
        client.get("/s/canary?canary").await;
        assert_eq!(line().await["route"], "/s/{token}");

        let request = client
            .owner(Method::POST, "/api/chat/stream")
            .header("x-request-id", "given")
            .header("x-forwarded-for", "192.0.2.1");
        let response = request.json(&json!({ "message": "canary" })).send().await.unwrap();
        home.provider.call().await.text("canary").finish("stop");
        let (id, lines) = (response.headers()["x-request-id"].to_str().unwrap(), [line().await, line().await]);
        assert_eq!([&lines[0]["message"], &lines[1]["message"], &lines[1]["ended_by"]], ["request", "answer", "model"]);
        assert_eq!(lines.each_ref().map(|line| &line["span"]["request_id"]), [id; 2]);
        assert_eq!([id == "given", lines[0]["client"] == "192.0.2.1"], [believes; 2]);
    }
}

async fn make_certificate(folder: &Path) -> Certificate {
    let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key.pem -out cert.pem \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert!(
        Command::new("openssl")
            .args(arguments.split_whitespace())
            .current_dir(folder)
            .output()
            .await
            .unwrap()
            .status
            .success()
    );
    Certificate::from_pem(&std::fs::read(folder.join("cert.pem")).unwrap()).unwrap()
}

#[tokio::test]
async fn tls_streams_over_http2_and_takes_up_a_renewed_certificate() {
    let home = Home::new().await;
    let settings =
        [("BROOKLET_TLS_CERT", "cert.pem"), ("BROOKLET_TLS_KEY", "key.pem"), ("BROOKLET_HEARTBEAT", "100ms")];
    assert!(home.run(&settings, &[]).await.1.contains("BROOKLET_TLS_CERT"));
    let first = make_certificate(home.data.path()).await;
    let process = home.serve(&settings).await;
    let (url, trusting) =
        (&process.client.url, |root| reqwest::Client::builder().no_proxy().tls_certs_only([root]).build().unwrap());
    let _silent = tokio::net::TcpStream::connect(url.trim_prefix("https://")).await.unwrap();

    let request = trusting(first).post(format!("{url}/api/chat/stream")).header("origin", url).bearer_auth(TOKEN);
    let mut events = Events::new(soon(request.json(&hello()).send()).await.unwrap());
    assert_eq!(events.response.version(), Version::HTTP_2);
    let mut call = home.provider.call().await;
    call.text("Hi");
    events.until_text("Hi").await;

    let request = trusting(make_certificate(home.data.path()).await).post(format!("{url}/api/sign-in"));
    let response = request.json(&json!({ "token": process.link.split_once('#').unwrap().1 })).send().await.unwrap();
    assert!(response.headers()["set-cookie"].to_str().unwrap().contains("Secure"));
    let (is_well, said) = home.run(&[("SSL_CERT_FILE", "cert.pem")], &["doctor", url]).await;
    assert!(is_well && said.contains("over h2") && !said.contains("HTTP/1.1"), "{said}");
    call.finish("stop");
    assert_eq!(events.rest().await["status"], "complete");
}

#[tokio::test]
async fn the_doctor_names_each_part_that_fails_and_asks_no_model() {
    let home = Home::new().await;
    let (is_well, said) = home.run(&[], &["doctor"]).await;
    assert!(is_well && said.contains("unused") && said.contains("ok    Provider openai: 2 models"), "{said}");
    assert_eq!(std::fs::read_dir(home.data.path()).unwrap().count(), 0);

    let _process = home.serve(&[]).await;
    home.provider.serves("/v1/models", 401, json!({ "error": { "message": "no" } }));
    let settings =
        [("BROOKLET_OIDC_ISSUER", "ORIGIN"), ("BROOKLET_OIDC_CLIENT_ID", "a"), ("BROOKLET_OIDC_ALLOW", "@a")];
    let (is_well, said) = home.run(&settings, &["doctor"]).await;
    let lines = ["ok    Database", "FAIL  Provider openai", "OPENAI_API_KEY", "FAIL  OpenID Connect"];
    assert!(!is_well && lines.iter().all(|line| said.contains(line)) && !said.contains(KEY), "{said}");
    let gone = [
        ("BROOKLET_DATABASE_URL", "postgres://a:hunter2@localhost/b?host=/none"),
        ("BROOKLET_REDIS_URL", "redis+unix:///none?pass=hunter2"),
    ];
    let said = home.run(&gone, &["doctor"]).await.1;
    assert!(said.contains("FAIL  Database") && said.contains("FAIL  Redis") && !said.contains("hunter2"), "{said}");
    let (is_well, said) = home.run(&[], &["doctor", &home.provider.origin]).await;
    assert!(!is_well && said.contains("404"), "{said}");
    home.provider.assert_no_call();
}

/// A limit on the size of files stands in for a full disk, which only root could make.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn on_a_full_disk_no_answer_is_called_complete_and_all_is_stored_once_there_is_room() {
    use crate::harness::{Process, environment, refusal, reply};

    let home = Home::new().await;
    let mut command = Command::new("sh");
    command.args(["-c", "trap '' XFSZ; exec \"$0\"", env!("CARGO_BIN_EXE_brooklet")]).env_clear();
    command.envs(environment(&home.provider, &home.data, &[("BROOKLET_DATABASE_URL", "")]));
    command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::null()).kill_on_drop(true);
    let Process { client, child, .. } = Process::start(command).await;
    let limit = |bytes| {
        rlimit::prlimit(child.id().unwrap() as i32, rlimit::Resource::FSIZE, Some((bytes, rlimit::INFINITY)), None)
            .unwrap()
    };

    let (mut events, mut call) = (client.send(hello()).await, home.provider.call().await);
    limit(1);
    call.text("Whole").finish("stop");
    assert_eq!(events.until("error").await["code"], "storage_failed");
    assert_eq!(events.rest().await["status"], "failed");
    let (status, _, message) = refusal(client.post("/api/chat/stream", hello()).await).await;
    assert!(status == 503 && message.contains("disk space"), "{message}");
    assert_eq!(client.stored(&events.start).await, ["failed", "Whole"]);
    home.provider.assert_no_call();

    limit(rlimit::INFINITY);
    until(async || client.json("/api/usage").await[0]["answers"] == 1).await;
    let _next = client.send(reply(&events.start, "And?")).await;
    assert_eq!(home.provider.call().await.turns(), ["user: Hello", "assistant: Whole", "user: And?"]);
}

#[test]
fn each_deployment_gives_the_drain_its_time() {
    let drain = brooklet::config::Config::parse(&Default::default()).unwrap().drain.as_secs();
    let seconds = |file: &str, key: &str| {
        let text = std::fs::read_to_string(format!("{}/deploy/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        text.split_once(key).unwrap().1.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse::<u64>().unwrap()
    };
    let in_a_pod = seconds("kubernetes.yaml", "terminationGracePeriodSeconds: ")
        - seconds("kubernetes.yaml", "sleep: { seconds: ");
    for time in
        [seconds("brooklet.service", "TimeoutStopSec="), seconds("compose.yaml", "stop_grace_period: "), in_a_pod]
    {
        assert!(time >= drain + 5);
    }
}

#[tokio::test]
async fn past_its_limit_the_server_refuses_new_answers_and_the_running_ones_stay_whole() {
    let app = App::with(&[("BROOKLET_MAX_ANSWERS", "3")], |_| {}).await;
    let responses = join_all((0..20).map(|_| app.post("/api/chat/stream", hello()))).await;
    let (admitted, refused): (Vec<_>, Vec<_>) = responses.into_iter().partition(|response| response.status() == 200);
    assert!(refused.iter().all(|response| response.status() == 503 && response.headers()["retry-after"] == "2"));
    assert_eq!((admitted.len(), app.titles("").await.len()), (3, 3));
    for _ in 0..3 {
        app.provider.call().await.text("Whole").finish("stop");
    }
    for mut events in admitted.into_iter().map(Events::new) {
        assert_eq!((&events.rest().await["status"], &*events.text()), (&json!("complete"), "Whole"));
    }
    until(async || app.post("/api/chat/stream", hello()).await.status() == 200).await;
}

#[tokio::test]
async fn at_the_limit_a_repeat_joins_its_answer_and_a_comparison_begins_whole_or_not_at_all() {
    let app = App::with(&[("BROOKLET_MAX_ANSWERS", "2")], |_| {}).await;
    let request = json!({ "message": "Hello", "request_id": "r" });
    let first = app.send(request.clone()).await;
    let compare = json!({ "message": "Which?", "compare": [{ "model": "second" }] });
    assert_eq!(app.post("/api/chat/stream", compare).await.status(), 503);
    let _second = app.send(hello()).await;
    assert_eq!(app.send(request).await.start, first.start);
    assert_eq!(app.titles("").await, ["Hello", "Hello"]);
}

#[tokio::test]
async fn a_database_that_fails_for_a_moment_leaves_an_answer_complete() {
    let app = App::with(&[("BROOKLET_DATABASE_URL", "")], |_| {}).await;
    let (mut events, mut call) = app.ask(hello()).await;
    let file = SqliteConnectOptions::new().filename(app.data.path().join("brooklet.db"));
    let mut database = file.connect().await.unwrap();
    let fail = "CREATE TRIGGER failing BEFORE UPDATE ON messages BEGIN SELECT RAISE(ABORT, 'down'); END";
    database.execute(fail).await.unwrap();
    call.text("Whole").finish("stop");
    call.closed().await;
    pause(500).await;
    database.execute("DROP TRIGGER failing").await.unwrap();
    assert_eq!(events.rest().await["status"], "complete");
    assert_eq!(app.stored(&events.start).await, ["complete", "Whole"]);
}

#[tokio::test]
async fn a_proxys_second_try_starts_no_second_answer() {
    let app = App::start().await;
    for _ in 0..2 {
        app.owner(Method::POST, "/api/chat/stream")
            .header("brooklet-request-id", "a")
            .json(&hello())
            .send()
            .await
            .unwrap();
    }
    assert_eq!(app.titles("").await, ["Hello"]);
}

#[tokio::test]
async fn the_wal_shrinks_again_after_a_large_write() {
    let app = App::with(&[("BROOKLET_DATABASE_URL", "")], |_| {}).await;
    let size = || app.data.path().join("brooklet.db-wal").metadata().unwrap().len();
    let info =
        FileInfo { id: "f".into(), name: "f".into(), kind: FileKind::Other, bytes: 0, text_bytes: 0, pictures: 0 };
    let file = StoredFile { info, media_type: String::new(), data: vec![1; 20_000_000], text: String::new() };
    app.server.app.store.add_file(OWNER, file, None).await.unwrap();
    assert!(size() > 20_000_000);
    until(async || {
        app.exchange(hello(), "Hi").await;
        size() <= 8_000_000
    })
    .await;
}
