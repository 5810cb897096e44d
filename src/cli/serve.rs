//! Serving until a signal comes, then draining.

use std::io;

use anyhow::{Context, Result};
use tokio::signal;

use crate::config::{Auth, Config};
use crate::http::Server;
use crate::store::{Kind, Location};

/// For all that is not an answer, and for the connections that are being refused.
const SPARE_FILES: usize = 512;

pub async fn serve(mut config: Config) -> Result<()> {
    // An answer takes two sockets, and the usual limit is 1,024 files.
    match rlimit::increase_nofile_limit(u64::MAX) {
        Ok(files) => {
            let room = (usize::try_from(files).unwrap_or(usize::MAX).saturating_sub(SPARE_FILES) / 2).max(16);
            config.answers.max_answers = config.answers.max_answers.min(room);
        }
        Err(error) => tracing::warn!(%error, "could not raise the limit on open files"),
    }
    let mut signals = Signals::new().context("could not listen for signals")?;
    let server = Server::start(config).await?;
    greet(&server).await?;

    signals.next().await;
    let (drain, running) = (server.app.config.drain, server.app.generations.running_count());
    tracing::info!(running, "shutting down: running answers get {drain:?}, or until a second signal");
    server.shut_down(async { drop(tokio::time::timeout(drain, signals.next()).await) }).await;
    Ok(())
}

async fn greet(server: &Server) -> Result<()> {
    let (config, store) = (&server.app.config, &server.app.store);
    let place = if let Location::Sqlite(_) = config.database {
        config.data_dir.display().to_string()
    } else {
        config.database.to_string()
    };
    if config.logs_json {
        tracing::info!(addr = %config.addr, data = place, "listening. `brooklet link` signs the owner in");
        return Ok(());
    }
    let mut lines = vec![format!("Brooklet is listening on {}, with its data in {place}.", config.addr)];
    if server.app.providers.all().is_empty() && config.builtin.source.is_none() {
        lines.push("No model is connected yet. The page lets you add one, with or without a key.".into());
    }
    lines.push(match config.auth {
        Auth::None => format!("\n  Open {}", config.browser_url()),
        // A team's log is read by more people than its owner, and must not let them in.
        Auth::Link if store.accounts().await?.len() > 1 => {
            format!("\n  Open {}\n\n`brooklet link` prints a link that signs the owner in.", config.browser_url())
        }
        Auth::Link => format!(
            "\n  Open {}\n\nThe link signs you in once, within {} hours. `brooklet link` prints another.",
            super::sign_in_link(config, store).await?,
            Kind::Link.lifetime().unwrap_or_default().as_secs() / 3600
        ),
    });
    // Output that cannot be written is no reason to stop serving.
    let _ = super::say(lines.join("\n"));
    Ok(())
}

#[cfg(unix)]
struct Signals([signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
