//! Choosing the model for the next answer, among hundreds.

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, KeyboardEvent};

use super::composer::{is_composing, return_focus};
use super::notices::failure_text;
use super::{popover, setup_link, untrusted};
use crate::chat::api::Rival;
use crate::chat::{Catalog, ConnectionInfo, ModelInfo};
use crate::ui::browser;
use crate::ui::figures::{context_size, dollars};
use crate::ui::state::session;
use crate::ui::text::{Texts, fill};

const PANEL: &str = "models";
/// The same list, to add a model to compare with.
const RIVALS: &str = "rivals";
/// For each connection, so that a long list does not hide the next.
const MAX_ROWS: usize = 50;

#[derive(Clone, PartialEq)]
struct Row {
    connection: String,
    model: ModelInfo,
    facts: String,
}

#[component]
pub fn ModelPicker() -> impl IntoView {
    let session = session();
    let texts = session.texts;
    let name = Memo::new(move |_| session.chosen_model().map(|(_, model)| model.name.unwrap_or(model.id)));
    let label = move || untrusted(name.get().filter(|name| !name.is_empty()).as_deref().unwrap_or(texts.choose_model));
    view! {
        <div class="model">
            <button type="button" class="unfold" popovertarget=PANEL><span class="unseen">{texts.model}</span>{label}</button>
            <button type="button" class="icon compare" popovertarget=RIVALS aria-label=texts.compare title=texts.compare
                disabled=move || { session.rivals.read().len() >= Rival::MAX }></button>
            {popover(PANEL, texts.choose_model, || search(PANEL))}
            {popover(RIVALS, texts.compare, || search(RIVALS))}
        </div>
    }
    .into_any()
}

fn search(panel: &'static str) -> AnyView {
    let session = session();
    let texts = session.texts;
    let (query, active) = (RwSignal::new(String::new()), RwSignal::new(0));
    let chosen = session.chosen_model().map_or_default(|(connection, model)| (connection, model.id));
    let found = Memo::new({
        let chosen = chosen.clone();
        move |_| matches(&session.catalog.read(), query.read().trim(), &chosen, texts)
    });
    // The first row is the chat's own model.
    active.set(usize::from(panel == RIVALS && found.read_untracked().0.len() > 1));
    let choose = move |index: usize| {
        let Some(row) = found.with_untracked(|(rows, _)| rows.get(index).cloned()) else { return };
        match panel {
            PANEL => session.choose_model(&row.connection, &row.model.id),
            _ => session.rivals.write().push(Rival { connection: Some(row.connection), model: row.model.id }),
        }
        let _ = document().get_element_by_id(panel).map(|panel| panel.unchecked_into::<HtmlElement>().hide_popover());
        return_focus();
    };
    let on_key = move |event: KeyboardEvent| {
        let (index, count) = (active.get_untracked(), found.read_untracked().0.len().max(1));
        match &*event.key() {
            _ if is_composing(&event) => return,
            "ArrowDown" => active.set((index + 1) % count),
            "ArrowUp" => active.set((index + count - 1) % count),
            "Enter" => choose(index),
            _ => return,
        }
        event.prevent_default();
        browser::reveal(&format!("#{}", row_id(active.get_untracked())));
    };
    let row = move |(index, Row { connection, model, facts }): (usize, Row)| {
        let is_chosen = (&connection, &model.id) == (&chosen.0, &chosen.1);
        view! {
            <div id=row_id(index) role="option" class:chosen=is_chosen on:click=move |_| choose(index)
                aria-selected=move || if active.get() == index { "true" } else { "false" }>
                {untrusted(model.name.as_ref().unwrap_or(&model.id))}<small>{untrusted(&facts)}</small>
            </div>
        }
    };
    let trouble = move |connection: &ConnectionInfo| match &connection.error {
        Some(failure) => Some(view! { <div class="problem">{failure_text(failure, texts)}</div> }.into_any()),
        None if connection.loading && connection.models.len() < 2 => Some(note(texts.loading_models, &connection.name)),
        None => None,
    };
    session.refresh_catalog();
    // On a phone the keyboard would cover the list.
    if !browser::is_touch() {
        request_animation_frame(|| browser::focus(".model :popover-open input"));
    }
    view! {
        <h2 hidden={panel == PANEL}>{texts.compare}</h2>
        <input type="search" role="combobox" aria-label=texts.search_models placeholder=texts.search_models autocomplete="off"
            autocapitalize="off" spellcheck="false" aria-expanded="true" aria-controls="model-list"
            aria-activedescendant=move || row_id(active.get()) on:keydown=on_key
            on:input=move |event| { query.set(event_target_value(&event)); active.set(0); browser::reveal("#model-list > *"); } />
        <div id="model-list" role="listbox" aria-label=texts.model>
            {move || found.get().0.into_iter().enumerate().map(row.clone()).collect_view()}
        </div>
        {move || Some(found.read().1).filter(|&more| more > 0).map(|more| note(texts.more_models, &more.to_string()))}
        {move || session.catalog.read().connections.iter().filter_map(trouble).collect_view()}
        {setup_link("quiet")}
    }
    .into_any()
}

fn row_id(index: usize) -> String {
    format!("model-{index}")
}

fn note(text: &str, value: &str) -> AnyView {
    view! { <p>{untrusted(&fill(text, &[value]))}</p> }.into_any()
}

/// The rows that have every word of the query, and how many more do. The chosen model comes first.
fn matches(catalog: &Catalog, query: &str, chosen: &(String, String), texts: &Texts) -> (Vec<Row>, usize) {
    let words = query.to_ascii_lowercase();
    let is_chosen = |connection: &str, model: &ModelInfo| (connection, &*model.id) == (&*chosen.0, &*chosen.1);
    let (mut rows, mut more) = (Vec::new(), 0);
    for connection in &catalog.connections {
        let is_match = |model: &&ModelInfo| {
            let known = [&connection.name, &model.id, model.name.as_ref().unwrap_or(&model.id)];
            let known = known.map(|text| text.to_ascii_lowercase());
            words.split_whitespace().all(|word| known.iter().any(|text| text.contains(word)))
        };
        for (rank, model) in connection.models.iter().filter(is_match).enumerate() {
            let facts = || facts(&connection.name, model, texts);
            let row = || Row { connection: connection.id.clone(), model: model.clone(), facts: facts() };
            match rank {
                _ if is_chosen(&connection.id, model) => rows.insert(0, row()),
                ..MAX_ROWS => rows.push(row()),
                _ => more += 1,
            }
        }
    }
    // Lists leave out aliases and private models, so any name may be tried.
    if rows.is_empty() && !query.is_empty() {
        rows.extend(catalog.connections.iter().map(|connection| Row {
            connection: connection.id.clone(),
            model: ModelInfo { id: query.into(), ..ModelInfo::default() },
            facts: fill(texts.unlisted_model, &[&connection.name]),
        }));
    }
    (rows, more)
}

fn facts(connection: &str, model: &ModelInfo, texts: &Texts) -> String {
    let price = model.price.map(|price| match (price.input, price.output) {
        (0.0, 0.0) => texts.free.into(),
        (input, output) => fill(texts.price, &[&dollars(input), &dollars(output)]),
    });
    let abilities = [model.tools == Some(true), model.vision == Some(true), !model.efforts.is_empty()];
    let mut facts = vec![connection.to_owned()];
    facts.extend(model.context.map(|tokens| fill(texts.context, &[&context_size(tokens)])));
    facts.extend(texts.abilities.into_iter().zip(abilities).filter(|(_, has)| *has).map(|(name, _)| name.into()));
    facts.extend(price);
    facts.join(" · ")
}
