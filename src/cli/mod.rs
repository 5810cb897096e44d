//! The `brooklet` command.

// `println!` panics on a closed pipe. `say` does not.
#![warn(clippy::print_stdout)]

mod backup;
mod command;
mod doctor;
mod serve;
mod stream_doctor;
mod transfer;
mod users;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{ArgMatches, Command};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::chat::team::OWNER;
use crate::config::{CONFIG_VARIABLE, Config, SETTINGS, Setting, Sources};
use crate::confined::Job;
use crate::store::{Kind, Location, Store, now_ms};
use crate::{files, tools};

const DEFAULT_CONFIG: &str = "brooklet.toml";
const JOBS: [Job; 2] = [files::JOB, tools::JOB];

/// Ends with the status that clap gives a wrong command line.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
struct WrongSetting(anyhow::Error);

pub fn run() -> ExitCode {
    // Added here, since completions would offer even a hidden command.
    let jobs = JOBS.map(|job| Command::new(job.name).hide(true));
    let Err(error) = dispatch(&command::command().subcommands(jobs).get_matches()) else { return ExitCode::SUCCESS };
    let _ = writeln!(io::stderr(), "brooklet: {error:#}");
    ExitCode::from(if error.is::<WrongSetting>() { 2 } else { 1 })
}

/// Prints a line. A reader that has gone, such as `head`, is no failure.
fn say(line: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error).context("cannot write the output"),
        _ => Ok(()),
    }
}

fn start_log(is_json: bool) {
    // A closed log must not stop the server.
    let layer =
        || tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    let layer =
        if is_json { layer().json().flatten_event(true).with_span_list(false).boxed() } else { layer().boxed() };
    // rmcp logs whole messages and addresses, which may hold keys, and sqlx's warnings are about its own workings.
    let levels = Targets::new()
        .with_default(LevelFilter::INFO)
        .with_targets([("rmcp", LevelFilter::OFF), ("sqlx", LevelFilter::ERROR)]);
    tracing_subscriber::registry().with(layer).with(levels).init();
}

fn dispatch(arguments: &ArgMatches) -> Result<()> {
    if let Some(job) = JOBS.iter().find(|job| arguments.subcommand_name() == Some(job.name)) {
        return Ok(job.main()?);
    }
    if let Some(shell) = arguments.subcommand_matches("completions").and_then(|command| command.get_one("shell")) {
        return say(command::completions(*shell));
    }
    let runtime = tokio::runtime::Runtime::new()?;
    // It may run on any machine, whatever the settings there.
    if let Some(url) = arguments.subcommand_matches("doctor").and_then(|doctor| doctor.get_one("url")) {
        return runtime.block_on(stream_doctor::examine(url));
    }
    let config = sources(arguments).and_then(|sources| Config::parse(&sources)).map_err(WrongSetting)?;
    start_log(config.logs_json);
    let file = |arguments: &ArgMatches| arguments.get_one::<PathBuf>("file").cloned();
    match arguments.subcommand() {
        Some(("link", _)) => runtime.block_on(print_link(&config)),
        Some(("import", arguments)) => runtime.block_on(transfer::import(&config, file(arguments).unwrap_or_default())),
        Some(("export", arguments)) => transfer::export(runtime.handle(), &config, file(arguments)),
        Some(("user", arguments)) => runtime.block_on(users::run(&config, arguments)),
        Some(("doctor", _)) => runtime.block_on(doctor::examine(&config)),
        Some(("backup", arguments)) => runtime.block_on(backup::write(&config, file(arguments))),
        Some(("restore", arguments)) => {
            runtime.block_on(backup::restore(&config, &file(arguments).unwrap_or_default()))
        }
        Some(("copy-to-postgres", _)) => runtime.block_on(backup::copy_to_postgres(&config)),
        _ => runtime.block_on(serve::serve(config)),
    }
}

fn sources(arguments: &ArgMatches) -> Result<Sources> {
    let mut sources = Sources::default();
    let named = arguments.get_one::<String>("config").cloned().or(env::var(CONFIG_VARIABLE).ok());
    let default = || Path::new(DEFAULT_CONFIG).exists().then(|| DEFAULT_CONFIG.into());
    if let Some(path) = named.filter(|path| !path.is_empty()).or_else(default) {
        let text = fs::read_to_string(&path).map_err(|error| {
            anyhow!("cannot read the settings in {path}: {error}. Check that file, or name another with --config")
        })?;
        sources.add_file(&path, &text)?;
    }
    let text = |os: std::ffi::OsString| os.to_string_lossy().into_owned();
    sources.add_environment(env::vars_os().map(|(name, value)| (text(name), text(value))))?;
    let given = |setting: &Setting| Some((setting.flag(), arguments.get_one::<String>(&setting.flag())?.clone()));
    sources.add_flags(SETTINGS.iter().filter_map(given))?;
    Ok(sources)
}

async fn print_link(config: &Config) -> Result<()> {
    say(sign_in_link(config, &existing_store(config).await?).await?)
}

async fn existing_store(config: &Config) -> Result<Store> {
    check_in_use(&config.database).await?;
    Store::open(&config.database, None).await
}

async fn check_in_use(database: &Location) -> Result<()> {
    let advice = "Start one first, or give this command the same BROOKLET_DATA_DIR and BROOKLET_DATABASE_URL";
    ensure!(database.version().await? > 0, "no server has kept its data in {database}. {advice}");
    Ok(())
}

/// The secret is in the fragment, which browsers do not send, so no access log gets it.
async fn sign_in_link(config: &Config, store: &Store) -> Result<String> {
    Ok(format!("{}/sign-in#{}", config.browser_url(), store.create_credential(OWNER, Kind::Link, now_ms()).await?))
}
