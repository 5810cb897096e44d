//! A branch as the turns that a model is shown, in no protocol's format.
//!
//! Turns alternate, none is empty, and every tool call has a reply. Opaque data is there only where it is valid.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::media::{Contents, Media, present};
use crate::chat::{CallState, Message, Part, Role, ToolSpec};

/// Chat templates insist that turns alternate, and several servers refuse an empty one.
pub const NO_ANSWER: &str = "(No answer was given.)";
const NO_QUESTION: &str = "(The chat begins.)";

/// What a provider wants back with one of its turns. It is stored as a [`Part::Handover`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Echo {
    /// Fields of a Chat Completions message.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub turn: Map<String, Value>,
    /// What came with each call, by its id.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub calls: Map<String, Value>,
    /// The order in which the turn's pieces came.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub layout: Vec<Slot>,
    /// [`Transcript::fingerprint`] of the request that the turn answered.
    pub prefix: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Slot {
    /// Signed or encrypted reasoning.
    Sealed(Value),
    /// So many bytes of the turn's text, and what came with them.
    Text {
        bytes: usize,
        mark: Value,
    },
    Call,
}

impl Echo {
    /// About how many bytes of memory it takes.
    pub(super) fn weight(&self) -> usize {
        fn of(value: &Value) -> usize {
            size_of::<Value>()
                + match value {
                    Value::String(text) => text.len(),
                    Value::Array(items) => items.iter().map(of).sum(),
                    Value::Object(fields) => fields.iter().map(|(name, field)| name.len() + of(field)).sum(),
                    _ => 0,
                }
        }
        let slots = self.layout.iter().map(|slot| match slot {
            Slot::Sealed(value) | Slot::Text { mark: value, .. } => value,
            Slot::Call => &Value::Null,
        });
        self.turn.values().chain(self.calls.values()).chain(slots).map(of).sum()
    }

    /// Whether it adds anything to a turn with no calls.
    pub fn is_needed(&self) -> bool {
        let holds_data = |slot: &Slot| !matches!(slot, Slot::Call | Slot::Text { mark: Value::Null, .. });
        self.layout.iter().any(holds_data) || self.turn.values().any(Value::is_array)
    }
}

pub enum Turn {
    User { text: String, media: Vec<Arc<Media>> },
    Assistant(Reply),
}

/// What the model wrote in one provider call.
pub struct Reply {
    pub text: String,
    pub calls: Vec<Replayed>,
    echo: Echo,
}

pub struct Replayed {
    pub id: String,
    pub name: String,
    /// Always an object.
    pub arguments: Value,
    pub result: Result<String, String>,
    pub images: Vec<Arc<Media>>,
    /// Null unless the same model is asked again.
    pub mark: Value,
}

pub enum Item<'a> {
    Sealed(&'a Value),
    Text { text: &'a str, mark: &'a Value },
    Call(&'a Replayed),
}

impl Reply {
    /// In the order in which they came. Blank text, which Claude refuses, is left out.
    pub fn items(&self) -> Vec<Item<'_>> {
        let (mut text, mut calls, mut items) = (&*self.text, self.calls.iter(), Vec::new());
        for slot in &self.echo.layout {
            items.extend(match slot {
                Slot::Sealed(value) => Some(Item::Sealed(value)),
                Slot::Call => calls.next().map(Item::Call),
                Slot::Text { bytes, mark } => text.split_at_checked(*bytes).map(|(piece, rest)| {
                    text = rest;
                    Item::Text { text: piece, mark }
                }),
            });
        }
        items.push(Item::Text { text, mark: &Value::Null });
        items.extend(calls.map(Item::Call));
        items.retain(|item| !matches!(item, Item::Text { text, mark: Value::Null } if text.trim().is_empty()));
        items
    }

    /// Those that its calls returned.
    pub fn images(&self) -> impl Iterator<Item = &Arc<Media>> {
        self.calls.iter().flat_map(|call| &call.images)
    }

    pub fn fields(&self) -> &Map<String, Value> {
        &self.echo.turn
    }
}

impl Replayed {
    /// For a protocol with no flag for an error.
    pub fn result_text(&self) -> Cow<'_, str> {
        self.result.as_deref().map_or_else(|error| format!("Error: {error}").into(), Cow::from)
    }
}

/// Whom a transcript is for.
pub struct Reader<'a> {
    pub connection: &'a str,
    pub model: &'a str,
    /// Changes with the server or account behind the connection.
    pub account: &'a str,
    pub system: Option<&'a str>,
    pub tools: &'a [&'a ToolSpec],
    pub files: &'a Contents,
}

pub struct Transcript {
    pub turns: Vec<Turn>,
    /// Of everything so far. Claude's signatures hold only while all that came before them is unchanged.
    digest: Sha256,
    call_ids: HashSet<String>,
    file_ids: HashSet<String>,
}

impl Transcript {
    /// `answer` is the one being written, which holds any earlier tool rounds.
    pub fn new(reader: &Reader, history: &[Message], answer: &Message) -> Self {
        let mut transcript =
            Self { turns: Vec::new(), digest: Sha256::new(), call_ids: HashSet::new(), file_ids: HashSet::new() };
        let Reader { connection, model, account, system, tools, files } = reader;
        transcript.digest(&json!([connection, model, account, system, tools]).to_string());
        for message in history {
            if message.role == Role::User {
                let (mut paragraphs, media) = present(message.files(), files, &mut transcript.file_ids);
                paragraphs.extend(Some(message.text()).filter(|text| !text.trim().is_empty()));
                transcript.push(Turn::User { text: paragraphs.join("\n\n"), media });
            } else if let Some(text) = transcript.push_rounds(message, reader) {
                let text = if text.trim().is_empty() { NO_ANSWER.into() } else { text };
                transcript.push(Turn::Assistant(Reply { text, calls: Vec::new(), echo: Echo::default() }));
            }
        }
        transcript.push_rounds(answer, reader);
        transcript
    }

    pub fn fingerprint(&self) -> String {
        hex::encode(&self.digest.clone().finalize()[..16])
    }

    pub fn media(&self) -> impl Iterator<Item = &Arc<Media>> {
        self.turns.iter().flat_map(|turn| match turn {
            Turn::User { media, .. } => media.iter().collect::<Vec<_>>(),
            Turn::Assistant(reply) => reply.images().collect(),
        })
    }

    /// Pushes the provider calls that ended with a handover. Gives the text after them, unless one closed the answer.
    fn push_rounds(&mut self, answer: &Message, reader: &Reader) -> Option<String> {
        let is_author = answer.author() == (reader.connection, reader.model);
        let mut text = String::new();
        for (index, part) in answer.parts.iter().enumerate() {
            match part {
                Part::Text(more) => text.push_str(more),
                Part::Handover(stored) => {
                    let mut echo =
                        if is_author { Echo::deserialize(stored).unwrap_or_default() } else { Echo::default() };
                    if echo.prefix != self.fingerprint() {
                        echo.layout.retain(|slot| !matches!(slot, Slot::Sealed(_)));
                        // Plain reasoning is text, and signed reasoning is a list of blocks.
                        echo.turn.retain(|_, field| field.is_string());
                    }
                    let mut calls = replayed_calls(answer, index, &echo, reader.files, &mut self.file_ids);
                    // Some servers begin each answer with `call_0`, and Claude refuses an id that it sees twice.
                    for call in &mut calls {
                        if !self.call_ids.insert(call.id.clone()) {
                            call.id = short_id(&format!("{} {}", self.turns.len(), call.id));
                        }
                    }
                    let closes = calls.is_empty();
                    self.push(Turn::Assistant(Reply { text: std::mem::take(&mut text), calls, echo }));
                    if closes {
                        return None;
                    }
                }
                _ => {}
            }
        }
        Some(text)
    }

    fn push(&mut self, turn: Turn) {
        match &turn {
            Turn::User { text, .. } => self.digest(text),
            Turn::Assistant(reply) => {
                self.digest(&reply.text);
                for call in &reply.calls {
                    self.digest(&json!([call.id, call.name, call.arguments, call.result]).to_string());
                }
            }
        }
        // An imported chat may begin with an answer, or have lost one.
        match (self.turns.last_mut(), turn) {
            (Some(Turn::User { text, media }), Turn::User { text: more, media: more_media }) => {
                text.extend(["\n\n", &more]);
                media.extend(more_media);
            }
            (None, turn @ Turn::Assistant(_)) => {
                self.turns.extend([Turn::User { text: NO_QUESTION.into(), media: Vec::new() }, turn])
            }
            (_, turn) => self.turns.push(turn),
        }
    }

    fn digest(&mut self, text: &str) {
        self.digest.update((text.len() as u64).to_le_bytes());
        self.digest.update(text);
    }
}

/// The verdicts on a round's calls come straight after its handover. Approvals and results follow in any order.
fn replayed_calls(
    answer: &Message,
    handover: usize,
    echo: &Echo,
    files: &Contents,
    sent: &mut HashSet<String>,
) -> Vec<Replayed> {
    let mut seen = HashSet::new();
    let judged = answer.parts[handover + 1..].iter().map_while(|part| match part {
        Part::ToolCall(call) if call.state != CallState::Receiving && seen.insert(&call.id) => answer.call(&call.id),
        _ => None,
    });
    judged
        .map(|(call, result)| {
            let (notes, images) = present(result.iter().flat_map(|result| &result.images), files, sent);
            let content = result.iter().map(|result| result.content.clone()).chain(notes);
            let content = content.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n");
            Replayed {
                id: call.id.clone(),
                // A name that the model made up may hold anything, and providers check replayed names too.
                name: if call.name.is_empty() {
                    "unnamed".into()
                } else {
                    call.name.chars().take(64).map(legal).collect()
                },
                // Servers parse replayed arguments, so those of an invalid call would sink the whole request.
                arguments: call.state.arguments().cloned().unwrap_or(json!({})),
                result: match (&call.state, result) {
                    (CallState::Invalid { reason }, _) => Err(format!("the call was not run. {reason}")),
                    // Some servers refuse an empty result.
                    (_, Some(result)) if result.ok && content.trim().is_empty() => Ok("(Done, with no output.)".into()),
                    (_, Some(result)) if result.ok => Ok(content),
                    (_, Some(_)) if content.trim().is_empty() => Err("the tool failed, and gave no reason.".into()),
                    (_, Some(_)) => Err(content),
                    (CallState::Ready { .. }, None) => Err("the call was cancelled, and may have taken effect.".into()),
                    (_, None) => Err("the call was not run.".into()),
                },
                images,
                mark: echo.calls.get(&call.id).cloned().unwrap_or_default(),
            }
        })
        .collect()
}

fn legal(c: char) -> char {
    if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }
}

/// Nine letters or digits, which every provider accepts.
pub fn short_id(id: &str) -> String {
    let fits = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if fits { id.into() } else { hex::encode(Sha256::digest(id))[..9].into() }
}

/// The id itself if Anthropic and OpenAI both accept it. Another provider's may be longer, or have dots and colons.
pub fn portable_id(id: &str) -> String {
    if id.len() <= 40 && id.chars().all(|c| legal(c) == c) { id.into() } else { short_id(id) }
}
