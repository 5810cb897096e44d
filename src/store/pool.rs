//! The connections for reading. sqlx would wait for ever on one that has gone silent, and lose its place in the pool.

use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryFutureExt, TryStreamExt};
use sqlx::any::{AnyPoolOptions, AnyQueryResult, AnyRow, AnyStatement, AnyTypeInfo};
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyPool, Connection, Either, Execute, Executor, SqlStr};

use super::Engine;

pub const CONNECT_TIME: Duration = Duration::from_secs(10);
const PING_TIME: Duration = Duration::from_secs(1);
const READ_TIME: Duration = Duration::from_secs(15);

#[derive(Debug, Clone)]
pub(super) struct Pool {
    engine: Engine,
    /// For work that may take long, or that has time limits of its own.
    pub unlimited: AnyPool,
}

impl Pool {
    /// `setup` is run on each new connection.
    pub async fn connect(engine: Engine, url: &str, setup: &'static str) -> sqlx::Result<Self> {
        sqlx::any::install_default_drivers();
        let is_remote = engine == Engine::Postgres;
        let options = AnyPoolOptions::new()
            .max_connections(if is_remote { 10 } else { 5 })
            .test_before_acquire(false)
            .before_acquire(move |connection, _| {
                Box::pin(
                    async move { Ok(!is_remote || engine.within(PING_TIME, connection.ping()).await.map(|()| true)?) },
                )
            })
            .after_connect(move |connection, _| Box::pin(async move { connection.execute(setup).await.map(drop) }))
            .acquire_timeout(CONNECT_TIME);
        Ok(Self { engine, unlimited: options.connect(url).await? })
    }

    async fn lend(&self) -> sqlx::Result<Lent> {
        Ok(Lent { engine: self.engine, connection: self.unlimited.acquire().await? })
    }
}

struct Lent {
    engine: Engine,
    connection: PoolConnection<Any>,
}

impl Drop for Lent {
    /// As sqlx does, with a ping, but giving up on that closes the connection and frees its place.
    fn drop(&mut self) {
        let back = self.connection.return_to_pool();
        tokio::spawn(self.engine.within(PING_TIME, async {
            back.await;
            Ok(())
        }));
    }
}

impl<'p> Executor<'p> for &'p Pool {
    type Database = Any;

    fn fetch_many<'e, 'q: 'e, E>(self, query: E) -> BoxStream<'e, sqlx::Result<Either<AnyQueryResult, AnyRow>>>
    where
        'p: 'e,
        E: 'q + Execute<'q, Any>,
    {
        let read = async move {
            let mut lent = self.lend().await?;
            self.engine.within(READ_TIME, lent.connection.fetch_many(query).try_collect::<Vec<_>>()).await
        };
        read.map_ok(|all| stream::iter(all).map(Ok)).try_flatten_stream().boxed()
    }

    fn fetch_optional<'e, 'q: 'e, E>(self, query: E) -> BoxFuture<'e, sqlx::Result<Option<AnyRow>>>
    where
        'p: 'e,
        E: 'q + Execute<'q, Any>,
    {
        Box::pin(async move {
            let mut lent = self.lend().await?;
            self.engine.within(READ_TIME, lent.connection.fetch_optional(query)).await
        })
    }

    fn prepare_with<'e>(self, sql: SqlStr, parameters: &'e [AnyTypeInfo]) -> BoxFuture<'e, sqlx::Result<AnyStatement>>
    where
        'p: 'e,
    {
        self.unlimited.prepare_with(sql, parameters)
    }
}
