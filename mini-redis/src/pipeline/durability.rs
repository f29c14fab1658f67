//! Putting writes on the disk before anybody hears of them.
//!
//! Replies leave only in [`flush`], after the log is written. Every connection has the barrier on,
//! so one that is waiting to be writable sends nothing newer than the last flush either. I/O threads
//! are handed replies only here.

use std::io;
use std::time::{Duration, Instant};

use ae::Pool;

use super::{Loop, io_threads};
use crate::config::Fsync;
use crate::state::Server;

const SYNC_EVERY: Duration = Duration::from_secs(1);

/// One write and at most one sync for all clients, and then their replies and the replicas' stream.
pub fn flush(el: &mut Loop, server: &mut Server) {
    server.write_log();
    server.ask_for_acknowledgements();
    server.feed_replicas();
    server.release_logged();
    io_threads::flush(server);
    ae::net::flush(el, server);
}

/// Cron's part.
pub fn tend(el: &mut Loop, server: &mut Server) {
    if server.persistence.log_error.is_some() {
        server.write_units();
    }
    server.tend_jobs();
    let is_put_off = server.config.no_appendfsync_on_rewrite && server.persistence.job.is_some();
    if server.config.appendfsync == Fsync::EverySecond
        && !is_put_off
        && let Err(error) = sync_in_background(el, server)
    {
        log::warn!("Syncing the append-only file in the foreground: {error}");
        let _ = server.sync_log();
    }
}

fn sync_in_background(el: &mut Loop, server: &mut Server) -> io::Result<()> {
    // The next look is a tick away, which would be more than a second.
    let soon = Instant::now() + Duration::from_secs(1) / server.config.hz;
    let state = &mut server.persistence;
    let is_due = (state.syncer.as_ref())
        .is_none_or(|(pool, last)| pool.pending() == 0 && *last + SYNC_EVERY <= soon);
    let Some(file) = state
        .log
        .as_mut()
        .filter(|_| is_due)
        .and_then(|log| log.take_unsynced())
    else {
        return Ok(());
    };
    let pool = state
        .syncer
        .take()
        .map_or_else(|| Pool::new(1), |(pool, _)| Ok(pool))?;
    let (pool, _) = state.syncer.insert((pool, Instant::now()));
    pool.spawn(
        el,
        move || file.sync_data(),
        |_, server, result| {
            if let (Err(error), Some(log)) = (result, &mut server.persistence.log) {
                log.abandon();
                server.note_log_failure(&error);
            }
        },
    )
}
