//! Proving who someone is: by a link, a password or the identity provider. Each way gives a user's id.

pub mod oidc;
mod passwords;

use std::net::IpAddr;
use std::time::Duration;

use ipnet::IpNet;
use unicode_normalization::UnicodeNormalization;

pub use passwords::MIN_CHARS as MIN_PASSWORD_CHARS;

use crate::chat::team::Account;
use crate::chat::{Code, Failure};
use crate::store::{Kind, Rate, Store, now_ms};

const MAX_NAME_CHARS: usize = 64;
const GUESS_WINDOW: Duration = Duration::from_secs(15 * 60);
/// Wrong passwords for one name from one address. The wider limits are higher, so that one guesser locks nobody out.
pub const GUESSES: u32 = 10;
const GUESSES_FOR_A_NAME: u32 = 50;
const GUESSES_FROM_AN_ADDRESS: u32 = 200;

pub async fn by_link(store: &Store, secret: &str) -> Result<String, Failure> {
    store.spend(Kind::Link, secret, now_ms()).await?.ok_or_else(|| spent(Kind::Link))
}

/// Whether a link can still be used. This does not use it.
pub async fn check_link(store: &Store, kind: Kind, secret: &str) -> Result<(), Failure> {
    store.holder(kind, secret, now_ms()).await?.map(drop).ok_or_else(|| spent(kind))
}

pub async fn by_password(store: &Store, name: &str, password: &str, client: IpAddr) -> Result<String, Failure> {
    let name = tidy_name(name);
    // One machine may have a whole IPv6 network.
    let network = IpNet::new_assert(client, if client.is_ipv4() { 32 } else { 64 }).network();
    let limits = [
        (format!("{network} as {name}"), GUESSES),
        (format!("as {name}"), GUESSES_FOR_A_NAME),
        (network.to_string(), GUESSES_FROM_AN_ADDRESS),
    ];
    let rates = limits.map(|(who, limit)| Rate { subject: format!("guesses {who}"), limit, window: GUESS_WINDOW });
    // Counted first, so that guesses made together cannot pass the limit.
    let attempt = store.attempt(rates.into(), now_ms()).await?.map_err(|wait| {
        let message =
            format!("There have been too many wrong passwords. Try again in {} min.", wait.as_secs() / 60 + 1);
        Failure::new(Code::TooManyRequests, message).after(wait)
    })?;
    let (account, hash) = store.account_named(&name).await?.unzip();
    let is_right = passwords::verify(password, hash.flatten()).await?;
    let wrong = || Failure::new(Code::WrongPassword, "The name or the password is wrong. Check both.");
    let account = account.filter(|_| is_right).ok_or_else(wrong)?;
    store.forget_attempt(attempt).await?;
    admitted(account)
}

pub async fn by_invitation(store: &Store, secret: &str, name: &str, password: &str) -> Result<String, Failure> {
    // Before the hash, which is work that a stranger must not be able to order.
    check_link(store, Kind::Invitation, secret).await?;
    let name = tidy_name(name);
    // Only the identity provider gives names with an `@`, so nobody can take a colleague's address.
    if name.is_empty()
        || name.chars().count() > MAX_NAME_CHARS
        || !name.chars().all(|c| c.is_alphanumeric() || " .-_'".contains(c))
    {
        let message = format!("A name has up to {MAX_NAME_CHARS} letters, digits, spaces and . - _ '. Choose another.");
        return Err(Failure::new(Code::BadRequest, message));
    }
    store.join(secret, name, passwords::hash(password).await?, now_ms()).await?.ok_or_else(|| spent(Kind::Invitation))
}

pub async fn by_reset(store: &Store, secret: &str, password: &str) -> Result<String, Failure> {
    check_link(store, Kind::Reset, secret).await?;
    let hash = passwords::hash(password).await?;
    let user = store.spend(Kind::Reset, secret, now_ms()).await?.ok_or_else(|| spent(Kind::Reset))?;
    store.set_password(&user, Some(hash)).await.map(|()| user)
}

pub async fn by_oidc(store: &Store, person: oidc::Person) -> Result<String, Failure> {
    let until = now_ms() + oidc::SESSION_LIFETIME.as_millis() as i64;
    let user = store.join_by_oidc(person.subject, tidy_name(&person.name), until).await?.ok_or_else(|| {
        Failure::new(
            Code::NameTaken,
            "Another account here has your name. Ask an admin to delete it, if it is a former one.",
        )
    })?;
    admitted(store.account(&user).await?)
}

/// Ends every sign-in but the one with the id `kept`.
pub async fn change_password(
    store: &Store,
    user: &str,
    (old, new): (&str, &str),
    client: IpAddr,
    kept: &str,
) -> Result<(), Failure> {
    let account = with_password_allowed(store.account(user).await?)?;
    if account.has_password {
        by_password(store, &account.name, old, client).await.map_err(|failure| match failure.code {
            Code::WrongPassword => Failure::new(failure.code, "The current password is wrong. Type it again."),
            _ => failure,
        })?;
    }
    store.set_password(user, Some(passwords::hash(new).await?)).await?;
    store.revoke_all(Kind::Session, user, kept).await
}

/// Takes away all that lets the user in, and gives the secret with which they set a new password.
pub async fn reset_password(store: &Store, name: &str) -> Result<String, Failure> {
    let unknown = || Failure::new(Code::NotFound, "Nobody has that name. `brooklet user list` shows the names.");
    let account = store.account_named(&tidy_name(name)).await?.ok_or_else(unknown)?.0;
    let user = admitted(with_password_allowed(account)?)?;
    store.set_password(&user, None).await?;
    for kind in [Kind::Session, Kind::Token, Kind::Link, Kind::Reset, Kind::Invitation] {
        store.revoke_all(kind, &user, "").await?;
    }
    store.create_credential(&user, Kind::Reset, now_ms()).await
}

/// A password would let them in after the identity provider has ceased to.
fn with_password_allowed(account: Account) -> Result<Account, Failure> {
    let message = "This account signs in through the identity provider. Change its password there.";
    if account.uses_oidc { Err(Failure::new(Code::NotAllowed, message)) } else { Ok(account) }
}

fn admitted(account: Account) -> Result<String, Failure> {
    if account.disabled {
        Err(Failure::new(Code::NotAllowed, "This account is disabled. Ask an admin."))
    } else {
        Ok(account.id)
    }
}

/// Letter case, spacing and normal form make no difference.
fn tidy_name(name: &str) -> String {
    crate::chat::one_line(name, 4 * MAX_NAME_CHARS).nfkc().collect::<String>().to_lowercase()
}

fn spent(kind: Kind) -> Failure {
    let advice = match kind {
        Kind::Invitation => "Ask an admin for another.",
        Kind::Reset => "Ask the operator for another.",
        _ => "Run `brooklet link` for another.",
    };
    Failure::new(Code::LinkSpent, format!("This link has been used, or has expired. {advice}"))
}
