//! HTTP/1.1 messages, as RFC 9112 has them. Nothing here does I/O.
//!
//! No message is passed on as it came. Its head is written anew and its body is framed anew, so
//! the next hop cannot disagree with the proxy about where the message ends.

mod body;
mod failure;
mod headers;
mod request;
mod response;
mod scanner;

pub use failure::{Failure, Status};
pub use request::{Request, Route};
pub use response::Response;
pub use scanner::Scanner;

/// The limit on a head. It also holds for the line that starts a chunk, and for trailers.
pub const MAX_HEAD_BYTES: usize = 64 << 10;
pub const MAX_HEADERS: usize = 256;
