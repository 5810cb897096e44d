//! `brooklet backup`, `restore` and `copy-to-postgres`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{check_in_use, say};
use crate::config::Config;
use crate::connections::SECRET_FILE;
use crate::store::{FolderLock, Location, Store, backup};

pub async fn write(config: &Config, file: Option<PathBuf>) -> Result<()> {
    check_in_use(&config.database).await?;
    let path = file.unwrap_or_else(|| format!("brooklet-{}.db", jiff::Timestamp::now().strftime("%F-%H%M%S")).into());
    backup::write(&config.database, &path).await.with_context(|| format!("could not write {}", path.display()))?;
    say(format!("Wrote {}.", path.display()))?;
    if let Some(secret) = secret_file(config) {
        say(format!(
            "Saved provider keys are encrypted with {}, which is not in it. Keep a copy of that too.",
            secret.display()
        ))?;
    }
    Ok(())
}

pub async fn restore(config: &Config, file: &Path) -> Result<()> {
    let restored = backup::restore(file, &config.database, &config.data_dir).await;
    let kept = restored.with_context(|| format!("could not restore {}", file.display()))?;
    say(format!("Restored {} to {}.", file.display(), config.database))?;
    if let Some(path) = kept {
        say(format!("The database that was there is now {}.", path.display()))?;
    }
    Ok(())
}

pub async fn copy_to_postgres(config: &Config) -> Result<()> {
    ensure!(matches!(config.database, Location::Postgres(_)), "set BROOKLET_DATABASE_URL to the database to copy into");
    let source = Location::in_folder(&config.data_dir);
    check_in_use(&source).await?;
    // What a running server stored afterwards would be left behind.
    let lock = FolderLock::acquire(&config.data_dir)?;
    Store::open(&source, Some(&lock)).await?;
    backup::fill(&config.database, &source).await?;
    say(format!("Copied {source} to {}.", config.database))?;
    if let Some(secret) = secret_file(config) {
        say(format!(
            "For other machines to read the saved provider keys, give them {} as BROOKLET_SECRET.",
            secret.display()
        ))?;
    }
    Ok(())
}

fn secret_file(config: &Config) -> Option<PathBuf> {
    Some(config.data_dir.join(SECRET_FILE)).filter(|path| config.secret.is_none() && path.exists())
}
