//! What the server holds. It knows commands by id and description, and never runs one.

pub mod acl;
mod announce;
pub mod blocking;
mod clients;
pub mod connections;
pub mod description;
pub mod diagnostics;
mod journal;
mod memory;
mod output;
pub mod pause;
pub mod persistence;
pub mod pubsub;
pub mod replication;
pub mod scripts;
mod server;
mod stats;
pub mod tracking;
pub mod watch;

pub use clients::{Class, Client, ClientId, Clients, ReplyMode, Transaction};
pub use journal::Journal;
pub use server::{Endpoint, Request, Server};
pub use stats::Stats;
