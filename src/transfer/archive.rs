//! Our own archive: a ZIP with `brooklet.json`, which lists the profile and then each chat, and a folder of files.

use std::collections::{BTreeSet, HashSet};
use std::io::{BufWriter, Write};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::runtime::Handle;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::bounds;
use crate::chat::history::{MAX_NAME_CHARS, Profile};
use crate::chat::{
    Code, Conversation, Message, Outcome, Part, Reasoning, Role, Setup, Source, Status, Summary, Usage, one_line,
};
use crate::store::Store;

const VERSION: u32 = 1;
/// What we write is far less deep, and what is much deeper could not be read back from the store.
const MAX_DEPTH: usize = 100;

#[derive(Serialize, Deserialize)]
struct Record {
    /// The format's version, by which a record is known as ours.
    brooklet: u32,
    #[serde(flatten)]
    content: Content,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Content {
    Profile(Profile),
    Chat { summary: Summary, messages: Vec<Archived> },
}

#[derive(Serialize, Deserialize)]
struct Archived {
    id: String,
    parent_id: Option<String>,
    role: Role,
    created_at: i64,
    setup: Setup,
    parts: Vec<Part>,
    outcome: Option<Outcome>,
}

pub(super) enum Read {
    Profile(Profile),
    Chat(Conversation),
}

pub fn archive_name() -> String {
    format!("brooklet-{}.zip", jiff::Timestamp::now().strftime("%F"))
}

/// Writes all that a user has, a chat at a time. It blocks.
pub fn export(runtime: &Handle, store: &Store, user: &str, reasoning: Reasoning, out: impl Write) -> Result<()> {
    let mut zip = ZipWriter::new_stream(BufWriter::with_capacity(1 << 16, out));
    let options = SimpleFileOptions::default().large_file(true);
    zip.start_file(
        "brooklet.json",
        options.compression_method(CompressionMethod::Deflated).compression_level(Some(2)),
    )?;
    let line = |content| serde_json::to_string(&Record { brooklet: VERSION, content });
    write!(zip, "[{}", line(Content::Profile(runtime.block_on(store.profile(user))?))?)?;
    let mut files = BTreeSet::new();
    for id in runtime.block_on(store.conversation_ids(user))? {
        let Conversation { summary, mut messages } = match runtime.block_on(store.conversation(user, &id)) {
            Err(deleted) if deleted.code == Code::NotFound => continue,
            chat => chat?,
        };
        for message in &mut messages {
            if message.status() == Status::Streaming {
                runtime.block_on(store.add_saved_pieces(message))?;
            }
            files.extend(message.files().map(|file| file.id.clone()));
        }
        let messages = messages.into_iter().map(|message| archived(message, reasoning)).collect();
        write!(zip, ",\n{}", line(Content::Chat { summary, messages })?)?;
    }
    writeln!(zip, "]")?;

    for id in files {
        match runtime.block_on(store.file_data(user, &id)) {
            Err(deleted) if deleted.code == Code::NotFound => {}
            file => {
                zip.start_file(format!("files/{id}"), options.compression_method(CompressionMethod::Stored))?;
                zip.write_all(&file?.1)?;
            }
        }
    }
    Ok(zip.finish()?.flush()?)
}

fn archived(message: Message, reasoning: Reasoning) -> Archived {
    let Message { id, parent_id, role, created_at, setup, mut parts, outcome, .. } = message;
    for part in parts.iter_mut().filter(|_| reasoning == Reasoning::Hidden) {
        match part {
            Part::Reasoning(text) => text.clear(),
            // It holds a copy of the reasoning.
            Part::Handover(echo) => *echo = Value::Null,
            _ => {}
        }
    }
    Archived { id, parent_id, role, created_at, setup, parts, outcome }
}

pub(super) fn is_ours(value: &Value) -> bool {
    value["brooklet"].is_u64()
}

/// Anyone can write such a file, so all that the rest of Brooklet relies on is checked.
pub(super) fn read(value: Value, depth: usize) -> Result<Read, String> {
    if value["brooklet"] != VERSION {
        return Err("it is from a newer Brooklet. Upgrade to import it".into());
    }
    let record =
        (depth <= MAX_DEPTH).then(|| serde_json::from_value::<Record>(value).ok()).flatten().ok_or("it is damaged")?;
    let (mut summary, archived) = match record.content {
        Content::Profile(profile) => return Ok(Read::Profile(profile)),
        Content::Chat { summary, messages } => (summary, messages),
    };
    bounds::check_size(archived.len(), 0)?;
    let is_id = |id: &str| uuid::Uuid::try_parse(id).is_ok_and(|uuid| uuid.to_string() == id);
    let (mut ids, mut messages) = (HashSet::new(), Vec::new());
    for Archived { id, parent_id, role, created_at, setup, mut parts, outcome } in archived {
        if !is_id(&id) || parent_id.as_ref().is_some_and(|parent| !ids.contains(parent)) || !ids.insert(id.clone()) {
            return Err("its messages are not a tree".into());
        }
        parts.retain(|part| !matches!(part, Part::Source(source) if Source::new(&source.url, "").is_none_or(|safe| safe.url != source.url)));
        let outcome = outcome.filter(|outcome| outcome.done.status != Status::Streaming);
        let outcome = (role == Role::Assistant)
            .then(|| outcome.unwrap_or(Outcome::bare(Status::Interrupted, &setup.model, Usage::default())));
        messages.push(Message {
            id,
            conversation_id: summary.id.clone(),
            parent_id,
            role,
            created_at,
            setup,
            parts,
            outcome,
        });
    }
    if !is_id(&summary.id) || !(ids.contains(&summary.current_id) || summary.current_id.is_empty()) {
        return Err("it is damaged".into());
    }
    // With room for a cut name's ellipsis, and a fork's mark.
    [summary.title, summary.folder] = [&summary.title, &summary.folder].map(|name| one_line(name, MAX_NAME_CHARS + 3));
    Ok(Read::Chat(Conversation { summary, messages }))
}
