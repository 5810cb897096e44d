//! A conversation is a tree of messages. A branch runs from a root to a leaf.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Cost, Message, MessageView, Reasoning};

const TITLE_CHARS: usize = 60;

/// How the ids of a temporary chat, its messages and its files begin.
pub const TEMPORARY: &str = "tmp-";

pub fn is_temporary(id: &str) -> bool {
    id.starts_with(TEMPORARY)
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Summary {
    pub id: String,
    pub title: String,
    /// The leaf of the branch that is shown, and that the next message continues. Blank if no message is left.
    pub current_id: String,
    pub created_at: i64,
    pub updated_at: i64,
    pub pinned: bool,
    pub archived: bool,
    /// Blank for none.
    pub folder: String,
    /// The current answer and its siblings are shown side by side, until one is picked.
    pub comparing: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Conversation {
    pub summary: Summary,
    /// Oldest first, so a parent comes before its children.
    pub messages: Vec<Message>,
}

impl Conversation {
    /// The messages from a root down to `id`.
    pub fn path_to<'a>(&'a self, id: &'a str) -> Vec<&'a Message> {
        let mut wanted = Some(id);
        let mut path = Vec::new();
        for message in self.messages.iter().rev() {
            if wanted == Some(&message.id) {
                wanted = message.parent_id.as_deref();
                path.push(message);
            }
        }
        path.reverse();
        path
    }

    /// The most recently written leaf at or below `id`.
    pub fn newest_leaf_under(&self, id: &str) -> Option<&str> {
        let mut subtree = HashSet::new();
        let mut newest = None;
        for message in &self.messages {
            if message.id == id || message.parent_id.as_deref().is_some_and(|parent| subtree.contains(parent)) {
                subtree.insert(&*message.id);
                newest = Some(&*message.id);
            }
        }
        newest
    }

    /// The current message and its siblings.
    pub fn rivals(&self) -> Vec<&Message> {
        let current = self.messages.iter().rfind(|message| message.id == self.summary.current_id);
        self.messages
            .iter()
            .filter(|message| current.is_some_and(|current| current.parent_id == message.parent_id))
            .collect()
    }

    /// The last `count` messages on the way to `id`, which has its rivals beside it while they are compared.
    pub fn shown_until<'a>(&'a self, id: &'a str, count: usize) -> Vec<&'a Message> {
        let mut path = self.path_to(id);
        path.drain(..path.len().saturating_sub(count));
        let rivals = if self.summary.comparing { self.rivals() } else { Vec::new() };
        if rivals.iter().any(|rival| rival.id == id) {
            path.pop();
            path.extend(rivals);
        }
        path
    }

    pub fn cost(&self) -> Cost {
        let mut cost = Cost::default();
        for outcome in self.messages.iter().filter_map(|message| message.outcome.as_ref()) {
            match outcome.done.cost_usd {
                Some(usd) => *cost.usd.get_or_insert(0.0) += usd,
                None => cost.unpriced_answers += usize::from(!outcome.done.usage.is_none()),
            }
        }
        cost
    }

    pub fn views<'a>(&self, messages: impl IntoIterator<Item = &'a Message>, reasoning: Reasoning) -> Vec<MessageView> {
        let mut children = HashMap::<_, Vec<String>>::new();
        for message in &self.messages {
            children.entry(message.parent_id.as_deref()).or_default().push(message.id.clone());
        }
        let siblings = |message: &Message| children.get(&message.parent_id.as_deref()).cloned().unwrap_or_default();
        messages.into_iter().map(|message| MessageView::of(message, reasoning, siblings(message))).collect()
    }
}

/// The opening words of a message.
pub fn title_from(message: &str) -> String {
    Some(one_line(message, TITLE_CHARS)).filter(|title| !title.is_empty()).unwrap_or("Untitled".into())
}

/// With single spaces, and an ellipsis where it had to be cut.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut chars = words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let line: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() { format!("{}…", line.trim_end()) } else { line }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chat::Role;
    use crate::chat::message::tests::message;

    fn conversation() -> Conversation {
        let edges = [("q", None), ("a1", Some("q")), ("a2", Some("q")), ("q2", Some("a1")), ("other", None)];
        Conversation {
            summary: Summary::default(),
            messages: edges.map(|(id, parent)| message(id, parent, Role::User, vec![])).into(),
        }
    }

    #[test]
    fn a_branch_holds_its_ancestors_and_knows_their_siblings() {
        let conversation = conversation();
        let views = conversation.views(conversation.path_to("q2"), Reasoning::Hidden);
        let found: Vec<_> = views.iter().map(|view| (&*view.id, view.siblings.join(" "))).collect();
        assert_eq!(found, [("q", "q other".into()), ("a1", "a1 a2".into()), ("q2", "q2".into())]);
    }

    #[test]
    fn choosing_a_message_leads_to_its_newest_leaf() {
        let conversation = conversation();
        let leaves = ["q", "a1", "a2", "missing"].map(|id| conversation.newest_leaf_under(id));
        assert_eq!(leaves, [Some("q2"), Some("q2"), Some("a2"), None]);
    }

    #[test]
    fn titles_are_one_short_line() {
        assert_eq!(title_from("  Hello,\r\n\tworld\0!"), "Hello, world !");
        assert_eq!(title_from(&"가".repeat(61)), format!("{}…", "가".repeat(60)));
        assert_eq!(title_from("\0"), "Untitled");
    }
}
