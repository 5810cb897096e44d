//! Choosing the model and the tools for the next answer.

use leptos::prelude::*;

use super::untrusted;
use crate::chat::api::ConnectionInfo;
use crate::ui::state::session;

#[component]
pub fn ModelPicker() -> impl IntoView {
    let session = session();
    let choice = Memo::new(move |_| session.setup.with(|setup| (setup.connection.clone(), setup.model.clone())));
    let group = move |mut connection: ConnectionInfo| {
        let (chosen_connection, chosen_model) = choice.get();
        let is_chosen = connection.id == chosen_connection;
        if is_chosen && !connection.models.contains(&chosen_model) {
            connection.models.insert(0, chosen_model.clone());
        }
        if connection.models.is_empty() {
            connection.models.push(String::new());
        }
        let option = |model: String| {
            let label = if model.is_empty() { session.texts.default_model } else { &model };
            let (value, selected) = (format!("{} {model}", connection.id), is_chosen && model == chosen_model);
            view! { <option value=value selected=selected inner_html=crate::markdown::escape(label)></option> }
        };
        let options: Vec<_> = connection.models.into_iter().map(option).collect();
        view! { <optgroup label=connection.name>{options}</optgroup> }
    };
    let choose = move |event| {
        if let Some((connection, model)) = event_target_value(&event).split_once(' ') {
            session.choose_model(connection, model);
        }
    };
    // Once a user has picked, a select ignores its options' attributes.
    let selected = move || {
        let first = || {
            session.catalog.with(|catalog| {
                let first = catalog.connections.first()?;
                Some((first.id.clone(), first.models.first().cloned().unwrap_or_default()))
            })
        };
        session.catalog.track();
        let (connection, model) = Some(choice.get()).filter(|(connection, _)| !connection.is_empty()).or_else(first)?;
        Some(format!("{connection} {model}"))
    };
    let select = NodeRef::<leptos::html::Select>::new();
    Effect::new(move || {
        if let (Some(select), Some(value)) = (select.get(), selected()) {
            queue_microtask(move || select.set_value(&value));
        }
    });
    view! {
        <div class="model">
            <select node_ref=select aria-label=session.texts.model hidden=move || session.catalog.with(|catalog| catalog.connections.is_empty()) on:change=choose>
                {move || session.catalog.get().connections.into_iter().map(group).collect_view()}
            </select>
        </div>
    }
    .into_any()
}

#[component]
pub fn ToolPicker() -> impl IntoView {
    let session = session();
    let switch = move |name: String| {
        let label =
            session.texts.tool_labels.iter().find(|(known, _)| *known == name).map_or(&*name, |(_, label)| label);
        let (label, name) = (untrusted(label), StoredValue::new(name.clone()));
        let is_on = move || session.setup.with(|setup| name.with_value(|name| setup.tools.contains(name)));
        let toggle = move |_| {
            session.setup.update(|setup| {
                match setup.tools.iter().position(|tool| name.with_value(|name| tool == name)) {
                    Some(index) => drop(setup.tools.remove(index)),
                    None => setup.tools.push(name.get_value()),
                }
            });
        };
        view! {
            <button type="button" class="chip" data-tool=name.get_value() aria-pressed=move || if is_on() { "true" } else { "false" } on:click=toggle>{label}</button>
        }
    };
    let names = session.catalog.with_untracked(|catalog| catalog.tools.clone());
    view! { <div class="tools" role="group" aria-label=session.texts.tools>{names.into_iter().map(switch).collect_view()}</div> }
}
