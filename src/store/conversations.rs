//! Reading and deleting chats. Every query is limited to one user's.

use super::rows::{self, select_messages, select_summaries};
use super::{Parent, Store, files, storage_failure};
use crate::chat::api::ConversationList;
use crate::chat::{Code, Conversation, Failure, Message, Options, Setup, Summary};

const PAGE_SIZE: usize = 50;

impl Store {
    /// Newest first. `after` is the `next` of the page before.
    pub async fn conversations(
        &self,
        user: &str,
        search: &str,
        after: Option<&str>,
    ) -> Result<ConversationList, Failure> {
        let parse =
            |after: &'_ str| after.split_once('.').and_then(|(time, id)| Some((time.parse().ok()?, id.to_owned())));
        let (before_time, before_id) = after
            .map_or(Some((i64::MAX, String::new())), parse)
            .ok_or_else(|| Failure::new(Code::BadRequest, "`after` must be the `next` of an earlier page."))?;
        let literal = rows::searchable(search.trim()).replace('!', "!!").replace('%', "!%").replace('_', "!_");
        let mut conversations = sqlx::query(select_summaries!(
            "WHERE c.user_id = $1 AND (c.updated_at, c.id) < ($2, $3) AND ($4 = '%%' OR EXISTS (
                SELECT 1 FROM messages m WHERE m.conversation_id = c.id AND m.search_text LIKE $4 ESCAPE '!'))
            ORDER BY c.updated_at DESC, c.id DESC LIMIT $5"
        ))
        .bind(user)
        .bind(before_time)
        .bind(before_id)
        .bind(format!("%{literal}%"))
        .bind(PAGE_SIZE as i64 + 1)
        .try_map(rows::summary)
        .fetch_all(&self.pool)
        .await
        .map_err(storage_failure)?;

        let has_more = conversations.len() > PAGE_SIZE;
        conversations.truncate(PAGE_SIZE);
        let next = conversations.last().filter(|_| has_more).map(|last| format!("{}.{}", last.updated_at, last.id));
        Ok(ConversationList { conversations, next })
    }

    pub async fn summary(&self, user: &str, id: &str) -> Result<Summary, Failure> {
        let query = sqlx::query(select_summaries!("WHERE c.id = $1 AND c.user_id = $2")).bind(id).bind(user);
        let summary = query.try_map(rows::summary).fetch_optional(&self.pool).await.map_err(storage_failure)?;
        summary.ok_or_else(|| Failure::not_found("conversation"))
    }

    /// A running answer has no parts here: its generation has them.
    pub async fn conversation(&self, user: &str, id: &str) -> Result<Conversation, Failure> {
        // The summary is read first, so its current message is among those read next.
        let summary = self.summary(user, id).await?;
        let query = sqlx::query(select_messages!("WHERE m.conversation_id = $1 ORDER BY m.ordinal")).bind(id);
        let messages = query.try_map(rows::message).fetch_all(&self.pool).await.map_err(storage_failure)?;
        Ok(Conversation { summary, messages })
    }

    pub async fn message(&self, user: &str, id: &str) -> Result<Message, Failure> {
        sqlx::query(select_messages!(
            "JOIN conversations c ON c.id = m.conversation_id WHERE m.id = $1 AND c.user_id = $2"
        ))
        .bind(id)
        .bind(user)
        .try_map(rows::message)
        .fetch_optional(&self.pool)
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
        let setup = query.bind(id).bind(user).bind(parent_id).fetch_optional(&self.pool).await;
        let setup = setup.and_then(|setup| setup.as_deref().map(rows::from_json::<Setup>).transpose());
        Ok(setup.map_err(storage_failure)?.unwrap_or_default().options)
    }

    /// With its messages and files.
    pub async fn delete_conversation(&self, user: &str, id: &str) -> Result<(), Failure> {
        let (user, id) = (user.to_owned(), id.to_owned());
        self.writer
            .write(|connection| {
                Box::pin(async move {
                    files::delete_with(connection, &user, &id).await?;
                    let delete = sqlx::query("DELETE FROM conversations WHERE id = $1 AND user_id = $2");
                    delete.bind(&id).bind(&user).execute(connection).await.map(drop)
                })
            })
            .await
    }

    pub async fn set_current(&self, user: &str, id: &str, message_id: &str) -> Result<(), Failure> {
        let update = sqlx::query("UPDATE conversations SET current_id = $1 WHERE id = $2 AND user_id = $3")
            .bind(message_id.to_owned())
            .bind(id.to_owned())
            .bind(user.to_owned());
        self.writer.write(|connection| Box::pin(update.execute(connection))).await.map(drop)
    }
}
