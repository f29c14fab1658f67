//! Removing expired keys that nobody looks up.

use std::time::{Duration, Instant};

use crate::features::diagnostics::{self, Cause};
use crate::hooks;
use crate::server::Server;

const CRON_BUDGET: Duration = Duration::from_millis(1);
const LONGEST_SWEEP: Duration = Duration::from_millis(25);

/// Cron's part.
pub fn expire_keys(server: &mut Server) {
    if server.memory.expires_actively {
        sweep(server, CRON_BUDGET);
    }
}

/// Carries on with a sweep that ran out of time. Returns whether there was one.
pub fn catch_up_on_expiry(server: &mut Server) -> bool {
    if !server.memory.is_expiry_behind {
        return false;
    }
    // In proportion to the commands' time, so that it keeps up with a flood of new keys.
    let budget = server.memory.woke_at.elapsed() / 2;
    sweep(server, budget.clamp(CRON_BUDGET, LONGEST_SWEEP));
    true
}

fn sweep(server: &mut Server, budget: Duration) {
    server.update_clock();
    let started = Instant::now();
    server.memory.is_expiry_behind = !server.keyspace.sweep_expired(started + budget);
    hooks::announce_changes(server);
    let took = started.elapsed();
    server.stats.expiry_time += took;
    server.stats.expiry_overruns += u64::from(server.memory.is_expiry_behind);
    diagnostics::note_work(server, Cause::Cron, "expire-cycle", took);
}
