//! Keeping within `maxmemory`, without keeping clients waiting.
//!
//! Before each command, keys are evicted until memory is back at the limit. Usually that is a key or
//! two. If a round runs out of time, as when the limit is halved, the backlog is worked off between
//! the loop's iterations, and commands only make up for what has been added since.

use std::time::{Duration, Instant};

use super::freeing::wait_for_garbage;
use crate::allocator;
use crate::commands::description::Flags;
use crate::commands::table::Command;
use crate::commands::{Error, Outcome, Session};
use crate::config::Order;
use crate::features::diagnostics::{self, Cause};
use crate::hooks;
use crate::server::Server;
use crate::store::{LazyFree, Usage};

const COMMAND_BUDGET: Duration = Duration::from_millis(10);
const BACKLOG_BUDGET: Duration = Duration::from_millis(1);
const EVICTIONS_PER_CLOCK_READ: usize = 16;
/// The most that one client is sent in one iteration, while there is memory to spare.
const WRITE_CAP: usize = 1 << 20;

pub const OUT_OF_MEMORY: Error =
    Error::new("OOM command not allowed when used memory > 'maxmemory'.");

enum Round {
    Done,
    OutOfTime,
    OutOfKeys,
}

/// The gate's check.
#[inline]
pub fn check(session: &Session<'_>, command: &Command) -> Outcome {
    if session.server.memory.is_full && session.would_run(command, |it| it.is(Flags::DENYOOM)) {
        return Err(OUT_OF_MEMORY);
    }
    Ok(())
}

/// Call it before each of a client's commands.
#[inline]
pub fn make_room(server: &mut Server) {
    if server.config.maxmemory != 0 {
        server.memory.is_full = must_evict(server) && !evict_for_command(server);
    }
}

/// Call it before the replies are written.
pub fn evict_backlog(server: &mut Server) {
    if let Some(least) = server.memory.backlog.take()
        && must_evict(server)
        && let Round::OutOfTime = evict_down_to(server, server.config.maxmemory, BACKLOG_BUDGET)
    {
        server.memory.backlog = Some(least.min(allocator::counted()));
    }
    let is_over = is_over_limit(server);
    if is_over {
        server
            .memory
            .over_limit_since
            .get_or_insert_with(Instant::now);
    } else if let Some(since) = server.memory.over_limit_since.take() {
        server.stats.time_over_limit += since.elapsed();
    }
    // Replies that wait take memory from keys.
    server
        .connections
        .set_write_cap((!is_over).then_some(WRITE_CAP));
}

pub fn apply_config(server: &mut Server) {
    let config = &server.config;
    server.keyspace.usage = match config.maxmemory_policy.map(|policy| policy.order) {
        Some(Order::LeastFrequentlyUsed) => Usage::Frequency {
            log_factor: config.lfu_log_factor,
            decay_minutes: config.lfu_decay_time,
        },
        Some(Order::LeastRecentlyModified) => Usage::Modification,
        _ => Usage::Recency,
    };
    server.keyspace.lazy_free = LazyFree {
        evicted: config.lazyfree_lazy_eviction,
        expired: config.lazyfree_lazy_expire,
        displaced: config.lazyfree_lazy_server_del,
        reloaded: config.replica_lazy_flush,
    };
    server
        .memory
        .clients
        .set_limit(config.maxmemory_clients.of(config.maxmemory));
    server.memory.is_full = false;
    server.memory.backlog = is_over_limit(server).then(allocator::counted);
}

/// A write that comes during a pause waits, and is judged when it ends.
#[inline]
fn must_evict(server: &Server) -> bool {
    is_over_limit(server) && !server.keyspace.is_frozen() && !server.persistence.is_loading()
}

#[inline]
fn is_over_limit(server: &Server) -> bool {
    server.config.maxmemory != 0 && allocator::counted() > server.config.maxmemory
}

/// Returns whether a command may use more memory.
#[inline(never)]
fn evict_for_command(server: &mut Server) -> bool {
    let limit = server.config.maxmemory;
    let target = match server.memory.backlog {
        None => {
            wait_for_garbage(server, || allocator::counted() <= limit);
            limit
        }
        // The backlog is not this command's to work off, so it only undoes the growth since. At
        // least one key goes even so, which shows that there are keys left to go.
        Some(least_used) => {
            let below_now = allocator::counted().saturating_sub(1);
            least_used.min(below_now).max(limit)
        }
    };
    let round = evict_down_to(server, target, COMMAND_BUDGET);
    // The time is not the command's.
    server.diagnostics.restart_stopwatch();
    match round {
        Round::Done => true,
        Round::OutOfKeys => !is_over_limit(server),
        // Huge values can come in faster than small keys go out, but not without end.
        Round::OutOfTime => {
            let counted = allocator::counted();
            counted.saturating_sub(*server.memory.backlog.get_or_insert(counted)) <= limit
        }
    }
}

fn evict_down_to(server: &mut Server, target: usize, budget: Duration) -> Round {
    let Some(policy) = server.config.maxmemory_policy else {
        return Round::OutOfKeys;
    };
    // Most rounds end before the clock is first read.
    let mut started = None;
    let round = 'round: loop {
        for _ in 0..EVICTIONS_PER_CLOCK_READ {
            if allocator::counted() <= target {
                break 'round Round::Done;
            }
            if !server
                .keyspace
                .evict(policy, server.config.maxmemory_samples)
            {
                break 'round Round::OutOfKeys;
            }
            hooks::announce_changes(server);
        }
        if started.get_or_insert_with(Instant::now).elapsed() >= budget {
            break Round::OutOfTime;
        }
    };
    server.memory.clients.note_freed();
    if let Some(started) = started {
        diagnostics::note_work(server, Cause::Eviction, "eviction-cycle", started.elapsed());
    }
    round
}
