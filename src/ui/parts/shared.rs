//! A shared chat: a whole page, with no script.

use leptos::prelude::*;

use super::Locale;
use crate::chat::history::Said;
use crate::chat::{FileInfo, FileKind, Role};
use crate::markdown::{self, Options, escape};
use crate::ui::components::source_list;
use crate::ui::preferences::Theme;
use crate::ui::text::fill;

pub fn shared(
    words: &Locale,
    theme: Theme,
    assets: &str,
    token: &str,
    (title, shared_at): (&str, i64),
    messages: &[Said],
) -> String {
    let file = |file: &FileInfo| match file.kind {
        FileKind::Image => {
            view! { <li><img src=format!("/s/{token}/{}", file.id) alt=file.name.clone() loading="lazy" /></li> }
                .into_any()
        }
        _ => view! { <li><div class="file"><span>{file.name.clone()}</span></div></li> }.into_any(),
    };
    let message = |(index, said): (usize, &Said)| {
        let (class, html) = match said.role {
            Role::User => ("bubble", escape(&said.text)),
            Role::Assistant => (
                "markdown",
                markdown::render(
                    &said.markdown(),
                    Options { id_prefix: index.to_string(), labels: &words.texts.markdown, has_script: false },
                ),
            ),
        };
        view! {
            <article data-role=said.role.as_str()>
                {(!said.files.is_empty()).then(|| view! { <ul class="files">{said.files.iter().map(file).collect_view()}</ul> })}
                <div class=class data-content="" dir="auto" inner_html=html></div>
                {(!said.is_whole).then(|| view! { <p class="ending">{words.not_whole}</p> })}
                {source_list(words.texts.sources, &said.sources)}
                <div class="controls"><span class="byline">{said.model.clone()}</span></div>
            </article>
        }
    };
    let page = view! {
        <html lang=words.texts.code data-theme=theme.code()>
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <title inner_html=escape(title)></title>
                <link rel="stylesheet" href=format!("{assets}/pkg/brooklet.css") />
                <link rel="icon" href=format!("{assets}/icon.svg") />
            </head>
            <body>
                <main class="column shared">
                    <header><h1>{title.to_owned()}</h1><p>{fill(words.shared_on, &[&words.date(shared_at)])}</p></header>
                    {messages.iter().enumerate().map(message).collect_view()}
                </main>
            </body>
        </html>
    };
    format!("<!DOCTYPE html>{}", page.to_html())
}
