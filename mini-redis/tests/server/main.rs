//! mini-redis as its clients see it: a real process, over real sockets.

#[path = "../support/mod.rs"]
#[doc(hidden)]
pub mod support;

mod acl;
mod acl_sources;
mod auth;
mod bad_neighbours;
mod bits;
mod clients;
mod cluster;
mod command_table;
mod config_file;
mod config_set;
mod connection;
mod debug;
mod diagnostics;
mod expiry;
mod explain;
mod field_deadlines;
mod geo;
mod hashes;
mod hyperloglog;
mod introspection;
mod io_batching;
mod io_threads;
mod keys;
mod limits;
mod list_blocking;
mod lists;
mod memory;
mod migrate;
#[cfg(target_os = "linux")]
#[cfg(feature = "modules")]
mod modules;
mod operating_system;
mod pause;
mod persistence;
mod pubsub;
mod renaming;
mod replication;
#[cfg(feature = "scripts")]
mod scripts;
mod sets;
#[cfg(target_os = "linux")]
mod soak;
mod sort;
mod sorted_sets;
mod startup;
#[cfg(target_os = "linux")]
mod strain;
mod streams;
mod strings;
mod tls;
mod tracking;
mod transactions;
mod wire;
