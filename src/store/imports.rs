//! How far each user's latest import has come, for whichever server is asked.

use super::{Store, rows, storage_failure};
use crate::chat::Failure;
use crate::chat::history::ImportReport;

impl Store {
    pub async fn save_import_report(&self, user: &str, report: &ImportReport) -> Result<(), Failure> {
        let save = sqlx::query(
            "INSERT INTO imports (user_id, server_id, report) SELECT id, $2, $3 FROM users WHERE id = $1
            ON CONFLICT (user_id) DO UPDATE SET server_id = excluded.server_id, report = excluded.report",
        );
        let report = rows::to_json(report).map_err(storage_failure)?;
        self.execute(save.bind(user.to_owned()).bind(self.server_id.to_string()).bind(report)).await
    }

    /// `None` once the server that ran it has gone, unless that broke it off.
    pub async fn import_report(&self, user: &str) -> Result<Option<ImportReport>, Failure> {
        let query = sqlx::query_as::<_, (String, i64)>(
            "SELECT report, CASE WHEN server_id = $2 OR server_id IN (SELECT id FROM servers) THEN 1 ELSE 0 END
            FROM imports WHERE user_id = $1",
        );
        let found =
            query.bind(user).bind(&*self.server_id).fetch_optional(&self.pool).await.map_err(storage_failure)?;
        let Some((report, is_alive)) = found else { return Ok(None) };
        let report: ImportReport = rows::from_json(&report).map_err(storage_failure)?;
        let error = Some("the server stopped before its end. Import it again to add the rest".into());
        Ok(if is_alive == 1 {
            Some(report)
        } else {
            report.running.then_some(ImportReport { running: false, error, ..report })
        })
    }
}
