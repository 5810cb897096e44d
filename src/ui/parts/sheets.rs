//! The dialogs for one chat, instructions, presets, and import and export.

use leptos::prelude::*;
use serde_json::{Value, json};

use super::{Locale, Words, call, sheet};
use crate::chat::history::{ImportReport, Preset, Share};
use crate::chat::{Summary, is_temporary};
use crate::markdown::escape;
use crate::ui::text::fill;

pub fn chat(words: &Locale, chat: &Summary, folders: &[String], (shares, are_for_members): (&[Share], bool)) -> String {
    let path = format!("/api/conversations/{}", chat.id);
    let change = |label, change: Value| call("chip", label, format!("PATCH {path}"), change, "close");
    let is_kept = !is_temporary(&chat.id);
    let names = view! {
        <form data-call=format!("PATCH {path}") data-then="close" data-first="">
            <label>{words.title}<input name="title" value=chat.title.clone() dir="auto" autocomplete="off" required /></label>
            <label>{words.folder}<input name="folder" value=chat.folder.clone() list="folders" placeholder=words.no_folder autocomplete="off" /></label>
            <datalist id="folders">{folders.iter().map(|name| view! { <option value=name.clone()></option> }).collect_view()}</datalist>
            <button class="action">{words.save}</button>
        </form>
    };
    let keeping = view! {
        {change(if chat.pinned { words.unpin } else { words.pin }, json!({ "pinned": !chat.pinned }))}
        {change(if chat.archived { words.unarchive } else { words.archive }, json!({ "archived": !chat.archived }))}
        {call("chip", words.fork, format!("POST {path}/fork"), json!({}), "open")}
    };
    let sharing = view! {
        <section>
            <h3>{words.links}</h3><p>{if are_for_members { words.team.members_share_hint } else { words.share_hint }}</p>
            {links(words, shares)}
            {call("chip", words.share, format!("POST {path}/shares"), json!({}), "")}
        </section>
    };
    let content = view! {
        {is_kept.then_some(names)}
        <div class="choices-row">
            {is_kept.then_some(keeping)}
            <a class="chip" href=format!("{path}/markdown") download="">{words.markdown}</a>
            {call("chip danger", words.delete, format!("DELETE {path}"), json!({}), "undo")}
        </div>
        {is_kept.then_some(sharing)}
    };
    sheet(words, words.this_chat, content)
}

pub fn instructions(words: &Words, text: &str) -> String {
    // A textarea's first line end is dropped, and its children would not be escaped.
    let content = view! {
        <form data-call="PATCH /api/profile" data-then="close">
            <label>{words.instructions_hint}
                <textarea name="instructions" rows="8" dir="auto" autofocus placeholder=words.instructions_example inner_html=format!("\n{}", escape(text))></textarea>
            </label>
            <button class="action">{words.save}</button>
        </form>
    };
    sheet(words, words.texts.instructions, content)
}

pub fn presets(words: &Words, (own, shared): (&[Preset], &[Preset]), may_share: bool) -> String {
    let entry = |preset @ Preset { name, setup }: &Preset, is_own: bool| {
        let remove = |label: &'static str, path: &str, question: Option<String>| {
            view! { <button type="button" class="quiet" data-call=format!("DELETE {path}") data-body=json!({ "name": name }).to_string() data-confirm=question>{label}</button> }
        };
        let facts = [&setup.model, setup.options.system.as_deref().unwrap_or_default()]
            .map(|text| crate::chat::one_line(text, 60));
        view! {
            <li class="entry">
                <div>{name.clone()}<small>{facts.join(" · ").trim_matches([' ', '·']).to_owned()}</small></div>
                <button type="button" class="chip" data-setup=json!(setup).to_string()>{words.use_preset}</button>
                {(is_own && may_share).then(|| call("quiet", words.team.share_preset, "POST /api/team/presets".into(), json!(preset), ""))}
                {is_own.then(|| remove(words.delete, "/api/presets", Some(fill(words.confirm_preset_deletion, &[name]))))}
                {(!is_own && may_share).then(|| remove(words.team.withdraw, "/api/team/presets", None))}
            </li>
        }
    };
    let content = view! {
        <p>{words.presets_hint}</p>
        <ul>{own.iter().map(|preset| entry(preset, true)).collect_view()}</ul>
        <form data-call="POST /api/presets" data-with-setup="">
            <label>{words.preset_name}<input name="name" autocomplete="off" required /></label>
            <button class="action">{words.save}</button>
        </form>
        {(!shared.is_empty()).then(|| view! {
            <section><h3>{words.team.shared_presets}</h3><ul>{shared.iter().map(|preset| entry(preset, false)).collect_view()}</ul></section>
        })}
    };
    sheet(words, words.texts.presets, content)
}

pub fn data(words: &Locale, import: Option<&ImportReport>, shares: &[Share]) -> String {
    let running = import.filter(|report| report.running);
    let percent = running.map(|report| report.read_bytes * 100 / report.total_bytes.max(1));
    let content = view! {
        <section>
            <h3>{words.import}</h3><p>{words.import_hint}</p>
            <label class="action">{words.choose_file}<input class="unseen" type="file" accept=".zip,.json" data-import="" hidden=running.is_some() /></label>
            <progress id="import-progress" max="100" value=percent aria-label=words.importing hidden=running.is_none() data-poll=running.map(|_| "")></progress>
            {import.map(|report| outcome(words, report))}
        </section>
        <section>
            <h3>{words.export}</h3><p>{words.export_hint}</p>
            <a class="chip" href="/api/export" download="">{words.download_all}</a>
        </section>
        {(!shares.is_empty()).then(|| view! { <section><h3>{words.links}</h3>{links(words, shares)}</section> })}
    };
    sheet(words, words.texts.your_data, content)
}

fn outcome(words: &Words, report: &ImportReport) -> AnyView {
    let [a, b, c, d, missing] =
        [report.imported, report.updated, report.unchanged, report.skipped, report.missing_files]
            .map(|count| count.to_string());
    let has_counts = report.error.is_none() || report.imported + report.updated > 0;
    view! {
        <div class="report" role="status">
            {has_counts.then(|| view! { <p>{fill(words.import_counts, &[&a, &b, &c, &d])}</p> })}
            <ul lang="en" tabindex=(!report.problems.is_empty()).then_some("0")>{report.problems.iter().map(|problem| view! { <li>{format!("{problem}.")}</li> }).collect_view()}</ul>
            {(report.missing_files > 0).then(|| view! { <p>{fill(words.missing_files, &[&missing])}</p> })}
            {report.error.as_ref().map(|error| view! { <p class="problem">{words.import_failed}" "<span lang="en">{format!("{error}.")}</span></p> })}
        </div>
    }
    .into_any()
}

fn links(words: &Locale, shares: &[Share]) -> AnyView {
    let entry = |share: &Share| {
        let path = format!("/s/{}", share.token);
        view! {
            <li class="entry">
                <div><a href=path.clone() target="_blank">{share.title.clone()}</a><small>{words.date(share.created_at)}</small></div>
                <button type="button" class="icon copy" aria-label=words.copy_link title=words.copy_link data-link=path.clone()></button>
                {call("quiet", words.revoke, format!("DELETE /api/shares/{}", share.token), json!({}), "")}
            </li>
        }
    };
    view! { <ul>{shares.iter().map(entry).collect_view()}</ul> }.into_any()
}
