//! The page: rendered on the server, then hydrated in the browser. It reaches the server only through `api`.

mod api;
mod browser;
mod components;
mod doctor;
#[cfg(feature = "ssr")]
mod document;
mod figures;
#[cfg(feature = "hydrate")]
mod hydrate;
mod json_tree;
#[cfg(feature = "ssr")]
pub mod parts;
mod preferences;
mod state;
mod text;

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

#[cfg(feature = "ssr")]
pub use document::document;
pub use preferences::Preferences;

use crate::chat::api::Branch;
use crate::chat::connecting::Overview;
use crate::chat::{Catalog, Failure};
use components::{ChatPage, PanelPage, ProblemPage, SetupPage};

/// The id of the element that carries [`Boot`] to the browser.
pub const BOOT_ID: &str = "boot";

/// All that the first render depends on, so that the server's and the browser's agree.
#[derive(Clone, Serialize, Deserialize)]
pub struct Boot {
    pub page: Page,
    pub preferences: Preferences,
    /// The path of this build's files.
    pub assets: String,
    pub heartbeat_ms: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Page {
    Chat(Box<ChatData>),
    Setup(Overview),
    Panel(Panel),
    Problem(Failure),
}

/// A page that only the server renders. The browser has it already.
#[derive(Clone, Serialize, Deserialize)]
pub struct Panel {
    #[serde(skip)]
    pub title: String,
    #[serde(skip)]
    pub html: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ChatData {
    /// As HTML, which is in the page already.
    #[serde(skip)]
    pub sidebar: String,
    #[serde(skip)]
    pub has_chats: bool,
    pub user: String,
    pub is_owner: bool,
    /// Whether a chat can be temporary.
    pub has_temporary: bool,
    /// Of the user's chats, for the feed.
    pub version: String,
    /// `None` for a new chat.
    pub branch: Option<Branch>,
    pub catalog: Catalog,
}

pub fn app(boot: Boot) -> AnyView {
    let Boot { page, preferences, assets, heartbeat_ms } = boot;
    provide_context(preferences.language.texts());
    match page {
        Page::Chat(mut data) => {
            let sidebar = std::mem::take(&mut data.sidebar);
            provide_context(state::Session::new(*data, preferences, assets, heartbeat_ms));
            view! { <ChatPage sidebar /> }.into_any()
        }
        Page::Setup(overview) => view! { <SetupPage overview /> }.into_any(),
        Page::Panel(panel) => view! { <PanelPage html=panel.html /> }.into_any(),
        Page::Problem(failure) => view! { <ProblemPage failure /> }.into_any(),
    }
}
