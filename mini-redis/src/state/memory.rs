//! Keeping within `maxmemory`, without keeping clients waiting.
//!
//! Before each command, keys are evicted until memory is back at the limit. Usually that is a key or
//! two. If a round runs out of time, as when the limit is halved, the backlog is worked off between
//! the loop's iterations, and commands only make up for what has been added since.

use std::time::{Duration, Instant};

use super::Server;
use super::diagnostics::Cause;
use crate::allocator;
use crate::config::Order;
use crate::store::Usage;

const COMMAND_BUDGET: Duration = Duration::from_millis(10);
const BACKLOG_BUDGET: Duration = Duration::from_millis(1);
const EVICTIONS_PER_CLOCK_READ: usize = 16;
const WORTH_RETURNING: usize = 32 << 20;
/// The most that one client is sent in one iteration, while there is memory to spare.
const WRITE_CAP: usize = 1 << 20;

#[derive(Default)]
pub struct Memory {
    /// Commands that may use more memory are refused.
    pub is_full: bool,
    /// While eviction is behind: the least memory in use since it fell behind.
    backlog: Option<usize>,
    /// Before the first client.
    pub at_start: usize,
    peak: usize,
    /// The most in use since `has_shrunk` last said yes.
    recent_peak: usize,
}

impl Memory {
    pub fn is_behind(&self) -> bool {
        self.backlog.is_some()
    }

    /// The most that cron has seen in use, or that is in use now.
    pub fn peak(&self) -> usize {
        self.peak.max(allocator::used())
    }

    pub fn note_peak(&mut self) {
        self.peak = self.peak();
        self.recent_peak = self.recent_peak.max(allocator::used());
    }

    /// Whether so much has been freed that the system should have it back.
    pub fn has_shrunk(&mut self) -> bool {
        let used = allocator::used();
        let has_shrunk = used + WORTH_RETURNING <= self.recent_peak;
        if has_shrunk {
            self.recent_peak = used;
        }
        has_shrunk
    }

    pub fn reset_peak(&mut self) {
        self.peak = 0;
    }
}

enum Round {
    Done,
    OutOfTime,
    OutOfKeys,
}

impl Server {
    /// Call it before each of a client's commands.
    #[inline]
    pub fn make_room(&mut self) {
        if self.config.maxmemory != 0 && !self.scripts.is_busy() {
            self.memory.is_full = self.must_evict() && !self.evict_for_command();
        }
    }

    /// Call it before the replies are written.
    pub fn work_off_memory(&mut self) {
        if let Some(least) = self.memory.backlog.take()
            && self.must_evict()
            && let Round::OutOfTime = self.evict_down_to(self.config.maxmemory, BACKLOG_BUDGET)
        {
            self.memory.backlog = Some(least.min(allocator::counted()));
        }
        // Replies that wait take memory from keys.
        let cap = (!self.is_over_limit()).then_some(WRITE_CAP);
        self.connections.set_write_cap(cap);
    }

    pub(super) fn apply_memory_config(&mut self) {
        let config = &self.config;
        self.keyspace.usage = match config.maxmemory_policy.map(|policy| policy.order) {
            Some(Order::LeastFrequentlyUsed) => Usage::Frequency {
                log_factor: config.lfu_log_factor,
                decay_minutes: config.lfu_decay_time,
            },
            _ => Usage::Recency,
        };
        self.memory.is_full = false;
        self.memory.backlog = self.is_over_limit().then(allocator::counted);
    }

    /// A write that comes during a pause waits, and is judged when it ends.
    #[inline]
    fn must_evict(&self) -> bool {
        self.is_over_limit() && !self.keyspace.is_frozen() && self.persistence.loading.is_none()
    }

    #[inline]
    fn is_over_limit(&self) -> bool {
        self.config.maxmemory != 0 && allocator::counted() > self.config.maxmemory
    }

    /// Returns whether a command may use more memory.
    #[inline(never)]
    fn evict_for_command(&mut self) -> bool {
        let limit = self.config.maxmemory;
        // At least one key goes even so, which shows that there are keys left to go.
        let least = |least: usize| least.min(allocator::counted().saturating_sub(1)).max(limit);
        let target = self.memory.backlog.map_or(limit, least);
        let round = self.evict_down_to(target, COMMAND_BUDGET);
        // The time is not the command's.
        self.diagnostics.stopwatch.restart();
        match round {
            Round::Done => true,
            Round::OutOfKeys => false,
            // Huge values can come in faster than small keys go out, but not without end.
            Round::OutOfTime => {
                let counted = allocator::counted();
                counted.saturating_sub(*self.memory.backlog.get_or_insert(counted)) <= limit
            }
        }
    }

    fn evict_down_to(&mut self, target: usize, budget: Duration) -> Round {
        let Some(policy) = self.config.maxmemory_policy else {
            return Round::OutOfKeys;
        };
        // Most rounds end before the clock is first read.
        let mut started = None;
        let round = 'round: loop {
            for _ in 0..EVICTIONS_PER_CLOCK_READ {
                if allocator::counted() <= target {
                    break 'round Round::Done;
                }
                if !self.keyspace.evict(policy, self.config.maxmemory_samples) {
                    break 'round Round::OutOfKeys;
                }
                self.announce_changes();
            }
            if started.get_or_insert_with(Instant::now).elapsed() >= budget {
                break Round::OutOfTime;
            }
        };
        if let Some(started) = started {
            self.note_work(Cause::Eviction, "eviction-cycle", started.elapsed());
        }
        round
    }
}
