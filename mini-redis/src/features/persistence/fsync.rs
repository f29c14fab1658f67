//! `appendfsync everysec`: syncing the append-only file on another thread.

use std::io;
use std::time::{Duration, Instant};

use ae::Pool;

use super::aof;
use crate::config::Fsync;
use crate::hooks;
use crate::server::{Loop, Server};

const SYNC_EVERY: Duration = Duration::from_secs(1);

/// Cron's part.
pub fn sync_every_second(el: &mut Loop, server: &mut Server) {
    let is_put_off = server.config.no_appendfsync_on_rewrite && server.persistence.job.is_some();
    if server.config.appendfsync == Fsync::EverySecond
        && !is_put_off
        && let Err(error) = sync_in_background(el, server)
    {
        log::warn!("Syncing the append-only file in the foreground: {error}");
        let _ = aof::sync_aof(server);
    }
}

fn sync_in_background(el: &mut Loop, server: &mut Server) -> io::Result<()> {
    // The next look is a tick away, which would be more than a second.
    let soon = Instant::now() + Duration::from_secs(1) / server.config.hz;
    hooks::propagate(server);
    let state = &mut server.persistence;
    let is_due = state
        .syncer
        .as_ref()
        .is_none_or(|(pool, last)| pool.pending() == 0 && *last + SYNC_EVERY <= soon);
    let Some(file) = state
        .aof
        .as_mut()
        .filter(|_| is_due)
        .and_then(|aof| aof.take_unsynced())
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
        |_, server, result| match (result, &mut server.persistence.aof) {
            (Ok(()), _) => hooks::aof_sync_finished(server),
            (Err(error), Some(aof)) => {
                aof.abandon();
                aof::note_aof_failure(server, &error);
            }
            (Err(_), None) => {}
        },
    )?;
    hooks::aof_sync_started(server);
    Ok(())
}
