//! Reading and changing one chat. Every query is limited to one user's.

use sqlx::AssertSqlSafe;

use super::rows::{self, select_messages, select_summaries};
use super::{Parent, Store, changes, storage_failure, terms};
use crate::chat::history::{ChatChange, MAX_NAME_CHARS};
use crate::chat::{Code, Conversation, Failure, Message, Options, Setup, Summary, one_line};

impl Store {
    pub async fn summary(&self, user: &str, id: &str) -> Result<Summary, Failure> {
        let query = sqlx::query(select_summaries!("WHERE c.id = $1 AND c.user_id = $2 AND c.deleted_at IS NULL"));
        let summary =
            query.bind(id).bind(user).try_map(rows::summary).fetch_optional(&self.holding(id).await?.pool).await;
        summary.map_err(storage_failure)?.ok_or_else(|| Failure::not_found("conversation"))
    }

    /// A running answer has no parts here: its generation has them.
    pub async fn conversation(&self, user: &str, id: &str) -> Result<Conversation, Failure> {
        // The summary is read first, so its current message is among those read next.
        let summary = self.summary(user, id).await?;
        let query =
            sqlx::query(select_messages!("WHERE m.conversation_id = $1 AND m.deleted_at IS NULL ORDER BY m.ordinal"));
        let messages = query.bind(id).try_map(rows::message).fetch_all(&self.holding(id).await?.pool).await;
        Ok(Conversation { summary, messages: messages.map_err(storage_failure)? })
    }

    /// The tree alone: of each message, only its place, role and outcome. [`Self::fill`] adds the rest.
    pub async fn outline(&self, user: &str, id: &str) -> Result<Conversation, Failure> {
        let summary = self.summary(user, id).await?;
        let query = sqlx::query(
            "SELECT id, parent_id, role, outcome FROM messages
            WHERE conversation_id = $1 AND deleted_at IS NULL ORDER BY ordinal",
        );
        let messages = query.bind(id).try_map(rows::outline).fetch_all(&self.holding(id).await?.pool).await;
        Ok(Conversation { summary, messages: messages.map_err(storage_failure)? })
    }

    /// Makes these messages of an outline whole.
    pub async fn fill(&self, outline: &mut Conversation, ids: &[String]) -> Result<(), Failure> {
        if ids.is_empty() {
            return Ok(());
        }
        let sql = select_messages!("WHERE m.id IN ").to_owned() + &rows::placeholders(1, ids.len());
        let query = ids.iter().fold(sqlx::query(AssertSqlSafe(sql)), |query, id| query.bind(id));
        let found = query.try_map(rows::message).fetch_all(&self.holding(&outline.summary.id).await?.pool).await;
        for whole in found.map_err(storage_failure)? {
            if let Some(place) = outline.messages.iter_mut().rfind(|message| message.id == whole.id) {
                *place = whole;
            }
        }
        Ok(())
    }

    pub async fn message(&self, user: &str, id: &str) -> Result<Message, Failure> {
        sqlx::query(select_messages!(
            "JOIN conversations c ON c.id = m.conversation_id
            WHERE m.id = $1 AND c.user_id = $2 AND m.deleted_at IS NULL AND c.deleted_at IS NULL"
        ))
        .bind(id)
        .bind(user)
        .try_map(rows::message)
        .fetch_optional(&self.holding(id).await?.pool)
        .await
        .map_err(storage_failure)?
        .ok_or_else(|| Failure::not_found("message"))
    }

    /// The options of the answer that a new message replies to, or else of the chat's current one.
    pub async fn options_before(&self, user: &str, id: &str, parent: &Parent) -> Result<Options, Failure> {
        let query = sqlx::query_scalar::<_, String>(
            "SELECT m.setup FROM messages m JOIN conversations c ON c.id = m.conversation_id
            WHERE c.id = $1 AND c.user_id = $2 AND m.id = COALESCE($3, c.current_id)",
        );
        let parent_id = if let Parent::Answer(id) = parent { Some(id.clone()) } else { None };
        let setup = query.bind(id).bind(user).bind(parent_id).fetch_optional(&self.holding(id).await?.pool).await;
        let setup = setup.and_then(|setup| setup.as_deref().map(rows::from_json::<Setup>).transpose());
        Ok(setup.map_err(storage_failure)?.unwrap_or_default().options)
    }

    /// It ends a comparison.
    pub async fn set_current(&self, user: &str, id: &str, message_id: &str) -> Result<(), Failure> {
        let update =
            sqlx::query("UPDATE conversations SET current_id = $3, comparing = 0 WHERE id = $1 AND user_id = $2");
        self.update(user, id, update.bind(id.to_owned()).bind(user.to_owned()).bind(message_id.to_owned())).await
    }

    /// With `if_titled`, only a chat that still has that title is changed.
    pub async fn change(
        &self,
        user: &str,
        id: &str,
        change: ChatChange,
        if_titled: Option<String>,
    ) -> Result<(), Failure> {
        let [title, folder] =
            [change.title, change.folder].map(|name| name.map(|name| one_line(&name, MAX_NAME_CHARS)));
        if title.as_deref() == Some("") {
            return Err(Failure::new(Code::BadRequest, "The title is empty. Write one."));
        }
        let update = sqlx::query(
            "UPDATE conversations SET title_terms = COALESCE($3, title_terms), title = COALESCE($4, title),
                folder = COALESCE($5, folder), pinned = COALESCE($6, pinned), archived = COALESCE($7, archived)
            WHERE id = $1 AND user_id = $2 AND deleted_at IS NULL AND title = COALESCE($8, title)",
        )
        .bind(id.to_owned())
        .bind(user.to_owned())
        .bind(title.as_deref().map(terms::of))
        .bind(title)
        .bind(folder)
        .bind(change.pinned.map(i64::from))
        .bind(change.archived.map(i64::from))
        .bind(if_titled);
        self.update(user, id, update).await
    }

    /// Runs a statement that must change the chat's row.
    pub(super) async fn update(&self, user: &str, id: &str, update: rows::Statement) -> Result<(), Failure> {
        let (owner, chat) = (user.to_owned(), id.to_owned());
        let write = self.holding(id).await?.writer.write(|connection| {
            Box::pin(async move {
                if update.execute(&mut *connection).await?.rows_affected() == 0 {
                    return Ok(Err(Failure::not_found("conversation")));
                }
                changes::note(connection, &owner, &chat).await.map(Ok)
            })
        });
        write.await?.inspect(|()| self.changes.announce(user))
    }
}
