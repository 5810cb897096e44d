//! Files: picking, pasting and dropping them, and how they show in the composer and in a message.

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Blob, ClipboardEvent, DragEvent, FileList, HtmlElement, HtmlInputElement};

use super::composer::{return_focus, type_text};
use super::notices::error_text;
use super::{icon_button, text_button, untrusted};
use crate::chat::{FileInfo, FileKind, Obstacle};
use crate::ui::figures::file_size;
use crate::ui::state::{Session, Stage, Upload, session};
use crate::ui::text::fill;
use crate::ui::{api, browser};

const LONG_PASTE_BYTES: usize = 10_000;

#[component]
pub fn AttachButton() -> impl IntoView {
    let session = session();
    let picked = move |event| {
        let input = event_target::<HtmlInputElement>(&event);
        attach_all(session, input.files());
        // So that the same file can be picked again.
        input.set_value("");
        return_focus();
    };
    let pick =
        |_| _ = document().get_element_by_id("file-input").map(|input| input.unchecked_into::<HtmlElement>().click());
    view! {
        {icon_button("icon attach", session.texts.attach, pick)}
        <input id="file-input" type="file" multiple hidden on:change=picked />
    }
}

/// Anywhere on the page, where the browser would otherwise leave the chat to open the file.
pub fn accept_drops(session: Session) {
    let on_drag = move |event: DragEvent| {
        let Some(data) = event.data_transfer().filter(|data| data.types().includes(&"Files".into(), 0)) else { return };
        event.prevent_default();
        browser::set_root_attribute("data-drag", &event.type_());
        if event.type_() == "drop" {
            attach_all(session, data.files());
        }
    };
    for name in ["dragover", "dragleave", "drop"] {
        window_event_listener_untyped(name, move |event| on_drag(event.unchecked_into()));
    }
}

pub fn on_paste(session: Session, event: &ClipboardEvent) {
    let Some(data) = event.clipboard_data() else { return };
    let [text, html] = ["text/plain", "text/html"].map(|format| data.get_data(format).unwrap_or_default());
    // Word and Excel add a picture of the text that was copied.
    let files = data.files().filter(|files| files.length() > 0 && (text.is_empty() || html.is_empty()));
    if files.is_some() {
        attach_all(session, files);
    } else if text.len() > LONG_PASTE_BYTES
        && let Ok(body) = Blob::new_with_str_sequence(&js_sys::Array::of1(&text.as_str().into()))
    {
        session.attach(session.texts.pasted_name.into(), body, Some(text));
    } else {
        return;
    }
    event.prevent_default();
}

fn attach_all(session: Session, files: Option<FileList>) {
    for file in files.iter().flat_map(|files| (0..files.length()).filter_map(|index| files.get(index))) {
        session.attach(file.name(), file.into(), None);
    }
}

/// Why the chosen model cannot be given it. Reactive.
pub fn obstacle(session: Session, file: &FileInfo) -> Option<Obstacle> {
    file.obstacle_for(&session.chosen_model()?.1)
}

#[component]
pub fn Uploads() -> impl IntoView {
    let session = session();
    let texts = session.texts;
    let item = move |upload: Upload| {
        let (state, problem) = match &upload.stage {
            Stage::Ready(file) => {
                let problem = obstacle(session, file)
                    .map(|obstacle| view! { <p>{texts.obstacles[obstacle as usize]}</p> }.into_any());
                (preview(file), problem)
            }
            Stage::Sending(percent) => {
                // Without a value, the bar shows that work is going on.
                let percent = (*percent < 100).then(|| percent.to_string());
                let bar = view! { <progress max="100" value=percent aria-label=texts.uploading></progress> };
                (view! { <div class="file">{untrusted(&upload.name)}{bar}</div> }.into_any(), None)
            }
            Stage::Failed(error) => {
                (view! { <div class="file">{untrusted(&upload.name)}</div> }.into_any(), Some(error_text(error, texts)))
            }
        };
        let (label, has_problem) = (fill(texts.remove_file, &[&upload.name]), problem.is_some());
        let removed = upload.clone();
        let remove = move |_| {
            session.detach(&removed);
            return_focus();
        };
        let put_back = upload.pasted.clone().map(|text| {
            text_button("quiet", texts.paste_as_text, move || {
                session.detach(&upload);
                type_text(&text);
            })
        });
        view! {
            <li class=if has_problem { "problem" } else { "" }>
                {state}
                {problem.map(|problem| view! { <div role="alert">{problem}</div> })}
                {put_back}
                <button type="button" class="icon close" aria-label=label on:click=remove></button>
            </li>
        }
    };
    view! { <ul class="files uploads">{move || session.uploads_here().into_iter().map(item).collect_view()}</ul> }
}

/// Those of a message, or of a tool's result.
pub fn files(files: &[FileInfo]) -> Option<AnyView> {
    let items: Vec<_> = files.iter().map(|file| view! { <li>{preview(file)}</li> }).collect();
    (!items.is_empty()).then(|| view! { <ul class="files">{items}</ul> }.into_any())
}

fn preview(file: &FileInfo) -> AnyView {
    let (url, name) = (api::file_url(&file.id), file.name.clone());
    if file.kind == FileKind::Image {
        return view! { <a href=url.clone() target="_blank" title=name.clone()><img src=url.clone() alt=name.clone() loading="lazy" /></a> }.into_any();
    }
    view! { <a class="file" href=url target="_blank">{untrusted(&name)}<small>{file_size(file.bytes)}</small></a> }
        .into_any()
}
