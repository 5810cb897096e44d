//! The JSON bodies that the page and the server exchange. Their comments are the descriptions in `docs/openapi.json`.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{Cost, MessageView, Options, Summary};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct SendRequest {
    /// It may be blank only beside files.
    #[serde(default)]
    pub message: String,
    /// The ids of uploaded files.
    #[serde(default)]
    pub files: Vec<String>,
    /// Without it, a new chat begins.
    pub conversation_id: Option<String>,
    /// The answer to reply to. Absent continues the current branch; null starts a new root. A running one is a 409.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub parent_id: Option<Option<String>>,
    /// From the catalog, as is `model`. By default, the first connection and its default model.
    pub connection: Option<String>,
    pub model: Option<String>,
    /// Names to offer: `calculate`, `current_time`, `server__tool`, or `server__*` for all of an MCP server's.
    pub tools: Option<Vec<String>>,
    /// A JSON Schema for the answer, or its JSON text.
    pub schema: Option<Value>,
    /// By default, those of the answer that is replied to.
    pub options: Option<Options>,
    /// One or two further models, whose answers become siblings of the first.
    #[serde(default)]
    pub compare: Vec<Rival>,
    /// A new chat is kept only in memory, and its ids begin with `tmp-`. 403 on replicas.
    #[serde(default)]
    pub temporary: bool,
    /// A repeated one joins the first answer, and starts no second.
    pub request_id: Option<String>,
    /// The answer goes on to its end with nobody watching.
    #[serde(default)]
    pub keep_answering: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Rival {
    pub connection: Option<String>,
    pub model: String,
}

impl Rival {
    pub const MAX: usize = 2;
}

/// Tells a null field from an absent one.
pub(super) fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(field: D) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

/// What is left out is taken from the answer that is being regenerated.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RegenerateRequest {
    pub connection: Option<String>,
    pub model: Option<String>,
    pub tools: Option<Vec<String>>,
    /// Null removes it.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub schema: Option<Option<Value>>,
    pub options: Option<Options>,
    pub request_id: Option<String>,
    /// The answer goes on to its end with nobody watching.
    #[serde(default)]
    pub keep_answering: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ApprovalRequest {
    pub call_id: String,
    pub decision: Decision,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Once,
    /// For this user's calls of the tool, in every chat.
    Always,
    Refuse,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SelectRequest {
    pub message_id: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FeedRequest {
    pub answers: Vec<Subscription>,
    /// Stay open until every answer has ended. Otherwise the feed closes as soon as it has caught up.
    pub follow: bool,
    /// The id of the last `changed` event. With it, the feed also tells of changes to chats, and stays open for them.
    pub version: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subscription {
    pub id: String,
    pub last_event_id: String,
}

/// Stands between the answer's id and the event's own id in a feed.
pub const FEED_ID_SEPARATOR: char = '/';

/// The feed's event whose data lists the chats that have changed, or is null if any may have.
pub const CHANGED: &str = "changed";

/// On every response, so that an open page notices an upgrade.
pub const BUILD_HEADER: &str = "brooklet-build";

/// Consecutive messages of one branch. There are earlier ones if the first has a parent.
/// Answers that are being compared come side by side at the end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    pub summary: Summary,
    pub cost: Cost,
    pub messages: Vec<MessageView>,
}
