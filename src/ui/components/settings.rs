//! This browser's preferences, and the list of shortcuts.

use leptos::prelude::*;

use super::{setup_link, sheet_button};
use crate::ui::preferences::Theme;
use crate::ui::state::session;
use crate::ui::text::Language;

#[component]
pub fn Settings() -> impl IntoView {
    let session = session();
    let (texts, chosen) = (session.texts, session.preferences.get_untracked());
    let theme = |theme: Theme| {
        radio("theme", texts.themes[theme as usize], theme == chosen.theme, move || {
            session.change_preferences(|preferences| preferences.theme = theme);
        })
    };
    let language = |language: Language| {
        radio("language", language.texts().language_name, language == chosen.language, move || {
            session.change_preferences(|preferences| {
                (preferences.language, preferences.language_is_chosen) = (language, true)
            });
            // Drafts and running answers survive a reload.
            let _ = window().location().reload();
        })
    };
    let set_keep_answering = move |event| {
        session.change_preferences(|preferences| preferences.keep_answering = event_target_checked(&event))
    };
    let shortcuts = [
        (texts.send, "Enter"),
        (texts.new_line, "Shift + Enter"),
        (texts.stop, "Esc"),
        (texts.focus_composer, "Shift + Esc"),
        (texts.search, "Ctrl/⌘ + K"),
        (texts.new_chat, "Ctrl/⌘ + Shift + O"),
        (texts.toggle_sidebar, "Ctrl/⌘ + Shift + S"),
    ];
    view! {
        <button type="button" class="icon sliders" popovertarget="settings" aria-label=texts.settings title=texts.settings></button>
        <div id="settings" class="panel settings" popover="auto" role="dialog" aria-label=texts.settings>
            <fieldset><legend>{texts.theme}</legend><div class="choices">{Theme::ALL.map(theme)}</div></fieldset>
            <fieldset><legend>{texts.language}</legend><div class="choices">{Language::all().map(language).collect_view()}</div></fieldset>
            <label class="switch">
                <input type="checkbox" checked=chosen.keep_answering on:change=set_keep_answering />
                <span>{texts.keep_answering}<small>{texts.keep_answering_hint}</small></span>
            </label>
            <div class="menu">
                {sheet_button("quiet", texts.instructions, "instructions")}
                {setup_link("quiet")}
                <a class="quiet" href="/account">{texts.account}</a>
            </div>
            <h2>{texts.shortcuts}</h2>
            <dl>{shortcuts.map(|(action, keys)| view! { <div><dt>{action}</dt><dd><kbd>{keys}</kbd></dd></div> })}</dl>
        </div>
    }
    .into_any()
}

fn radio(group: &'static str, label: &'static str, checked: bool, choose: impl Fn() + 'static) -> AnyView {
    view! { <label><input type="radio" name=group checked=checked on:change=move |_| choose() />{label}</label> }
        .into_any()
}
