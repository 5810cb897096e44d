//! Holding users to their limits. A running answer has a claim on its user's budget, made before it spends.
//!
//! Each decision is one write, and only one process writes at a time, so the limits hold across replicas.

use std::time::Duration;

use sqlx::{AnyConnection, Row};

use super::usage::{self, select_spent, spent_in, stored_count};
use super::{Charge, DAY_MS, Rate, Store, attempts, storage_failure};
use crate::chat::team::{Account, Allowance, Period, Spent, Totals};
use crate::chat::{Code, Failure};

const MINUTE: Duration = Duration::from_secs(60);
/// The most output that one claim covers. A longer answer claims again.
const MAX_GRANT: f64 = 2000.0;
/// Near a budget's end, a claim takes a quarter of what is left, so that other answers get their share, down to this.
const MIN_GRANT: f64 = 50.0;

impl Store {
    /// Admits all of the answers, or none.
    pub async fn admit(&self, account: &Account, ids: Vec<String>, now: i64) -> Result<(), Failure> {
        let (account, server) = (account.clone(), self.server_id.clone());
        self.writer
            .write(move |connection| Box::pin(async move { admit(connection, &account, &server, &ids, now).await }))
            .await?
    }

    /// Raises an answer's claim to `needed` and some further tokens at `usd_each`, and gives their number.
    pub async fn claim(
        &self,
        account: &Account,
        (id, author): (&str, (&str, &str)),
        (needed, usd_each): (Spent, f64),
        now: i64,
    ) -> Result<u64, Failure> {
        let (Account { id: user, allowance, .. }, id, model) =
            (account.clone(), id.to_owned(), usage::model_name(author));
        let write = self.writer.write(move |connection| {
            Box::pin(async move {
                let further = |tokens: u64| Spent { input_tokens: 0, output_tokens: tokens, cost_usd: tokens as f64 * usd_each };
                let left = left(connection, &user, &allowance, &id, now).await? - allowance.measure(needed);
                // It is infinite for a model that is free.
                let affordable = left / allowance.measure(further(1));
                if left < 0.0 || affordable < 1.0 {
                    return Ok(Err(budget_spent(&allowance, "has too little left for more of this answer", now)));
                }
                let grant = (affordable / 4.0).clamp(MIN_GRANT, MAX_GRANT).min(affordable) as u64;
                let claimed = needed.plus(further(grant.max(1)));
                sqlx::query(
                    "UPDATE claims SET model = $2, input_tokens = $3, output_tokens = $4, cost_usd = $5 WHERE message_id = $1",
                )
                .bind(id)
                .bind(model)
                .bind(stored_count(claimed.input_tokens))
                .bind(stored_count(claimed.output_tokens))
                .bind(claimed.cost_usd)
                .execute(connection)
                .await
                .map(|_| Ok(grant.max(1)))
            })
        });
        write.await?
    }

    /// For an answer that was admitted, and then did not begin.
    pub async fn release_claim(&self, id: &str) -> Result<(), Failure> {
        self.execute(sqlx::query("DELETE FROM claims WHERE message_id = $1").bind(id.to_owned())).await
    }

    /// Those of servers that have gone, for answers that are not in this database.
    pub async fn forfeit_stray_claims(&self, now: i64) -> Result<(), Failure> {
        let query = sqlx::query_scalar::<_, String>(
            "SELECT message_id FROM claims WHERE server_id NOT IN (SELECT id FROM servers)
            AND NOT EXISTS (SELECT 1 FROM messages m WHERE m.id = claims.message_id AND m.status = 'streaming')",
        );
        for id in query.fetch_all(&self.pool).await.map_err(storage_failure)? {
            self.writer.write(move |connection| Box::pin(async move { forfeit(connection, &id, now).await })).await?;
        }
        Ok(())
    }
}

/// What an answer has really used takes the place of its claim.
pub(super) async fn settle(connection: &mut AnyConnection, id: &str, charge: &Charge, now: i64) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM claims WHERE message_id = $1").bind(id).execute(&mut *connection).await?;
    usage::add(connection, charge, now).await
}

/// After a crash, all that was claimed counts as used. Says whether anything was.
pub(super) async fn forfeit(connection: &mut AnyConnection, id: &str, now: i64) -> sqlx::Result<bool> {
    let delete = sqlx::query(
        "DELETE FROM claims WHERE message_id = $1 RETURNING input_tokens, output_tokens, cost_usd, user_id, model",
    );
    let Some(row) = delete.bind(id).fetch_all(&mut *connection).await?.pop() else { return Ok(false) };
    let totals = Totals { answers: 1, spent: spent_in(&row)?, ..Totals::default() };
    if totals.spent == Spent::default() {
        return Ok(false);
    }
    usage::add(connection, &Charge { user: row.try_get(3)?, model: row.try_get(4)?, totals }, now).await.map(|()| true)
}

async fn admit(
    connection: &mut AnyConnection,
    Account { id: user, allowance, .. }: &Account,
    server: &str,
    ids: &[String],
    now: i64,
) -> sqlx::Result<Result<(), Failure>> {
    let refuse = |message: String, wait| Ok(Err(Failure::new(Code::TooManyRequests, message).after(wait)));
    let wanted = ids.len() as u32;
    if let Some(limit) =
        [allowance.answers_at_once, allowance.requests_per_minute].into_iter().flatten().find(|&limit| wanted > limit)
    {
        return Ok(Err(Failure::new(
            Code::NotAllowed,
            format!("Your limit is {limit} at a time. Compare fewer models."),
        )));
    }
    if left(connection, user, allowance, "", now).await? <= 0.0 {
        return Ok(Err(budget_spent(allowance, "is used up", now)));
    }
    if let Some(limit) = allowance.answers_at_once {
        let running = sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM claims WHERE user_id = $1").bind(user);
        if running.fetch_one(&mut *connection).await? + i64::from(wanted) > i64::from(limit) {
            let message = format!("Your limit of answers at once is {limit}. Wait for one to end, or stop it.");
            return refuse(message, Duration::from_secs(1));
        }
    }
    let rate = allowance.requests_per_minute.map(|limit| Rate {
        subject: format!("answers of {user}"),
        limit,
        window: MINUTE,
    });
    if let Some(rate) = &rate
        && let Some(wait) = attempts::wait_for(connection, rate, wanted, now).await?
    {
        return refuse(
            format!("Your limit of answers a minute is {}. Try again in {} s.", rate.limit, wait.as_secs() + 1),
            wait,
        );
    }
    for id in ids {
        if let Some(rate) = &rate {
            attempts::count(connection, rate, "", now).await?;
        }
        let insert = sqlx::query("INSERT INTO claims (message_id, user_id, server_id) VALUES ($1, $2, $3)");
        insert.bind(id).bind(user).bind(server).execute(&mut *connection).await?;
    }
    Ok(Ok(()))
}

/// Of the budget, after what has been used, and what answers other than `id` have claimed.
async fn left(
    connection: &mut AnyConnection,
    user: &str,
    allowance: &Allowance,
    id: &str,
    now: i64,
) -> sqlx::Result<f64> {
    let Some(budget) = allowance.budget else { return Ok(f64::INFINITY) };
    let claims = sqlx::query(select_spent!("FROM claims WHERE user_id = $1 AND message_id <> $2")).bind(user).bind(id);
    let claimed = spent_in(&claims.fetch_one(&mut *connection).await?)?;
    Ok(budget - allowance.measure(usage::spent(connection, user, allowance.budget_period, now).await?.plus(claimed)))
}

fn budget_spent(allowance: &Allowance, state: &str, now: i64) -> Failure {
    let period = if allowance.budget_period == Period::Day { "today" } else { "this month" };
    let renewal = usage::days_of(allowance.budget_period, now).end * DAY_MS;
    let date = jiff::Timestamp::from_millisecond(renewal).unwrap_or_default().strftime("%F");
    let message =
        format!("Your budget for {period} {state}. It starts anew on {date} (UTC), or an admin can raise it.");
    Failure::new(Code::BudgetSpent, message).after(Duration::from_millis(renewal.abs_diff(now)))
}
