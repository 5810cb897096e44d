//! From another app's nodes to our messages: links are mended, empty nodes go, and an answer's chain becomes one.

use std::collections::{HashMap, HashSet};

use sha2::{Digest, Sha256};

use super::draft::{Attachment, Content, Draft, Node, Piece};
use super::{MAX_CHAT_BYTES, bounds};
use crate::chat::history::MAX_NAME_CHARS;
use crate::chat::{
    CallState, Conversation, FileInfo, Message, Options, Outcome, Part, Role, Setup, Summary, ToolCall, ToolResult,
    Usage, one_line, title_from,
};
use crate::store::now_ms;

const NOTE_END: &str = " was not imported]";

/// The same words always give the same id, which is how a second import finds what the first has added.
pub fn derived_id(words: &[&str]) -> String {
    let hash =
        words.iter().fold(Sha256::new(), |hash, word| hash.chain_update(word.len().to_string()).chain_update(word));
    uuid::Builder::from_custom_bytes(hash.finalize()[..16].try_into().unwrap_or_default()).into_uuid().to_string()
}

/// Stands where a file was.
pub fn missing(name: &str) -> Part {
    Part::Text(format!("[{name}{NOTE_END}"))
}

pub fn is_note(line: &str) -> bool {
    line.starts_with('[') && line.ends_with(NOTE_END)
}

/// One message to be: a question, or the nodes of an answer.
struct Run {
    nodes: Vec<usize>,
    /// The node that gives it its id.
    key: usize,
    parent: Option<usize>,
    /// Never before its parent's.
    order: i64,
}

/// The id of a chat that has one in its export.
pub fn chat_id(user: &str, draft: &Draft) -> String {
    derived_id(&[user, &draft.key])
}

/// A later export may have blanked a message that is stored. It must not be dropped, or what follows would lose its place.
pub fn hold_places(chat: &str, draft: &mut Draft, stored: &HashSet<String>) {
    for node in &mut draft.nodes {
        if node.pieces.is_empty() && stored.contains(&derived_id(&[chat, &node.id])) {
            node.pieces.push(Piece::Text(String::new()));
        }
    }
}

/// `store_file` gives `None` for a file that is missing or cannot be read.
pub fn build(
    user: &str,
    draft: &Draft,
    store_file: &mut dyn FnMut(&Attachment) -> Option<FileInfo>,
) -> Result<Conversation, String> {
    let (runs, run_of) = runs(&draft.nodes)?;
    let system = draft.system.as_deref().filter(|system| (1..=Options::MAX_SYSTEM_BYTES).contains(&system.len()));
    let answers = runs.iter().filter(|run| draft.nodes[run.key].role == Role::Assistant).count();
    bounds::check_size(runs.len(), answers * system.map_or(0, str::len))?;
    let first_id = &draft.nodes[runs.first().ok_or("it has no messages")?.key].id;
    // A chat with no id of its own is known by its title and first message.
    let id = if draft.key.ends_with(' ') {
        derived_id(&[user, &draft.key, &draft.title, first_id])
    } else {
        chat_id(user, draft)
    };
    let id_of = |run: usize| derived_id(&[&id, &draft.nodes[runs[run].key].id]);
    let times = || draft.nodes.iter().filter_map(|node| node.at);
    let created_at = draft.created_at.or(times().min()).unwrap_or_else(now_ms);

    let mut order: Vec<_> = (0..runs.len()).collect();
    order.sort_by_key(|&run| runs[run].order);
    let mut messages = Vec::new();
    for &run in &order {
        let nodes: Vec<_> = runs[run].nodes.iter().map(|&node| &draft.nodes[node]).collect();
        let mut message = message(&nodes, &draft.model, system, store_file);
        (message.id, message.conversation_id, message.parent_id) =
            (id_of(run), id.clone(), runs[run].parent.map(id_of));
        message.created_at = nodes.iter().find_map(|node| node.at).unwrap_or(created_at);
        messages.push(message);
    }

    let opening =
        || title_from(&messages.iter().find(|message| message.role == Role::User).map_or_default(Message::text));
    let title = Some(one_line(&draft.title, MAX_NAME_CHARS)).filter(|title| !title.is_empty()).unwrap_or_else(opening);
    let updated_at = draft.updated_at.or(times().max()).unwrap_or(created_at);
    let summary = Summary {
        id: id.clone(),
        title,
        created_at,
        updated_at,
        pinned: draft.pinned,
        archived: draft.archived,
        ..Summary::default()
    };
    let mut chat = Conversation { summary, messages };
    let marked =
        draft.nodes.iter().position(|node| Some(&node.id) == draft.current.as_ref()).and_then(|node| run_of[node]);
    let current = id_of(marked.unwrap_or(order[order.len() - 1]));
    chat.summary.current_id = chat.newest_leaf_under(&current).unwrap_or(&current).into();
    Ok(chat)
}

/// Parents come before their children. Also gives, for each node, the run that it ends in or follows.
fn runs(nodes: &[Node]) -> Result<(Vec<Run>, Vec<Option<usize>>), String> {
    let (mut runs, mut run_of, mut copied) = (Vec::<Run>::new(), vec![None::<usize>; nodes.len()], 0);
    // For each kept node, how many nodes its run had by then.
    let mut lengths = vec![0; nodes.len()];
    for (index, above) in walk(nodes) {
        let (node, parent) = (&nodes[index], above.and_then(|above| run_of[above]));
        if node.pieces.is_empty() {
            run_of[index] = parent;
            continue;
        }
        let order = node.at.unwrap_or(0).max(parent.map_or(0, |parent| runs[parent].order));
        let chain = above
            .zip(parent)
            .filter(|&(above, _)| nodes[above].role == Role::Assistant && node.role == Role::Assistant);
        let run = match chain {
            Some((above, run)) if lengths[above] == runs[run].nodes.len() => run,
            // The answer branches in its middle, so each version gets the beginning.
            Some((above, run)) => {
                let beginning = runs[run].nodes[..lengths[above]].to_vec();
                copied += beginning.iter().flat_map(|&node| &nodes[node].pieces).map(size).sum::<usize>();
                if copied > MAX_CHAT_BYTES {
                    return Err("its answers branch too often".into());
                }
                runs.push(Run { nodes: beginning, key: index, parent: runs[run].parent, order });
                runs.len() - 1
            }
            None => {
                runs.push(Run { nodes: Vec::new(), key: index, parent, order });
                runs.len() - 1
            }
        };
        runs[run].nodes.push(index);
        (run_of[index], lengths[index]) = (Some(run), runs[run].nodes.len());
    }
    Ok((runs, run_of))
}

/// Each node once, depth first and oldest first, with the nearest node above it that is kept.
/// A node whose parent is missing is a root, and so is the first of a ring.
fn walk(nodes: &[Node]) -> Vec<(usize, Option<usize>)> {
    let mut by_id = HashMap::new();
    let mut by_age: Vec<_> =
        (0..nodes.len()).filter(|&index| *by_id.entry(&*nodes[index].id).or_insert(index) == index).collect();
    by_age.sort_by_key(|&index| nodes[index].at);
    let parent_of = |index: usize| by_id.get(nodes[index].parent.as_deref()?).copied();
    let mut children = vec![Vec::new(); nodes.len()];
    by_age
        .iter()
        .filter_map(|&index| Some((parent_of(index)?, index)))
        .for_each(|(parent, index)| children[parent].push(index));

    let (mut walk, mut seen) = (Vec::new(), HashSet::new());
    for &root in by_age.iter().filter(|&&index| parent_of(index).is_none()).chain(&by_age) {
        let mut waiting = vec![(root, None)];
        while let Some((index, above)) = waiting.pop() {
            if seen.insert(index) {
                walk.push((index, above));
                let above = if nodes[index].pieces.is_empty() { above } else { Some(index) };
                waiting.extend(children[index].iter().rev().map(|&child| (child, above)));
            }
        }
    }
    walk
}

/// Roughly, in bytes.
fn size(piece: &Piece) -> usize {
    100 + match piece {
        Piece::Text(text) | Piece::Reasoning(text) => text.len(),
        Piece::Call { id, name, arguments } => {
            id.as_ref().map_or(0, String::len) + name.len() + arguments.to_string().len()
        }
        Piece::Result { id, name, text, .. } => id.as_ref().map_or(0, String::len) + name.len() + text.len(),
        Piece::Source(source) => source.url.len() + source.title.len(),
        Piece::File(Attachment { name, content }) => {
            name.len()
                + match content {
                    Content::Asset(id) => id.len(),
                    Content::Inline(bytes) => bytes.len(),
                    Content::Absent => 0,
                }
        }
    }
}

fn message(
    nodes: &[&Node],
    usual_model: &str,
    system: Option<&str>,
    store_file: &mut dyn FnMut(&Attachment) -> Option<FileInfo>,
) -> Message {
    let last = nodes[nodes.len() - 1];
    let mut message = Message::blank(last.role);
    let (mut unanswered, mut urls) = (Vec::<(Option<String>, String)>::new(), HashSet::new());
    let begin_call = |message: &mut Message, name: String, arguments| {
        let id = format!("call{}", message.parts.len());
        message.append(Part::ToolCall(ToolCall { id: id.clone(), name, state: CallState::Ready { arguments } }));
        id
    };
    for piece in nodes.iter().flat_map(|node| &node.pieces).cloned() {
        let part = match piece {
            Piece::Text(text) => Part::Text(text),
            Piece::Reasoning(text) => Part::Reasoning(text),
            Piece::Source(source) if urls.insert(source.url.clone()) => Part::Source(source),
            Piece::Source(_) => continue,
            Piece::File(file) => store_file(&file).map_or_else(|| missing(&file.name), Part::File),
            Piece::Call { id, name, arguments } => {
                unanswered.push((id, begin_call(&mut message, name, arguments)));
                // A chat with more is refused in the end.
                unanswered.truncate(bounds::MAX_CALLS);
                continue;
            }
            Piece::Result { id, name, ok, text } => {
                let call = unanswered
                    .iter()
                    .rposition(|(given, _)| id.is_none() || *given == id)
                    .map(|at| unanswered.remove(at).1);
                let id = call.unwrap_or_else(|| begin_call(&mut message, name, serde_json::json!({})));
                Part::ToolResult(ToolResult { id, ok, content: text, images: Vec::new() })
            }
        };
        // Each is a paragraph of its own.
        let is_aside = |part: &Part| matches!(part, Part::Source(_) | Part::File(_));
        let before = if is_aside(&part) { None } else { message.parts.iter().rfind(|part| !is_aside(part)) };
        match (before, &part) {
            (Some(Part::Text(_)), Part::Text(_)) => message.append(Part::Text("\n\n".into())),
            (Some(Part::Reasoning(_)), Part::Reasoning(_)) => message.append(Part::Reasoning("\n\n".into())),
            _ => {}
        }
        message.append(part);
    }
    if last.role == Role::Assistant {
        let model =
            nodes.iter().rfind(|node| !node.model.is_empty()).map_or(usual_model, |node| &node.model).to_owned();
        let system = system.map(Into::into);
        message.outcome = Some(Outcome::bare(last.status, &model, Usage::default()));
        message.setup = Setup { model, options: Options { system, ..Options::default() }, ..Setup::default() };
    }
    message
}
