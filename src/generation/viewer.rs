//! A reader of one answer. It has a position and no queue, so a slow one gets larger deltas and delays nobody.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::Answer;
use crate::chat::{Event, Message, Position, Reasoning};

/// After the first text, which goes at once, a viewer rests for two beats after each delta: 30 to 50 ms.
/// All viewers share the beat, because writing to many sockets in a row costs far less than waking up for each.
const BEAT: Duration = Duration::from_millis(20);
static FIRST_BEAT: LazyLock<Instant> = LazyLock::new(Instant::now);
/// A delta this large means that the viewer is behind, and should not rest.
const BACKLOG_BYTES: usize = 32 * 1024;

pub struct Viewer {
    answer: Arc<Answer>,
    log: watch::Receiver<Message>,
    position: Position,
    reasoning: Reasoning,
    page: Option<String>,
    rest_until: Option<Instant>,
    /// Its last rest ended with nothing new.
    is_slow: bool,
}

impl Viewer {
    pub fn new(answer: Arc<Answer>, position: Position, reasoning: Reasoning, page: Option<String>) -> Self {
        answer.presence.enter();
        Self { log: answer.log.subscribe(), answer, position, reasoning, page, rest_until: None, is_slow: false }
    }

    /// The next event and its id, if it is there already.
    pub fn next_ready(&mut self) -> Option<(Position, Event)> {
        let next = self.log.borrow_and_update().event_after(self.position, self.reasoning)?;
        self.position = next.0;
        Some(next)
    }

    /// Waits for the next event. `None` after `done`.
    pub async fn next(&mut self) -> Option<(Position, Event)> {
        if let Some(until) = self.rest_until.take() {
            self.rest(until).await;
        }
        while self.position != Position::Done {
            if let Some(next) = self.next_ready() {
                if let Event::Delta { text } | Event::Thinking { text } = &next.1
                    && (1..BACKLOG_BYTES).contains(&text.len())
                {
                    self.rest_until = Some(in_two_beats());
                }
                return Some(next);
            }
            self.log.changed().await.ok()?;
        }
        None
    }

    /// A slow answer is waited for first, so that its viewer does not wake up for nothing.
    async fn rest(&mut self, until: Instant) {
        if self.is_slow && !self.has_news() {
            let _ = self.log.changed().await;
        }
        if Instant::now() < until {
            let _ = timeout_at(until, self.answer.ended()).await;
            self.is_slow = !self.has_news();
        }
    }

    fn has_news(&self) -> bool {
        self.log.borrow().event_after(self.position, self.reasoning).is_some()
    }
}

fn in_two_beats() -> Instant {
    let nearest = (FIRST_BEAT.elapsed() + BEAT / 2).as_millis() / BEAT.as_millis();
    *FIRST_BEAT + Duration::from_millis(((nearest + 2) * BEAT.as_millis()) as u64)
}

impl Drop for Viewer {
    fn drop(&mut self) {
        self.answer.presence.exit(self.page.as_deref());
    }
}
