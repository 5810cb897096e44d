//! The one writer. Whatever is waiting goes into one transaction, and so shares one sync to disk.

use futures_util::future::BoxFuture;
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, AnyPool, Connection};
use tokio::sync::{mpsc, oneshot};

use super::{Engine, storage_failure, unavailable};
use crate::chat::Failure;

const MAX_BATCH: usize = 256;

/// Hands a write's result to its caller. Called only after the commit.
type Acknowledge = Box<dyn FnOnce() + Send>;
/// It gives `None` if it has failed, and has told its caller.
type Job = Box<dyn for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, Option<Acknowledge>> + Send>;

#[derive(Clone)]
pub struct Writer(mpsc::UnboundedSender<Job>);

impl Writer {
    pub async fn spawn(engine: Engine, pool: AnyPool) -> sqlx::Result<Self> {
        let ((sender, mut receiver), mut connection) = (mpsc::unbounded_channel(), pool.acquire().await?);
        tokio::spawn(async move {
            let mut jobs = Vec::new();
            while receiver.recv_many(&mut jobs, MAX_BATCH).await > 0 {
                let mut result = commit(engine, &mut connection, &mut jobs).await;
                // A connection that has been dropped fails before the first job, and they all get a second chance.
                if result.is_err() && renew(&mut connection, &pool).await.is_ok() && !jobs.is_empty() {
                    result = commit(engine, &mut connection, &mut jobs).await;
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

/// The new one comes first, because a database in memory ends with its last connection.
async fn renew(connection: &mut PoolConnection<Any>, pool: &AnyPool) -> sqlx::Result<()> {
    std::mem::replace(connection, pool.acquire().await?).close_on_drop();
    Ok(())
}

async fn commit(engine: Engine, connection: &mut AnyConnection, jobs: &mut Vec<Job>) -> sqlx::Result<()> {
    // Of all processes, one writes at a time. So what a job has read holds until its commit.
    let begin = match engine {
        Engine::Sqlite => "BEGIN IMMEDIATE",
        Engine::Postgres => "BEGIN; SELECT pg_advisory_xact_lock(hashtext('brooklet ' || current_schema()))",
    };
    let mut transaction = connection.begin_with(begin).await?;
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
