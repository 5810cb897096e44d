//! `brooklet user`: what must work when nobody can sign in.

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command};

use super::say;
use crate::accounts;
use crate::chat::team::{OWNER, Rank};
use crate::config::Config;
use crate::store::{Kind, NewCredential, now_ms};

pub fn command() -> Command {
    Command::new("user")
        .about("List people, invite one, or reset a password")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommand(Command::new("list").about("List everyone, with their roles"))
        .subcommand(
            Command::new("invite")
                .about("Print a single-use link that makes an account")
                .arg(Arg::new("admin").long("admin").action(ArgAction::SetTrue).help("The account is an admin's")),
        )
        .subcommand(
            Command::new("reset-password")
                .about(
                    "End someone's password, sign-ins and tokens, and print a link with which they set a new password",
                )
                .arg(Arg::new("name").value_name("NAME").required(true).help("As `brooklet user list` gives it")),
        )
}

pub async fn run(config: &Config, arguments: &ArgMatches) -> Result<()> {
    let (store, origin) = (super::existing_store(config).await?, config.browser_url());
    match arguments.subcommand() {
        Some(("invite", arguments)) => {
            let role = if arguments.get_flag("admin") { Rank::Admin } else { Rank::Member };
            let invitation = NewCredential { role, ..Kind::Invitation.into() };
            say(format!("{origin}/join#{}", store.create_credential(OWNER, invitation, now_ms()).await?))?;
        }
        Some(("reset-password", arguments)) => {
            let name = arguments.get_one::<String>("name").map_or("", String::as_str);
            say(format!("{origin}/reset-password#{}", accounts::reset_password(&store, name).await?))?;
        }
        _ => {
            for account in store.accounts().await? {
                let role = if account.is_admin() { "admin" } else { "member" };
                say(format!("{}\t{role}{}", account.name, if account.disabled { "\tdisabled" } else { "" }))?;
            }
        }
    }
    Ok(())
}
