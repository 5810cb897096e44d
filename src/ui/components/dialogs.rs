//! The search, and the dialog that shows the server's other parts.

use std::cell::{Cell, RefCell};

use gloo_timers::future::TimeoutFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsCast;
use web_sys::{HtmlDialogElement, HtmlElement, HtmlInputElement, KeyboardEvent};

use super::composer::{is_composing, return_focus};
use super::notices::error_text;
use crate::ui::state::Session;
use crate::ui::{api, browser};

const POLL_MS: u32 = 400;

thread_local! {
    /// The part that was asked for last. Any other that arrives is stale.
    static WANTED: RefCell<String> = const { RefCell::new(String::new()) };
    /// Enter came before the hits for what was typed.
    static OPENS_FIRST_HIT: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy)]
pub struct Dialogs {
    session: Session,
    /// Shown in the open dialog, which covers the page's own notices.
    error: RwSignal<Option<api::Error>>,
}

impl Dialogs {
    pub fn new(session: Session) -> Self {
        Self { session, error: RwSignal::new(None) }
    }

    pub fn show(self, part: String) {
        WANTED.set(part);
        // What was typed before the dialog was last closed has been given up.
        browser::find(&format!("#sheet [{}]", browser::EDITED)).inspect(|form| form.remove());
        let _ = browser::find("#sheet").map(|sheet| sheet.set_attribute("closedby", "any"));
        spawn_local(async move {
            if self.load("#sheet > div").await.is_some() {
                open("#sheet");
                rewind("#sheet");
                self.poll().await;
            }
        });
    }

    pub async fn refresh(self) {
        self.load("#sheet > div").await;
        self.poll().await;
    }

    pub fn search(self) {
        open("#search");
        browser::find("#query").inspect(|field| field.unchecked_ref::<HtmlInputElement>().select());
        self.search_again();
    }

    pub fn show_hits(self, part: String) {
        WANTED.set(part);
        let hits = browser::find("#hits");
        hits.as_ref().inspect(|hits| _ = hits.set_attribute("aria-busy", "true"));
        spawn_local(async move {
            if self.load("#hits").await.is_some() {
                hits.inspect(|hits| _ = hits.remove_attribute("aria-busy"));
                rewind("#hits");
                if OPENS_FIRST_HIT.take() {
                    browser::find("#hits > a").inspect(|hit| hit.click());
                }
            }
        });
    }

    pub fn close(self) {
        WANTED.take();
        browser::find("dialog[open]").inspect(|dialog| dialog.unchecked_ref::<HtmlDialogElement>().close());
    }

    pub fn report<T>(self, result: api::Result<T>) -> Option<T> {
        self.error.set(None);
        if browser::find("dialog[open]").is_none() {
            return self.session.report(result);
        }
        result.map_err(|error| self.error.set(Some(error))).ok()
    }

    pub fn view(self) -> AnyView {
        let texts = self.session.texts;
        let error = move || {
            self.error.get().map(|error| view! { <div class="problem" role="alert">{error_text(&error, texts)}</div> })
        };
        view! {
            <dialog id="sheet" closedby="any" aria-labelledby="sheet-title" on:change=move |event| _ = self.import(event_target(&event)) on:keydown=guard_enter on:close=keep_focus>
                <div></div>{error}
            </dialog>
            <dialog id="search" closedby="any" aria-label=texts.search on:keydown=move |event| _ = on_search_key(&event)>
                <input id="query" type="text" inputmode="search" maxlength="120" aria-label=texts.search placeholder=texts.search autocomplete="off"
                    on:input=move |_| self.search_again() />
                {error}<div id="hits"></div>
            </dialog>
        }
        .into_any()
    }

    fn search_again(self) {
        OPENS_FIRST_HIT.set(false);
        self.show_hits(format!("hits?q={}", api::encoded(&browser::value_of("query"))));
    }

    async fn load(self, place: &str) -> Option<()> {
        let part = Some(WANTED.with_borrow(Clone::clone)).filter(|part| !part.is_empty())?;
        let html = api::part(&part).await;
        let html = self.report(WANTED.with_borrow(|wanted| *wanted == part).then_some(html)?)?;
        browser::replace_html(place, &html);
        Some(())
    }

    async fn poll(self) {
        while browser::find("#sheet[open] [data-poll]").is_some() {
            TimeoutFuture::new(POLL_MS).await;
            self.load("#sheet > div").await;
        }
    }

    fn import(self, input: HtmlInputElement) -> Option<()> {
        let file = input.has_attribute("data-import").then(|| input.files()?.get(0))??;
        let bar = browser::find("#import-progress")?;
        input.set_hidden(true);
        bar.set_hidden(false);
        spawn_local(async move {
            let result =
                api::import(&file, Box::new(move |percent| bar.set_attribute("value", &percent.to_string()).is_ok()))
                    .await;
            // Another sheet may be open by now, with something typed in it.
            if browser::find("#sheet[open] #import-progress").is_some() {
                self.refresh().await;
            }
            self.report(result);
        });
        Some(())
    }
}

fn open(selector: &str) {
    if let Some(other) = browser::find(&format!("dialog[open]:not({selector})")) {
        other.unchecked_into::<HtmlDialogElement>().close();
    }
    let _ = browser::find(selector).map(|dialog| dialog.unchecked_into::<HtmlDialogElement>().show_modal());
}

/// A list's next page is read from its top, not from the button that asked for it.
fn rewind(place: &str) {
    if browser::find(&format!("{place} .next-page:focus")).is_some() {
        browser::focus(&format!("{place} a"));
    }
    browser::find(place).inspect(|place| place.set_scroll_top(0));
}

/// What opened the dialog may be gone, with its popover or its row.
fn keep_focus(_: web_sys::Event) {
    if browser::find(":focus:not(dialog *)").is_none() {
        return_focus();
    }
}

/// The Enter that confirms a word must not send its form.
fn guard_enter(event: KeyboardEvent) {
    if event.key() == "Enter" && is_composing(&event) && !event.is_composing() {
        event.prevent_default();
    }
}

fn on_search_key(event: &KeyboardEvent) -> Option<()> {
    let hit = browser::find("#hits > :focus");
    let target = match (&*event.key(), &hit) {
        _ if is_composing(event) => return None,
        ("Enter", None) if browser::find("#hits[aria-busy]").is_some() => {
            OPENS_FIRST_HIT.set(true);
            return None;
        }
        ("Enter" | "ArrowDown", None) => browser::find("#hits > a")?,
        ("ArrowDown", Some(hit)) => hit.next_element_sibling()?.unchecked_into(),
        ("ArrowUp", Some(hit)) => {
            hit.previous_element_sibling().map(JsCast::unchecked_into::<HtmlElement>).or(browser::find("#query"))?
        }
        // The key then goes to the field.
        (key, Some(_))
            if key == "Backspace" || key.trim().chars().count() == 1 && !(event.ctrl_key() || event.meta_key()) =>
        {
            return browser::find("#query")?.focus().ok();
        }
        _ => return None,
    };
    event.prevent_default();
    if event.key() == "Enter" {
        target.click();
    }
    target.focus().ok()
}
