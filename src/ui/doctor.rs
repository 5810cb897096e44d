//! The browser's half of the stream doctor.

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{AbortSignal, PerformanceResourceTiming};

use super::{api, browser};
use crate::chat::probe::{self, Observer};

/// Reads the test stream, and gives the server's diagnosis as HTML.
pub async fn examine() -> api::Result<String> {
    let (start, mut observer) = (browser::now_ms(), Observer::default());
    let elapsed_ms = || (browser::now_ms() - start) as u32;
    match api::probe(&AbortSignal::timeout_with_u32(probe::TIME_LIMIT_MS)).await {
        Ok((encoding, chunks)) => {
            observer.seen.encoding = encoding;
            while let Ok(Some(bytes)) = chunks.next().await {
                observer.receive(&bytes, elapsed_ms());
            }
        }
        Err(api::Error::Network) => {}
        Err(refusal) => return Err(refusal),
    }
    observer.seen.ended_ms = elapsed_ms();
    // The page came by the same path.
    let page = window().performance().map(|performance| performance.get_entries_by_type("navigation").get(0));
    observer.seen.protocol =
        page.map_or_default(|page| page.unchecked_into::<PerformanceResourceTiming>().next_hop_protocol());
    api::call("POST /api/parts/diagnosis", &serde_json::to_string(&observer.seen).unwrap_or_default()).await
}
