//! A user's own page, and the pieces that an admin's view of them shares with it.

use leptos::prelude::*;
use serde_json::json;

use super::{Words, card, grouped, page, password_field, secret};
use crate::chat::team::{Account, Credential, Period, Standing, Unit};
use crate::ui::Panel;
use crate::ui::figures::dollars;
use crate::ui::parts::{Locale, call};
use crate::ui::text::fill;

/// In the order in which to look for them, since browsers also name those that they descend from.
const BROWSERS: [(&str, &str); 4] =
    [("Edg", "Edge"), ("Firefox/", "Firefox"), ("Chrome/", "Chrome"), ("Safari/", "Safari")];
const SYSTEMS: [&str; 6] = ["Android", "iPhone", "iPad", "Windows", "Mac", "Linux"];

/// `session` is the id of the sign-in that is looking, or `None` where nobody has to sign in.
pub fn account(words: &Locale, standing: &Standing, session: Option<&str>, min_length: usize) -> Panel {
    let (team, account) = (&words.team, &standing.account);
    let Some(session) = session else {
        return page(words, account, "/account", &account.name, summary(words, standing));
    };
    let password = view! {
        <form method="dialog" data-call="PUT /api/account/password" data-done=team.saved>
            <input value=account.name.clone() autocomplete="username" hidden />
            {account.has_password.then(|| password_field(team.current_password, "current", None))}
            {password_field(team.new_password, "password", Some((words, min_length)))}
            <button class="action">{words.save}</button>
        </form>
    };
    let tokens = view! {
        {tokens(words, standing, Some("/api/account"))}{secret(words)}
        <form method="dialog" data-call="POST /api/account/tokens">
            <label>{team.token_label}<input name="label" autocomplete="off" required /></label>
            <button class="action">{team.create_token}</button>
        </form>
    };
    let is_signed_in = standing.sign_ins.iter().any(|sign_in| sign_in.id == session);
    let warning = (!account.has_password && !account.uses_oidc).then_some(team.confirm_sign_out);
    let sign_out = view! {
        <button type="button" class="chip" data-call="POST /api/sign-out" data-body="{}" data-then="leave" data-confirm=warning>{team.sign_out}</button>
    };
    let content = view! {
        {summary(words, standing)}
        <div class="choices-row">{is_signed_in.then_some(sign_out)}</div>
        <div class="ways">
            {(!account.uses_oidc).then(|| card(team.password, &fill(team.password_hint, &[&account.name]), password))}
            {card(team.sign_ins, team.sign_ins_hint, sign_ins(words, standing, Some("/api/account"), session))}
            {card(team.tokens, &[team.tokens_hint, if account.uses_oidc { team.oidc_tokens_hint } else { "" }].concat(), tokens)}
        </div>
    };
    page(words, account, "/account", &account.name, content.into_any())
}

pub(super) fn traits(words: &Words, account: &Account) -> String {
    let team = &words.team;
    let role = if account.is_owner() { team.owner } else { [team.member, team.admin][usize::from(account.is_admin())] };
    let all = [Some(role), account.uses_oidc.then_some(team.by_oidc), account.disabled.then_some(team.disabled)];
    all.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

pub(super) fn summary(words: &Words, Standing { account, spent, .. }: &Standing) -> AnyView {
    let (team, allowance) = (&words.team, &account.allowance);
    let amount = |amount: f64| match allowance.budget_unit {
        Unit::Tokens => fill(team.token_count, &[&grouped(amount as u64)]),
        Unit::Usd => dollars(amount),
    };
    let used = allowance.measure(*spent);
    let share = allowance.budget.map_or(amount(used), |budget| fill(team.of_budget, &[&amount(used), &amount(budget)]));
    let line =
        fill(if allowance.budget_period == Period::Day { team.spent_today } else { team.spent_this_month }, &[&share]);
    let bar = allowance.budget.map(
        |budget| view! { <progress max=budget.to_string() value=used.to_string() aria-label=team.budget></progress> },
    );
    view! { <div class="standing"><p>{format!("{} · {line}", traits(words, account))}</p>{bar}</div> }.into_any()
}

/// Without the account's path in the API, they cannot be ended.
pub(super) fn sign_ins(words: &Locale, standing: &Standing, path: Option<&str>, own: &str) -> AnyView {
    let entry = |sign_in: &Credential| {
        let is_own = sign_in.id == own;
        let facts =
            [if is_own { words.team.this_browser } else { "" }, &sign_in.address, &words.date(sign_in.created_at)];
        let end = path.filter(|_| !is_own).map(|path| (words.team.end, format!("{path}/sign-ins/{}", sign_in.id)));
        entry(words, &device(&sign_in.label), &facts, end)
    };
    list(words, standing.sign_ins.iter().map(entry).collect())
}

pub(super) fn tokens(words: &Locale, standing: &Standing, path: Option<&str>) -> AnyView {
    let revoke = |token: &Credential| path.map(|path| (words.revoke, format!("{path}/tokens/{}", token.id)));
    list(
        words,
        standing
            .tokens
            .iter()
            .map(|token| entry(words, &token.label, &[&words.date(token.created_at)], revoke(token)))
            .collect(),
    )
}

/// `removal` is a button's label, and the path that it deletes.
pub(super) fn entry(words: &Words, name: &str, facts: &[&str], removal: Option<(&'static str, String)>) -> AnyView {
    let name = if name.is_empty() { words.team.unnamed } else { name }.to_owned();
    let facts = facts.iter().copied().filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(" · ");
    let button = removal.map(|(label, path)| call("quiet", label, format!("DELETE {path}"), json!({}), ""));
    view! { <li class="entry"><div>{name}<small>{facts}</small></div>{button}</li> }.into_any()
}

fn list(words: &Words, entries: Vec<AnyView>) -> AnyView {
    if entries.is_empty() {
        view! { <p class="none">{words.team.none}</p> }.into_any()
    } else {
        view! { <ul>{entries}</ul> }.into_any()
    }
}

fn device(user_agent: &str) -> String {
    let browser = BROWSERS.into_iter().find(|(mark, _)| user_agent.contains(mark));
    let system = SYSTEMS.into_iter().find(|name| user_agent.contains(name));
    browser.zip(system).map_or(user_agent.into(), |((_, browser), system)| format!("{browser}, {system}"))
}
