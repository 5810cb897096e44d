//! Brooklet: a self-hosted chat app for language models. `docs/architecture.md` is the map.

// Leptos views are deeply nested types.
#![recursion_limit = "256"]

pub mod chat;
pub mod markdown;
pub mod ui;

#[cfg(feature = "ssr")]
pub mod accounts;
#[cfg(feature = "ssr")]
#[cfg_attr(not(feature = "builtin"), path = "builtin/absent.rs")]
pub mod builtin;
#[cfg(feature = "ssr")]
pub mod bus;
#[cfg(feature = "ssr")]
pub mod cli;
#[cfg(feature = "ssr")]
pub mod config;
#[cfg(feature = "ssr")]
mod confined;
#[cfg(feature = "ssr")]
pub mod connections;
#[cfg(feature = "ssr")]
pub mod files;
#[cfg(all(test, feature = "ssr"))]
mod generated;
#[cfg(feature = "ssr")]
pub mod generation;
#[cfg(feature = "ssr")]
pub mod http;
#[cfg(feature = "ssr")]
mod outbound;
#[cfg(feature = "ssr")]
pub mod providers;
#[cfg(feature = "ssr")]
mod replicas;
#[cfg(feature = "ssr")]
pub mod store;
#[cfg(feature = "ssr")]
pub mod tools;
#[cfg(feature = "ssr")]
pub mod transfer;
