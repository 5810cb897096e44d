//! Whether anyone still wants an answer.

use std::collections::HashMap;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

pub(super) struct Presence(watch::Sender<Audience>);

struct Audience {
    viewers: usize,
    /// The grace period counts from here.
    last_seen: Instant,
    /// When each page that holds the answer was last connected.
    holds: HashMap<String, Instant>,
}

impl Presence {
    pub fn new() -> Self {
        Self(watch::Sender::new(Audience { viewers: 0, last_seen: Instant::now(), holds: HashMap::new() }))
    }

    pub fn touch(&self) {
        self.0.send_modify(|audience| audience.last_seen = Instant::now());
    }

    pub fn enter(&self) {
        self.0.send_modify(|audience| audience.viewers += 1);
    }

    /// A viewer's connection has ended. If it was a page's, that page's hold counts from now.
    pub fn exit(&self, page: Option<&str>) {
        self.0.send_modify(|audience| {
            audience.viewers -= 1;
            audience.last_seen = Instant::now();
            if let Some(since) = page.and_then(|page| audience.holds.get_mut(page)) {
                *since = audience.last_seen;
            }
        });
    }

    /// Counts as a viewer until it is dropped, and as the connection of every page that holds the answer.
    pub fn stand_in(&self) -> impl Drop {
        self.enter();
        std::mem::DropGuard::new(self, |presence| {
            presence.0.send_modify(|audience| audience.holds.values_mut().for_each(|since| *since = Instant::now()));
            presence.exit(None);
        })
    }

    pub fn is_viewed(&self) -> bool {
        self.0.borrow().viewers > 0
    }

    /// Returns once there is a viewer, or once there is none.
    pub async fn viewed(&self, is_viewed: bool) {
        let _ = self.0.subscribe().wait_for(|audience| (audience.viewers > 0) == is_viewed).await;
    }

    pub fn hold(&self, page: &str) {
        self.0.send_modify(|audience| _ = audience.holds.insert(page.into(), Instant::now()));
    }

    /// The grace period starts now, because the page may be reloading.
    pub fn release(&self, page: &str) {
        self.0.send_if_modified(|audience| {
            audience.holds.remove(page).inspect(|_| audience.last_seen = Instant::now()).is_some()
        });
    }

    /// Returns once there is no viewer, the grace period is over and every hold has lapsed.
    pub async fn deserted(&self, grace: Duration, hold: Duration) {
        let mut changes = self.0.subscribe();
        loop {
            let deadline = {
                let audience = changes.borrow_and_update();
                let lapses = audience.holds.values().map(|&since| since + hold);
                (audience.viewers == 0).then(|| lapses.fold(audience.last_seen + grace, Instant::max))
            };
            match deadline {
                Some(deadline) if timeout_at(deadline, changes.changed()).await.is_err() => return,
                Some(_) => {}
                None => drop(changes.changed().await),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Step = (u64, fn(&Presence));

    /// The second at which an answer is deserted, given what happens at which second.
    async fn deserted_at(script: &[Step]) -> u64 {
        let (presence, start) = (Presence::new(), Instant::now());
        let play = async {
            for (second, step) in script {
                tokio::time::sleep_until(start + Duration::from_secs(*second)).await;
                step(&presence);
            }
            std::future::pending().await
        };
        tokio::select! {
            () = presence.deserted(Duration::from_secs(10), Duration::from_secs(300)) => start.elapsed().as_secs(),
            never = play => never,
        }
    }

    #[tokio::test(start_paused = true)]
    async fn the_grace_period_counts_from_the_last_sign_of_a_viewer() {
        assert_eq!(deserted_at(&[]).await, 10);
        assert_eq!(deserted_at(&[(9, Presence::touch)]).await, 19);
        let exit = |presence: &Presence| presence.exit(None);
        assert_eq!(deserted_at(&[(0, Presence::enter), (1, Presence::enter), (50, exit), (900, exit)]).await, 910);
    }

    #[tokio::test(start_paused = true)]
    async fn a_page_holds_an_answer_from_its_last_connection_until_it_leaves() {
        let hold = |presence: &Presence| presence.hold("a");
        let dropped = |presence: &Presence| presence.exit(Some("a"));
        let leave = |presence: &Presence| presence.release("a");
        assert_eq!(deserted_at(&[(0, hold), (0, Presence::enter), (400, dropped)]).await, 700);
        assert_eq!(deserted_at(&[(0, hold), (100, leave)]).await, 110);
        assert_eq!(deserted_at(&[(0, hold), (0, Presence::enter), (5, leave), (6, dropped)]).await, 16);
        assert_eq!(deserted_at(&[(0, hold), (1, |presence| presence.hold("b")), (2, leave)]).await, 301);
    }
}
