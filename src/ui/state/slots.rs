//! Shares a browser's six HTTP/1.1 connections among its tabs. Only the three visible tabs that were used last keep
//! a feed open; the others poll. No tab waits on another, so one that is frozen or has crashed holds nothing up.

use crate::ui::browser::Storage;

pub const KEY: &str = "brooklet.feeds";
const SLOTS: usize = 3;

fn holders() -> Vec<String> {
    Storage::Browser.get(KEY).split_whitespace().map(Into::into).collect()
}

/// Takes a slot from the tab that was used longest ago, if need be. Without storage, every visible tab has one.
pub fn claim(page: &str) {
    let others = holders().into_iter().filter(|holder| holder != page);
    let holders: Vec<_> = [page.to_owned()].into_iter().chain(others).take(SLOTS).collect();
    Storage::Browser.set(KEY, &holders.join(" "));
}

/// Whether the page has a slot, taking one only if it is free.
pub fn keep_or_take_free(page: &str) -> bool {
    let holders = holders();
    let (is_held, is_free) = (holders.iter().any(|holder| holder == page), holders.len() < SLOTS);
    if is_free && !is_held {
        claim(page);
    }
    is_held || is_free
}

pub fn release(page: &str) {
    let mut holders = holders();
    if let Some(index) = holders.iter().position(|holder| holder == page) {
        holders.remove(index);
        Storage::Browser.set(KEY, &holders.join(" "));
    }
}
