//! A message that has been rewritten in the other app, under its old id. Both texts are kept, as versions.

use std::collections::HashMap;

use super::tree::{self, derived_id};
use crate::chat::{Conversation, Message, Part};

/// `stored` has the parts of the chat's messages that are here already, by their ids.
pub fn keep_both(chat: &mut Conversation, mut stored: HashMap<String, Vec<Part>>) {
    for message in std::mem::take(&mut chat.messages) {
        let rewritten = stored.remove(&message.id).filter(|old| {
            let [old, new] = [old, &message.parts].map(|parts| letters(parts));
            !old.contains(&new) && !new.contains(&old)
        });
        match rewritten {
            Some(parts) => {
                let id = derived_id(&[&message.id, &letters(&message.parts)]);
                chat.messages.extend([Message { parts, ..message.clone() }, Message { id, ..message }]);
            }
            None => chat.messages.push(message),
        }
    }
}

/// Without what differs between two exports of one text: spacing, and the notes for missing files.
fn letters(parts: &[Part]) -> String {
    let texts = parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(text) } else { None });
    let lines = texts.flat_map(|text| text.lines()).filter(|line| !tree::is_note(line));
    lines.flat_map(str::split_whitespace).collect()
}
