//! Changes to a chat's tree that concern its running answers: choosing, forking and deleting.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::join_all;

use super::{Answer, Generations};
use crate::chat::api::Branch;
use crate::chat::{Code, Conversation, Failure, Message, Status, Summary, is_temporary};
use crate::store::{new_id, now_ms};

impl Generations {
    /// Makes a branch through the message the current one. Picking one of several compared answers stops the others.
    pub async fn select(&self, user: &str, id: &str, message_id: &str) -> Result<Branch, Failure> {
        let mut chat = self.store.outline(user, id).await?;
        let is_shown = chat.path_to(&chat.summary.current_id).iter().any(|message| message.id == message_id);
        let is_pick = chat.summary.comparing && chat.rivals().iter().any(|rival| rival.id == message_id);
        if is_shown && !is_pick {
            return self.current_branch(user, chat).await;
        }
        let leaf = chat.newest_leaf_under(message_id).ok_or_else(|| Failure::not_found("message"))?.to_owned();
        self.store.set_current(user, id, &leaf).await?;
        if is_pick {
            let rivals = chat.rivals();
            self.stop_all(user, |answer| answer.id != leaf && rivals.iter().any(|rival| rival.id == answer.id)).await?;
        }
        (chat.summary.current_id, chat.summary.comparing) = (leaf, false);
        self.current_branch(user, chat).await
    }

    /// A new chat with a copy of the branch that leads to a message; by default, the current one.
    pub async fn fork(&self, user: &str, id: &str, message_id: Option<&str>) -> Result<Summary, Failure> {
        if is_temporary(id) {
            return Err(Failure::new(Code::BadRequest, "A temporary chat cannot be forked."));
        }
        let chat = self.store.conversation(user, id).await?;
        let path = chat.path_to(message_id.unwrap_or(&chat.summary.current_id));
        if path.last().ok_or_else(|| Failure::not_found("message"))?.status() == Status::Streaming {
            return Err(Failure::new(Code::Conflict, "That answer is still being written. Wait for it, or stop it."));
        }
        let (id, now) = (new_id(false), now_ms());
        let ids: HashMap<_, _> = path.iter().map(|message| (&message.id, new_id(false))).collect();
        let copy = |message: &&Message| Message {
            id: ids[&message.id].clone(),
            conversation_id: id.clone(),
            parent_id: message.parent_id.as_ref().and_then(|parent| ids.get(parent)).cloned(),
            ..(*message).clone()
        };
        let messages: Vec<_> = path.iter().map(copy).collect();
        let current_id = messages.last().map_or_default(|last| last.id.clone());
        let (title, folder) = (format!("↳ {}", chat.summary.title.trim_prefix("↳ ")), chat.summary.folder.clone());
        let summary = Summary { id, title, current_id, created_at: now, updated_at: now, folder, ..Summary::default() };
        self.store.add_chats(user, vec![Conversation { summary: summary.clone(), messages }]).await?;
        Ok(summary)
    }

    /// Its running answers are stopped afterwards, when no other can begin.
    pub async fn delete_conversation(&self, user: &str, id: &str, at_ms: i64) -> Result<(), Failure> {
        self.store.set_deleted(user, id, Some(at_ms)).await?;
        self.stop_all(user, |answer| answer.conversation_id == id).await
    }

    /// With all that follows from it.
    pub async fn delete_message(&self, user: &str, id: &str) -> Result<(), Failure> {
        let deleted = self.store.set_message_deleted(user, id, Some(now_ms())).await?;
        self.stop_all(user, |answer| deleted.contains(&answer.id)).await
    }

    /// On every replica.
    pub(super) async fn stop_all(&self, user: &str, is_meant: impl Fn(&Message) -> bool) -> Result<(), Failure> {
        let is_theirs = |answer: &&Arc<Answer>| answer.user == user && is_meant(&answer.message());
        let mut running: Vec<_> = self.registry.borrow().running.values().filter(is_theirs).cloned().collect();
        if let Some(remote) = &self.remote {
            let stored = self.store.running_answers(user).await?.into_iter();
            let elsewhere: Vec<_> =
                stored.filter(|answer| is_meant(answer) && self.running(&answer.id).is_none()).collect();
            running.extend(join_all(elsewhere.into_iter().map(|answer| remote.mirror(user, answer))).await);
        }
        join_all(running.iter().map(|answer| self.halt(answer))).await.into_iter().collect()
    }
}
