//! Storing an answer's end, by its own server or, after a crash, by another.

use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Row};

use super::{Charge, Store, claims, now_ms, rows, storage_failure};
use crate::chat::{Failure, Message, Outcome, Status, is_temporary};

impl Store {
    /// Stores an answer that has its outcome, in place of its pieces, and counts what it has used. Safe to repeat.
    ///
    /// Gives the status that it has there. If another server has taken this one for dead, and told viewers so, the
    /// answer gets its whole text but stays interrupted.
    pub async fn finish(&self, answer: &Message, charge: Charge) -> Result<Status, Failure> {
        let mut ending = Ending::of(answer, &self.server_id).map_err(storage_failure)?;
        if is_temporary(&answer.id) {
            let (id, writer) = (answer.id.clone(), &self.holding(&answer.id).await?.writer);
            let status = writer.write(|connection| Box::pin(ending.store(connection))).await?;
            let settle = self
                .writer
                .write(|connection| Box::pin(async move { claims::settle(connection, &id, &charge, now_ms()).await }));
            return settle.await.map(|()| status);
        }
        let write = self.writer.write(|connection| {
            Box::pin(async move {
                match earlier_ending(connection, &ending.id).await? {
                    None => claims::settle(connection, &ending.id, &charge, now_ms()).await?,
                    Some((outcome, server)) => {
                        if server != ending.server {
                            claims::settle(connection, &ending.id, &charge.beyond(outcome.done.usage), now_ms())
                                .await?;
                        }
                        if outcome.done.status == Status::Interrupted {
                            ending.outcome.done.status = Status::Interrupted;
                        }
                    }
                }
                ending.store(connection).await
            })
        });
        write.await
    }

    /// The same for an orphan, unless another server has been quicker. Says whether this one was.
    pub async fn finish_orphan(&self, answer: &Message, estimate: Charge) -> Result<bool, Failure> {
        let ending = Ending::of(answer, "").map_err(storage_failure)?;
        let write = self.writer.write(|connection| {
            Box::pin(async move {
                if earlier_ending(connection, &ending.id).await?.is_some() {
                    return Ok(false);
                }
                if !claims::forfeit(connection, &ending.id, estimate.totals.spent.output_tokens, now_ms()).await? {
                    claims::settle(connection, &ending.id, &estimate, now_ms()).await?;
                }
                ending.store(connection).await.map(|_| true)
            })
        });
        write.await
    }

    /// The answers whose server has no lease, each with its user and all that was saved of it.
    /// On SQLite no server has one, so this is for the holder of the folder's lock, before its first answer.
    pub async fn orphans(&self) -> Result<Vec<(String, Message)>, Failure> {
        let query = sqlx::query(
            "SELECT c.user_id, m.id FROM messages m JOIN conversations c ON c.id = m.conversation_id
            WHERE m.status = 'streaming' AND m.server_id NOT IN (SELECT id FROM servers)",
        );
        let ids = query.try_map(|row: AnyRow| Ok((row.try_get(0)?, row.try_get::<String, _>(1)?)));
        let mut orphans = Vec::new();
        for (user, id) in ids.fetch_all(&self.pool).await.map_err(storage_failure)? {
            orphans.extend(self.saved_answer(&id).await?.map(|answer| (user, answer)));
        }
        Ok(orphans)
    }
}

struct Ending {
    id: String,
    server: String,
    outcome: Outcome,
    parts: String,
}

impl Ending {
    fn of(answer: &Message, server: &str) -> sqlx::Result<Self> {
        let outcome = answer.outcome.clone().ok_or(sqlx::Error::InvalidArgument("the answer has not ended".into()))?;
        Ok(Self { id: answer.id.clone(), server: server.into(), outcome, parts: rows::to_json(&answer.parts)? })
    }

    async fn store(self, connection: &mut AnyConnection) -> sqlx::Result<Status> {
        let status = self.outcome.done.status;
        let update =
            sqlx::query("UPDATE messages SET status = $1, outcome = $2, parts = $3, server_id = $4 WHERE id = $5");
        let update =
            update.bind(status.as_str()).bind(rows::to_json(&self.outcome)?).bind(self.parts).bind(self.server);
        update.bind(&self.id).execute(&mut *connection).await?;
        sqlx::query("DELETE FROM pieces WHERE message_id = $1").bind(&self.id).execute(connection).await.map(|_| status)
    }
}

/// With the server that stored it, which is blank for an orphan.
async fn earlier_ending(connection: &mut AnyConnection, id: &str) -> sqlx::Result<Option<(Outcome, String)>> {
    let query = sqlx::query_as::<_, (String, String)>(
        "SELECT outcome, server_id FROM messages WHERE id = $1 AND outcome IS NOT NULL",
    );
    let found = query.bind(id).fetch_optional(connection).await?;
    found.map(|(outcome, server)| Ok((rows::from_json(&outcome)?, server))).transpose()
}
