//! The server through its real router and sockets, against a provider that each test plays by hand.

#![allow(clippy::unwrap_used)]

mod access;
mod accounts;
mod allowances;
mod approval;
mod archive;
mod attachments;
mod backups;
mod branches;
#[cfg(feature = "builtin")]
mod builtin;
mod catalog;
mod connections;
mod context;
mod cost;
mod dialects;
mod failures;
mod files;
mod harness;
mod history;
mod importing;
mod layers;
mod leaving;
mod limits;
mod mcp;
mod oidc;
mod openapi;
mod operations;
mod options;
mod pages;
mod process;
mod protocols;
mod recordings;
mod replicas;
mod retries;
mod routes;
mod search;
mod sharing;
mod sources;
mod stored;
mod streaming;
mod structured;
mod team;
mod tools;
