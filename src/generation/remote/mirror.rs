//! Following an answer that another replica is writing. While that one is silent, the database stands in for it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{SetOnce, watch};
use tokio::time::{Instant, sleep, timeout};

use super::Remote;
use crate::bus::{Progress, Signal, Verdict, Wish};
use crate::chat::{CallState, Code, Failure, Mark, Message, Outcome, Status, Usage};
use crate::generation::Answer;
use crate::generation::answer::Cause;
use crate::generation::approval::is_waiting;
use crate::store::LEASE_TIME;

const WISH_INTERVAL: Duration = Duration::from_secs(1);
const SILENCE: Duration = Duration::from_millis(1500);
const FIRST_REPLY: Duration = Duration::from_millis(300);
const DECISION_TIME: Duration = Duration::from_secs(5);

pub(super) type Mirrors = Mutex<HashMap<String, Arc<Mirror>>>;

pub(super) struct Mirror {
    answer: Arc<Answer>,
    /// When the last progress came, unless there was a gap before it. Only a gap, and the first, are announced.
    heard_at: watch::Sender<Option<Instant>>,
    is_filled: SetOnce<()>,
}

impl Remote {
    /// For an answer that is stored as running, and is not running here. The mirror lasts while anything holds it.
    pub async fn mirror(self: &Arc<Self>, user: &str, message: Message) -> Arc<Answer> {
        let (mirror, answer) = {
            let mut mirrors = self.mirrors.lock();
            let mirror = mirrors.entry(message.id.clone()).or_insert_with(|| {
                let (answer, heard_at) = (Arc::new(Answer::mirror(user, message)), watch::Sender::default());
                let mirror = Arc::new(Mirror { answer, heard_at, is_filled: SetOnce::new() });
                tokio::spawn(self.clone().follow(mirror.clone()));
                mirror
            });
            (mirror.clone(), mirror.answer.clone())
        };
        mirror.is_filled.wait().await;
        answer
    }

    /// If the other replica has died, its lease ends the answer.
    pub async fn stop(&self, answer: &Answer) -> Result<(), Failure> {
        let id = answer.message().id.clone();
        self.bus.tell_all(Signal::Stop { answer: id.clone() });
        let insist = async {
            let _ = self.store.ask_to_stop(&id).await;
            sleep(2 * LEASE_TIME).await;
        };
        tokio::select! {
            () = answer.ended() => Ok(()),
            () = insist => Err(out_of_reach()),
        }
    }

    /// The client may have seen the call on the other replica, a moment before it came here.
    pub async fn await_call(&self, answer: &Answer, call_id: &str) {
        let is_judged = |log: &Message| {
            log.outcome.is_some() || log.call(call_id).is_some_and(|(call, _)| call.state != CallState::Receiving)
        };
        let _ = timeout(SILENCE, answer.log.subscribe().wait_for(is_judged)).await;
    }

    /// Returns once the call is no longer waiting.
    pub async fn decide(&self, answer: &Answer, verdict: Verdict) -> Result<(), Failure> {
        let (id, call_id, mut log) = (answer.message().id.clone(), verdict.call_id.clone(), answer.log.subscribe());
        self.bus.tell_all(Signal::Decide { answer: id, verdict });
        let decided = log.wait_for(|log| log.outcome.is_some() || !is_waiting(log, &call_id));
        timeout(DECISION_TIME, decided).await.map(drop).map_err(|_| out_of_reach())
    }

    pub(super) fn receive(&self, id: &str, progress: Progress) {
        let Some(mirror) = self.mirrors.lock().get(id).cloned() else { return };
        let heard_at = mirror.answer.take(progress).then(Instant::now);
        mirror.heard_at.send_if_modified(|last| std::mem::replace(last, heard_at).is_some() != heard_at.is_some());
    }

    async fn follow(self: Arc<Self>, mirror: Arc<Mirror>) {
        let (answer, mut heard_at) = (&mirror.answer, mirror.heard_at.subscribe());
        let id = answer.message().id.clone();
        let wish = |rewind, is_viewed| {
            let (by, wish) = (self.bus.server_id.to_string(), Wish { has: answer.message().end(), rewind, is_viewed });
            self.bus.tell_all(Signal::Follow { answer: id.clone(), by, wish });
        };
        wish(true, false);
        let _ = timeout(FIRST_REPLY, heard_at.changed()).await;
        let mut is_viewed = false;
        loop {
            let is_behind = heard_at.borrow_and_update().is_none_or(|at| at.elapsed() > SILENCE);
            if is_behind {
                self.read_saved(answer, &id).await;
            }
            if mirror.is_filled.set(()).is_err() {
                is_viewed = answer.presence.is_viewed();
                wish(is_behind, is_viewed);
            }
            tokio::select! {
                () = answer.ended() => return drop(self.mirrors.lock().remove(&id)),
                () = answer.presence.viewed(!is_viewed) => continue,
                _ = heard_at.changed() => continue,
                () = sleep(WISH_INTERVAL) => {}
            }
            let mut mirrors = self.mirrors.lock();
            if Arc::strong_count(answer) == 1 {
                wish(false, false);
                return drop(mirrors.remove(&id));
            }
        }
    }

    async fn read_saved(&self, answer: &Answer, id: &str) {
        match self.store.saved_answer(id).await {
            Ok(Some(saved)) => {
                let (from, to, is_ending) = (Mark::default(), saved.end(), false);
                answer.take(Progress { from, to, parts: saved.parts, is_ending, outcome: saved.outcome });
            }
            // Its chat has been removed.
            Ok(None) => answer.end(Outcome::bare(Status::Stopped, "", Usage::default())),
            Err(_) => {}
        }
    }
}

impl Answer {
    /// `false` if there is a gap before it.
    fn take(&self, Progress { from, to, parts, is_ending, outcome }: Progress) -> bool {
        let mut fits = true;
        self.log.send_if_modified(|log| {
            let before = log.end();
            fits = log.outcome.is_some() || log.catch_up(from, to, parts);
            log.end() > before
        });
        if is_ending {
            self.cancel(Cause::Stop);
        }
        if let Some(outcome) = outcome.filter(|_| fits && self.message().outcome.is_none()) {
            self.end(outcome);
        }
        fits
    }
}

fn out_of_reach() -> Failure {
    let message = "The replica that is writing this answer cannot be reached. Try again in a moment.";
    Failure { retryable: true, ..Failure::new(Code::Internal, message) }
}
