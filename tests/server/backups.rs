//! Backups, restoring, upgrades, and the move to PostgreSQL.

use std::collections::BTreeSet;
use std::path::Path;

use brooklet::store::{VERSION, backup};
use serde_json::{Value, json};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::sqlite::{SqliteConnectOptions, SqliteConnection};
use sqlx::{ConnectOptions, Connection, Executor, SqlStr};

use crate::harness::{Client, Home, PASSWORD, Person, Process, chat_path, databases, hello, samples};

const SQLITE: &[(&str, &str)] = &[("BROOKLET_DATABASE_URL", "")];

async fn sqlite(path: &Path) -> SqliteConnection {
    SqliteConnectOptions::new().filename(path).create_if_missing(true).connect().await.unwrap()
}

async fn end(process: Process) {
    process.terminate().await;
    process.exits_cleanly().await;
}

/// Stores one of everything, and gives the paths at which a member finds it.
async fn populate(home: &Home, owner: &Client) -> (Person, Vec<String>) {
    let connection = json!({ "preset": "standard", "url": home.provider.url, "key": "saved" });
    owner.post("/api/connections", connection).await.error_for_status().unwrap();
    owner.post("/api/team/presets", json!({ "name": "Ours", "setup": {} })).await.error_for_status().unwrap();
    let person = owner.member("a", json!({ "budget": 1e6 })).await;
    person.patch("/api/profile", json!({ "instructions": "한\0" })).await.error_for_status().unwrap();
    let files = [person.attach("a.png", samples::png()).await, person.attach("b.txt", "text").await];
    let mut events = person.send(json!({ "message": "Needle\0", "files": files })).await;
    home.provider.call().await.text("Hi").usage(1, 2).finish("stop");
    events.rest().await;
    person.post(&chat_path(&events.start, "/shares"), json!({})).await.error_for_status().unwrap();
    let paths = ["account", "profile", "shares", "usage", "catalog", "conversations?q=needle"]
        .map(|path| format!("/api/{path}"));
    (person, [&paths[..], &files.map(|id| format!("/api/files/{id}")), &[chat_path(&events.start, "")]].concat())
}

async fn read_all(client: &Client, paths: &[String]) -> Vec<String> {
    let mut all = Vec::new();
    for path in paths {
        all.push(client.get(path).await.error_for_status().unwrap().bytes().await.unwrap().escape_ascii().to_string());
    }
    all
}

#[tokio::test]
async fn a_backup_made_while_serving_restores_everything() {
    let (home, other, secret) = (Home::new().await, Home::new().await, "s".repeat(32));
    let settings = [("BROOKLET_SECRET", &*secret), ("OPENAI_BASE_URL", &home.provider.url)];
    let process = home.serve(&settings).await;
    let (person, paths) = populate(&home, &process.client).await;
    let (expected, running, _call) =
        (read_all(&person, &paths).await, process.client.send(hello()).await, home.provider.call().await);
    let file = home.data.path().join("out.db");
    let file = file.to_str().unwrap();
    assert_eq!(home.run(&[], &["backup", file]).await, (true, format!("Wrote {file}.\n")));
    assert!(home.run(&[], &["backup", file]).await.1.contains("exists already"));
    assert!(home.run(&[], &["restore", file]).await.1.contains("another Brooklet is serving"));

    let (is_restored, said) = other.run(&[], &["restore", file]).await;
    assert!(is_restored, "{said}");
    let restored = other.serve(&settings).await;
    assert_eq!(read_all(&person.at(&restored.client), &paths).await, expected);
    assert_eq!(restored.client.stored(&running.start).await[0], "interrupted");
    assert_eq!(restored.client.json("/api/connections").await["connections"][1]["has_key"], true);
    assert_eq!(restored.client.enter("/api/sign-in", json!({ "name": "a", "password": PASSWORD })).await.status(), 204);
}

#[tokio::test]
async fn restoring_sets_the_present_database_aside_and_a_bad_file_changes_nothing() {
    let home = Home::new().await;
    let mut process = home.serve(SQLITE).await;
    assert!(home.run(SQLITE, &["backup", "empty.db"]).await.0);
    let _sent = process.client.send(hello()).await;
    process.child.kill().await.unwrap();

    let whole = std::fs::read(home.data.path().join("empty.db")).unwrap();
    for bytes in [&whole[..whole.len() / 2], b"text", b""] {
        std::fs::write(home.data.path().join("bad.db"), bytes).unwrap();
        assert!(!home.run(SQLITE, &["restore", "bad.db"]).await.0);
        assert!(!home.data.path().join("backups").exists());
    }
    let said = home.run(SQLITE, &["restore", "empty.db"]).await.1;
    let process = home.serve(SQLITE).await;
    assert_eq!(process.client.titles("").await, [""; 0]);
    end(process).await;
    assert!(home.run(SQLITE, &["restore", said.split_once(" is now ").unwrap().1.trim_suffix(".\n")]).await.0);
    assert_eq!(home.serve(SQLITE).await.client.titles("").await, ["Hello"]);
}

#[tokio::test]
async fn a_restore_brings_back_chats_but_no_access_that_has_been_taken_away() {
    let home = Home::new().await;
    let process = home.serve(SQLITE).await;
    let owner = &process.client;
    let (kept, paths) = populate(&home, owner).await;
    let (disabled, deleted) = (owner.member("b", json!({})).await, owner.member("c", json!({})).await);
    assert!(home.run(SQLITE, &["backup", "old.db"]).await.0);

    let share = format!("/s/{}", kept.json("/api/shares").await[0]["token"].as_str().unwrap());
    kept.delete(&format!("{}?forever=true", paths.last().unwrap())).await;
    owner.delete(&kept.path("/sign-ins")).await;
    owner.patch(&disabled.path(""), json!({ "disabled": true })).await.error_for_status().unwrap();
    owner.delete(&deleted.path("")).await;
    end(process).await;

    assert!(home.run(SQLITE, &["restore", "old.db"]).await.0);
    let restored = home.serve(SQLITE).await;
    let owner = &restored.client;
    assert_eq!(kept.at(owner).titles("").await, ["Needle"]);
    assert_eq!((owner.is_signed_in(&kept.cookie).await, owner.get(&share).await.status().as_u16()), (false, 404));
    for name in ["b", "c"] {
        assert_ne!(owner.enter("/api/sign-in", json!({ "name": name, "password": PASSWORD })).await.status(), 204);
    }
}

#[tokio::test]
async fn an_older_database_is_backed_up_and_upgraded_and_a_newer_one_is_left_untouched() {
    let home = Home::new().await;
    let (path, first) = (
        home.data.path().join("brooklet.db"),
        SqlStr::from_static(include_str!("../../src/store/migrations/0001_chats.sql")),
    );
    let mut old = sqlite(&path).await;
    Migrator::with_migrations(vec![Migration::new(1, "chats".into(), MigrationType::Simple, first, false)])
        .run(&mut old)
        .await
        .unwrap();
    old.execute("INSERT INTO conversations VALUES ('c', 'owner', 'Old', '', 1, 1)").await.unwrap();
    old.close().await.unwrap();
    for _ in 0..2 {
        let process = home.serve(SQLITE).await;
        assert_eq!(process.client.titles("").await, ["Old"]);
        end(process).await;
    }
    let [kept] = &std::fs::read_dir(home.data.path().join("backups")).unwrap().flatten().collect::<Vec<_>>()[..] else {
        panic!()
    };
    let query = sqlx::query_as::<_, (i64, String)>("SELECT MAX(version), title FROM _sqlx_migrations, conversations");
    assert_eq!(query.fetch_one(&mut sqlite(&kept.path()).await).await.unwrap(), (1, "Old".into()));

    let mut newer = sqlite(&path).await;
    sqlx::query("UPDATE _sqlx_migrations SET version = $1 + 1 WHERE version = $1")
        .bind(VERSION)
        .execute(&mut newer)
        .await
        .unwrap();
    newer.close().await.unwrap();
    let before = std::fs::read(&path).unwrap();
    for arguments in [&[][..], &["link"], &["doctor"], &["import", "x"]] {
        let (has_run, said) = home.run(SQLITE, arguments).await;
        assert!(!has_run && said.contains("newer Brooklet"), "{said}");
    }
    assert!(std::fs::read(&path).unwrap() == before);
}

#[cfg(unix)]
#[tokio::test]
async fn a_second_server_is_refused_also_through_a_link_to_the_file() {
    let (home, other) = (Home::new().await, Home::new().await);
    let _process = home.serve(SQLITE).await;
    std::os::unix::fs::symlink(home.data.path().join("brooklet.db"), other.data.path().join("brooklet.db")).unwrap();
    assert!(other.run(SQLITE, &[]).await.1.contains("another Brooklet is serving"));
}

#[tokio::test]
async fn a_copy_takes_every_table_that_outlives_a_server() {
    let home = Home::new().await;
    end(home.serve(SQLITE).await).await;
    let query = sqlx::query_scalar::<_, String>(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'search%'",
    );
    let all =
        BTreeSet::from_iter(query.fetch_all(&mut sqlite(&home.data.path().join("brooklet.db")).await).await.unwrap());
    let left_out = ["_sqlx_migrations", "sqlite_sequence", "attempts", "changes", "imports", "servers"];
    assert_eq!(all, backup::TABLES.into_iter().chain(left_out).map(String::from).collect());
}

#[tokio::test]
async fn one_command_copies_an_installation_into_an_empty_postgresql() {
    if !databases::has_postgres() {
        return;
    }
    let home = Home::new().await;
    let process = home.serve(SQLITE).await;
    let (person, paths) = populate(&home, &process.client).await;
    let expected = read_all(&person, &paths).await;
    assert!(home.run(&[], &["copy-to-postgres"]).await.1.contains("another Brooklet is serving"));
    end(process).await;

    let (is_copied, said) = home.run(&[], &["copy-to-postgres"]).await;
    assert!(is_copied && said.contains("BROOKLET_SECRET"), "{said}");
    assert!(home.run(&[], &["copy-to-postgres"]).await.1.contains("Give an empty one"));
    std::fs::remove_file(home.data.path().join("brooklet.db")).unwrap();
    let process = home.serve(&[]).await;
    assert_eq!(read_all(&person.at(&process.client), &paths).await, expected);
    let saved: Value = process.client.json("/api/connections").await;
    assert_eq!(saved["connections"][1]["has_key"], true);
}
