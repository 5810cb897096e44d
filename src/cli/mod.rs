//! The `brooklet` command.

mod backup;
mod doctor;
mod serve;
mod stream_doctor;
mod transfer;
mod users;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgMatches, Command};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::chat::team::OWNER;
use crate::config::{CONFIG_VARIABLE, Config, SETTINGS, Setting, Sources};
use crate::confined::Job;
use crate::store::{Kind, Location, Store, now_ms};
use crate::{files, tools};

const DEFAULT_CONFIG: &str = "brooklet.toml";
const JOBS: [Job; 2] = [files::JOB, tools::JOB];

pub fn run() -> ExitCode {
    match dispatch(&command().get_matches()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("brooklet: {error:#}");
            ExitCode::FAILURE
        }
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

fn command() -> Command {
    let flag = |setting: &Setting| {
        let default = setting.default.map_or_default(|value| format!(" [default: {value}]"));
        let (value_name, source) = if setting.secret { ("FILE", ", read from a file") } else { ("VALUE", "") };
        let help = format!("{}{source} [env: {}]{default}", setting.help, setting.name);
        let heading = if setting.name.starts_with("BROOKLET_") { "Options" } else { "Providers" };
        Arg::new(setting.flag())
            .long(setting.flag())
            .value_name(value_name)
            .help(help)
            .help_heading(heading)
            .global(true)
    };
    let config_help =
        format!("The settings file [env: {CONFIG_VARIABLE}] [default: {DEFAULT_CONFIG}, if there is one]");
    let file = |help| Arg::new("file").value_name("FILE").value_parser(clap::value_parser!(PathBuf)).help(help);
    Command::new("brooklet")
        .version(env!("CARGO_PKG_VERSION"))
        .about("A self-hosted chat app for language models. With no command, it serves.")
        .arg(Arg::new("config").long("config").value_name("FILE").help(config_help).global(true))
        .args(SETTINGS.iter().map(flag))
        .subcommand(Command::new("link").about("Print a fresh single-use link that signs the owner in"))
        .subcommand(
            Command::new("import")
                .about("Add the chats of an export from ChatGPT, Claude, Open WebUI, LibreChat or Brooklet")
                .arg(file("The ZIP or JSON").required(true)),
        )
        .subcommand(
            Command::new("export")
                .about("Write all chats and their files to an archive that `import` takes")
                .arg(file("The ZIP to make [default: brooklet-DATE.zip]")),
        )
        .subcommand(users::command())
        .subcommand(
            Command::new("doctor")
                .about("Check the settings, the database and each provider; or, given a URL, how streams arrive through it")
                .arg(Arg::new("url").value_name("URL").help("Brooklet's address, as browsers use it")),
        )
        .subcommand(
            Command::new("backup")
                .about("Copy the whole database to a file, also while it is served")
                .arg(file("The file to make [default: brooklet-TIME.db]")),
        )
        .subcommand(
            Command::new("restore")
                .about("Put a backup in place of the SQLite database, or into an empty PostgreSQL one")
                .arg(file("The backup").required(true)),
        )
        .subcommand(
            Command::new("copy-to-postgres").about("Copy the data folder's database into the empty one at BROOKLET_DATABASE_URL"),
        )
        .subcommands(JOBS.map(|job| Command::new(job.name).hide(true)))
}

fn dispatch(arguments: &ArgMatches) -> Result<()> {
    if let Some(job) = JOBS.iter().find(|job| arguments.subcommand_name() == Some(job.name)) {
        return Ok(job.main()?);
    }
    let runtime = tokio::runtime::Runtime::new()?;
    // It may run on any machine, whatever the settings there.
    if let Some(url) = arguments.subcommand_matches("doctor").and_then(|doctor| doctor.get_one::<String>("url")) {
        return runtime.block_on(stream_doctor::examine(url));
    }
    let config = Config::parse(&sources(arguments)?)?;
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
        let text = fs::read_to_string(&path).with_context(|| format!("cannot read {path} as UTF-8 text"))?;
        sources.add_file(&path, &text)?;
    }
    let text = |os: std::ffi::OsString| os.to_string_lossy().into_owned();
    sources.add_environment(env::vars_os().map(|(name, value)| (text(name), text(value))))?;
    let given = |setting: &Setting| Some((setting.flag(), arguments.get_one::<String>(&setting.flag())?.clone()));
    sources.add_flags(SETTINGS.iter().filter_map(given))?;
    Ok(sources)
}

async fn print_link(config: &Config) -> Result<()> {
    println!("{}", sign_in_link(config, &existing_store(config).await?).await?);
    Ok(())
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
