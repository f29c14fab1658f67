//! The life of a request, a file for each stage, in the order to read them:
//!
//! 1. `startup` builds the loop, and installs everything below. `logging`, `daemon` and `tls` help it,
//!    and `load` brings in the data.
//! 2. `listen` opens the sockets, and `accept` turns a connection into a client.
//! 3. `read` is handed the bytes that a client sent.
//! 4. `execute` parses them and runs the commands, while `look_ahead` fetches their keys.
//! 5. `reply` queues the answers.
//! 6. `sleep` has the hooks. Before the loop sleeps, `durability` writes the log and then the answers.
//! 7. `cron` does the housekeeping.
//!
//! `services` is what a running command can ask for, such as to `reconfigure` the server.
//! `link` follows a master. `resume` runs the requests that a pause held back. `io_threads`, when
//! they are on, take over the reading, parsing and writing.

mod accept;
mod cron;
mod daemon;
mod durability;
mod embedded;
mod execute;
mod io_threads;
mod link;
mod listen;
mod load;
mod logging;
mod look_ahead;
mod read;
mod reconfigure;
mod reply;
mod resume;
mod services;
mod sleep;
mod startup;
mod tls;

pub use embedded::Embedded;
pub use startup::run;

type Loop = ae::EventLoop<crate::state::Server>;
