//! Files. They are in the database, so that a backup or a replica of it has them.

use std::time::Duration;

use sqlx::any::AnyRow;
use sqlx::{Any, AnyConnection, FromRow};

use super::{Store, now_ms, rows, storage_failure};
use crate::chat::{Code, Failure, FileInfo, is_temporary};

/// How long a file waits in a draft.
pub const UNSENT_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Of one user. They are in the server's memory.
const MAX_TEMPORARY_BYTES: i64 = 200_000_000;

pub struct StoredFile {
    pub info: FileInfo,
    pub media_type: String,
    pub data: Vec<u8>,
    pub text: String,
}

macro_rules! unsent {
    ($verb:literal, $condition:literal) => {
        concat!(
            $verb,
            " FROM files WHERE ",
            $condition,
            " AND NOT EXISTS (SELECT 1 FROM conversation_files l WHERE l.file_id = files.id)"
        )
    };
}

impl Store {
    /// Without a conversation, it waits for a message to name it.
    pub async fn add_file(
        &self,
        user: &str,
        file: StoredFile,
        conversation_id: Option<String>,
    ) -> Result<FileInfo, Failure> {
        let StoredFile { info, media_type, data, text } = file;
        let (owner, bytes) = (user.to_owned(), (data.len() + text.len()) as i64);
        let insert = sqlx::query(
            "INSERT INTO files (id, user_id, created_at, info, media_type, extracted, data)
            VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
        )
        .bind(info.id.clone())
        .bind(user.to_owned())
        .bind(now_ms())
        .bind(rows::to_json(&info).map_err(storage_failure)?)
        .bind(media_type)
        .bind(text.into_bytes())
        .bind(data);
        self.holding_for(user, &info.id)
            .await?
            .writer
            .write(move |connection| {
                Box::pin(async move {
                    if is_temporary(&info.id) && bytes_of(connection, &owner).await? + bytes > MAX_TEMPORARY_BYTES {
                        return Ok(Err(no_room()));
                    }
                    insert.execute(&mut *connection).await?;
                    if let Some(conversation_id) = conversation_id {
                        link(connection, &conversation_id, &info.id).await?;
                    }
                    Ok(Ok(info))
                })
            })
            .await?
    }

    /// One that is in a chat stays.
    pub async fn discard_file(&self, user: &str, id: &str) -> Result<(), Failure> {
        let delete =
            sqlx::query(unsent!("DELETE", "id = $1 AND user_id = $2")).bind(id.to_owned()).bind(user.to_owned());
        self.holding(id).await?.execute(delete).await
    }

    /// Those that have waited in vain for a message.
    pub(super) async fn sweep_files(&self, before_ms: i64) -> Result<(), Failure> {
        let query = sqlx::query_scalar::<_, String>(unsent!("SELECT id", "created_at < $1")).bind(before_ms);
        for id in query.fetch_all(&self.pool).await.map_err(storage_failure)? {
            let delete = sqlx::query(unsent!("DELETE", "id = $1")).bind(id);
            self.execute(delete).await?;
        }
        Ok(())
    }

    pub async fn file_info(&self, user: &str, id: &str) -> Result<FileInfo, Failure> {
        let (info,): (String,) =
            self.file_row("SELECT info FROM files WHERE id = $1 AND user_id = $2", user, id).await?;
        rows::from_json(&info).map_err(storage_failure)
    }

    /// With its media type.
    pub async fn file_data(&self, user: &str, id: &str) -> Result<(String, Vec<u8>), Failure> {
        self.file_row("SELECT media_type, data FROM files WHERE id = $1 AND user_id = $2", user, id).await
    }

    pub async fn file_text(&self, user: &str, id: &str) -> Result<String, Failure> {
        let (text,) = self.file_row("SELECT extracted FROM files WHERE id = $1 AND user_id = $2", user, id).await?;
        Ok(String::from_utf8_lossy_owned(text))
    }

    async fn file_row<T>(&self, sql: &'static str, user: &str, id: &str) -> Result<T, Failure>
    where
        T: for<'r> FromRow<'r, AnyRow> + Send + Unpin,
    {
        let row = sqlx::query_as::<Any, T>(sql).bind(id).bind(user).fetch_optional(&self.holding(id).await?.pool).await;
        row.map_err(storage_failure)?.ok_or_else(gone)
    }
}

pub(super) fn gone() -> Failure {
    Failure::new(Code::NotFound, "There is no such file. It may have been removed: attach it again.")
}

pub(super) async fn exists(connection: &mut AnyConnection, id: &str) -> sqlx::Result<bool> {
    Ok(sqlx::query("SELECT 1 FROM files WHERE id = $1").bind(id).fetch_optional(connection).await?.is_some())
}

/// Does nothing if either is gone, or they are not the same user's.
pub(super) async fn link(connection: &mut AnyConnection, conversation_id: &str, id: &str) -> sqlx::Result<()> {
    let insert = sqlx::query(
        "INSERT INTO conversation_files (conversation_id, file_id)
        SELECT c.id, f.id FROM conversations c JOIN files f ON f.user_id = c.user_id WHERE c.id = $1 AND f.id = $2
        ON CONFLICT DO NOTHING",
    );
    insert.bind(conversation_id).bind(id).execute(connection).await.map(drop)
}

/// Those of a conversation's files that no other has.
pub(super) async fn delete_with(connection: &mut AnyConnection, conversation_id: &str) -> sqlx::Result<()> {
    let delete = sqlx::query(
        "DELETE FROM files WHERE id IN (SELECT file_id FROM conversation_files WHERE conversation_id = $1)
        AND NOT EXISTS (SELECT 1 FROM conversation_files l WHERE l.file_id = files.id AND l.conversation_id <> $1)",
    );
    delete.bind(conversation_id).execute(connection).await.map(drop)
}

/// Those of a conversation's files that none of its messages names any more, unless another conversation has them.
pub(super) async fn delete_unnamed(connection: &mut AnyConnection, conversation_id: &str) -> sqlx::Result<()> {
    // An answer that is being written may have files that it has not saved yet.
    let unlink = sqlx::query_scalar::<_, String>(
        "DELETE FROM conversation_files WHERE conversation_id = $1 AND NOT EXISTS (SELECT 1 FROM messages m
            WHERE m.conversation_id = $1 AND (m.status = 'streaming' OR m.parts LIKE '%' || file_id || '%'))
        RETURNING file_id",
    );
    for id in unlink.bind(conversation_id).fetch_all(&mut *connection).await? {
        sqlx::query(unsent!("DELETE", "id = $1")).bind(id).execute(&mut *connection).await?;
    }
    Ok(())
}

async fn bytes_of(connection: &mut AnyConnection, user: &str) -> sqlx::Result<i64> {
    let sum = "SELECT COALESCE(SUM(length(data) + length(extracted)), 0) FROM files WHERE user_id = $1";
    sqlx::query_scalar(sum).bind(user).fetch_one(connection).await
}

fn no_room() -> Failure {
    let limit = MAX_TEMPORARY_BYTES / 1_000_000;
    Failure::new(
        Code::TooLarge,
        format!("Your temporary chats may hold {limit} MB of files. Use a stored chat for more."),
    )
}
