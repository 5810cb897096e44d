//! Argon2id, at the parameters that OWASP gives: 19 MiB and two passes.

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;
use unicode_normalization::UnicodeNormalization;

use crate::chat::{Code, Failure};

pub const MIN_CHARS: usize = 10;
const MAX_BYTES: usize = 1024;

/// So that a flood of sign-ins leaves memory and cores for answers.
static HASHING: Semaphore = Semaphore::const_new(1);

pub async fn hash(password: &str) -> Result<String, Failure> {
    if password.chars().count() < MIN_CHARS || password.len() > MAX_BYTES {
        let message = format!("A password has from {MIN_CHARS} characters to {MAX_BYTES} bytes. Choose another.");
        return Err(Failure::new(Code::BadRequest, message));
    }
    let hashed = off_thread(password, |password| Argon2::default().hash_password(password).ok()).await?;
    hashed.map(|hash| hash.to_string()).ok_or_else(failed)
}

/// Without a hash it takes as long, so that the time does not tell which names exist.
pub async fn verify(password: &str, hash: Option<String>) -> Result<bool, Failure> {
    let check = move |password: &[u8]| match hash.and_then(|hash| PasswordHash::new(&hash).ok()) {
        Some(hash) => Argon2::default().verify_password(password, &hash).is_ok(),
        None => std::hint::black_box(Argon2::default().hash_password(password)).is_ok_and(|_| false),
    };
    Ok(password.len() <= MAX_BYTES && off_thread(password, check).await?)
}

async fn off_thread<T: Send + 'static>(
    password: &str,
    work: impl FnOnce(&[u8]) -> T + Send + 'static,
) -> Result<T, Failure> {
    // Keyboards and systems differ in how they compose the same letters.
    let (password, turn) = (password.nfkc().collect::<String>(), HASHING.acquire().await);
    let task = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work(password.as_bytes())
    });
    task.await.map_err(|_| failed())
}

fn failed() -> Failure {
    Failure::new(Code::Internal, "The password could not be hashed. Try again.")
}
