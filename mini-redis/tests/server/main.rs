//! mini-redis as its clients see it: a real process, over real sockets.

#[path = "../support/mod.rs"]
#[doc(hidden)]
pub mod support;

mod config_file;
mod config_set;
mod diagnostics;
mod startup;
mod tls;
mod wire;
