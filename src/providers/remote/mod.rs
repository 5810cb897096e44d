//! A provider that is reached over HTTP.

mod call;
mod client;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use reqwest::Method;
use serde_json::json;
use tokio::time::timeout;

use call::RemoteCall;
pub use client::Remote;

use super::listing::{self, Entry};
use super::{Backend, Call, Models, Prompt};
use crate::chat::{Code, Failure};

const LIST_TIMEOUT: Duration = Duration::from_secs(10);
const DETAILS_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_PAGES: usize = 50;
const MAX_MODELS: usize = 10_000;

impl Backend for Remote {
    fn models(&self) -> BoxFuture<'_, Result<Models, Failure>> {
        Box::pin(async {
            if self.endpoint.preset.unlisted {
                return Ok(Models::new());
            }
            let too_slow = |_| Failure::new(Code::Timeout, "The list of models did not come in time. Try again.");
            let listed = timeout(LIST_TIMEOUT, self.all_pages()).await.map_err(too_slow).flatten();
            let mut listed = listed.map_err(|failure| self.explain(failure, ""))?;
            let (descriptions, details) = tokio::join!(self.descriptions(&listed), self.details());
            for details in descriptions.into_iter().chain(details) {
                if let Some(entry) = listed.iter_mut().find(|entry| entry.id == details.id) {
                    entry.facts = details.facts.or(std::mem::take(&mut entry.facts));
                    entry.can_chat &= details.can_chat;
                }
            }
            Ok(listed.into_iter().filter(|entry| entry.can_chat).map(|entry| (entry.id, entry.facts)).collect())
        })
    }

    fn call(self: Arc<Self>, prompt: &Prompt) -> Box<dyn Call> {
        Box::new(RemoteCall::new(self, prompt))
    }
}

impl Remote {
    /// Fails only if the key is refused where the preset says that it is needed.
    pub async fn check_key(&self) -> Result<(), Failure> {
        let Some(path) = &self.endpoint.preset.key_check else { return Ok(()) };
        match timeout(LIST_TIMEOUT, self.get_json(self.endpoint.url(path))).await {
            Ok(Err(failure)) if failure.code == Code::AuthFailed => Err(self.explain(failure, "")),
            _ => Ok(()),
        }
    }

    async fn all_pages(&self) -> Result<Vec<Entry>, Failure> {
        let (mut entries, mut cursor) = (Vec::new(), None);
        for _ in 0..MAX_PAGES {
            let mut url = self.endpoint.url(self.endpoint.protocol().list_path());
            if let Some(pair) = &cursor {
                url.query_pairs_mut().extend_pairs([pair]);
            }
            let page = self.get_json(url).await?;
            let next = listing::next_page(&page);
            // A server that ignores the cursor has sent the same page again.
            if next.is_some() && next == cursor {
                break;
            }
            entries.extend(listing::entries(&page, self.endpoint.preset));
            cursor = next;
            if cursor.is_none() || entries.len() >= MAX_MODELS {
                break;
            }
        }
        entries.truncate(MAX_MODELS);
        Ok(entries)
    }

    /// Those that there is no time for are asked for with the next list.
    async fn descriptions(&self, listed: &[Entry]) -> Vec<Entry> {
        let Some(path) = &self.endpoint.preset.description else { return Vec::new() };
        let known = |entry: &Entry| {
            self.descriptions.lock().get(&entry.id).filter(|known| known.created == entry.created).cloned()
        };
        let fetch_missing = async {
            for entry in listed {
                if known(entry).is_none()
                    && let Ok(request) = self.request(Method::POST, self.endpoint.url(path))
                    && let Ok(page) = self.json(request.json(&json!({ "model": entry.id }))).await
                    && let Some(description) = listing::description(page, entry, self.endpoint.preset)
                {
                    self.descriptions.lock().insert(entry.id.clone(), description);
                }
            }
        };
        let _ = timeout(DETAILS_TIMEOUT, fetch_missing).await;
        listed.iter().filter_map(known).collect()
    }

    /// A server may be too old to have these, so a failure only leaves them out.
    async fn details(&self) -> Vec<Entry> {
        let preset = self.endpoint.preset;
        let fetch = |path: &String| timeout(DETAILS_TIMEOUT, self.get_json(self.endpoint.url(path)));
        let pages = join_all(preset.details.iter().map(fetch)).await.into_iter().flatten().flatten();
        pages.flat_map(|page| listing::entries(&page, preset)).take(MAX_MODELS).collect()
    }
}
