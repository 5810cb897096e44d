//! Accounts. There is no way to make one but an invitation, or the word of the identity provider.

use serde::Deserialize;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Row};

use super::{Kind, Store, hash, new_id, rows, storage_failure};
use crate::chat::team::{Account, Allowance, Rank};
use crate::chat::{Code, Failure};

/// A query for rows that [`account`] reads, from `users u`.
macro_rules! select_accounts {
    ($rest:literal) => {
        concat!(
            "SELECT u.id, u.name, u.is_admin, u.disabled, u.password_hash, u.oidc_subject, u.allowance FROM users u ",
            $rest
        )
    };
}

pub(super) use select_accounts;

/// What is left out stays as it is.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct UserChange {
    pub role: Option<Rank>,
    pub disabled: Option<bool>,
}

impl Store {
    pub async fn accounts(&self) -> Result<Vec<Account>, Failure> {
        let query = sqlx::query(select_accounts!("ORDER BY u.id <> 'owner', u.name")).try_map(account);
        query.fetch_all(&self.pool).await.map_err(storage_failure)
    }

    pub async fn account(&self, id: &str) -> Result<Account, Failure> {
        let query = sqlx::query(select_accounts!("WHERE u.id = $1")).bind(id).try_map(account);
        query.fetch_optional(&self.pool).await.map_err(storage_failure)?.ok_or_else(|| Failure::not_found("user"))
    }

    /// With the hash of their password.
    pub async fn account_named(&self, name: &str) -> Result<Option<(Account, Option<String>)>, Failure> {
        let query = sqlx::query(select_accounts!("WHERE u.name = $1")).bind(name);
        let query = query.try_map(|row: AnyRow| Ok((row.try_get(4)?, account(row)?)));
        Ok(query.fetch_optional(&self.pool).await.map_err(storage_failure)?.map(|(hash, account)| (account, hash)))
    }

    pub async fn has_passwords(&self) -> Result<bool, Failure> {
        let query = sqlx::query("SELECT 1 FROM users WHERE password_hash IS NOT NULL LIMIT 1");
        Ok(query.fetch_optional(&self.pool).await.map_err(storage_failure)?.is_some())
    }

    /// Spends an invitation on a new account, and gives its id. `None` if the invitation is unknown, used or expired.
    pub async fn join(
        &self,
        invitation: &str,
        name: String,
        password_hash: String,
        now: i64,
    ) -> Result<Option<String>, Failure> {
        let invitation = hash(invitation);
        let write = self.writer.write(move |connection| {
            Box::pin(async move {
                let query = sqlx::query_scalar(
                    "SELECT invites_admin FROM credentials WHERE secret_hash = $1 AND kind = $2 AND expires_at > $3",
                );
                let query = query.bind(&invitation).bind(Kind::Invitation.as_str()).bind(now);
                let Some(is_admin) = query.fetch_optional(&mut *connection).await? else { return Ok(Ok(None)) };
                let Some(id) = insert(connection, &name, is_admin, Some(password_hash), None).await? else {
                    return Ok(Err(Failure::new(Code::NameTaken, "That name is taken. Choose another.")));
                };
                sqlx::query("DELETE FROM credentials WHERE secret_hash = $1")
                    .bind(&invitation)
                    .execute(connection)
                    .await?;
                Ok(Ok(Some(id)))
            })
        });
        write.await?
    }

    /// The id of the account of someone whom the identity provider vouches for, which is made if they are new.
    /// Nothing of theirs lets them in after `until`.
    /// `None` if another has that name: a name is never proof of who someone is.
    pub async fn join_by_oidc(&self, subject: String, name: String, until: i64) -> Result<Option<String>, Failure> {
        let write = self.writer.write(move |connection| {
            Box::pin(async move {
                let known = sqlx::query("SELECT 1 FROM users WHERE oidc_subject = $1").bind(&subject);
                if known.fetch_optional(&mut *connection).await?.is_none() {
                    insert(connection, &name, 0, None, Some(subject.clone())).await?;
                }
                let vouch =
                    sqlx::query_scalar("UPDATE users SET vouched_until = $2 WHERE oidc_subject = $1 RETURNING id");
                Ok(vouch.bind(subject).bind(until).fetch_all(connection).await?.pop())
            })
        });
        write.await
    }

    pub async fn set_password(&self, user: &str, hash: Option<String>) -> Result<(), Failure> {
        self.execute(sqlx::query("UPDATE users SET password_hash = $2 WHERE id = $1").bind(user.to_owned()).bind(hash))
            .await
    }

    pub async fn set_allowance(&self, user: &str, allowance: &Allowance) -> Result<(), Failure> {
        let update = sqlx::query("UPDATE users SET allowance = $2 WHERE id = $1").bind(user.to_owned());
        self.execute(update.bind(rows::to_json(allowance).map_err(storage_failure)?)).await
    }

    /// One who is no longer an admin, or is disabled, loses their open invitations.
    pub async fn change_user(&self, user: &str, change: &UserChange) -> Result<(), Failure> {
        let update = sqlx::query(
            "UPDATE users SET is_admin = COALESCE($2, is_admin), disabled = COALESCE($3, disabled) WHERE id = $1",
        );
        let is_admin = change.role.map(|role| i64::from(role == Rank::Admin));
        self.execute(update.bind(user.to_owned()).bind(is_admin).bind(change.disabled.map(i64::from))).await?;
        if is_admin == Some(0) || change.disabled == Some(true) {
            self.revoke_all(Kind::Invitation, user, "").await?;
        }
        Ok(())
    }

    /// With all that is theirs, but for the sums of what they have used.
    pub async fn delete_user(&self, user: &str, now: i64) -> Result<(), Failure> {
        let stores = || [self].into_iter().chain(self.temporary.get());
        // A chat at a time, so that others can write meanwhile.
        for store in stores() {
            store
                .execute(
                    sqlx::query("UPDATE conversations SET deleted_at = 0 WHERE user_id = $1").bind(user.to_owned()),
                )
                .await?;
        }
        self.purge(now).await?;
        for store in stores() {
            store.execute(sqlx::query("DELETE FROM users WHERE id = $1").bind(user.to_owned())).await?;
        }
        Ok(())
    }
}

pub(super) fn account(row: AnyRow) -> sqlx::Result<Account> {
    let has = |index: usize| row.try_get::<Option<&str>, _>(index).map(|value| value.is_some());
    Ok(Account {
        id: row.try_get(0)?,
        name: row.try_get(1)?,
        role: if row.try_get::<i64, _>(2)? != 0 { Rank::Admin } else { Rank::Member },
        disabled: row.try_get::<i64, _>(3)? != 0,
        has_password: has(4)?,
        uses_oidc: has(5)?,
        allowance: rows::from_json(row.try_get(6)?)?,
    })
}

/// `None` if the name is taken.
async fn insert(
    connection: &mut AnyConnection,
    name: &str,
    is_admin: i64,
    password_hash: Option<String>,
    oidc_subject: Option<String>,
) -> sqlx::Result<Option<String>> {
    let id = new_id(false);
    let insert = sqlx::query(
        "INSERT INTO users (id, name, is_admin, password_hash, oidc_subject, allowance)
        VALUES ($1, $2, $3, $4, $5, (SELECT allowance FROM team)) ON CONFLICT DO NOTHING",
    );
    let done =
        insert.bind(&id).bind(name).bind(is_admin).bind(password_hash).bind(oidc_subject).execute(connection).await?;
    Ok((done.rows_affected() == 1).then_some(id))
}
