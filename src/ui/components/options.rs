//! A chat's system prompt and schema, and those of its other options that the chosen model takes.

use leptos::prelude::*;
use web_sys::HtmlInputElement;

use super::{popover, sheet_button};
use crate::chat::{Effort, Options, Setup};
use crate::ui::state::session;

#[component]
pub fn ChatOptions() -> impl IntoView {
    let session = session();
    let label = session.texts.options;
    let is_set = move || session.setup.with(|setup| setup.options != Options::default() || setup.schema.is_some());
    view! {
        <button type="button" class="icon dial" class:set=is_set popovertarget="options" aria-label=label title=label></button>
        {popover("options", label, fields)}
    }
    .into_any()
}

fn fields() -> AnyView {
    let session = session();
    let texts = session.texts;
    let (Setup { options, schema, .. }, (_, model)) = (session.setup.get(), session.chosen_model().unwrap_or_default());

    let typed = |event: &web_sys::Event| Some(event_target_value(event)).filter(|text| !text.trim().is_empty());
    let set_system = move |event| session.change_setup(&|setup| setup.options.system = typed(&event));
    let set_schema = move |event| session.change_setup(&|setup| setup.schema = typed(&event));
    let set_effort = move |event| {
        let effort = Effort::ALL.into_iter().find(|effort| effort.as_str() == event_target_value(&event));
        session.change_setup(&|setup| setup.options.effort = effort);
    };
    let effort = |effort: &Effort| {
        view! { <option value=effort.as_str() selected={options.effort == Some(*effort)}>{texts.efforts[*effort as usize]}</option> }
    };
    let efforts = (!model.efforts.is_empty()).then(|| {
        view! {
            <label class="row">{texts.effort}
                <select on:change=set_effort><option>{texts.by_default}</option>{model.efforts.iter().map(effort).collect_view()}</select>
            </label>
        }
    });
    let temperature = (model.temperature != Some(false)).then(|| {
        let range = (0.0, Options::MAX_TEMPERATURE, "0.1");
        number(texts.temperature, options.temperature, range, |options, value| options.temperature = value)
    });
    let range = (1.0, model.max_output.unwrap_or(u32::MAX.into()).max(1) as f64, "1");
    let length = number(texts.length_limit, options.max_tokens.map(|tokens| tokens as f64), range, |options, value| {
        options.max_tokens = value.map(|tokens| tokens as u64);
    });
    view! {
        <label>{texts.system_prompt}
            <textarea rows="4" dir="auto" placeholder=texts.system_hint prop:value=options.system.unwrap_or_default() on:input=set_system></textarea>
        </label>
        {efforts}{temperature}{length}
        <label>{texts.schema}
            <textarea class="schema" rows="3" spellcheck="false" placeholder=texts.schema_hint prop:value=schema.unwrap_or_default() on:input=set_schema></textarea>
        </label>
        <p>{texts.options_hint}</p>
        {sheet_button("chip", texts.presets, "presets")}
    }
    .into_any()
}

/// Blank is the model's default. A number out of range is brought into it, and shown so once the field is left.
fn number(
    label: &'static str,
    value: Option<f64>,
    (min, max, step): (f64, f64, &'static str),
    set: fn(&mut Options, Option<f64>),
) -> AnyView {
    let session = session();
    let read = move |field: &HtmlInputElement| {
        Some(field.value_as_number()).filter(|number| number.is_finite()).map(|number| number.max(min).min(max))
    };
    let on_change = move |event| {
        let field = event_target::<HtmlInputElement>(&event);
        field.set_value_as_number(read(&field).unwrap_or(f64::NAN));
    };
    view! {
        <label class="row">{label}
            <input type="number" step=step placeholder=session.texts.by_default prop:min=min prop:max=max prop:value=value
                on:input=move |event| session.change_setup(&|setup| set(&mut setup.options, read(&event_target(&event)))) on:change=on_change />
        </label>
    }
    .into_any()
}
