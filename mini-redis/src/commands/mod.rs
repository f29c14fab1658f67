//! Running one command: look it up in the [`table`], pass the gate, and call it.
//!
//! The commands themselves are in two folders, a file for each family, each beside its own rows of
//! the table. Those in `data` see only a [`Context`]: the keyspace, their arguments and a reply
//! writer. Those in `server` see a [`Session`], which is everything.

mod call;
mod context;
mod data;
mod error;
mod gate;
mod observe;
mod parse;
mod permission;
pub mod redact;
mod replay;
mod row;
mod server;
mod session;
pub mod table;
mod unblock;

pub use call::execute;
pub use context::Context;
pub use error::{Error, Outcome};
pub use replay::{check_replayable, obey, replay};
pub use session::{Origin, Pipeline, Rejection, Session};
pub use unblock::serve_blocked_clients;
