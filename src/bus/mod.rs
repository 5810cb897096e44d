//! Carries signals between replicas, on Redis streams: one that all read, and an inbox for each.

mod signal;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow};
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, RedisResult};
use tokio::sync::mpsc;
use url::Url;

pub use signal::{Progress, Signal, Verdict, Wish};

const EVERYONE: &str = "brooklet:everyone";
const LIFETIME_S: u64 = 60;
const MAX_ENTRIES: usize = 2000;
const MAX_BATCH: usize = 1000;
const BLOCK: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(5);
const RECONNECT: Duration = Duration::from_millis(250);

/// Each stream's name, and its entries: an id, and the sender with its signals.
type Entries = Option<Vec<(String, Vec<(String, (String, String))>)>>;

#[derive(Clone)]
pub struct Bus {
    pub server_id: Arc<str>,
    outbox: mpsc::UnboundedSender<(String, Signal)>,
    can_read: Arc<AtomicBool>,
    /// A Redis that is full still lets us read.
    can_send: Arc<AtomicBool>,
}

impl Bus {
    /// Also gives the other replicas' signals. Once it has connected, it connects again whenever it must.
    pub async fn connect(url: &Url, server_id: Arc<str>) -> Result<(Self, mpsc::Receiver<Signal>)> {
        let (client, now_ms) = reach(url).await?;
        let ((outbox, outgoing), (incoming, inbox)) = (mpsc::unbounded_channel(), mpsc::channel(MAX_BATCH));
        let [can_read, can_send] = [(); 2].map(|()| Arc::new(AtomicBool::new(true)));
        tokio::spawn(send(client.clone(), server_id.clone(), outgoing, can_send.clone()));
        let last_ids = [now_ms.to_string(), "0".into()];
        tokio::spawn(
            Reader { client, server_id: server_id.clone(), last_ids, is_up: can_read.clone(), incoming }.run(),
        );
        Ok((Self { server_id, outbox, can_read, can_send }, inbox))
    }

    pub async fn check(url: &Url) -> Result<()> {
        reach(url).await.map(drop)
    }

    pub fn tell_all(&self, signal: Signal) {
        let _ = self.outbox.send((EVERYONE.into(), signal));
    }

    pub fn tell(&self, server_id: &str, signal: Signal) {
        let _ = self.outbox.send((inbox_of(server_id), signal));
    }

    pub fn is_up(&self) -> bool {
        self.can_read.load(Ordering::Relaxed) && self.can_send.load(Ordering::Relaxed)
    }
}

fn inbox_of(server_id: &str) -> String {
    format!("brooklet:inbox:{server_id}")
}

/// Gives Redis's own time, from which its entries' ids count.
async fn reach(url: &Url) -> Result<(Client, u64)> {
    let reached = async {
        let client = Client::open(url.as_str())?;
        let (seconds, micros): (u64, u64) = redis::cmd("TIME").query_async(&mut connect(&client).await?).await?;
        RedisResult::Ok((client, seconds * 1000 + micros / 1000))
    };
    let host = url.host_str().unwrap_or(url.path());
    reached.await.map_err(|error| anyhow!("could not reach Redis at {host}: {error}. Check BROOKLET_REDIS_URL"))
}

async fn connect(client: &Client) -> RedisResult<MultiplexedConnection> {
    let config = AsyncConnectionConfig::new().set_connection_timeout(Some(TIMEOUT)).set_response_timeout(Some(TIMEOUT));
    client.get_multiplexed_async_connection_with_config(&config).await
}

/// Whatever is waiting goes as one entry for each stream. What cannot be sent is dropped.
async fn send(
    client: Client,
    server_id: Arc<str>,
    mut outgoing: mpsc::UnboundedReceiver<(String, Signal)>,
    can_send: Arc<AtomicBool>,
) {
    let (mut batch, mut kept) = (Vec::new(), None);
    while outgoing.recv_many(&mut batch, usize::MAX).await > 0 {
        let (mut streams, mut commands) = (HashMap::<_, Vec<_>>::new(), redis::pipe());
        batch.drain(..).for_each(|(stream, signal)| streams.entry(stream).or_default().push(signal));
        for (stream, signals) in streams {
            let json = serde_json::to_string(&signals).unwrap_or_default();
            commands.cmd("XADD").arg((&stream, "MAXLEN", "~", MAX_ENTRIES, "*", &*server_id, json));
            commands.cmd("EXPIRE").arg((stream, LIFETIME_S));
        }
        let mut send = async || {
            let mut connection = match kept.take() {
                Some(connection) => connection,
                None => connect(&client).await?,
            };
            commands.exec_async(&mut connection).await.map(|()| kept = Some(connection))
        };
        // A connection may have been dropped while it was idle.
        let sent = if send().await.is_ok() { Ok(()) } else { send().await };
        if can_send.swap(sent.is_ok(), Ordering::Relaxed)
            && let Err(error) = &sent
        {
            tracing::warn!(%error, "Redis takes no signals");
        }
        if sent.is_err() {
            tokio::time::sleep(RECONNECT).await;
        }
    }
}

struct Reader {
    client: Client,
    server_id: Arc<str>,
    /// Of everyone's stream, and of the inbox.
    last_ids: [String; 2],
    is_up: Arc<AtomicBool>,
    incoming: mpsc::Sender<Signal>,
}

impl Reader {
    async fn run(mut self) {
        while let Err(error) = self.read().await {
            if self.is_up.swap(false, Ordering::Relaxed) {
                tracing::warn!(%error, "lost Redis. Until it is back, other replicas' answers come from the database");
            }
            tokio::time::sleep(RECONNECT).await;
        }
    }

    /// Until nobody listens.
    async fn read(&mut self) -> RedisResult<()> {
        let (mut connection, inbox) = (connect(&self.client).await?, inbox_of(&self.server_id));
        while !self.incoming.is_closed() {
            let mut commands = redis::pipe();
            // What has been read holds chats' text, and need not stay.
            commands.cmd("XTRIM").arg((&inbox, "MINID", &self.last_ids[1])).ignore();
            commands.cmd("XREAD").arg(("BLOCK", BLOCK.as_millis() as u64, "STREAMS", EVERYONE, &inbox, &self.last_ids));
            let (streams,): (Entries,) = commands.query_async(&mut connection).await?;
            if !self.is_up.swap(true, Ordering::Relaxed) {
                tracing::info!("Redis is back");
            }
            for (stream, entries) in streams.unwrap_or_default() {
                for (id, (sender, json)) in entries {
                    self.last_ids[usize::from(stream != EVERYONE)] = id;
                    // A newer replica's may be unreadable, and count as lost.
                    let signals = (*sender != *self.server_id).then(|| serde_json::from_str::<Vec<Signal>>(&json).ok());
                    for signal in signals.flatten().unwrap_or_default() {
                        let _ = self.incoming.send(signal).await;
                    }
                }
            }
        }
        Ok(())
    }
}
