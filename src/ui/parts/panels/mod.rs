//! Whole pages. `components/panel_page.rs` gives their `data-` attributes their meaning.
//!
//! Their forms have the method `dialog`, so that before the wasm has loaded, a submission goes nowhere.

mod account;
mod chart;
mod doctor;
mod entrance;
mod team;
mod usage;

use leptos::prelude::*;

pub use account::account;
pub use doctor::{diagnosis, doctor, verdicts};
pub use entrance::{join, reset_password, sign_in};
pub use team::{Grantable, team, user};
pub use usage::{Grouping, usage};

use super::Words;
use crate::chat::team::Account;
use crate::ui::Panel;

/// With the links to the other pages. `path` is the one to mark.
fn page(words: &Words, viewer: &Account, path: &str, title: &str, content: AnyView) -> Panel {
    let (team, is_admin) = (&words.team, viewer.is_admin());
    let links = [
        ("/", team.to_chat, true),
        ("/account", team.account, true),
        ("/usage", team.usage, true),
        ("/team", team.team, is_admin),
        ("/doctor", team.doctor, is_admin),
    ];
    let link = |(href, label, is_shown): (&'static str, &'static str, bool)| {
        is_shown.then(|| view! { <a class="quiet" href=href aria-current=(href == path).then_some("page")>{label}</a> })
    };
    let html =
        view! { <nav aria-label=team.pages>{links.map(link)}</nav><h1>{title.to_owned()}</h1>{content} }.to_html();
    Panel { title: format!("{title} · Brooklet"), html }
}

fn card(title: &'static str, hint: &str, content: impl IntoView + 'static) -> AnyView {
    view! { <section aria-label=title><h2>{title}</h2><p>{hint.to_owned()}</p>{content}</section> }.into_any()
}

fn password_field(label: &'static str, name: &'static str, new_length: Option<(&Words, usize)>) -> AnyView {
    let hint =
        new_length.map(|(words, length)| crate::ui::text::fill(words.team.password_length, &[&length.to_string()]));
    let (kind, length) =
        (if hint.is_some() { "new-password" } else { "current-password" }, new_length.map(|(_, length)| length));
    view! { <label>{label}<input type="password" name=name autocomplete=kind minlength=length placeholder=hint required /></label> }
        .into_any()
}

/// Where a new secret is shown.
fn secret(words: &Words) -> AnyView {
    view! {
        <div class="secret" hidden>
            <label>{words.team.shown_once}<input id="secret" readonly /></label>
            <button type="button" class="icon copy" aria-label=words.team.copy title=words.team.copy data-copy=""></button>
        </div>
    }
    .into_any()
}

/// With commas between the thousands.
fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}
