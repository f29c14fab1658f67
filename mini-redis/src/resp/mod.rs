//! The wire protocol: bytes to arguments, and values to bytes. There is no I/O here.

mod args;
mod hexadecimal;
pub mod inline;
pub mod number;
mod parser;
mod reply;
#[cfg(test)]
mod tests;
mod token;
mod whole;

pub use args::{Args, LARGE_ARGUMENT, OwnedArgs, Words};
pub use parser::{Limits, Parser, ProtocolError, Source};
pub use reply::{MOST_REPLY_BYTES, Mark, Part, Protocol, Reply};
pub use token::Token;
pub use whole::parse_whole;

/// The version of Redis that we announce. Clients refuse an older one, or turn features off.
pub const REDIS_VERSION: &str = "7.4.0";
