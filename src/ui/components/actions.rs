//! What the `data-` attributes of buttons and forms do, in the server's parts and in our own views alike.
//!
//! - `data-sheet` opens a part in the dialog, and `data-hits` puts one in place of the search's hits.
//! - `data-call` is a method and a path. The body is `data-body`, or the form's fields.
//! - `data-confirm` is a question to ask first; on a field, if that is filled.
//! - `data-then` is what follows a call: `close` the dialog, `open` the chat that came back, or offer to `undo`.
//!   Otherwise the dialog is rendered again.
//! - A form with `data-first` is sent before any other call of its dialog, if it has been edited.
//! - `data-setup` is a preset to use, `data-link` a path to copy, and `data-more` lengthens the list of chats.

use std::cell::Cell;

use gloo_timers::callback::Timeout;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::Value;
use web_sys::{Element, MouseEvent};

use super::composer::return_focus;
use super::dialogs::Dialogs;
use super::{copy_from, forms};
use crate::chat::Summary;
use crate::chat::history::UNDO_TIME;
use crate::chat::json;
use crate::ui::browser::{self, EDITED};
use crate::ui::state::Session;

/// Says whether it has opened a chat.
pub fn on_click(session: Session, dialogs: Dialogs, event: &MouseEvent) -> Option<()> {
    let control = event_target::<Element>(event).closest("button, a").ok()??;
    let data = |name: &str| control.get_attribute(&format!("data-{name}"));
    if let Some(part) = data("sheet") {
        dialogs.show(part);
    } else if let Some(part) = data("hits") {
        dialogs.show_hits(part);
    } else if let Some(setup) = data("setup") {
        session.use_preset(json::parse(&setup)?);
        dialogs.close();
    } else if let Some(path) = data("link") {
        copy_from(&control, &(window().location().origin().ok()? + &path), session);
    } else if data("more").is_some() {
        session.show_more_chats();
    } else if let Some(body) = data("body") {
        // The second half of a double click would fork twice, or delete the next message too.
        (event.detail() < 2).then(|| call(session, dialogs, &control, body));
    } else {
        return follow(session, dialogs, event, &control);
    }
    None
}

fn follow(session: Session, dialogs: Dialogs, event: &MouseEvent, link: &Element) -> Option<()> {
    // A click with a modifier is the browser's: it opens a tab or a window.
    let is_plain = !(event.ctrl_key() || event.meta_key() || event.shift_key() || event.alt_key());
    let href = link.get_attribute("href").filter(|_| is_plain)?;
    let mut ids = if href == "/" { "" } else { href.strip_prefix("/c/")? }.split_terminator('#').map(String::from);
    event.prevent_default();
    dialogs.close();
    session.open(ids.next(), ids.next());
    Some(())
}

pub fn on_submit(session: Session, dialogs: Dialogs, event: &web_sys::Event) -> Option<()> {
    let (form, mut body) = forms::submitted(event)?;
    if form.has_attribute("data-with-setup") {
        let setup = serde_json::to_string(&session.setup.get_untracked()).ok()?;
        body.insert("setup".into(), json::parse(&setup)?);
    }
    call(session, dialogs, &form, Value::Object(body).to_string());
    Some(())
}

fn call(session: Session, dialogs: Dialogs, control: &Element, body: String) {
    if !forms::is_confirmed(control) {
        return;
    }
    let [call, then] = ["data-call", "data-then"].map(|name| control.get_attribute(name).unwrap_or_default());
    let control = control.clone();
    spawn_local(async move {
        let send = async {
            let edited = browser::find(&format!("dialog[open] [data-first][{EDITED}]"));
            if let Some(form) = edited.filter(|form| **form != control) {
                forms::send(&form, &Value::from(forms::body_of(&form)).to_string()).await?;
            }
            forms::send(&control, &body).await
        };
        let Some(reply) = dialogs.report(send.await) else { return };
        if then.is_empty() {
            return dialogs.refresh().await;
        }
        dialogs.close();
        if then != "close" {
            return_focus();
        }
        let undo = call.strip_prefix("DELETE ").filter(|_| then == "undo");
        offer_undo(session, undo.map_or_default(|path| format!("POST {path}/restore")));
        match json::parse::<Summary>(&reply).filter(|_| then == "open") {
            Some(chat) => session.open(Some(chat.id), None),
            None => session.catch_up(None),
        }
    });
}

/// For as long as the server can do it.
fn offer_undo(session: Session, call: String) {
    thread_local! {
        static EXPIRY: Cell<Option<Timeout>> = const { Cell::new(None) };
    }
    session.undo.set(call);
    EXPIRY.set(Some(Timeout::new(UNDO_TIME.as_millis() as u32, move || session.undo.set(String::new()))));
}
