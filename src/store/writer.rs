//! The one writer. Whatever is waiting goes into one transaction, and so shares one sync to disk.

use std::time::Duration;

use futures_util::future::BoxFuture;
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, AnyPool, Connection};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::{Engine, storage_failure, unavailable};
use crate::chat::Failure;

const MAX_BATCH: usize = 256;
/// Longer than a frozen replica can keep the others waiting.
const BEGIN_TIME: Duration = Duration::from_secs(8);
const COMMIT_TIME: Duration = Duration::from_secs(60);

/// Hands a write's result to its caller. Called only after the commit.
type Acknowledge = Box<dyn FnOnce() + Send>;
/// It gives `None` if it has failed, and has told its caller.
type Job = Box<dyn for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, Option<Acknowledge>> + Send>;

#[derive(Clone)]
pub struct Writer(mpsc::UnboundedSender<Job>);

impl Writer {
    pub async fn spawn(engine: Engine, pool: AnyPool) -> sqlx::Result<Self> {
        let ((sender, mut receiver), mut kept) = (mpsc::unbounded_channel(), Some(pool.acquire().await?));
        tokio::spawn(async move {
            let mut jobs = Vec::new();
            while receiver.recv_many(&mut jobs, MAX_BATCH).await > 0 {
                let was_connected = kept.is_some();
                let mut result = attempt(engine, &pool, &mut kept, &mut jobs).await;
                // A connection that has been dropped fails before the first job, and they all get a second chance.
                if result.is_err() && was_connected && !jobs.is_empty() {
                    result = attempt(engine, &pool, &mut kept, &mut jobs).await;
                }
                // On an error the acknowledgements are dropped, which each caller sees as a failure.
                let _ = result.map_err(storage_failure);
                jobs.clear();
            }
        });
        Ok(Self(sender))
    }

    /// Returns once `write` is on disk. It runs even if the caller stops waiting.
    /// A database error undoes it, but a refusal does not: `write` must decide on one before it changes a row.
    pub async fn write<T, F>(&self, write: F) -> Result<T, Failure>
    where
        T: Send + 'static,
        F: for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, sqlx::Result<T>> + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        let job: Job = Box::new(|connection| {
            Box::pin(async move {
                match write(connection).await {
                    Ok(value) => Some(Box::new(move || drop(sender.send(Ok(value)))) as Acknowledge),
                    Err(error) => sender.send(Err(error)).ok().and(None),
                }
            })
        });
        self.0.send(job).map_err(|_| unavailable())?;
        receiver.await.map_err(|_| unavailable())?.map_err(storage_failure)
    }
}

impl Engine {
    /// Of all processes, one writes at a time. So what a job has read holds until its commit.
    pub(super) fn begin_writing(self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN IMMEDIATE",
            Self::Postgres => "BEGIN; SELECT pg_advisory_xact_lock(hashtext('brooklet ' || current_schema()))",
        }
    }

    /// A network may drop a connection without a word.
    pub(super) async fn within<T>(
        self,
        time: Duration,
        work: impl Future<Output = sqlx::Result<T>>,
    ) -> sqlx::Result<T> {
        match self {
            Self::Sqlite => work.await,
            Self::Postgres => timeout(time, work).await.map_err(std::io::Error::from)?,
        }
    }
}

/// A connection that has failed is not used again.
async fn attempt(
    engine: Engine,
    pool: &AnyPool,
    kept: &mut Option<PoolConnection<Any>>,
    jobs: &mut Vec<Job>,
) -> sqlx::Result<()> {
    let connection = match kept {
        Some(connection) => connection,
        None => kept.insert(pool.acquire().await?),
    };
    let result = engine.within(COMMIT_TIME, commit(engine, connection, jobs)).await;
    if result.is_err() {
        // A database in memory ends with its last connection.
        let next = if engine == Engine::Sqlite { pool.acquire().await.ok() } else { None };
        drop(std::mem::replace(kept, next).map(PoolConnection::detach));
    }
    result
}

async fn commit(engine: Engine, connection: &mut AnyConnection, jobs: &mut Vec<Job>) -> sqlx::Result<()> {
    let mut transaction = engine.within(BEGIN_TIME, connection.begin_with(engine.begin_writing())).await?;
    let (mut acknowledgements, is_alone) = (Vec::with_capacity(jobs.len()), jobs.len() == 1);
    for job in jobs.drain(..) {
        if is_alone {
            let Some(acknowledge) = job(&mut transaction).await else { return transaction.rollback().await };
            acknowledgements.push(acknowledge);
            continue;
        }
        // One that fails must not take the others with it.
        let mut savepoint = transaction.begin().await?;
        match job(&mut savepoint).await {
            Some(acknowledge) => savepoint.commit().await.map(|()| acknowledgements.push(acknowledge))?,
            None => savepoint.rollback().await?,
        }
    }
    transaction.commit().await?;
    acknowledgements.into_iter().for_each(|acknowledge| acknowledge());
    Ok(())
}
