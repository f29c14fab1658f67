//! What a command is: a function, and a row of the [`table`].
//!
//! The commands on data are in `data`, a file for each family, each beside its own rows. They see
//! only a [`Context`]: the keyspace, their arguments and a reply writer. The others belong to
//! features, and see a [`Session`], which is everything.

mod context;
mod data;
pub mod description;
mod error;
mod foreign;
pub mod keys;
pub mod parse;
mod report;
pub mod row;
mod session;
pub mod syntax;
pub mod table;
pub mod tips;

pub use context::{Context, Wait};
pub use error::{Error, Outcome};
pub use foreign::is_ignored;
pub use report::Report;
pub use session::{Origin, Rejection, Services, Session};
