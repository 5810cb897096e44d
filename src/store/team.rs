//! What admins have set for everyone.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, profiles, rows, storage_failure};
use crate::chat::Failure;
use crate::chat::history::Preset;
use crate::chat::team::{Allowance, Rules};

impl Store {
    pub async fn rules(&self) -> Result<Rules, Failure> {
        self.read_team("SELECT rules FROM team").await
    }

    pub async fn set_rules(&self, rules: &Rules) -> Result<(), Failure> {
        self.write_team("UPDATE team SET rules = $1", rules).await
    }

    /// What each new account starts with.
    pub async fn first_allowance(&self) -> Result<Allowance, Failure> {
        self.read_team("SELECT allowance FROM team").await
    }

    pub async fn set_first_allowance(&self, allowance: &Allowance) -> Result<(), Failure> {
        self.write_team("UPDATE team SET allowance = $1", allowance).await
    }

    pub async fn team_presets(&self) -> Result<Vec<Preset>, Failure> {
        let query = sqlx::query("SELECT name, setup FROM team_presets ORDER BY name").try_map(rows::preset);
        query.fetch_all(&self.pool).await.map_err(storage_failure)
    }

    /// In place of one with the same name.
    pub async fn share_preset(&self, preset: &Preset) -> Result<(), Failure> {
        let insert = sqlx::query(
            "INSERT INTO team_presets (name, setup) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET setup = excluded.setup",
        );
        self.execute(profiles::with_preset(insert, preset)?).await
    }

    pub async fn withdraw_preset(&self, name: &str) -> Result<(), Failure> {
        self.execute(sqlx::query("DELETE FROM team_presets WHERE name = $1").bind(name.to_owned())).await
    }

    async fn read_team<T: DeserializeOwned>(&self, sql: &'static str) -> Result<T, Failure> {
        let json = sqlx::query_scalar::<_, String>(sql).fetch_one(&self.pool).await;
        json.and_then(|json| rows::from_json(&json)).map_err(storage_failure)
    }

    async fn write_team(&self, sql: &'static str, value: &impl Serialize) -> Result<(), Failure> {
        self.execute(sqlx::query(sql).bind(rows::to_json(value).map_err(storage_failure)?)).await
    }
}
