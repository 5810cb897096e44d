//! The admins' pages: everyone, and one person.

use leptos::prelude::*;
use serde_json::{Value, json};

use super::account::{entry, sign_ins, summary, tokens, traits};
use super::{Words, card, page, secret};
use crate::chat::team::{Account, Allowance, Credential, Period, Rank, Standing, Team, Unit};
use crate::ui::Panel;
use crate::ui::parts::{Locale, call};
use crate::ui::text::fill;

/// The ids and names of what an allowance can have.
pub struct Grantable {
    pub connections: Vec<String>,
    pub servers: Vec<String>,
}

pub fn team(words: &Locale, viewer: &Account, all: &Team, grantable: &Grantable) -> Panel {
    let team = &words.team;
    let person = |account: &Account| {
        let href = if account.id == viewer.id { "/account".into() } else { format!("/team/{}", account.id) };
        view! { <li class="entry"><div><a href=href>{account.name.clone()}</a><small>{traits(words, account)}</small></div></li> }
    };
    let invitation = |Credential { id, label, expires_at, .. }: &Credential| {
        let until = fill(team.until, &[&words.date(expires_at.unwrap_or_default())]);
        entry(words, label, &[&until], Some((words.revoke, format!("/api/team/invitations/{id}"))))
    };
    let invitations = view! {
        <ul>{all.invitations.iter().map(invitation).collect_view()}</ul>{secret(words)}
        <form method="dialog" data-call="POST /api/team/invitations">
            <div class="fields">
                <label>{team.invitee}<input name="label" autocomplete="off" /></label>
                {choice(team.role, "role", [("member", team.member), ("admin", team.admin)], false)}
            </div>
            <button class="action">{team.invite}</button>
        </form>
    };
    let rules = view! {
        <form method="dialog" data-call="PUT /api/team/rules" data-done=team.saved>
            <label class="tick"><input type="checkbox" name="links_for_members" checked=all.rules.links_for_members />{team.links_for_members}</label>
            {count(team.keep_days, "keep_days", all.rules.keep_days, team.for_ever, Some(team.confirm_rules))}
            <button class="action">{words.save}</button>
        </form>
    };
    let content = view! {
        <div class="ways">
            {card(team.people, team.people_hint, view! { <ul>{all.users.iter().map(person).collect_view()}</ul> })}
            {card(team.invitations, team.invitations_hint, invitations)}
            {card(team.first_allowance, team.first_allowance_hint, limits(words, "/api/team", &all.allowance, grantable))}
            {card(team.rules, team.rules_hint, rules)}
        </div>
    };
    page(words, viewer, "/team", team.team, content.into_any())
}

pub fn user(words: &Locale, viewer: &Account, standing: &Standing, grantable: &Grantable) -> Panel {
    let (team, account) = (&words.team, &standing.account);
    let path = viewer.manages(account).then(|| format!("/api/team/users/{}", account.id));
    let actions = path.as_deref().map(|path| {
        let change = |label, change: Value| call("chip", label, format!("PATCH {path}"), change, "");
        let question = fill(team.confirm_deletion, &[&account.name]) + if account.uses_oidc { team.confirm_oidc_deletion } else { "" };
        let (label, role) = if account.is_admin() { (team.make_member, Rank::Member) } else { (team.make_admin, Rank::Admin) };
        view! {
            <div class="choices-row">
                {change(label, json!({ "role": role }))}
                {change(if account.disabled { team.enable } else { team.disable }, json!({ "disabled": !account.disabled }))}
                <button type="button" class="chip danger" data-call=format!("DELETE {path}") data-body="" data-then="/team"
                    data-confirm=question>{words.delete}</button>
            </div>
        }
    });
    let end_all = path.as_deref().filter(|_| standing.sign_ins.len() > 1);
    let end_all = end_all.map(|path| call("chip", team.end_all, format!("DELETE {path}/sign-ins"), json!({}), ""));
    let content = view! {
        {summary(words, standing)}{actions}
        <div class="ways">
            {path.as_deref().map(|path| card(team.allowance, team.allowance_hint, limits(words, path, &account.allowance, grantable)))}
            {card(team.sign_ins, team.sign_ins_hint, (sign_ins(words, standing, path.as_deref(), ""), end_all))}
            {card(team.tokens, team.tokens_hint, tokens(words, standing, path.as_deref()))}
        </div>
    };
    page(words, viewer, "/team", &account.name, content.into_any())
}

fn limits(words: &Words, path: &str, allowance: &Allowance, Grantable { connections, servers }: &Grantable) -> AnyView {
    let team = &words.team;
    let example = format!("{}:*", connections.first().map_or("ollama", String::as_str));
    let server = |name: &String| {
        let is_granted = allowance.servers.contains(name);
        view! { <label class="tick"><input type="checkbox" name="servers" value=name.clone() checked=is_granted />{name.clone()}</label> }
    };
    let servers = (!servers.is_empty()).then(
        || view! { <fieldset><legend>{team.servers}</legend>{servers.iter().map(server).collect_view()}</fieldset> },
    );
    view! {
        <form method="dialog" data-call=format!("PUT {path}/allowance") data-done=team.saved>
            <label>{team.models}
                <input name="models" value=allowance.models.join(", ") data-list="" autocomplete="off" spellcheck="false" required />
                <small>{fill(team.models_hint, &[&example])}</small>
            </label>
            {servers}
            <div class="fields">
                {count(team.per_minute, "requests_per_minute", allowance.requests_per_minute, team.no_limit, None)}
                {count(team.at_once, "answers_at_once", allowance.answers_at_once, team.no_limit, None)}
            </div>
            <div class="fields">
                <label>{team.budget}<input type="number" name="budget" min="0" step="any" placeholder=team.no_limit
                    value=allowance.budget.map(|budget| budget.to_string()) /></label>
                {choice(team.unit, "budget_unit", [("tokens", team.unit_tokens), ("usd", team.unit_usd)], allowance.budget_unit == Unit::Usd)}
                {choice(team.period, "budget_period", [("day", team.daily), ("month", team.monthly)], allowance.budget_period == Period::Month)}
            </div>
            <button class="action">{words.save}</button>
        </form>
    }
    .into_any()
}

fn count(
    label: &'static str,
    name: &'static str,
    value: Option<u32>,
    blank: &'static str,
    question: Option<&'static str>,
) -> AnyView {
    view! { <label>{label}<input type="number" name=name min="1" max="1000000" value=value placeholder=blank data-confirm=question /></label> }.into_any()
}

/// Each option is a value and its label.
fn choice(
    label: &'static str,
    name: &'static str,
    [first, second]: [(&'static str, &'static str); 2],
    is_second: bool,
) -> AnyView {
    view! {
        <label>{label}
            <select name=name><option value=first.0>{first.1}</option><option value=second.0 selected=is_second>{second.1}</option></select>
        </label>
    }
    .into_any()
}
