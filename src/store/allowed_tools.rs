//! The tools that a user has allowed for good.

use std::collections::HashSet;

use super::{Store, storage_failure};
use crate::chat::Failure;

impl Store {
    pub async fn allowed_tools(&self, user: &str) -> Result<HashSet<String>, Failure> {
        let query = sqlx::query_scalar("SELECT name FROM allowed_tools WHERE user_id = $1").bind(user);
        query.fetch_all(&self.pool).await.map(HashSet::from_iter).map_err(storage_failure)
    }

    pub async fn set_tool_allowed(&self, user: &str, name: &str, is_allowed: bool) -> Result<(), Failure> {
        let query = sqlx::query(if is_allowed {
            "INSERT INTO allowed_tools (user_id, name) VALUES ($1, $2) ON CONFLICT DO NOTHING"
        } else {
            "DELETE FROM allowed_tools WHERE user_id = $1 AND name = $2"
        });
        let query = query.bind(user.to_owned()).bind(name.to_owned());
        self.execute(query).await
    }
}
