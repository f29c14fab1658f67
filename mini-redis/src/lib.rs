//! A Redis-compatible server on the `ae` event loop.
//!
//! It promises its flags, its wire protocol and its files, and no Rust API. To read it, start in
//! `pipeline`, which has a file for each stage of a request. Imports point down this list:
//!
//! | module | job |
//! |---|---|
//! | `pipeline` | start-up, accept, read, execute, reply, the sleep hooks and cron |
//! | `commands` | the table, the gate, the call, and a file for each family |
//! | `state` | what the server holds: clients, and who waits for or watches what |
//! | `persist` | the formats of snapshots and of the append-only file |
//! | `lua` | the sandbox that scripts run in, and their libraries |
//! | `store` | the keyspace and its values |
//! | `config` | directives, flags and config files |
//! | `resp` | bytes to arguments, and values to bytes |
//! | `allocator` | counts the memory in use |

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
