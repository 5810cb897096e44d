//! Lists, search hits, presets, shares and imports, as the API gives them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{FileInfo, Message, Part, Role, Setup, Source, Status, Summary};

/// For a title, a folder and a preset.
pub const MAX_NAME_CHARS: usize = 200;
/// For how long a deletion can be taken back.
pub const UNDO_TIME: Duration = Duration::from_secs(10 * 60);

#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ConversationList {
    pub conversations: Vec<Listed>,
    /// Pass as `?after=` to get the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Listed {
    #[serde(flatten)]
    pub summary: Summary,
    /// The message that a search has found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_id: Option<String>,
    /// Pieces of its text. Every second one is a match.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub snippet: Vec<String>,
}

impl From<Summary> for Listed {
    fn from(summary: Summary) -> Self {
        Self { summary, message_id: None, snippet: Vec::new() }
    }
}

/// Which chats to list. A search takes in all.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ListQuery {
    /// Searches all chats, with no filter.
    pub q: String,
    /// The archived chats, in place of the others.
    pub archived: bool,
    pub pinned: Option<bool>,
    pub folder: Option<String>,
    /// The `next` of the page before.
    pub after: Option<String>,
}

/// What is left out stays as it is.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ChatChange {
    pub title: Option<String>,
    pub pinned: Option<bool>,
    pub archived: Option<bool>,
    pub folder: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Preset {
    pub name: String,
    pub setup: Setup,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Profile {
    /// Go before the system prompt of each of the user's answers.
    pub instructions: String,
    pub presets: Vec<Preset>,
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Share {
    pub token: String,
    pub conversation_id: String,
    pub title: String,
    pub created_at: i64,
}

/// All of a message that may be shown to others. It has no place for a system prompt, reasoning or a tool's data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Said {
    pub role: Role,
    pub model: String,
    pub text: String,
    pub is_json: bool,
    pub is_whole: bool,
    pub files: Vec<FileInfo>,
    pub sources: Vec<Source>,
}

impl Said {
    pub fn of(message: &Message) -> Self {
        let (mut text, mut files, mut sources, mut is_apart) = (String::new(), Vec::new(), Vec::new(), false);
        for part in &message.parts {
            match part {
                Part::Text(more) => {
                    let separator = if std::mem::take(&mut is_apart) && !text.is_empty() { "\n\n" } else { "" };
                    text.extend([separator, more]);
                }
                Part::ToolCall(_) => is_apart = true,
                Part::File(file) => files.push(file.clone()),
                Part::Source(source) => sources.push(source.clone()),
                _ => {}
            }
        }
        let model = message.outcome.as_ref().map_or(message.author().1, |outcome| &outcome.done.model).into();
        let is_cut = message.outcome.as_ref().is_some_and(|outcome| outcome.done.cut().is_some());
        let (is_json, is_whole) = (message.setup.schema.is_some(), message.status() == Status::Complete && !is_cut);
        Self { role: message.role, model, text, is_json, is_whole, files, sources }
    }

    /// Its text as Markdown.
    pub fn markdown(&self) -> String {
        if self.is_json { format!("~~~~~~json\n{}\n~~~~~~", self.text.trim()) } else { self.text.clone() }
    }
}

/// How far an import has come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ImportReport {
    pub running: bool,
    pub read_bytes: u64,
    pub total_bytes: u64,
    /// Chats that are new.
    pub imported: usize,
    /// Those that have gained something.
    pub updated: usize,
    /// Those that were there already.
    pub unchanged: usize,
    pub skipped: usize,
    /// Attachments that were not in the export, or too large.
    pub missing_files: usize,
    /// Why the first 100 were skipped.
    pub problems: Vec<String>,
    /// Why the import ended early.
    pub error: Option<String>,
}
