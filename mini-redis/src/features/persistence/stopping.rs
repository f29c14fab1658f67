//! Making the data safe before the server stops.

use std::io;

use super::gate::update_obstacle;
use super::{aof, cancel_job, rewrites, snapshots};
use crate::config::Shutdown;
use crate::server::Server;

/// Returns whether the server will stop. If the data cannot be made safe, it carries on.
pub fn try_to_stop(server: &mut Server, how: Shutdown) -> bool {
    // Half-loaded data must not replace the files that it comes from.
    if server.persistence.loading.is_none() && !server.persistence.is_stopping {
        cancel_job(server);
        let is_aof_whole = complete_aof(server).is_ok();
        let saves = how.saves.unwrap_or(!server.config.save.is_empty());
        let is_saved = !saves || snapshots::save(server).is_ok();
        if !(is_aof_whole && is_saved || how.is_forced) {
            log::warn!("Not shutting down, since that would lose data; SHUTDOWN FORCE would");
            return false;
        }
    }
    server.persistence.is_stopping = true;
    update_obstacle(server);
    server.defer(|el, _| el.stop());
    true
}

fn complete_aof(server: &mut Server) -> io::Result<()> {
    let synced = aof::sync_aof(server);
    match &server.persistence.aof {
        // In the middle of another command, a snapshot would hold half of it.
        Some(aof) if !aof.is_whole() && !server.journal.is_nested() => rewrites::rewrite(server),
        _ => synced,
    }
}
