//! All that the server does besides running commands on data, a folder for each feature.
//!
//! A feature keeps its state in one struct with private fields, which `Server` holds. It joins the
//! pipeline in `hooks.rs`. `docs/mini-redis/architecture.md` lists which features may use which.

pub mod acl;
pub mod admin;
pub mod blocking;
pub mod cluster;
pub mod connection;
pub mod diagnostics;
pub mod io_threads;
pub mod memory;
pub mod migration;
#[cfg_attr(not(feature = "modules"), path = "modules/without_modules.rs")]
pub mod modules;
pub mod pause;
pub mod persistence;
pub mod pubsub;
pub mod replication;
#[cfg_attr(not(feature = "scripts"), path = "scripting/without_lua.rs")]
pub mod scripting;
pub mod shutdown;
pub mod tracking;
pub mod transactions;
