//! Small things that only a browser can do. All of them work on plain HTTP, and none is worth an error if it fails.

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{
    HtmlDocument, HtmlElement, HtmlInputElement, HtmlTextAreaElement, ScrollIntoViewOptions, ScrollLogicalPosition,
};

#[derive(Clone, Copy)]
pub enum Storage {
    /// Shared by all tabs.
    Browser,
    /// One tab's, kept through a reload.
    Tab,
}

impl Storage {
    /// `None` where the user has turned storage off.
    fn open(self) -> Option<web_sys::Storage> {
        match self {
            Self::Browser => window().local_storage(),
            Self::Tab => window().session_storage(),
        }
        .ok()?
    }

    pub fn get(self, key: &str) -> String {
        self.open().and_then(|storage| storage.get_item(key).ok()?).unwrap_or_default()
    }

    pub fn clear(self) {
        let _ = self.open().map(|storage| storage.clear());
    }

    /// An empty value removes the key.
    pub fn set(self, key: &str, value: &str) {
        let write = |storage: web_sys::Storage| {
            if value.is_empty() { storage.remove_item(key) } else { storage.set_item(key, value) }
        };
        let _ = self.open().map(write);
    }
}

/// Unique, but not secret.
pub fn random_id() -> String {
    let part = || (js_sys::Math::random() * (1u64 << 48) as f64) as u64;
    format!("{:012x}{:012x}", part(), part())
}

pub fn now_ms() -> f64 {
    js_sys::Date::now()
}

pub fn set_cookie(name: &str, value: &str) {
    let _ = html_document().set_cookie(&format!("{name}={value}; Path=/; Max-Age=34560000; SameSite=Lax"));
}

pub fn set_root_attribute(name: &str, value: &str) {
    let _ = document().document_element().map(|root| root.set_attribute(name, value));
}

pub fn find(selector: &str) -> Option<HtmlElement> {
    document().query_selector(selector).ok()?.map(JsCast::unchecked_into)
}

pub fn focus(selector: &str) {
    let _ = find(selector).map(|element| element.focus());
}

/// The attribute of a server's form that has been changed, and not yet sent.
pub const EDITED: &str = "data-edited";

/// Puts the server's HTML in an element. Folders stay open, edited forms stay, and the focus goes to its twin.
pub fn replace_html(selector: &str, html: &str) -> Option<()> {
    let (element, mut kept) = (find(selector)?, Vec::new());
    let twin = |old: &web_sys::Element, names: &[&str]| {
        let (name, value) = names.iter().find_map(|name| Some((name, old.get_attribute(name)?)))?;
        Some(format!("{selector} [{name}={}]", js_sys::JSON::stringify(&value.into()).ok()?.as_string()?))
    };
    while let Some(folder) = find(&format!("{selector} [data-folder][open]")) {
        kept.extend(twin(&folder, &["data-folder"]));
        folder.remove_attribute("open").ok()?;
    }
    let focused = find(&format!("{selector} :focus"))
        .and_then(|old| twin(&old, &["href", "data-sheet", "data-call", "data-more", "name", "class"]));
    let edited: Vec<_> =
        std::iter::from_fn(|| find(&format!("{selector} [{EDITED}]")).inspect(|form| form.remove())).collect();
    element.set_inner_html(html);
    for form in edited {
        let _ = twin(&form, &["data-call"]).and_then(|twin| find(&twin)).map(|new| new.replace_with_with_node_1(&form));
    }
    kept.iter().filter_map(|folder| find(folder)).for_each(|folder| drop(folder.set_attribute("open", "")));
    focused.map(|twin| focus(&twin))
}

/// Scrolls no further than it takes.
pub fn reveal(selector: &str) {
    let options = ScrollIntoViewOptions::new();
    options.set_block(ScrollLogicalPosition::Nearest);
    if let Some(element) = find(selector) {
        element.scroll_into_view_with_scroll_into_view_options(&options);
    }
}

/// Of an input or a select. The browser owns it, so what was typed before hydration counts.
pub fn value_of(id: &str) -> String {
    let field = document().get_element_by_id(id);
    field.map_or_default(|field| field.unchecked_into::<HtmlInputElement>().value())
}

pub fn matches(media_query: &str) -> bool {
    window().match_media(media_query).ok().flatten().is_some_and(|query| query.matches())
}

pub fn is_touch() -> bool {
    matches("(pointer: coarse)")
}

/// Through a selection, because `navigator.clipboard` is missing on plain HTTP. Says whether it worked.
pub fn copy(text: &str) -> bool {
    let copy = || {
        let focused = document().active_element();
        let field: HtmlTextAreaElement = document().create_element("textarea").ok()?.unchecked_into();
        field.set_class_name("unseen");
        field.set_read_only(true);
        field.set_value(text);
        // All that is outside an open dialog is inert.
        find("dialog[open]").or(document().body())?.append_child(&field).ok()?;
        field.select();
        let copied = html_document().exec_command("copy");
        field.remove();
        let _ = focused.map(|element| element.unchecked_into::<HtmlElement>().focus());
        copied.ok()
    };
    copy().unwrap_or(false)
}

/// Types into the focused field, so that Undo works and `input` fires.
pub fn insert_text(text: &str) {
    let _ = html_document().exec_command_with_show_ui_and_value("insertText", false, text);
}

fn html_document() -> HtmlDocument {
    document().unchecked_into()
}
