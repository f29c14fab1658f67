//! Sending the replies. They leave here, and nowhere else.
//!
//! A client that is told `+OK` counts on its write surviving a crash, so the append-only file (AOF)
//! must have the write first. Keeping all replies for this one point makes that cheap: a single
//! write to the file, and at most one sync, cover every client of the iteration.
//!
//! A socket that takes only part of its replies is watched for `WRITABLE`, and gets the rest later.
//! Every connection has ae's barrier on, so even then it sends nothing newer than the last flush.

use crate::hooks::{self, Step};
use crate::server::{Loop, Server};

pub fn flush(el: &mut Loop, server: &mut Server) {
    hooks::explain(server, Step::Flush);
    // The AOF is written here.
    hooks::before_flush(el, server);
    // One write for each client, however many replies it has. It also removes those that closed.
    ae::net::flush(el, server);
}
