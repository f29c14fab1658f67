//! A Redis-compatible server on the `ae` event loop.
//!
//! It promises its flags, its wire protocol and its files, and no Rust API. To read it, start in
//! `pipeline`, which has a file for each stage of a request, and then open `hooks`, where the
//! `features` join in. `docs/mini-redis/architecture.md` has the layers.

#[cfg(not(target_pointer_width = "64"))]
compile_error!("mini-redis needs a 64-bit system");

#[doc(hidden)]
pub mod allocator;
#[doc(hidden)]
pub mod boot;
mod client;
#[doc(hidden)]
pub mod commands;
#[doc(hidden)]
pub mod config;
mod features;
mod formats;
mod glob;
mod hooks;
mod journal;
#[cfg(feature = "scripts")]
mod lua;
mod pipeline;
#[doc(hidden)]
pub mod resp;
mod server;
mod store;
mod throttle;
