//! The `brooklet` command.

mod serve;
mod transfer;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgMatches, Command};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::config::{CONFIG_VARIABLE, Config, SETTINGS, Setting, Sources};
use crate::confined::Job;
use crate::store::{OWNER, Store, now_ms};
use crate::{files, tools};

const DEFAULT_CONFIG: &str = "brooklet.toml";
const JOBS: [Job; 2] = [files::JOB, tools::JOB];

pub fn run() -> ExitCode {
    let arguments = command().get_matches();
    // A closed log must not stop the server.
    let log = tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).log_internal_errors(false).finish();
    // rmcp logs whole messages and addresses, which may hold keys.
    log.with(Targets::new().with_default(LevelFilter::INFO).with_target("rmcp", LevelFilter::OFF)).init();
    match dispatch(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("brooklet: {error:#}");
            ExitCode::FAILURE
        }
    }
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
        .subcommands(JOBS.map(|job| Command::new(job.name).hide(true)))
}

fn dispatch(arguments: &ArgMatches) -> Result<()> {
    if let Some(job) = JOBS.iter().find(|job| arguments.subcommand_name() == Some(job.name)) {
        return Ok(job.main()?);
    }
    let config = Config::parse(&sources(arguments)?)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let file = |arguments: &ArgMatches| arguments.get_one::<PathBuf>("file").cloned();
    match arguments.subcommand() {
        Some(("link", _)) => runtime.block_on(print_link(&config)),
        Some(("import", arguments)) => runtime.block_on(transfer::import(&config, file(arguments).unwrap_or_default())),
        Some(("export", arguments)) => transfer::export(runtime.handle(), &config, file(arguments)),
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
    ensure!(
        Store::exists(&config.data_dir),
        "no server has kept its data in {}. Start one first, or give this command the same BROOKLET_DATA_DIR",
        config.data_dir.display()
    );
    Store::open(&config.data_dir).await
}

/// The secret is in the fragment, which browsers do not send, so no access log gets it.
async fn sign_in_link(config: &Config, store: &Store) -> Result<String> {
    Ok(format!("{}/sign-in#{}", config.browser_url(), store.create_link(OWNER, now_ms()).await?))
}
