//! A Redis-compatible server on the `ae` event loop.
//!
//! It promises its flags, its wire protocol and its files, and no Rust API. To read it, start in
//! `pipeline`, which has a file for each stage of a request. `docs/architecture.md` has the layers.

#[doc(hidden)]
pub mod allocator;
#[doc(hidden)]
pub mod commands;
#[doc(hidden)]
pub mod config;
mod glob;
#[cfg(feature = "scripts")]
mod lua;
mod persist;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod resp;
mod state;
mod store;
mod throttle;
