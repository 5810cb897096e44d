//! A user's instructions and presets.

use super::{Store, rows, storage_failure};
use crate::chat::history::{MAX_NAME_CHARS, Preset, Profile};
use crate::chat::{Code, Failure, Options, one_line};

/// Of one user. They are all read at once.
const MAX_PRESETS_BYTES: i64 = 2 << 20;

impl Store {
    pub async fn profile(&self, user: &str) -> Result<Profile, Failure> {
        let query = sqlx::query("SELECT name, setup FROM presets WHERE user_id = $1 ORDER BY name").bind(user);
        let presets = query.try_map(rows::preset).fetch_all(&self.pool).await.map_err(storage_failure)?;
        Ok(Profile { presets, instructions: self.instructions(user).await? })
    }

    pub async fn instructions(&self, user: &str) -> Result<String, Failure> {
        let query = sqlx::query_scalar::<_, String>("SELECT instructions FROM users WHERE id = $1").bind(user);
        query.fetch_one(&self.pool).await.and_then(|json| rows::from_json(&json)).map_err(storage_failure)
    }

    pub async fn set_instructions(&self, user: &str, text: &str) -> Result<(), Failure> {
        if text.len() > Options::MAX_SYSTEM_BYTES {
            let message = format!("The instructions are over {} KiB. Shorten them.", Options::MAX_SYSTEM_BYTES >> 10);
            return Err(Failure::new(Code::TooLarge, message));
        }
        let update = sqlx::query("UPDATE users SET instructions = $1 WHERE id = $2");
        self.execute(update.bind(rows::to_json(&text).map_err(storage_failure)?).bind(user.to_owned())).await
    }

    /// In place of one with the same name.
    pub async fn save_preset(&self, user: &str, preset: &Preset) -> Result<(), Failure> {
        let insert = sqlx::query(
            "INSERT INTO presets (user_id, name, setup) SELECT $1, $2, $3 WHERE $4 >= octet_length($3) +
                (SELECT COALESCE(SUM(octet_length(name) + octet_length(setup)), 0) FROM presets WHERE user_id = $1 AND name <> $2)
            ON CONFLICT (user_id, name) DO UPDATE SET setup = excluded.setup",
        );
        if self.count_changed(with_preset(insert.bind(user.to_owned()), preset)?.bind(MAX_PRESETS_BYTES)).await? == 0 {
            let message = format!("Your presets would be over {} MiB together. Delete some.", MAX_PRESETS_BYTES >> 20);
            return Err(Failure::new(Code::TooLarge, message));
        }
        Ok(())
    }

    pub async fn delete_preset(&self, user: &str, name: &str) -> Result<(), Failure> {
        self.execute(
            sqlx::query("DELETE FROM presets WHERE user_id = $1 AND name = $2")
                .bind(user.to_owned())
                .bind(name.to_owned()),
        )
        .await
    }
}

/// Binds its name and its setup.
pub(super) fn with_preset(statement: rows::Statement, preset: &Preset) -> Result<rows::Statement, Failure> {
    let name = one_line(&preset.name, MAX_NAME_CHARS);
    if name.is_empty() {
        return Err(Failure::new(Code::BadRequest, "The preset has no name. Give it one."));
    }
    Ok(statement.bind(name).bind(rows::to_json(&preset.setup).map_err(storage_failure)?))
}
