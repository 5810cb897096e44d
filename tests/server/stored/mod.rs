//! What each release has stored opens, whole. This folder has a database of each version, and what its API showed.
//! Those files never change.

mod writing;

use std::fs;
use std::path::{Path, PathBuf};

use brooklet::store::VERSION;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::harness::{Client, Home, PASSWORD, databases, reply};

const SETTINGS: &[(&str, &str)] =
    &[("BROOKLET_SECRET", "the secret of the stored databases"), ("BROOKLET_SHOW_REASONING", "true")];

#[derive(Serialize, Deserialize)]
struct Record {
    /// Of the member `a`, who has the chats.
    token: String,
    cookie: String,
    invitation: String,
    /// The `start` events of an answer that has used a tool, and of one of the owner's that was still running.
    with_tool: Value,
    running: Value,
    /// Paths, and their responses.
    for_member: Vec<(String, Value)>,
    for_owner: Vec<(String, Value)>,
}

fn file(version: i64, extension: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/server/stored/version-{version}.{extension}"))
}

async fn read(client: &Client, path: &str) -> Value {
    let bytes = client.get(path).await.error_for_status().unwrap().bytes().await.unwrap();
    serde_json::from_slice(&bytes).unwrap_or_else(|_| bytes.escape_ascii().to_string().into())
}

/// A later release may add fields.
fn holds(actual: &Value, old: &Value) -> bool {
    match (actual, old) {
        (Value::Object(actual), Value::Object(old)) => {
            old.iter().all(|(name, old)| actual.get(name).is_some_and(|actual| holds(actual, old)))
        }
        (Value::Array(actual), Value::Array(old)) => {
            actual.len() == old.len() && actual.iter().zip(old).all(|(actual, old)| holds(actual, old))
        }
        _ => actual == old,
    }
}

#[tokio::test]
async fn the_database_of_every_release_opens_whole() {
    assert!(file(VERSION, "db").exists(), "this version has no database yet. Run the ignored test in writing.rs");
    for version in (1..=VERSION).filter(|&version| file(version, "db").exists()) {
        opens_whole(version).await;
    }
}

async fn opens_whole(version: i64) {
    let record: Record = serde_json::from_slice(&fs::read(file(version, "json")).unwrap()).unwrap();
    let home = Home::new().await;
    fs::copy(file(version, "db"), home.data.path().join("brooklet.db")).unwrap();
    if databases::postgres_for(&home.data).is_some() {
        let (is_copied, said) = home.run(SETTINGS, &["copy-to-postgres"]).await;
        assert!(is_copied, "{said}");
    }
    let process = home.serve(SETTINGS).await;
    let (owner, mut member) = (&process.client, Client::new(&process.client.url));
    member.token = record.token;

    for (client, responses) in [(&member, record.for_member), (owner, record.for_owner)] {
        for (path, old) in responses {
            let actual = read(client, &path).await;
            assert!(holds(&actual, &old), "version {version}, {path}:\n{actual}\nwas\n{old}");
        }
    }
    assert_eq!(owner.stored(&record.running).await, ["interrupted", "So far"]);
    // A cookie's name ends in the server's port.
    let ((name, secret), port) = (record.cookie.split_once('=').unwrap(), owner.url.rsplit(':').next().unwrap());
    assert!(owner.is_signed_in(&format!("{}{port}={secret}", name.trim_end_matches(char::is_numeric))).await);
    assert_eq!(owner.enter("/api/sign-in", json!({ "name": "a", "password": PASSWORD })).await.status(), 204);
    let newcomer = json!({ "token": record.invitation, "name": "new", "password": PASSWORD });
    assert_eq!(owner.enter("/api/join", newcomer).await.status(), 204);

    let _events = member.send(reply(&record.with_tool, "More")).await;
    let turns = home.provider.call().await.turns();
    assert_eq!(turns[1..], ["user: Hello", "assistant: ", "tool: Written", "assistant: Done", "user: More"]);
}
