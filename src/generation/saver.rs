//! Keeps running answers on disk, and ends those that a crash left there.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::sync::{Notify, watch};

use super::{Generations, Registry};
use crate::chat::{Failure, Mark, Message, Outcome, Part, Status, Usage, is_temporary};
use crate::store::{Charge, Piece, Store, now_ms};

/// Leaves time for the commit within the one second that a crash may cost.
const SAVE_INTERVAL: Duration = Duration::from_millis(800);

#[derive(Clone, Copy, Default)]
struct Saved {
    up_to: Mark,
    pieces: i64,
}

/// Appends the new text of all running answers, at intervals.
pub(super) async fn save_continually(store: Store, mut registry: watch::Receiver<Registry>, now: Arc<Notify>) {
    let mut saved = HashMap::<String, Saved>::new();
    let mut ticks = tokio::time::interval(SAVE_INTERVAL);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    while registry.wait_for(|registry| !registry.running.is_empty()).await.is_ok() {
        tokio::select! {
            _ = ticks.tick() => {}
            () = now.notified() => {}
        }
        let running = registry.borrow().running.clone();
        let (mut pieces, mut after) = (Vec::new(), HashMap::with_capacity(running.len()));
        for (id, answer) in &running {
            let mut progress = saved.get(id).copied().unwrap_or_default();
            let message = answer.message();
            let parts = message.parts_after(progress.up_to);
            if !parts.is_empty() {
                pieces.push(Piece { message_id: id.clone(), ordinal: progress.pieces, parts });
                progress = Saved { up_to: message.end(), pieces: progress.pieces + 1 };
            }
            after.insert(id.clone(), progress);
        }
        // A crash ends a temporary chat anyway.
        pieces.retain(|piece| !is_temporary(&piece.message_id));
        // After a failure, the next pieces start from the same marks.
        if pieces.is_empty() || store.append(pieces).await.is_ok() {
            saved = after;
            running.iter().for_each(|(id, answer)| _ = answer.saved.send_replace(saved[id].up_to));
        }
    }
}

impl Generations {
    /// Ends the answers whose server has gone.
    pub async fn recover(&self) -> Result<(), Failure> {
        let orphans = self.store.orphans().await?.into_iter();
        try_join_all(orphans.map(|(user, answer)| self.interrupt(user, answer))).await?;
        self.store.forfeit_stray_claims(now_ms()).await
    }

    async fn interrupt(&self, user: String, mut answer: Message) -> Result<(), Failure> {
        let written = |part: &Part| if let Part::Text(text) | Part::Reasoning(text) = part { text.len() } else { 0 };
        let usage = Usage::estimate(0, answer.parts.iter().map(written).sum());
        let outcome = Outcome::bare(Status::Interrupted, answer.author().1, usage);
        answer.outcome = Some(outcome.clone());
        if self.store.finish_orphan(&answer, Charge::new(&user, answer.author(), &outcome.done)).await? {
            tracing::warn!(message_id = %answer.id, status = %"interrupted", ended_by = %"crash", "answer");
            self.metrics.count(answer.author().0, &outcome.done, "crash");
        }
        Ok(())
    }
}
