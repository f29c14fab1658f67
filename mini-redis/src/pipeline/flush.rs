//! Sending the replies. No command's reply may leave until a flush has released it. One runs before
//! each sleep, and now and then while a slow script or the loading of data keeps the loop turning.
//!
//! A client that is told `+OK` counts on its write surviving a crash of the process, and with
//! `appendfsync always` a power failure. So the append-only file (AOF) must have the write first.
//! Keeping all replies for this one point makes that cheap: a single write to the file, and at most
//! one sync, cover every client of the iteration.
//!
//! A socket that takes only part of its replies is watched for `WRITABLE`, and gets the rest later.
//! ae's *barrier* is on for it, which holds back whatever was queued since the last flush.

use crate::hooks::{self, Step};
use crate::server::{Loop, Server};

pub fn flush(el: &mut Loop, server: &mut Server) {
    hooks::explain(server, || Step::Flush);
    // The AOF is written here.
    hooks::before_flush(el, server);
    // One write for each client, however many replies it has. It also removes those that closed.
    ae::net::flush(el, server);
}
