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
mod config_file;
mod config_set;
mod diagnostics;
mod hashes;
mod list_blocking;
mod lists;
mod memory;
mod pause;
mod sets;
mod sorted_sets;
mod startup;
mod streams;
mod tls;
mod tracking;
mod wire;
