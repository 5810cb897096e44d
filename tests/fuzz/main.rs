//! Fuzzers for the parsers that we wrote. Each runs a few seeded cases, or new ones for as long as `scripts/fuzz` says.

#![allow(clippy::unwrap_used)]

mod accumulator;
mod decoders;
mod importers;
mod markdown;
mod mutation;
mod page_json;
mod runner;
mod think_tags;
