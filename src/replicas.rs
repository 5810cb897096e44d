//! Being one of the servers on a PostgreSQL database: keeping a lease, ending the answers of those that lose theirs,
//! and heeding the others' signals.

use std::sync::Arc;

use anyhow::{Result, bail};
use futures_util::future;
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::bus::Signal;
use crate::connections::Connections;
use crate::generation::Generations;
use crate::store::{LEASE_TIME, RENEWAL_INTERVAL, Store};

/// Unless both have Redis, Stop would not reach another server. So that one's lease must lapse first.
pub async fn join(store: &Store, has_bus: bool) -> Result<()> {
    let deadline = Instant::now() + LEASE_TIME + 2 * RENEWAL_INTERVAL;
    store.renew_lease(has_bus).await?;
    while store.has_unreachable_server().await? {
        if Instant::now() > deadline {
            store.end_lease().await?;
            bail!("another Brooklet is serving this database. Stop it, or set BROOKLET_REDIS_URL for both");
        }
        sleep(RENEWAL_INTERVAL / 4).await;
        store.renew_lease(has_bus).await?;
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
            let _ = timeout(LEASE_TIME, future::join(connections.load_saved(), generations.recover())).await;
        }
    });
}

async fn keep_lease(store: Store, generations: Arc<Generations>) {
    let (mut steady_since, mut renewed_at) = (Instant::now(), Instant::now());
    let mut renew = async || {
        if !store.renew_lease(generations.has_replicas()).await? {
            tracing::warn!("the lease had lapsed, and another replica has ended this one's answers");
            generations.give_up_all();
        }
        // After an outage of the database, every lease has lapsed. The others get time to renew theirs.
        if std::mem::replace(&mut renewed_at, Instant::now()).elapsed() > LEASE_TIME / 2 {
            steady_since = renewed_at;
        }
        if steady_since.elapsed() >= LEASE_TIME {
            store.end_lapsed_leases().await?;
        }
        store.asked_to_stop().await
    };
    loop {
        sleep(RENEWAL_INTERVAL).await;
        generations.presume_viewers_if_cut_off();
        // Its connection may have gone silent.
        if let Ok(Ok(to_stop)) = timeout(LEASE_TIME / 2, renew()).await {
            to_stop.into_iter().for_each(|answer| _ = generations.heed(Signal::Stop { answer }));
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
