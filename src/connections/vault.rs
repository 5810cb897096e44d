//! Encrypts saved keys, so that a copy of the database gives none away.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use sha2::{Digest, Sha256};

use crate::store::private_file;

pub const SECRET_FILE: &str = "secret.key";

pub struct Vault {
    /// The operator's. Without it, one is kept in a file, which is made when the first key is saved.
    secret: Option<String>,
    data_dir: PathBuf,
}

impl Vault {
    pub fn new(secret: Option<String>, data_dir: &Path) -> Self {
        Self { secret, data_dir: data_dir.into() }
    }

    /// Whether another machine can have its secret.
    pub fn is_shared(&self) -> bool {
        self.secret.is_some()
    }

    /// The result opens only with the same `context`.
    pub fn seal(&self, key: &str, context: &str) -> Result<String> {
        let secret = self.secret().map_or_else(|| self.create_secret(), Ok)?;
        let mut sealed = key.as_bytes().to_vec();
        let nonce = cipher(&secret)?.seal_in_place_append_tag(Aad::from(context), &mut sealed)?;
        Ok(hex::encode([nonce.as_ref(), &sealed[..]].concat()))
    }

    /// `None` if the secret or the context has changed.
    pub fn open(&self, sealed: &str, context: &str) -> Option<String> {
        let mut bytes = hex::decode(sealed).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let key = cipher(&self.secret()?).ok()?.open_in_place(nonce, Aad::from(context), sealed).ok()?;
        String::from_utf8(key.to_vec()).ok()
    }

    fn secret(&self) -> Option<String> {
        let stored = || Some(fs::read_to_string(self.data_dir.join(SECRET_FILE)).ok()?.trim().to_owned());
        self.secret.clone().or_else(stored).filter(|secret| !secret.is_empty())
    }

    fn create_secret(&self) -> Result<String> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes)?;
        let mut file = private_file(&self.data_dir, SECRET_FILE)?;
        writeln!(file, "{}", hex::encode(bytes))?;
        file.sync_all()?;
        self.secret().with_context(|| format!("{SECRET_FILE} in the data folder cannot be read as text"))
    }
}

fn cipher(secret: &str) -> Result<RandomizedNonceKey> {
    Ok(RandomizedNonceKey::new(&AES_256_GCM, &Sha256::digest(secret))?)
}
