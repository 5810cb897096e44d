//! `brooklet import` and `brooklet export`. Both work while a server is running.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::runtime::Handle;

use super::say;
use crate::chat::Reasoning;
use crate::chat::history::ImportReport;
use crate::chat::team::OWNER;
use crate::config::Config;
use crate::files::Reader;
use crate::store::Store;
use crate::transfer::{self, Import};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

pub async fn import(config: &Config, file: PathBuf) -> Result<()> {
    let (store, reader) = (Store::open(&config.database, None).await?, Reader::new(config.program.clone()));
    let mut progress = Import::start(store, reader, OWNER, &config.data_dir, file.clone())?;
    let is_watched = io::stderr().is_terminal();
    while tokio::time::timeout(PROGRESS_INTERVAL, progress.wait_for(|report| !report.running)).await.is_err() {
        if is_watched {
            let report = progress.borrow();
            eprint!("\rImporting: {}%", report.read_bytes * 100 / report.total_bytes.max(1));
        }
    }
    if is_watched {
        eprint!("\r{:20}\r", "");
    }

    let ImportReport { imported, updated, unchanged, skipped, missing_files, problems, error, .. } =
        progress.borrow().clone();
    if error.is_none() || imported + updated > 0 {
        say(format!("{imported} imported, {updated} updated, {unchanged} already there, {skipped} skipped."))?;
    }
    problems.iter().try_for_each(|problem| say(format!("  {problem}.")))?;
    if missing_files > 0 {
        say(format!("Attachments that were not in the export, or too large: {missing_files}."))?;
    }
    if let Some(error) = error {
        bail!("could not import {}: {error}", file.display());
    }
    Ok(())
}

/// Reasoning is included, since whoever can run this can read the database.
pub fn export(runtime: &Handle, config: &Config, file: Option<PathBuf>) -> Result<()> {
    let store = runtime.block_on(super::existing_store(config))?;
    let path = file.unwrap_or_else(|| transfer::archive_name().into());
    ensure!(!path.exists(), "{} exists already. Name another file", path.display());
    let write = || {
        // Private, and under its name only once it is whole.
        let file = tempfile::NamedTempFile::with_prefix_in(
            ".brooklet-",
            std::path::absolute(&path)?.parent().unwrap_or(Path::new("/")),
        )?;
        transfer::export(runtime, &store, OWNER, Reasoning::Shown, file.as_file())?;
        file.as_file().sync_all()?;
        anyhow::Ok(file.persist_noclobber(&path)?)
    };
    write().with_context(|| format!("could not write {}", path.display()))?;
    say(format!("Wrote {}.", path.display()))
}
