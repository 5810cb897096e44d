//! Exports, through a real import into a real store.

use std::collections::HashSet;
use std::io::{Cursor, Write};
use std::path::Path;

use brooklet::chat::history::{ImportReport, Said};
use brooklet::chat::team::OWNER;
use brooklet::chat::{Conversation, Reasoning, Status};
use brooklet::files::Reader;
use brooklet::store::{Location, Store, now_ms};
use brooklet::transfer::{Import, markdown};
use fastrand::Rng;
use serde_json::Value;

use crate::mutation::{documents, mutate_bytes, mutate_json};
use crate::runner::fuzz;

const WORDS: &[&str] = &["{", "}", "[", "]", "\"", "\\", "\\ud83d", "\\ude42", "\\u0000", "\u{feff}", "\0\0\0\0"];

/// Versions of one chat, so that the later ones meet what the first has stored.
fn export(seeds: &[Value], rng: &mut Rng) -> Vec<u8> {
    let seed = rng.choice(seeds).unwrap();
    let version = |_| {
        let mut chat = seed.clone();
        (0..rng.u8(..3).pow(3).max(1)).for_each(|_| mutate_json(&mut chat, seed, rng));
        chat
    };
    let mut bytes = Value::from_iter((0..3).map(version)).to_string().into_bytes();
    if rng.u8(..4) == 0 {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, content) in [("conversations.json", &*bytes), ("file-1.txt", b"Notes")] {
            zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(content).unwrap();
        }
        bytes = zip.finish().unwrap().into_inner();
    }
    (0..rng.u8(..6).saturating_sub(3)).for_each(|_| mutate_bytes(&mut bytes, WORDS, rng));
    bytes
}

async fn import(store: &Store, folder: &Path) -> ImportReport {
    let reader = Reader::new(env!("CARGO_BIN_EXE_brooklet").into());
    let mut progress = Import::start(store.clone(), reader, OWNER, folder, folder.join("export")).unwrap();
    let report = progress.wait_for(|report| !report.running).await.unwrap().clone();
    // A panic or a failure of the database points there.
    assert!(!report.error.as_ref().is_some_and(|error| error.contains(" log ")), "{report:?}");
    let chats = report.imported + report.updated + report.unchanged + report.skipped;
    assert!(report.error.is_some() || chats > 0, "{report:?}");
    report
}

fn check_is_a_tree(chat: &Conversation) {
    let mut ids = HashSet::new();
    for message in &chat.messages {
        assert!(message.parent_id.as_ref().is_none_or(|parent| ids.contains(parent)), "a parent comes first");
        assert!(ids.insert(&message.id) && message.status() != Status::Streaming);
    }
    assert!(ids.contains(&chat.summary.current_id) || ids.is_empty(), "a branch is shown");
    assert_eq!(chat.views(&chat.messages, Reasoning::Shown).len(), ids.len());
    assert!(markdown(&chat.summary.title, &chat.messages.iter().map(Said::of).collect::<Vec<_>>()).starts_with("# "));
}

#[test]
fn give_a_tree_or_a_reason() {
    let seeds = documents(include_str!("seeds/exports.jsonl"));
    let (runtime, folder) = (tokio::runtime::Runtime::new().unwrap(), tempfile::tempdir().unwrap());
    let store = runtime.block_on(Store::open(&Location::in_folder(folder.path()), None)).unwrap();
    let check = async |case: &[u8]| {
        for id in store.conversation_ids(OWNER).await.unwrap() {
            store.set_deleted(OWNER, &id, Some(0)).await.unwrap();
        }
        store.purge(now_ms()).await.unwrap();
        std::fs::write(folder.path().join("export"), case).unwrap();
        let report = import(&store, folder.path()).await;
        let ids = store.conversation_ids(OWNER).await.unwrap();
        assert_eq!(ids.len(), report.imported);
        for id in ids {
            check_is_a_tree(&store.conversation(OWNER, &id).await.unwrap());
        }
        assert_eq!(import(&store, folder.path()).await.imported, 0);
    };
    fuzz(60, |rng| export(&seeds, rng), |case, _| runtime.block_on(check(case)));
}
