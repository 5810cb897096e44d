//! The connections that the owner has saved.

use super::{Store, now_ms, storage_failure};
use crate::chat::Failure;

#[derive(Clone, PartialEq)]
pub struct SavedConnection {
    pub id: String,
    pub preset: String,
    pub url: String,
    pub sealed_key: Option<String>,
    pub default_model: Option<String>,
}

impl Store {
    /// Oldest first.
    pub async fn connections(&self) -> Result<Vec<SavedConnection>, Failure> {
        let query = sqlx::query_as(
            "SELECT id, preset, url, sealed_key, default_model FROM connections ORDER BY created_at, id",
        );
        let saved = |(id, preset, url, sealed_key, default_model)| SavedConnection {
            id,
            preset,
            url,
            sealed_key,
            default_model,
        };
        Ok(query.fetch_all(&self.pool).await.map_err(storage_failure)?.into_iter().map(saved).collect())
    }

    /// A changed one keeps its place.
    pub async fn save_connection(&self, connection: SavedConnection) -> Result<(), Failure> {
        let save = sqlx::query(
            "INSERT INTO connections (id, preset, url, sealed_key, default_model, created_at)
            VALUES ($1, $2, $3, $4, $5, $6)
            ON CONFLICT (id) DO UPDATE SET preset = excluded.preset, url = excluded.url,
                sealed_key = excluded.sealed_key, default_model = excluded.default_model",
        )
        .bind(connection.id)
        .bind(connection.preset)
        .bind(connection.url)
        .bind(connection.sealed_key)
        .bind(connection.default_model)
        .bind(now_ms());
        self.writer.write(|connection| Box::pin(save.execute(connection))).await.map(drop)
    }

    pub async fn delete_connection(&self, id: &str) -> Result<(), Failure> {
        let delete = sqlx::query("DELETE FROM connections WHERE id = $1").bind(id.to_owned());
        self.writer.write(|connection| Box::pin(delete.execute(connection))).await.map(drop)
    }
}
