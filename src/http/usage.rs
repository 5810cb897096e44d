//! What has been used: by everyone for an admin, and by themselves for a member.

use axum::Json;
use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use super::access::Member;
use super::extract::Query;
use super::{App, AppState};
use crate::chat::team::{Account, Totals, UsageRow};
use crate::chat::{Code, Failure};
use crate::store::now_ms;
use crate::ui::parts::Grouping;

const MAX_DAYS: u32 = 3660;
const COLUMNS: [&str; 9] = [
    "day",
    "user",
    "model",
    "answers",
    "input_tokens",
    "output_tokens",
    "cost_usd",
    "unpriced_answers",
    "mean_ttft_ms",
];

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct UsageQuery {
    /// From 1 to 3,660.
    #[serde(default = "a_month")]
    pub days: u32,
    /// For the page.
    #[serde(default)]
    #[cfg_attr(test, schemars(skip))]
    pub by: Grouping,
}

fn a_month() -> u32 {
    30
}

pub async fn rows(app: &App, account: &Account, days: u32) -> Result<Vec<UsageRow>, Failure> {
    if !(1..=MAX_DAYS).contains(&days) {
        return Err(Failure::new(Code::BadRequest, format!("`days` must be from 1 to {MAX_DAYS}.")));
    }
    app.store.usage((!account.is_admin()).then_some(&*account.id), days, now_ms()).await
}

pub async fn json(
    State(app): AppState,
    Member(account): Member,
    Query(query): Query<UsageQuery>,
) -> Result<Json<Vec<UsageRow>>, Failure> {
    rows(&app, &account, query.days).await.map(Json)
}

pub async fn csv(
    State(app): AppState,
    Member(account): Member,
    Query(query): Query<UsageQuery>,
) -> Result<Response, Failure> {
    let file = write_csv(&rows(&app, &account, query.days).await?);
    let file =
        file.map_err(|error| Failure::new(Code::Internal, format!("The file could not be written: {error}.")))?;
    let headers =
        [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, "attachment; filename=brooklet-usage.csv")];
    Ok((headers, file).into_response())
}

fn write_csv(rows: &[UsageRow]) -> anyhow::Result<Vec<u8>> {
    // Without the mark, Excel does not read it as UTF-8. With the quotes, a `;` starts no cell where that is the separator.
    let mut file =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::from("\u{feff}"));
    file.write_record(COLUMNS)?;
    for UsageRow { day, user, model, totals } in rows {
        let Totals { answers, spent, unpriced_answers, .. } = totals;
        let cost = totals.known_cost_usd().map(|usd| format!("{usd:.6}"));
        let (user, model, ttft) = (as_text(user), as_text(model), totals.mean_ttft_ms());
        file.serialize((
            day,
            user,
            model,
            answers,
            spent.input_tokens,
            spent.output_tokens,
            cost,
            unpriced_answers,
            ttft,
        ))?;
    }
    Ok(file.into_inner()?)
}

/// A spreadsheet would run it as a formula.
fn as_text(cell: &str) -> String {
    format!("{}{cell}", if cell.starts_with(['=', '+', '-', '@']) { "'" } else { "" })
}
