//! The one writer. Whatever is waiting goes into one transaction, and so shares one sync to disk.

use futures_util::future::BoxFuture;
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, Connection};
use tokio::sync::{mpsc, oneshot};

use super::{storage_failure, unavailable};
use crate::chat::Failure;

const MAX_BATCH: usize = 256;

/// Hands a write's result to its caller. Called only after the commit.
type Acknowledge = Box<dyn FnOnce() + Send>;
type Job = Box<dyn for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, sqlx::Result<Acknowledge>> + Send>;

#[derive(Clone)]
pub struct Writer(mpsc::UnboundedSender<Job>);

impl Writer {
    pub fn spawn(mut connection: PoolConnection<Any>) -> Self {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let mut jobs = Vec::new();
            while receiver.recv_many(&mut jobs, MAX_BATCH).await > 0 {
                // On an error the acknowledgements are dropped, which each caller sees as a failure.
                let _ = commit(&mut connection, std::mem::take(&mut jobs)).await.map_err(storage_failure);
            }
        });
        Self(sender)
    }

    /// Returns once `write` is on disk. It runs even if the caller stops waiting.
    /// A database error undoes the whole batch, so `write` must decide on any refusal before it changes a row.
    pub async fn write<T, F>(&self, write: F) -> Result<T, Failure>
    where
        T: Send + 'static,
        F: for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, sqlx::Result<T>> + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        let job: Job = Box::new(|connection| {
            Box::pin(async move {
                let value = write(connection).await?;
                Ok(Box::new(move || drop(sender.send(value))) as Acknowledge)
            })
        });
        self.0.send(job).map_err(|_| unavailable())?;
        receiver.await.map_err(|_| unavailable())
    }
}

async fn commit(connection: &mut AnyConnection, jobs: Vec<Job>) -> sqlx::Result<()> {
    // A transaction that begins by reading cannot wait for the write lock, which `brooklet link` may hold.
    let mut transaction = connection.begin_with("BEGIN IMMEDIATE").await?;
    let mut acknowledgements = Vec::with_capacity(jobs.len());
    for job in jobs {
        acknowledgements.push(job(&mut transaction).await?);
    }
    transaction.commit().await?;
    acknowledgements.into_iter().for_each(|acknowledge| acknowledge());
    Ok(())
}
