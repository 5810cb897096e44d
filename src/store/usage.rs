//! What each user has used, by day and model.

use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AnyExecutor, Row};

use super::{DAY_MS, Store, storage_failure};
use crate::chat::history::MAX_NAME_CHARS;
use crate::chat::team::{Period, Spent, Totals, UsageRow};
use crate::chat::{Done, Failure, Usage, one_line};

/// Far above any true count. A provider's figure must not overflow a sum.
const MAX_TOKENS: u64 = 1 << 40;

#[derive(Clone)]
pub struct Charge {
    pub(super) user: String,
    pub(super) model: String,
    pub(super) totals: Totals,
}

impl Charge {
    pub fn new(user: &str, (connection, model): (&str, &str), done: &Done) -> Self {
        let (input_tokens, output_tokens) = (done.usage.input_tokens, done.usage.output_tokens);
        let totals = Totals {
            answers: 1,
            spent: Spent { input_tokens, output_tokens, cost_usd: done.cost_usd.unwrap_or(0.0) },
            unpriced_answers: u64::from(done.cost_usd.is_none() && !done.usage.is_none()),
            timed_answers: u64::from(done.ttft_ms.is_some()),
            ttft_sum_ms: done.ttft_ms.unwrap_or(0),
        };
        Self { user: user.into(), model: one_line(&format!("{connection}:{model}"), MAX_NAME_CHARS), totals }
    }

    /// For an answer that has been counted already, by an estimate.
    pub(super) fn beyond(mut self, counted: Usage) -> Self {
        let Totals { answers, unpriced_answers, spent, .. } = &mut self.totals;
        (*answers, *unpriced_answers, spent.output_tokens) =
            (0, 0, spent.output_tokens.saturating_sub(counted.output_tokens));
        self
    }
}

impl Store {
    /// For a call that is no answer's.
    pub async fn charge(&self, charge: Charge, now: i64) -> Result<(), Failure> {
        self.writer.write(move |connection| Box::pin(async move { add(connection, &charge, now).await })).await
    }

    /// In the period that is running, by the answers that have ended.
    pub async fn spent(&self, user: &str, period: Period, now: i64) -> Result<Spent, Failure> {
        spent(&self.pool, user, period, now).await.map_err(storage_failure)
    }

    /// Of so many days up to now, oldest first. Without a user, everyone's.
    pub async fn usage(&self, user: Option<&str>, days: u32, now: i64) -> Result<Vec<UsageRow>, Failure> {
        let query = sqlx::query(
            "SELECT input_tokens, output_tokens, cost_usd, day, COALESCE(u.name, ''), model, answers, unpriced_answers,
                timed_answers, ttft_sum_ms
            FROM usage LEFT JOIN users u ON u.id = user_id WHERE day > $1 AND user_id = COALESCE($2, user_id) ORDER BY 4, 5, 6",
        );
        let row = |row: AnyRow| {
            let count = |index: usize| row.try_get::<i64, _>(index).map(i64::unsigned_abs);
            let day = jiff::Timestamp::from_millisecond(row.try_get::<i64, _>(3)? * DAY_MS).unwrap_or_default();
            let (answers, unpriced_answers, timed_answers, ttft_sum_ms) = (count(6)?, count(7)?, count(8)?, count(9)?);
            let totals = Totals { answers, spent: spent_in(&row)?, unpriced_answers, timed_answers, ttft_sum_ms };
            Ok(UsageRow { day: day.strftime("%F").to_string(), user: row.try_get(4)?, model: row.try_get(5)?, totals })
        };
        query
            .bind(now / DAY_MS - i64::from(days))
            .bind(user)
            .try_map(row)
            .fetch_all(&self.pool)
            .await
            .map_err(storage_failure)
    }
}

/// A query for the row that [`spent_in`] reads.
macro_rules! select_spent {
    ($rest:literal) => {
        concat!(
            "SELECT CAST(COALESCE(SUM(input_tokens), 0) AS BIGINT), CAST(COALESCE(SUM(output_tokens), 0) AS BIGINT), ",
            "CAST(COALESCE(SUM(cost_usd), 0) AS DOUBLE PRECISION) ",
            $rest
        )
    };
}

pub(super) use select_spent;

/// From a row's first three columns.
pub(super) fn spent_in(row: &AnyRow) -> sqlx::Result<Spent> {
    let count = |index: usize| row.try_get::<i64, _>(index).map(i64::unsigned_abs);
    Ok(Spent { input_tokens: count(0)?, output_tokens: count(1)?, cost_usd: row.try_get(2)? })
}

pub(super) async fn spent(database: impl AnyExecutor<'_>, user: &str, period: Period, now: i64) -> sqlx::Result<Spent> {
    let query = sqlx::query(select_spent!("FROM usage WHERE user_id = $1 AND day >= $2"));
    spent_in(&query.bind(user).bind(days_of(period, now).start).fetch_one(database).await?)
}

/// Those of the period that is running.
pub(super) fn days_of(period: Period, now: i64) -> std::ops::Range<i64> {
    let (today, time) = (now / DAY_MS, jiff::Timestamp::from_millisecond(now).unwrap_or_default());
    let date = jiff::tz::Offset::UTC.to_datetime(time).date();
    match period {
        Period::Day => today..today + 1,
        Period::Month => today + 1 - i64::from(date.day())..today + 1 + i64::from(date.days_in_month() - date.day()),
    }
}

pub(super) fn stored_count(tokens: u64) -> i64 {
    tokens.min(MAX_TOKENS) as i64
}

pub(super) async fn add(connection: &mut AnyConnection, charge: &Charge, now: i64) -> sqlx::Result<()> {
    let Totals { answers, spent, unpriced_answers, timed_answers, ttft_sum_ms } = charge.totals;
    let insert = sqlx::query(
        "INSERT INTO usage
            (user_id, day, model, cost_usd, answers, input_tokens, output_tokens, unpriced_answers, timed_answers, ttft_sum_ms)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
        ON CONFLICT (user_id, day, model) DO UPDATE SET cost_usd = usage.cost_usd + $4, answers = usage.answers + $5,
            input_tokens = usage.input_tokens + $6, output_tokens = usage.output_tokens + $7,
            unpriced_answers = usage.unpriced_answers + $8, timed_answers = usage.timed_answers + $9,
            ttft_sum_ms = usage.ttft_sum_ms + $10",
    );
    let insert = insert.bind(&charge.user).bind(now / DAY_MS).bind(&charge.model).bind(spent.cost_usd.max(0.0));
    let counts = [answers, spent.input_tokens, spent.output_tokens, unpriced_answers, timed_answers, ttft_sum_ms];
    counts
        .into_iter()
        .fold(insert, |insert, count| insert.bind(stored_count(count)))
        .execute(connection)
        .await
        .map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_runs_from_its_first_day_to_its_last() {
        let ms = |time: &str| time.parse::<jiff::Timestamp>().unwrap().as_millisecond();
        for now in ["2028-02-01T00:00:00Z", "2028-02-29T23:59:59Z"] {
            let days = days_of(Period::Month, ms(now));
            assert_eq!(
                [days.start * DAY_MS, days.end * DAY_MS],
                ["2028-02-01T00:00:00Z", "2028-03-01T00:00:00Z"].map(ms)
            );
        }
    }
}
