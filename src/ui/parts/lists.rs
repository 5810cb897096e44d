//! Lists of chats.

use jiff::Timestamp;
use leptos::prelude::*;
use url::form_urlencoded::Serializer;

use super::{Locale, Words, sheet};
use crate::chat::history::{ConversationList, ListQuery, Listed};
use crate::markdown::escape;
use crate::ui::text::fill;

/// Older chats are listed by month.
const RECENT_MS: i64 = 7 * 24 * 3_600_000;

/// What the sidebar shows.
pub struct Shelves {
    pub pinned: ConversationList,
    pub folders: Vec<(String, ConversationList)>,
    pub recent: ConversationList,
}

impl Shelves {
    pub fn is_empty(&self) -> bool {
        self.pinned.conversations.is_empty() && self.folders.is_empty() && self.recent.conversations.is_empty()
    }
}

pub fn sidebar(words: &Locale, shelves: &Shelves, open_id: &str) -> String {
    let Shelves { pinned, folders, recent } = shelves;
    let shelf = |heading: String, chats: &[Listed]| {
        (!chats.is_empty()).then(|| view! { <h2>{heading}</h2>{rows(words, chats, open_id)} })
    };
    let now_ms = Timestamp::now().as_millisecond();
    let period = |chat: &Listed| match chat.summary.updated_at {
        ms if now_ms.saturating_sub(ms) < RECENT_MS => words.recent.into(),
        ms => words.month(ms),
    };
    let periods = recent.conversations.chunk_by(|a, b| period(a) == period(b));
    let folder = |(name, list): &(String, ConversationList)| {
        let all = list.next.as_ref().map(|_| {
            let query = ListQuery { folder: Some(name.clone()), ..ListQuery::default() };
            view! { <button type="button" class="quiet" data-sheet=address("chats", &query, None)>{words.show_all}</button> }
        });
        let is_open = list.conversations.iter().any(|listed| listed.summary.id == open_id);
        view! { <details data-folder=name.clone() open=is_open><summary class="folder"><span>{name.clone()}</span></summary>{rows(words, &list.conversations, open_id)}{all}</details> }
    };
    view! {
        {shelf(words.pinned.into(), &pinned.conversations)}
        {(!folders.is_empty()).then(|| view! { <h2>{words.folders}</h2> })}
        {folders.iter().map(folder).collect_view()}
        {periods.map(|chats| shelf(period(&chats[0]), chats)).collect_view()}
        {shelves.is_empty().then(|| view! { <p>{words.no_chats}</p> })}
        {recent.next.as_ref().map(|_| view! { <button type="button" class="quiet" data-more="">{words.more_chats}</button> })}
    }
    .to_html()
}

/// The archive, or a whole folder.
pub fn chats(words: &Words, query: &ListQuery, list: &ConversationList) -> String {
    let more = list.next.as_deref().map(|next| {
        view! { <button type="button" class="quiet next-page" data-sheet=address("chats", query, Some(next))>{words.more_chats}</button> }
    });
    let none = list.conversations.is_empty().then(|| view! { <p>{words.none_here}</p> });
    sheet(
        words,
        query.folder.as_deref().unwrap_or(words.archived),
        view! { <div class="chats">{rows(words, &list.conversations, "")}{none}{more}</div> },
    )
}

pub fn hits(words: &Locale, query: &ListQuery, list: &ConversationList) -> String {
    let hit = |Listed { summary, message_id, snippet }: &Listed| {
        let piece = |(index, text): (usize, &String)| {
            if index % 2 == 1 { format!("<mark>{}</mark>", escape(text)) } else { escape(text) }
        };
        let href = format!("/c/{}{}", summary.id, message_id.as_ref().map_or_default(|id| format!("#{id}")));
        let place = if summary.archived { words.archived } else { &summary.folder };
        view! {
            <a href=href>
                <b>{summary.title.clone()}</b>
                <small>{[place, &words.date(summary.updated_at)].join(" · ").trim_prefix(" · ").to_owned()}</small>
                <span inner_html={snippet.iter().enumerate().map(piece).collect::<String>()}></span>
            </a>
        }
    };
    let more = list.next.as_deref().map(|next| {
        view! { <button type="button" class="quiet next-page" data-hits=address("hits", query, Some(next))>{words.more_chats}</button> }
    });
    let none = if query.q.trim().is_empty() { words.no_chats } else { words.no_hits };
    let none = list.conversations.is_empty().then(|| view! { <p role="status">{none}</p> });
    view! { {list.conversations.iter().map(hit).collect_view()}{none}{more} }.to_html()
}

fn rows(words: &Words, chats: &[Listed], open_id: &str) -> Option<AnyView> {
    let row = |Listed { summary, .. }: &Listed| {
        view! {
            <li>
                <a href=format!("/c/{}", summary.id) aria-current=(summary.id == open_id).then_some("page")>{summary.title.clone()}</a>
                <button type="button" class="icon more" aria-label=fill(words.manage, &[&summary.title]) data-sheet=format!("chat/{}", summary.id)></button>
            </li>
        }
    };
    (!chats.is_empty()).then(|| view! { <ul>{chats.iter().map(row).collect_view()}</ul> }.into_any())
}

fn address(part: &str, query: &ListQuery, after: Option<&str>) -> String {
    let fields = [
        ("q", Some(&*query.q)),
        ("archived", query.archived.then_some("true")),
        ("folder", query.folder.as_deref()),
        ("after", after),
    ];
    let given = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
    format!("{part}?{}", Serializer::new(String::new()).extend_pairs(given).finish())
}
