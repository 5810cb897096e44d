//! Sending an answer's log to a replica that mirrors it, and standing in for that one's viewers.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout, timeout_at};

use super::Remote;
use crate::bus::{Progress, Signal, Wish};
use crate::chat::Mark;
use crate::generation::Answer;

/// A follower that has been silent for so long has gone.
const PATIENCE: Duration = Duration::from_secs(4);
const REST: Duration = Duration::from_millis(20);

/// By the answer's id and the follower's.
pub(super) type Followers = Mutex<HashMap<(String, String), mpsc::UnboundedSender<Wish>>>;

impl Remote {
    pub(super) fn serve(self: &Arc<Self>, answer: Arc<Answer>, follower: String, wish: Wish) {
        let key = (answer.message().id.clone(), follower);
        let begin = |key: &(String, String)| {
            let ((sender, wishes), remote, key) = (mpsc::unbounded_channel(), self.clone(), key.clone());
            tokio::spawn(async move {
                remote.forward(&answer, &key.1, wish.has, wishes).await;
                remote.followers.lock().remove(&key);
            });
            sender
        };
        let _ = self.followers.lock().entry(key).or_insert_with_key(begin).send(wish);
    }

    /// Each wish gets a reply, by which the follower knows that it is heard.
    async fn forward(
        &self,
        answer: &Answer,
        follower: &str,
        mut from: Mark,
        mut wishes: mpsc::UnboundedReceiver<Wish>,
    ) {
        let (mut log, mut deadline, mut viewer) = (answer.log.subscribe(), Instant::now() + PATIENCE, None);
        loop {
            tokio::select! {
                biased;
                wish = timeout_at(deadline, wishes.recv()) => {
                    let Ok(Some(wish)) = wish else { return };
                    (deadline, from) = (Instant::now() + PATIENCE, if wish.rewind { wish.has } else { from });
                    viewer = wish.is_viewed.then(|| viewer.take().unwrap_or_else(|| answer.presence.stand_in()));
                }
                _ = log.changed() => {}
            }
            let (id, progress) = {
                let message = log.borrow_and_update();
                let (to, parts, outcome) = (message.end(), message.parts_after(from), message.outcome.clone());
                (message.id.clone(), Progress { from, to, parts, is_ending: answer.is_ending(), outcome })
            };
            let (has_grown, has_ended) = (progress.to > from, progress.outcome.is_some());
            from = progress.to;
            self.bus.tell(follower, Signal::Progress { answer: id, progress: Box::new(progress) });
            if has_ended {
                return;
            } else if has_grown {
                let _ = timeout(REST, answer.ended()).await;
            }
        }
    }
}
