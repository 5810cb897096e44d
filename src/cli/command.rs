//! The commands and flags, from which come the help and the shell completions.

use std::path::PathBuf;

use clap::{Arg, Command, value_parser};
use clap_complete::Shell;

use super::{DEFAULT_CONFIG, users};
use crate::config::{CONFIG_VARIABLE, SETTINGS, Setting};
use crate::providers::Endpoint;

pub fn command() -> Command {
    let config_help =
        format!("The settings file [env: {CONFIG_VARIABLE}] [default: {DEFAULT_CONFIG}, if there is one]");
    let file = |help| Arg::new("file").value_name("FILE").value_parser(value_parser!(PathBuf)).help(help);
    let url = Arg::new("url").value_name("URL").value_parser(Endpoint::parse_url);
    let with_settings = [
        Command::new("serve").about("Serve the page and the API. This is the default"),
        Command::new("link").about("Print a fresh single-use link that signs the owner in"),
        Command::new("import")
            .about("Add the chats of an export from ChatGPT, Claude, Open WebUI, LibreChat or Brooklet")
            .arg(file("The ZIP or JSON").required(true)),
        Command::new("export")
            .about("Write all chats and their files to an archive that `import` takes")
            .arg(file("The ZIP to make [default: brooklet-DATE.zip]")),
        users::command(),
        Command::new("doctor")
            .about("Check the settings, the database and each provider; or, given a URL, how streams arrive through it")
            .arg(url.help("Brooklet's address, as browsers use it")),
        Command::new("backup")
            .about("Copy the whole database to a file, also while it is served")
            .arg(file("The file to make [default: brooklet-TIME.db]")),
        Command::new("restore")
            .about("Put a backup in place of the SQLite database, or into an empty PostgreSQL one")
            .arg(file("The backup").required(true)),
        Command::new("copy-to-postgres")
            .about("Copy the data folder's database into the empty one at BROOKLET_DATABASE_URL"),
    ];
    Command::new("brooklet")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .after_help("Exit status: 0 for success, 2 for a wrong command line or setting, and 1 for any other failure.")
        .arg(Arg::new("config").long("config").value_name("FILE").help(config_help).global(true))
        .args(SETTINGS.iter().map(flag))
        .subcommands(with_settings.map(|command| {
            hide_settings(command).after_help("It also takes the settings that `brooklet --help` lists.")
        }))
        .subcommand(hide_settings(
            Command::new("completions")
                .about("Print a script that completes commands and flags in a shell")
                .arg(Arg::new("shell").value_name("SHELL").value_parser(value_parser!(Shell)).required(true)),
        ))
}

fn flag(setting: &Setting) -> Arg {
    let default = setting.default.map_or_default(|value| format!(" [default: {value}]"));
    Arg::new(setting.flag())
        .long(setting.flag())
        .value_name(if setting.secret { "FILE" } else { "VALUE" })
        .help(format!("{} [env: {}]{default}", setting.help, setting.variables()))
        .help_heading(setting.group)
        .global(true)
}

/// They would bury a command's own help. Its own copy of a global flag takes that one's place.
fn hide_settings(command: Command) -> Command {
    command.args(SETTINGS.iter().map(|setting| flag(setting).hide(true)))
}

pub fn completions(shell: Shell) -> String {
    // Given stdout, it would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "brooklet", &mut script);
    String::from_utf8_lossy(&script).trim_end().into()
}
