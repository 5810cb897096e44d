//! A page that the server has rendered whole, and what the `data-` attributes of its buttons and forms do.
//!
//! - `data-call`, `data-body` and `data-confirm` are as in `actions.rs`. `data-with-token` adds the secret from the
//!   address, which the same path with `/check` is asked about at once.
//! - `data-done` is said afterwards.
//! - `data-then` is a path to go to, `reload`, or `leave` after signing out. Otherwise the page is rendered again,
//!   and a `secret` in the reply is put in `#secret`, from where `data-copy` copies it.
//! - `data-probe` runs the stream doctor.

use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::{Value, json};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, HtmlInputElement, MouseEvent};

use super::notices::error_text;
use super::{copy_with_tick, forms};
use crate::ui::browser::{self, Storage};
use crate::ui::text::texts;
use crate::ui::{api, doctor};

/// What is said at the foot of the page.
type Said = RwSignal<api::Result<String>>;

#[component]
pub fn PanelPage(html: String) -> impl IntoView {
    let (texts, said): (_, Said) = (texts(), RwSignal::new(Ok(String::new())));
    Effect::new(move || {
        use_link(said);
        // A second link, pasted into the same tab, changes only the fragment.
        window_event_listener_untyped("hashchange", move |_| use_link(said));
    });
    let on_submit = move |event: web_sys::SubmitEvent| {
        let Some((form, mut body)) = forms::submitted(&event) else { return };
        if form.has_attribute("data-with-token") {
            body.insert("token".into(), token().into());
        }
        call(said, form, Value::Object(body).to_string());
    };
    let say = move || match said.get() {
        Ok(text) => (!text.is_empty()).then(|| view! { <p class="notice" role="alert">{text}</p> }.into_any()),
        Err(error) => Some(view! { <div class="problem" role="alert">{error_text(&error, texts)}</div> }.into_any()),
    };
    view! {
        <main class="setup team" on:submit=on_submit on:click=move |event| _ = on_click(said, &event)>
            <div id="panel" inner_html=html></div>
            <div class="said">
                {say}
            </div>
        </main>
    }
}

fn token() -> String {
    window().location().hash().unwrap_or_default().trim_start_matches('#').into()
}

fn use_link(said: Said) {
    let (location, token) = (window().location(), token());
    let body = json!({ "token": token }).to_string();
    if let Some(call) = browser::find("[data-with-token]").and_then(|form| form.get_attribute("data-call")) {
        spawn_local(async move { said.set(api::call(&format!("{call}/check"), &body).await) });
    } else if !token.is_empty() && location.pathname().as_deref() == Ok("/sign-in") {
        let history = window().history();
        let _ = history.and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some("/sign-in")));
        spawn_local(async move {
            said.set(api::call("POST /api/sign-in", &body).await.inspect(|_| _ = location.replace("/")));
        });
    }
}

fn on_click(said: Said, event: &MouseEvent) -> Option<()> {
    let button = event_target::<Element>(event).closest("button").ok()??;
    if button.has_attribute("data-copy") {
        copy_with_tick(&button, &browser::value_of("secret"));
    } else if button.has_attribute("data-probe") {
        work(said, button, async { Ok(browser::replace_html("#diagnosis", &doctor::examine().await?)) });
    } else {
        let body = button.get_attribute("data-body")?;
        call(said, button, body);
    }
    Some(())
}

fn call(said: Said, control: Element, body: String) {
    if !forms::is_confirmed(&control) {
        return;
    }
    work(said, control.clone(), async move {
        let (reply, location) = (forms::send(&control, &body).await?, window().location());
        let then = control.get_attribute("data-then").unwrap_or_default();
        if then == "leave" {
            // Drafts must not be left for the browser's next user.
            [Storage::Browser, Storage::Tab].into_iter().for_each(Storage::clear);
        }
        Ok(match &*then {
            "" => show_again(&api::content(&location.pathname().unwrap_or_default()).await?, &reply),
            "reload" | "leave" => location.reload().ok(),
            path => location.replace(path).ok(),
        })
    });
}

/// One thing at a time for each control, which shows that it is busy.
fn work(said: Said, control: Element, task: impl Future<Output = api::Result<Option<()>>> + 'static) {
    if control.has_attribute("aria-busy") {
        return;
    }
    let _ = control.set_attribute("aria-busy", "true");
    said.set(Ok(String::new()));
    spawn_local(async move {
        let result = task.await;
        let _ = control.remove_attribute("aria-busy");
        said.set(result.map(|_| control.get_attribute("data-done").unwrap_or_default()));
    });
}

fn show_again(html: &str, reply: &str) -> Option<()> {
    browser::replace_html("#panel", html);
    let reply: Value = crate::chat::json::parse(reply)?;
    let field: HtmlInputElement = browser::find("#secret")?.unchecked_into();
    field.set_value(reply["secret"].as_str()?);
    browser::find(".secret")?.set_hidden(false);
    field.select();
    field.focus().ok()
}
