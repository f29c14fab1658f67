//! The life of a request, a file for each stage, in the order to read them:
//!
//! 1. `accept` turns a connection into a client.
//! 2. `read` is handed the bytes that a client sent.
//! 3. `parse` cuts them into requests, and `look_ahead` starts fetching their keys from memory.
//! 4. `execute` takes each request through the `gate`, which may refuse it, to the `call`.
//! 5. `reply` queues the answers. Nothing is sent yet.
//! 6. `sleep` has the loop's two hooks. The one before the poll calls `flush`, where replies leave.
//! 7. `cron` does the housekeeping in between.
//!
//! No stage names a feature. They join in through `hooks`.

pub mod accept;
pub mod call;
pub mod cron;
pub mod execute;
pub mod flush;
pub mod gate;
pub mod look_ahead;
pub mod parse;
pub mod read;
pub mod reply;
pub mod sleep;
