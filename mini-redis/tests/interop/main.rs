//! mini-redis beside real Redis, and under Redis's own tools. These tests need those programs on
//! the PATH, so they run only when asked for:
//!
//! ```sh
//! PATH="$(.ci/install-peers):$(.ci/install-apps):$(.ci/install-modules):$PATH"
//! cargo test -p mini-redis --test interop -- --ignored
//! ```

#[path = "../support/mod.rs"]
#[doc(hidden)]
pub mod support;

mod access;
#[cfg(feature = "scripts")]
mod apps;
mod cluster;
mod command_table;
mod configuration;
mod debug;
mod differential;
mod eviction;
#[cfg(feature = "modules")]
mod modules;
mod monitoring;
mod persistence;
mod programs;
mod replication;
#[cfg(feature = "scripts")]
mod scripts;
mod snapshots;
mod tools;
