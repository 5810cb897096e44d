//! Holding users to their limits. A running answer has a claim on its user's budget, made before it spends.
//!
//! Each decision is one write, and only one process writes at a time, so the limits hold across replicas.

use std::time::Duration;

use sqlx::{AnyConnection, Row};

use super::usage::{self, select_spent, spent_in, stored_count};
use super::{Charge, DAY_MS, Rate, Store, attempts, rows, storage_failure};
use crate::chat::history::MAX_NAME_CHARS;
use crate::chat::team::{Account, Allowance, Period, Spent, Totals};
use crate::chat::{Code, Failure, one_line};

const MINUTE: Duration = Duration::from_secs(60);
/// A claim takes half of what is left, so that other answers get their share, but all of it once that is under this.
const MIN_GRANT: f64 = 2000.0;
const SET_ASIDE: &str = "The rest of your budget is set aside for a running answer. Wait for it, or stop it.";

pub struct Claim {
    pub answer_id: String,
    pub model: String,
    /// What the answer has used, with the input of the call that is beginning or running.
    pub used: Spent,
    /// The most that the model could still write, and the price of each of those tokens.
    pub wanted_tokens: u64,
    pub usd_each: f64,
}

impl Store {
    /// Admits all of the answers, or none.
    pub async fn admit(&self, account: &Account, ids: Vec<String>, now: i64) -> Result<(), Failure> {
        let (account, server) = (account.clone(), self.server_id.clone());
        self.writer
            .write(move |connection| Box::pin(async move { admit(connection, &account, &server, &ids, now).await }))
            .await?
    }

    /// Gives how many further tokens the answer may write.
    pub async fn claim(&self, user: &str, claim: Claim, now: i64) -> Result<u64, Failure> {
        let user = user.to_owned();
        self.writer
            .write(move |connection| Box::pin(async move { raise(connection, &user, &claim, now).await }))
            .await?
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
            self.writer
                .write(move |connection| Box::pin(async move { forfeit(connection, &id, 0, now).await }))
                .await?;
        }
        Ok(())
    }
}

/// What an answer has really used takes the place of its claim.
pub(super) async fn settle(connection: &mut AnyConnection, id: &str, charge: &Charge, now: i64) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM claims WHERE message_id = $1").bind(id).execute(&mut *connection).await?;
    usage::add(connection, charge, now).await
}

/// After a crash, a claim counts as used, but of what it left for the model to write, only `written_tokens`.
/// Says whether anything had been claimed.
pub(super) async fn forfeit(
    connection: &mut AnyConnection,
    id: &str,
    written_tokens: u64,
    now: i64,
) -> sqlx::Result<bool> {
    let delete = sqlx::query(
        "DELETE FROM claims WHERE message_id = $1
        RETURNING input_tokens, output_tokens, cost_usd, user_id, model, unspent_tokens, unspent_usd",
    );
    let Some(row) = delete.bind(id).fetch_all(&mut *connection).await?.pop() else { return Ok(false) };
    let (mut spent, open) = (spent_in(&row)?, row.try_get::<i64, _>(5)?.unsigned_abs());
    if open == 0 {
        return Ok(false);
    }
    let unused = open.min(spent.output_tokens.saturating_sub(written_tokens));
    spent.output_tokens -= unused;
    spent.cost_usd -= row.try_get::<f64, _>(6)? * unused as f64 / open as f64;
    let totals = Totals { answers: 1, spent, ..Totals::default() };
    usage::add(connection, &Charge { user: row.try_get(3)?, model: row.try_get(4)?, totals }, now).await.map(|()| true)
}

async fn raise(
    connection: &mut AnyConnection,
    user: &str,
    claim: &Claim,
    now: i64,
) -> sqlx::Result<Result<u64, Failure>> {
    // An admin may have changed it since the answer began.
    let allowance = sqlx::query_scalar::<_, String>("SELECT allowance FROM users WHERE id = $1").bind(user);
    let allowance: Allowance = rows::from_json(&allowance.fetch_one(&mut *connection).await?)?;
    let further =
        |tokens: u64| Spent { input_tokens: 0, output_tokens: tokens, cost_usd: tokens as f64 * claim.usd_each };
    let (unspent, set_aside) = left(connection, user, &allowance, &claim.answer_id, now).await?;
    let (unspent, each) = (unspent - allowance.measure(claim.used), allowance.measure(further(1)));
    // It is infinite for a model that is free.
    let affordable = (unspent - set_aside) / each;
    if unspent >= each && unspent - set_aside < each {
        return Ok(Err(Failure::new(Code::BudgetSpent, SET_ASIDE)));
    }
    if unspent < each {
        return Ok(Err(budget_spent(&allowance, "has too little left for more of this answer", now)));
    }
    let grant = (claim.wanted_tokens as f64).min((affordable / 2.0).max(MIN_GRANT)).min(affordable).max(1.0) as u64;
    let claimed = claim.used.plus(further(grant));
    sqlx::query(
        "UPDATE claims SET model = $2, input_tokens = $3, output_tokens = $4, cost_usd = $5, unspent_tokens = $6, unspent_usd = $7
        WHERE message_id = $1",
    )
    .bind(&claim.answer_id)
    .bind(one_line(&claim.model, MAX_NAME_CHARS))
    .bind(stored_count(claimed.input_tokens))
    .bind(stored_count(claimed.output_tokens))
    .bind(claimed.cost_usd)
    .bind(stored_count(grant))
    .bind(further(grant).cost_usd)
    .execute(connection)
    .await
    .map(|_| Ok(grant))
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
    if allowance.budget.is_some()
        && allowance.is_used_up(usage::spent(&mut *connection, user, allowance.budget_period, now).await?)
    {
        return Ok(Err(budget_spent(allowance, "is used up", now)));
    }
    let (unspent, set_aside) = left(connection, user, allowance, "", now).await?;
    if unspent <= set_aside + f64::EPSILON {
        return refuse(SET_ASIDE.into(), Duration::from_secs(1));
    }
    if let Some(limit) = allowance.answers_at_once {
        let running = sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM claims WHERE user_id = $1").bind(user);
        if running.fetch_one(&mut *connection).await? + i64::from(wanted) > i64::from(limit) {
            // One may be waiting for an approval, in a chat that its user has forgotten.
            let title = sqlx::query_scalar::<_, String>(
                "SELECT c.title FROM claims k JOIN messages m ON m.id = k.message_id
                JOIN conversations c ON c.id = m.conversation_id WHERE k.user_id = $1 ORDER BY m.created_at LIMIT 1",
            );
            let title = title.bind(user).fetch_optional(connection).await?;
            let place = title.map_or_default(|title| format!(" The oldest is in “{title}”."));
            let message = format!("Your limit of answers at once is {limit}. Wait for one to end, or stop it.{place}");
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

/// What ended answers have left of the budget, and how much of that answers other than `id` have claimed.
async fn left(
    connection: &mut AnyConnection,
    user: &str,
    allowance: &Allowance,
    id: &str,
    now: i64,
) -> sqlx::Result<(f64, f64)> {
    let Some(budget) = allowance.budget else { return Ok((f64::INFINITY, 0.0)) };
    let claims = sqlx::query(select_spent!("FROM claims WHERE user_id = $1 AND message_id <> $2")).bind(user).bind(id);
    let claimed = spent_in(&claims.fetch_one(&mut *connection).await?)?;
    let spent = usage::spent(connection, user, allowance.budget_period, now).await?;
    Ok((budget - allowance.measure(spent), allowance.measure(claimed)))
}

fn budget_spent(allowance: &Allowance, state: &str, now: i64) -> Failure {
    let period = if allowance.budget_period == Period::Day { "today" } else { "this month" };
    let renewal = usage::days_of(allowance.budget_period, now).end * DAY_MS;
    let date = jiff::Timestamp::from_millisecond(renewal).unwrap_or_default().strftime("%F");
    let message =
        format!("Your budget for {period} {state}. It starts anew on {date} (UTC), or an admin can raise it.");
    Failure::new(Code::BudgetSpent, message).after(Duration::from_millis(renewal.abs_diff(now)))
}
