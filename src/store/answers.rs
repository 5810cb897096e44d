//! Writing an answer: its beginning, its pieces as it grows, and its end.

use std::sync::Arc;

use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Row};

use super::rows::{self, select_messages};
use super::{Charge, Store, changes, claims, copies, files, now_ms, storage_failure};
use crate::chat::{Code, Failure, Message, Outcome, Part, Status, Summary, is_temporary, title_from};

/// SQLite's time for numbered parameters grows with the square of their count.
const PIECES_PER_STATEMENT: usize = 32;

/// What begins an answer. Its messages come with their ids; the store finds the question's parent.
pub struct Turn {
    pub user: String,
    pub request_id: Option<String>,
    /// Absent when an answer is regenerated.
    pub question: Option<(Message, Parent)>,
    pub answer: Message,
    /// The answer is one of several to the same question, side by side.
    pub is_compared: bool,
}

pub enum Parent {
    /// The question opens a conversation.
    NewConversation,
    /// It starts another root in one.
    None,
    Current,
    Answer(String),
}

pub enum Begun {
    Stored,
    /// Nothing was stored: this request id began that answer.
    Repeated {
        answer_id: String,
    },
    /// Nothing was stored.
    ParentRunning {
        parent_id: String,
    },
}

/// What one running answer has gained since its last piece.
pub struct Piece {
    pub message_id: String,
    pub ordinal: i64,
    pub parts: Vec<Part>,
}

impl Store {
    pub async fn begin(&self, turn: Arc<Turn>) -> Result<Begun, Failure> {
        let (own, server) = (turn.clone(), self.server_id.clone());
        let writer = &self.holding_for(&turn.user, &turn.answer.id).await?.writer;
        let begun =
            writer.write(|connection| Box::pin(async move { begin(connection, &own, &server).await })).await??;
        self.changes.announce(&turn.user);
        Ok(begun)
    }

    /// The answer that a request with this id has begun, in the database that `beside_id` belongs in.
    pub async fn begun_by(&self, user: &str, request_id: &str, beside_id: &str) -> Result<Option<String>, Failure> {
        let pool = &self.holding(beside_id).await?.pool;
        let read = async { begun_by(&mut *pool.acquire().await?, &request_key(user, request_id)?).await };
        read.await.map_err(storage_failure)
    }

    /// Saves all the pieces in one transaction. A piece may be sent again, longer, after a failure.
    pub async fn append(&self, pieces: Vec<Piece>) -> Result<(), Failure> {
        self.writer.write(|connection| Box::pin(async move { append(connection, &pieces).await })).await
    }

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

    /// Without their parts. Those in deleted chats are among them.
    pub async fn running_answers(&self, user: &str) -> Result<Vec<Message>, Failure> {
        let query = sqlx::query(select_messages!(
            "JOIN conversations c ON c.id = m.conversation_id WHERE m.status = 'streaming' AND c.user_id = $1"
        ));
        query.bind(user).try_map(rows::message).fetch_all(&self.pool).await.map_err(storage_failure)
    }

    /// Whoever's it is, running or ended.
    pub async fn saved_answer(&self, id: &str) -> Result<Option<Message>, Failure> {
        let query = sqlx::query(select_messages!("WHERE m.id = $1")).bind(id).try_map(rows::message);
        let mut answer = query.fetch_optional(&self.pool).await.map_err(storage_failure)?;
        if let Some(running) = answer.as_mut().filter(|answer| answer.outcome.is_none()) {
            self.add_saved_pieces(running).await?;
        }
        Ok(answer)
    }

    /// For an answer that was read from the store while it was running.
    pub async fn add_saved_pieces(&self, answer: &mut Message) -> Result<(), Failure> {
        let query = sqlx::query_scalar::<_, String>("SELECT parts FROM pieces WHERE message_id = $1 ORDER BY ordinal");
        for piece in query.bind(&answer.id).fetch_all(&self.pool).await.map_err(storage_failure)? {
            rows::from_json::<Vec<Part>>(&piece)
                .map_err(storage_failure)?
                .into_iter()
                .for_each(|part| answer.append(part));
        }
        Ok(())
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

/// As JSON, so that any request id is legal text in either database.
fn request_key(user: &str, request_id: &str) -> sqlx::Result<String> {
    rows::to_json(&[user, request_id])
}

async fn begun_by(connection: &mut AnyConnection, request_key: &str) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar("SELECT id FROM messages WHERE request_key = $1")
        .bind(request_key)
        .fetch_optional(connection)
        .await
}

async fn begin(connection: &mut AnyConnection, turn: &Turn, server: &str) -> sqlx::Result<Result<Begun, Failure>> {
    let Turn { user, answer, .. } = turn;
    let request_key = turn.request_id.as_ref().map(|id| request_key(user, id)).transpose()?;
    if let Some(key) = &request_key
        && let Some(answer_id) = begun_by(connection, key).await?
    {
        return Ok(Ok(Begun::Repeated { answer_id }));
    }

    let file_ids: Vec<_> =
        turn.question.iter().flat_map(|(question, _)| question.files()).map(|file| &file.id).collect();
    for id in &file_ids {
        if !files::exists(connection, id).await? {
            return Ok(Err(files::gone()));
        }
    }

    let mut parent_id = None;
    if let Some((question, Parent::NewConversation)) = &turn.question {
        let summary = Summary {
            id: answer.conversation_id.clone(),
            title: title_of(question),
            current_id: answer.id.clone(),
            created_at: answer.created_at,
            updated_at: answer.created_at,
            comparing: turn.is_compared,
            ..Summary::default()
        };
        copies::insert_conversation(connection, user, &summary).await?;
    } else {
        let current = sqlx::query_scalar::<_, String>(
            "SELECT current_id FROM conversations WHERE id = $1 AND user_id = $2 AND deleted_at IS NULL",
        );
        let Some(current_id) =
            current.bind(&answer.conversation_id).bind(user).fetch_optional(&mut *connection).await?
        else {
            return Ok(Err(Failure::not_found("conversation")));
        };
        parent_id = match &turn.question {
            Some((_, Parent::Current)) => Some(current_id).filter(|id| !id.is_empty()),
            Some((_, Parent::Answer(id))) => Some(id.clone()),
            Some(_) => None,
            None => answer.parent_id.clone(),
        };
        if let Some(obstacle) = obstacle(connection, turn, parent_id.as_deref()).await? {
            return Ok(obstacle);
        }
        // A chat that is written in comes out of the archive.
        sqlx::query(
            "UPDATE conversations SET current_id = $1, updated_at = $2, comparing = $3, archived = 0 WHERE id = $4",
        )
        .bind(&answer.id)
        .bind(answer.created_at)
        .bind(i64::from(turn.is_compared))
        .bind(&answer.conversation_id)
        .execute(&mut *connection)
        .await?;
    }

    if let Some((question, _)) = &turn.question {
        insert(connection, question, parent_id.as_deref(), None, "").await?;
    }
    for id in file_ids {
        files::link(connection, &answer.conversation_id, id).await?;
    }
    insert(connection, answer, answer.parent_id.as_deref(), request_key, server).await?;
    changes::note(connection, user, &answer.conversation_id).await?;
    Ok(Ok(Begun::Stored))
}

/// What keeps a turn from going under this parent.
async fn obstacle(
    connection: &mut AnyConnection,
    turn: &Turn,
    parent_id: Option<&str>,
) -> sqlx::Result<Option<Result<Begun, Failure>>> {
    let Some(id) = parent_id else { return Ok(None) };
    // A question may follow one whose answer an import or a deletion has left out.
    let query = sqlx::query_as(
        "SELECT status, CASE WHEN role = 'user' AND EXISTS (SELECT 1 FROM messages a WHERE a.conversation_id = $2
            AND a.parent_id = $1 AND a.role = 'assistant' AND a.deleted_at IS NULL) THEN 1 ELSE 0 END
        FROM messages WHERE id = $1 AND conversation_id = $2 AND deleted_at IS NULL",
    );
    let parent: Option<(String, i64)> =
        query.bind(id).bind(&turn.answer.conversation_id).fetch_optional(connection).await?;
    Ok(match parent {
        None => Some(Err(Failure::not_found("parent message in this conversation"))),
        Some((_, 1)) if turn.question.is_some() => {
            Some(Err(Failure::new(Code::BadRequest, "`parent_id` must name an answer, or be null.")))
        }
        Some((status, _)) if status == Status::Streaming.as_str() => {
            Some(Ok(Begun::ParentRunning { parent_id: id.into() }))
        }
        Some(_) => None,
    })
}

fn title_of(question: &Message) -> String {
    let text = question.text();
    title_from(question.files().next().filter(|_| text.trim().is_empty()).map_or(&text, |file| &file.name))
}

async fn insert(
    connection: &mut AnyConnection,
    message: &Message,
    parent_id: Option<&str>,
    request_key: Option<String>,
    server: &str,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO messages
            (id, conversation_id, ordinal, parent_id, role, status, created_at, request_key, setup, parts, server_id)
        VALUES ($1, $2, (SELECT COALESCE(MAX(ordinal), 0) + 1 FROM messages WHERE conversation_id = $2),
            $3, $4, $5, $6, $7, $8, $9, $10)",
    )
    .bind(&message.id)
    .bind(&message.conversation_id)
    .bind(parent_id)
    .bind(message.role.as_str())
    .bind(message.status().as_str())
    .bind(message.created_at)
    .bind(request_key)
    .bind(rows::to_json(&message.setup)?)
    .bind(rows::to_json(&message.parts)?)
    .bind(server)
    .execute(connection)
    .await
    .map(drop)
}

async fn append(connection: &mut AnyConnection, pieces: &[Piece]) -> sqlx::Result<()> {
    for pieces in pieces.chunks(PIECES_PER_STATEMENT) {
        let values = rows::placeholders(pieces.len(), 3);
        // The join drops a piece whose answer has ended since it was cut.
        let sql = format!(
            "WITH batch (message_id, ordinal, parts) AS (VALUES {values})
            INSERT INTO pieces (message_id, ordinal, parts)
            SELECT b.message_id, b.ordinal, b.parts FROM batch b JOIN messages m ON m.id = b.message_id
            WHERE m.outcome IS NULL
            ON CONFLICT (message_id, ordinal) DO UPDATE SET parts = excluded.parts"
        );
        let mut query = sqlx::query(AssertSqlSafe(sql)).persistent(pieces.len() == PIECES_PER_STATEMENT);
        for piece in pieces {
            query = query.bind(&piece.message_id).bind(piece.ordinal).bind(rows::to_json(&piece.parts)?);
        }
        query.execute(&mut *connection).await?;
    }
    Ok(())
}
