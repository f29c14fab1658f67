//! What the server holds. It knows commands by id and description, and never runs one.

mod announce;
pub mod blocking;
mod clients;
pub mod description;
pub mod diagnostics;
mod journal;
mod output;
pub mod pubsub;
mod server;
mod stats;
pub mod watch;

pub use clients::{Client, ClientId, Clients, ReplyMode, Transaction};
pub use journal::Journal;
pub use server::{Endpoint, Request, Server};
pub use stats::Stats;
