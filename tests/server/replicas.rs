//! Two processes on one PostgreSQL and one Redis. `end2end/tests/replicas.spec.js` puts nginx in front.

#![cfg(unix)]

use serde_json::{Value, json};

use crate::allowances::{check_budget_holds, flood};
use crate::harness::databases::{has_postgres, postgres_for, psql};
use crate::harness::redis::Redis;
use crate::harness::{
    Call, Client, Events, Home, McpServer, Process, chat_path, fragment, hello, pause, refusal, reply, until,
};

struct Pair {
    home: Home,
    redis: Redis,
    a: Process,
    b: Process,
}

impl Pair {
    /// They start, and so migrate, at the same moment. `None` without PostgreSQL.
    async fn start(settings: &[(&str, &str)]) -> Option<Self> {
        has_postgres().then_some(())?;
        let (home, redis) = (Home::new().await, Redis::new().await);
        let settings = [settings, &[("BROOKLET_REDIS_URL", &redis.url)]].concat();
        let [a, b] = [(); 2].map(|()| Process::start(home.command(&settings)));
        let (a, b) = tokio::join!(a, b);
        Some(Self { home, redis, a, b })
    }

    /// An answer that `a` is writing and only `b` has a viewer of, with the text "One".
    async fn crossed(&self) -> (Events, Call) {
        let (start, mut call) = (self.a.client.send(hello()).await.start, self.home.provider.call().await);
        call.text("One");
        let mut events = watch(&self.b.client, &start).await;
        events.until_text("One").await;
        (events, call)
    }

    fn sql(&self, sql: &str) -> String {
        psql(&postgres_for(&self.home.data).unwrap(), sql)
    }
}

async fn watch(client: &Client, start: &Value) -> Events {
    let mut events = Events::new(client.resume(start, "").await);
    events.start = events.until("start").await;
    events
}

#[tokio::test]
async fn resume_stop_and_the_next_turn_cross() {
    let Some(pair) = Pair::start(&[]).await else { return };
    let (mut events, mut call) = pair.crossed().await;
    let mut resumed = Events::new(pair.b.client.resume(&events.start, &events.last_id()).await);
    call.delta(json!({ "reasoning": "hidden" })).text(" two");
    resumed.until_text(" two").await;
    assert_eq!(pair.b.client.stored(&events.start).await, ["streaming", "One two"]);
    assert_eq!(pair.b.client.post("/api/chat/stream", reply(&events.start, "Next")).await.status(), 409);

    pair.b.client.stop(&events.start).await;
    call.closed().await;
    assert_eq!(
        (&events.rest().await["status"], &*events.outline()),
        (&json!("stopped"), "start delta thinking delta done")
    );
    assert!(!String::from_utf8_lossy(&events.raw).contains("hidden"));
    let next = pair.b.client.send(reply(&events.start, "Next")).await;
    let call = pair.home.provider.call().await;
    assert_eq!(call.turns(), ["user: Hello", "assistant: One two", "user: Next"]);
    pair.a.client.delete(&chat_path(&next.start, "?forever=true")).await;
    call.closed().await;
}

#[tokio::test]
async fn a_viewer_or_a_page_on_the_other_replica_keeps_an_answer_going_until_it_leaves() {
    let Some(pair) = Pair::start(&[("BROOKLET_GRACE", "1s")]).await else { return };
    let ((events, watched), (held, call)) = (pair.crossed().await, pair.crossed().await);
    let subscription = json!({ "answers": [{ "id": held.start["message_id"], "last_event_id": "" }], "follow": false });
    pair.b.client.post("/api/pages/p/feed", subscription).await.text().await.unwrap();
    drop(held);
    pause(6000).await;
    assert!(!watched.is_closed() && !call.is_closed());

    let start = events.start.clone();
    drop(events);
    watched.closed().await;
    assert_eq!(pair.b.client.ended(&start).await, ["interrupted", "One"]);
    pair.b.client.post("/api/pages/p/leave", json!({})).await;
    call.closed().await;
}

#[tokio::test]
async fn an_approval_crosses_and_the_first_decision_stands() {
    let (mcp, file) = (McpServer::start().await, tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, json!({ "mcpServers": { "box": { "url": mcp.url } } }).to_string()).unwrap();
    let Some(Pair { a, b, home, redis: _redis }) =
        Pair::start(&[("BROOKLET_MCP_CONFIG", file.path().to_str().unwrap())]).await
    else {
        return;
    };
    a.client.mcp_server("ready").await;
    let mut events = a.client.send(json!({ "message": "Hello", "tools": ["box__write"] })).await;
    home.provider.call().await.delta(fragment(0, Some(("a", "box__write")), "{}")).finish("tool_calls");
    while events.until("tool_call").await["status"] != "needs_approval" {}
    for (client, decision, status) in [(&b, "once", 204), (&b, "once", 204), (&b, "refuse", 409), (&a, "refuse", 409)] {
        assert_eq!(client.client.decide(&events.start, "a", decision).await, status);
    }
    let _call = mcp.call().await;
    assert_eq!(mcp.count("tools/call"), 1);
}

#[tokio::test]
async fn chats_imports_connections_and_disabling_cross() {
    let Some(Pair { a, b, home, redis: _redis }) = Pair::start(&[("BROOKLET_SECRET", &"s".repeat(32))]).await else {
        return;
    };
    let page = |version: &str, follow| json!({ "answers": [], "follow": follow, "version": version });
    let mut feed = Events::new(b.client.post("/api/pages/p/feed", page("", true)).await);
    feed.until("changed").await;
    let start = a.client.send(hello()).await.start;
    let _call = home.provider.call().await;
    assert_eq!(feed.until("changed").await, json!([start["conversation_id"]]));
    assert_eq!(Events::new(a.client.post("/api/pages/p/feed", page(&feed.last_id(), false)).await).next().await, None);

    let report = a
        .client
        .import(json!([{ "uuid": "a", "chat_messages": [{ "sender": "human", "text": "x" }] }]).to_string())
        .await;
    assert_eq!(b.client.json("/api/import").await, report);
    assert_eq!(
        refusal(b.client.post("/api/chat/stream", json!({ "message": "x", "temporary": true })).await).await.0,
        403
    );

    a.client
        .post("/api/connections", json!({ "preset": "standard", "url": home.provider.url, "key": "k" }))
        .await
        .error_for_status()
        .unwrap();
    until(async || b.client.json("/api/connections").await["connections"][1]["has_key"] == true).await;
    b.client.delete("/api/connections/standard").await;
    until(async || a.client.json("/api/connections").await["connections"][1].is_null()).await;

    let person = a.client.person("p", "member").await;
    let (_events, call) = (person.send(hello()).await, home.provider.call().await);
    b.client.delete(&person.path("")).await;
    call.closed().await;
}

#[tokio::test]
async fn limits_and_budgets_hold_across_replicas() {
    let Some(Pair { a, b, home, redis: _redis }) = Pair::start(&[]).await else { return };
    let person = a.client.member("p", json!({ "budget": 1000 })).await;
    check_budget_holds(&home.provider, &[&person, &person.at(&b.client)]).await;
    for limit in ["requests_per_minute", "answers_at_once"] {
        let person = a.client.member(limit, json!({ limit: 3 })).await;
        assert_eq!(flood(&[&person, &person.at(&b.client)]).await.len(), 3);
    }
}

#[tokio::test]
async fn after_kill_9_the_other_ends_the_answer_and_its_claim_still_counts() {
    let Some(mut pair) = Pair::start(&[]).await else { return };
    let person = pair.a.client.member("p", json!({ "budget": 400, "answers_at_once": 1 })).await;
    let (own, mut call) = (person.send(hello()).await, pair.home.provider.call().await);
    call.text("Saved");
    until(async || pair.sql("SELECT COUNT(*) FROM pieces") == "1\n").await;
    pair.a.child.kill().await.unwrap();

    let person = person.at(&pair.b.client);
    let mut events = watch(&person, &own.start).await;
    assert_eq!((&events.rest().await["status"], &*events.text()), (&json!("interrupted"), "Saved"));
    let spent = person.json("/api/account").await["spent"].take();
    assert!(spent["input_tokens"].as_u64().unwrap() > 0 && spent["output_tokens"] == 2, "{spent}");
    let _next = person.send(reply(&own.start, "go on")).await;
    assert_eq!(pair.home.provider.call().await.turns(), ["user: Hello", "assistant: Saved", "user: go on"]);
}

#[tokio::test]
async fn a_replica_that_was_frozen_past_its_lease_gives_its_answers_up() {
    let Some(pair) = Pair::start(&[("BROOKLET_GRACE", "1h")]).await else { return };
    let ((mut events, call), (mut other, mut ending)) = (pair.crossed().await, pair.crossed().await);
    let mut own = watch(&pair.a.client, &other.start).await;
    pair.a.signal("STOP").await;
    assert_eq!([&events.rest().await["status"], &other.rest().await["status"]], ["interrupted"; 2]);
    ending.text(" two").usage(1000, 2000).finish("stop");
    pair.a.signal("CONT").await;
    call.closed().await;
    // It may get to read the rest before it learns of its lease.
    assert_eq!(own.rest().await["status"], "interrupted");
    assert_eq!(pair.b.client.stored(&other.start).await, ["interrupted", &*own.text()]);
    let usage = pair.b.client.json("/api/usage").await[0].take();
    assert!(usage["answers"] == 2 && usage["input_tokens"] != 0, "{usage}");
    pair.crossed().await;
}

#[tokio::test]
async fn while_redis_is_down_text_and_stop_go_through_the_database_and_afterwards_nothing_is_missing() {
    let Some(mut pair) = Pair::start(&[("BROOKLET_GRACE", "3s")]).await else { return };
    let ((mut events, mut call), (mut other, stopped)) = (pair.crossed().await, pair.crossed().await);
    pair.redis.kill().await;
    call.text(" two");
    events.until_text("One two").await;
    pair.b.client.stop(&other.start).await;
    stopped.closed().await;
    assert_eq!(other.rest().await["status"], "stopped");
    pause(5000).await;

    pair.redis.start().await;
    for _ in 0..100 {
        call.text("!");
        pause(20).await;
    }
    call.finish("stop");
    assert_eq!(
        (&events.rest().await["status"], events.text()),
        (&json!("complete"), format!("One two{}", "!".repeat(100)))
    );
}

#[tokio::test]
async fn dropped_connections_are_replaced_and_an_outage_is_never_a_false_complete() {
    let Some(pair) = Pair::start(&[]).await else { return };
    let (server, name) =
        (std::env::var("TEST_POSTGRES_URL").unwrap(), pair.sql("SELECT current_database()").trim().to_owned());
    let drop_connections = || {
        psql(&server, &format!("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"))
    };
    let allow = |is_allowed: bool| psql(&server, &format!("ALTER DATABASE \"{name}\" ALLOW_CONNECTIONS {is_allowed}"));
    let (mut events, mut call) = pair.crossed().await;
    drop_connections();
    call.text(" two").finish("stop");
    assert_eq!(events.rest().await["status"], "complete");
    assert_eq!(pair.b.client.stored(&events.start).await, ["complete", "One two"]);

    let ((mut events, mut call), (mut lasting, mut later)) = (pair.crossed().await, pair.crossed().await);
    allow(false);
    drop_connections();
    call.text(" two").finish("stop");
    assert_eq!(
        (&events.until("error").await["code"], &events.rest().await["status"]),
        (&json!("storage_failed"), &json!("failed"))
    );
    assert_eq!(refusal(pair.b.client.post("/api/chat/stream", hello()).await).await.1, "storage_failed");
    // Past every lease.
    pause(11_000).await;
    allow(true);
    until(async || {
        pair.sql("SELECT COUNT(*) FROM messages WHERE status = 'failed' AND parts LIKE '%One two%'") == "1\n"
    })
    .await;
    pause(5000).await;
    later.text(" two").finish("stop");
    assert_eq!((&lasting.rest().await["status"], &*lasting.text()), (&json!("complete"), "One two"));
}

#[tokio::test]
async fn a_redis_that_is_full_ends_no_answer_that_is_watched() {
    let Some(pair) = Pair::start(&[("BROOKLET_GRACE", "3s")]).await else { return };
    let (mut events, mut call) = pair.crossed().await;
    let mut redis = redis::Client::open(&*pair.redis.url).unwrap().get_multiplexed_async_connection().await.unwrap();
    redis::cmd("CONFIG").arg(("SET", "maxmemory", 1)).exec_async(&mut redis).await.unwrap();
    pause(9000).await;
    call.text(" two").finish("stop");
    assert_eq!((&events.rest().await["status"], &*events.text()), (&json!("complete"), "One two"));
}

#[tokio::test]
async fn a_replica_does_not_join_a_server_that_has_no_redis() {
    if has_postgres() {
        let (home, redis) = (Home::new().await, Redis::new().await);
        let _alone = home.serve(&[]).await;
        assert!(home.run(&[("BROOKLET_REDIS_URL", &redis.url)], &[]).await.1.contains("BROOKLET_REDIS_URL for both"));
    }
}

#[tokio::test]
async fn connections_that_go_silent_are_replaced() {
    let Some(pair) = Pair::start(&[]).await else { return };
    let (mut events, mut call) = pair.crossed().await;
    // So that none is frozen while it has the lock for writing, which no network fault would do.
    until(async || pair.sql("SELECT COUNT(*) FROM pieces") == "1\n").await;
    let idle = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle'";
    let signal =
        |name: &str, pids: &str| std::process::Command::new("kill").arg(name).args(pids.lines()).status().unwrap();
    let frozen = std::mem::DropGuard::new(pair.sql(idle), |pids| _ = signal("-CONT", &pids));
    signal("-STOP", &frozen);
    call.text(" two").finish("stop");
    assert_eq!((&events.rest().await["status"], &*events.text()), (&json!("complete"), "One two"));
}

#[tokio::test]
async fn reads_that_get_no_reply_fail_and_give_their_connections_up() {
    let Some(pair) = Pair::start(&[]).await else { return };
    let (url, read) =
        (postgres_for(&pair.home.data).unwrap(), async || pair.a.client.get("/api/shares").await.status());
    let mut holder = tokio::process::Command::new("psql");
    holder.args([&url, "-c", "BEGIN; LOCK shares; SELECT pg_sleep(600)"]).stderr(std::process::Stdio::null());
    let _holder = holder.kill_on_drop(true).spawn().unwrap();
    let sleeper = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    until(async || pair.sql(&format!("SELECT COUNT(*) {sleeper}")) == "1\n").await;
    // More than there are connections, all of which still wait in the database afterwards.
    assert_eq!(futures_util::future::join_all((0..12).map(|_| read())).await, [503; 12]);
    assert_eq!(pair.a.client.get("/api/conversations").await.status(), 200);
    pair.sql(&format!("SELECT pg_terminate_backend(pid) {sleeper}"));
    assert_eq!(read().await, 200);
}

#[tokio::test]
async fn a_built_in_model_is_not_installed_on_one_replica_alone() {
    let Some(pair) = Pair::start(&[]).await else { return };
    let response = pair.a.client.post("/api/builtin/installation", json!({ "source": "smollm2-135m" })).await;
    let (status, _, message) = refusal(response).await;
    assert!(status == 400 && message.contains("Set BROOKLET_BUILTIN for each"), "{message}");
}
