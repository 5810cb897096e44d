//! The server through its real router and sockets, against a provider that each test plays by hand.

#![allow(clippy::unwrap_used)]

mod access;
mod branches;
mod dialects;
mod failures;
mod harness;
mod leaving;
mod limits;
mod pages;
mod process;
mod recordings;
mod streaming;
mod tools;
