//! The rules of the loop, each checked on every backend.
//!
//! A test's name ends with its backend, so `cargo test -p ae --test conformance ::epoll` runs one.

#[macro_use]
mod backends;
mod background;
mod files;
mod hooks;
mod iteration;
mod kernel;
mod nesting;
mod random;
mod ready_fds;
mod support;
mod tasks;
mod threads;
mod timers;

// The backends that are compiled in from ae's source look for these at the crate's root.
use ae::{Interest, backend};
