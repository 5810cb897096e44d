//! Writing an answer: its beginning, and its pieces as it grows.

use std::sync::Arc;

use sqlx::{AnyConnection, AnyExecutor, AssertSqlSafe};

use super::rows::{self, select_messages};
use super::{Store, changes, copies, files, storage_failure};
use crate::chat::{Code, Failure, Message, Part, Status, Summary, title_from};

/// SQLite's time for numbered parameters grows with the square of their count.
const PIECES_PER_STATEMENT: usize = 32;
/// Bounds how long an answer that begins or ends waits for the writer.
const PIECES_PER_TRANSACTION: usize = 8 * PIECES_PER_STATEMENT;

/// What begins an answer, or several side by side. Its messages come with their ids; the store finds the question's parent.
pub struct Turn {
    pub user: String,
    pub request_id: Option<String>,
    /// Absent when an answer is regenerated.
    pub question: Option<(Message, Parent)>,
    /// The request id is this one's.
    pub answer: Message,
    /// Further answers to the same question.
    pub rivals: Vec<Message>,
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
        let key = request_key(user, request_id).map_err(storage_failure)?;
        begun_by(&self.holding(beside_id).await?.pool, &key).await.map_err(storage_failure)
    }

    /// A piece may be sent again, longer, after a failure.
    pub async fn append(&self, mut pieces: Vec<Piece>) -> Result<(), Failure> {
        while !pieces.is_empty() {
            let some = pieces.split_off(pieces.len().saturating_sub(PIECES_PER_TRANSACTION));
            self.writer.write(|connection| Box::pin(async move { append(connection, &some).await })).await?;
        }
        Ok(())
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

/// As JSON, so that any request id is legal text in either database.
fn request_key(user: &str, request_id: &str) -> sqlx::Result<String> {
    rows::to_json(&[user, request_id])
}

async fn begun_by(database: impl AnyExecutor<'_>, request_key: &str) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar("SELECT id FROM messages WHERE request_key = $1")
        .bind(request_key)
        .fetch_optional(database)
        .await
}

async fn begin(connection: &mut AnyConnection, turn: &Turn, server: &str) -> sqlx::Result<Result<Begun, Failure>> {
    let Turn { user, answer, rivals, .. } = turn;
    let (newest_id, is_compared) = (&rivals.last().unwrap_or(answer).id, !rivals.is_empty());
    let request_key = turn.request_id.as_ref().map(|id| request_key(user, id)).transpose()?;
    if let Some(key) = &request_key
        && let Some(answer_id) = begun_by(&mut *connection, key).await?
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
            current_id: newest_id.clone(),
            created_at: answer.created_at,
            updated_at: answer.created_at,
            comparing: is_compared,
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
        .bind(newest_id)
        .bind(answer.created_at)
        .bind(i64::from(is_compared))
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
    for rival in rivals {
        insert(connection, rival, rival.parent_id.as_deref(), None, server).await?;
    }
    changes::note(connection, user, &answer.conversation_id).await?;
    Ok(Ok(Begun::Stored))
}

/// What keeps a turn from going under this parent.
async fn obstacle(
    connection: &mut AnyConnection,
    turn: &Turn,
    parent_id: Option<&str>,
) -> sqlx::Result<Option<Result<Begun, Failure>>> {
    // Children come after their parent, so a message at the end of a long chat has few rows to look at.
    let versions = sqlx::query_scalar::<_, i64>(
        "SELECT COUNT(*) FROM messages WHERE conversation_id = $1 AND COALESCE(parent_id, '') = $2 AND deleted_at IS NULL
            AND ordinal > COALESCE((SELECT ordinal FROM messages WHERE id = $2), 0)",
    );
    let versions = versions.bind(&turn.answer.conversation_id).bind(parent_id.unwrap_or_default());
    if versions.fetch_one(&mut *connection).await? >= Message::MAX_VERSIONS as i64 {
        let message =
            format!("That message has {} versions already. Delete some, or fork the chat.", Message::MAX_VERSIONS);
        return Ok(Some(Err(Failure::new(Code::TooLarge, message))));
    }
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
