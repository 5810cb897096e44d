//! Running answers. The server owns each as a task; a response or a page is only ever a viewer.

mod answer;
mod approval;
mod attachments;
mod backoff;
mod branches;
mod grants;
mod launch;
mod metrics;
mod presence;
mod reading;
mod remote;
mod run;
mod saver;
mod start;
mod structured;
mod tally;
mod target;
mod ticket;
mod titles;
mod viewer;
mod window;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

pub use answer::Answer;
pub use run::MAX_TOOL_ROUNDS;
pub use structured::MAX_SCHEMA_BYTES;
pub use tally::MAX_ANSWER_BYTES;
pub use viewer::Viewer;

use crate::bus::{Bus, Signal};
use crate::chat::{Code, Failure, Reasoning, Role};
use crate::files::Reader;
use crate::providers::{ModelName, Providers};
use crate::store::Store;
use crate::tools::Tools;
use answer::Cause;
use metrics::Metrics;
use remote::Remote;

/// How long the last writes may take once a shutdown has interrupted the answers.
const FINAL_SAVE: Duration = Duration::from_secs(3);
const RETRY_AFTER: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy)]
pub struct Patience {
    /// How long an answer goes on with nobody watching.
    pub grace: Duration,
    /// How long a page that has lost its connection keeps its answers going.
    pub hold: Duration,
}

/// What the operator has said of all answers.
#[derive(Debug, Clone)]
pub struct Policy {
    pub patience: Patience,
    pub reasoning: Reasoning,
    /// For each model that is asked.
    pub retries: u32,
    /// How many may run at once.
    pub max_answers: usize,
    /// For a model that has no list of its own.
    pub fallbacks: Vec<ModelName>,
    /// Without one, a title is the opening of its chat.
    pub title_model: Option<ModelName>,
}

pub struct Generations {
    providers: Arc<Providers>,
    tools: Arc<Tools>,
    files: Arc<Reader>,
    store: Store,
    policy: Policy,
    registry: watch::Sender<Registry>,
    /// Wakes the saver before its time.
    save_now: Arc<Notify>,
    /// Pages that have said goodbye. A request of theirs may still arrive afterwards, and must not renew a hold.
    departed: Mutex<HashMap<String, Instant>>,
    metrics: Metrics,
    /// Where there are replicas.
    remote: Option<Arc<Remote>>,
}

#[derive(Default)]
struct Registry {
    running: HashMap<String, Arc<Answer>>,
    draining: bool,
}

impl Registry {
    fn room_for(&self, count: usize, limit: usize) -> Result<(), Failure> {
        let refusal = match self.running.len() + count {
            _ if self.draining => {
                Failure::new(Code::ShuttingDown, "The server is shutting down. Try again in a moment.")
            }
            wanted if wanted > limit => Failure::new(
                Code::Overloaded,
                format!("The server is at its limit of {limit} answers at once. Try again in a moment."),
            ),
            _ => return Ok(()),
        };
        Err(refusal.after(RETRY_AFTER))
    }
}

impl Generations {
    /// First ends the answers that an earlier process left running.
    pub async fn open(
        store: Store,
        bus: Option<Bus>,
        providers: Arc<Providers>,
        (tools, files): (Arc<Tools>, Arc<Reader>),
        policy: Policy,
    ) -> Result<Arc<Self>, Failure> {
        let (registry, changes) = watch::channel(Registry::default());
        let (save_now, departed) = (Arc::<Notify>::default(), Mutex::default());
        tokio::spawn(saver::save_continually(store.clone(), changes, save_now.clone()));
        let (metrics, remote) = (Metrics::new(), bus.map(|bus| Remote::new(bus, store.clone())));
        let generations =
            Self { providers, tools, files, store, policy, registry, save_now, departed, metrics, remote };
        generations.recover().await.map(|()| Arc::new(generations))
    }

    /// One of the user's answers, running or ended.
    pub async fn answer(&self, user: &str, id: &str) -> Result<Arc<Answer>, Failure> {
        if let Some(answer) = self.running(id).filter(|answer| answer.user == user) {
            return Ok(answer);
        }
        let message = self.store.message(user, id).await?;
        if message.role == Role::User {
            return Err(Failure::new(Code::BadRequest, "That is a user's message. Give the id of an answer."));
        }
        Ok(match &self.remote {
            Some(remote) if message.outcome.is_none() => remote.mirror(user, message).await,
            _ => Arc::new(Answer::stored(user, message)),
        })
    }

    /// Returns once the provider's connection is closed and the answer is stored.
    pub async fn stop(&self, user: &str, id: &str) -> Result<Arc<Answer>, Failure> {
        let answer = self.answer(user, id).await?;
        self.halt(&answer).await.map(|()| answer)
    }

    async fn halt(&self, answer: &Answer) -> Result<(), Failure> {
        answer.cancel(Cause::Stop);
        if let Some(remote) = self.remote.as_ref().filter(|_| answer.is_mirror) {
            return remote.stop(answer).await;
        }
        answer.ended().await;
        Ok(())
    }

    /// Lets a page keep an answer going through a lost connection.
    pub fn hold(&self, answer: &Answer, page: &str) {
        if answer.is_mirror {
            return self.tell_replicas(Signal::Hold { answer: answer.message().id.clone(), page: Some(page.into()) });
        }
        let departed = self.departed.lock();
        if !departed.contains_key(page) {
            answer.presence.hold(page);
        }
    }

    /// Gives up a page's holds for good.
    pub fn leave(&self, page: &str) {
        self.release_holds(page);
        self.tell_replicas(Signal::Leave { page: page.into() });
    }

    fn release_holds(&self, page: &str) {
        let mut departed = self.departed.lock();
        departed.retain(|_, at| at.elapsed() < self.policy.patience.hold);
        departed.insert(page.into(), Instant::now());
        self.registry.borrow().running.values().for_each(|answer| answer.presence.release(page));
    }

    /// A temporary chat is in one server's memory, where the next request might not find it.
    pub fn check_temporary(&self, is_temporary: bool) -> Result<(), Failure> {
        let message = "Temporary chats are off on a server with replicas. Use a stored chat, and delete it afterwards.";
        if is_temporary && self.has_replicas() { Err(Failure::new(Code::NotAllowed, message)) } else { Ok(()) }
    }

    pub fn has_replicas(&self) -> bool {
        self.remote.is_some()
    }

    /// As Prometheus text.
    pub fn metrics(&self) -> String {
        self.metrics.render(self.running_count())
    }

    pub fn is_draining(&self) -> bool {
        self.registry.borrow().draining
    }

    pub fn running_count(&self) -> usize {
        self.registry.borrow().running.len()
    }

    /// Refuses new answers, lets the running ones go on until `time_is_up`, then interrupts the rest.
    pub async fn drain(&self, time_is_up: impl Future<Output = ()>) {
        self.registry.send_modify(|registry| registry.draining = true);
        let idle = async || drop(self.registry.subscribe().wait_for(|registry| registry.running.is_empty()).await);
        tokio::select! {
            () = idle() => return,
            () = time_is_up => {}
        }
        self.registry.borrow().running.values().for_each(|answer| answer.cancel(Cause::Shutdown));
        if tokio::time::timeout(FINAL_SAVE, idle()).await.is_err() {
            tracing::error!(answers = self.running_count(), "could not store the end of every answer");
        }
    }

    fn running(&self, id: &str) -> Option<Arc<Answer>> {
        self.registry.borrow().running.get(id).cloned()
    }
}
