//! The pages for someone who is not signed in.

use leptos::prelude::*;
use url::form_urlencoded::byte_serialize;

use super::{Words, password_field};
use crate::ui::Panel;
use crate::ui::text::fill;

/// It offers only the ways that are in use. `provider` is the identity provider's host.
pub fn sign_in(words: &Words, has_passwords: bool, provider: Option<&str>, next: &str) -> Panel {
    let team = &words.team;
    if !has_passwords && provider.is_none() {
        return entrance(team.sign_in, view! { <p>{team.sign_in_hint}</p><code>"brooklet link"</code> }.into_any());
    }
    let start = format!("/oidc/start?next={}", byte_serialize(next.as_bytes()).collect::<String>());
    let provider = provider.map(|host| view! { <a class="action" href=start>{fill(team.sign_in_with, &[host])}</a> });
    let form = has_passwords.then(|| {
        view! {
            <form method="dialog" data-call="POST /api/sign-in" data-then="reload">
                {name_field(words)}{password_field(team.password, "password", None)}
                <button class="action">{team.sign_in_button}</button>
            </form>
        }
    });
    entrance(team.sign_in, view! { {provider}{form}<p><small>{team.no_password}</small></p> }.into_any())
}

pub fn join(words: &Words, min_length: usize) -> Panel {
    let form = view! {
        <p>{words.team.join_hint}</p>
        <form method="dialog" data-call="POST /api/join" data-with-token="" data-then="/">
            {name_field(words)}{password_field(words.team.password, "password", Some((words, min_length)))}
            <button class="action">{words.team.join_button}</button>
        </form>
        <p><small><a href="/">{words.team.joined_already}</a></small></p>
    };
    entrance(words.team.join, form.into_any())
}

pub fn reset_password(words: &Words, min_length: usize) -> Panel {
    let form = view! {
        <form method="dialog" data-call="POST /api/reset-password" data-with-token="" data-then="/">
            {password_field(words.team.new_password, "password", Some((words, min_length)))}
            <button class="action">{words.save}</button>
        </form>
    };
    entrance(words.team.reset_password, form.into_any())
}

fn name_field(words: &Words) -> AnyView {
    view! { <label>{words.team.name}<input name="name" autocomplete="username" autocapitalize="none" spellcheck="false" autofocus required /></label> }
        .into_any()
}

fn entrance(title: &'static str, content: AnyView) -> Panel {
    let html = view! { <div class="welcome"><span class="logo"></span><h1>{title}</h1>{content}</div> }.to_html();
    Panel { title: title.into(), html }
}
