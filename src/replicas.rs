//! Being one of the servers on a PostgreSQL database: keeping a lease, ending the answers of those that lose theirs,
//! and heeding the others' signals.

use std::sync::Arc;

use anyhow::{Result, bail};
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::bus::Signal;
use crate::connections::Connections;
use crate::generation::Generations;
use crate::store::{LEASE_TIME, RENEWAL_INTERVAL, Store};

/// Without Redis, Stop would not reach another server. So that one's lease must lapse first.
pub async fn join(store: &Store, has_bus: bool) -> Result<()> {
    let deadline = Instant::now() + LEASE_TIME + 2 * RENEWAL_INTERVAL;
    store.renew_lease().await?;
    while !has_bus && store.has_other_servers().await? {
        if Instant::now() > deadline {
            store.end_lease().await?;
            bail!("another Brooklet is serving this database. Stop it, or set BROOKLET_REDIS_URL for both");
        }
        sleep(RENEWAL_INTERVAL / 4).await;
        store.renew_lease().await?;
        store.end_lapsed_leases().await?;
    }
    Ok(())
}

/// The work goes on until `tasks` is dropped. A failure is in the log, and is tried again.
pub fn take_part(
    tasks: &mut JoinSet<()>,
    (store, generations, connections): (&Store, &Arc<Generations>, &Arc<Connections>),
    signals: Option<mpsc::Receiver<Signal>>,
) {
    tasks.spawn(keep_lease(store.clone(), generations.clone()));
    let Some(signals) = signals else { return };
    let connections_changed = Arc::new(Notify::new());
    tasks.spawn(heed(signals, store.clone(), generations.clone(), connections_changed.clone()));
    let (generations, connections) = (generations.clone(), connections.clone());
    tasks.spawn(async move {
        loop {
            let _ = timeout(RENEWAL_INTERVAL, connections_changed.notified()).await;
            let _ = tokio::join!(connections.load_saved(), generations.recover());
        }
    });
}

async fn keep_lease(store: Store, generations: Arc<Generations>) {
    let (mut steady_since, mut renewed_at) = (Instant::now(), Instant::now());
    loop {
        sleep(RENEWAL_INTERVAL).await;
        generations.presume_viewers_if_cut_off();
        let Ok(was_held) = store.renew_lease().await else { continue };
        if !was_held {
            tracing::warn!("the lease had lapsed, and another replica has ended this one's answers");
            generations.give_up_all();
        }
        // After an outage of the database, every lease has lapsed. The others get time to renew theirs.
        if std::mem::replace(&mut renewed_at, Instant::now()).elapsed() > LEASE_TIME / 2 {
            steady_since = renewed_at;
        }
        if steady_since.elapsed() >= LEASE_TIME {
            let _ = store.end_lapsed_leases().await;
        }
        for answer in store.asked_to_stop().await.unwrap_or_default() {
            generations.heed(Signal::Stop { answer });
        }
    }
}

async fn heed(
    mut signals: mpsc::Receiver<Signal>,
    store: Store,
    generations: Arc<Generations>,
    connections: Arc<Notify>,
) {
    while let Some(signal) = signals.recv().await {
        match signal {
            Signal::ChatsChanged { user } => store.changes.wake(&user),
            Signal::ConnectionsChanged => connections.notify_one(),
            other => _ = generations.heed(other),
        }
    }
}
