//! `activedefrag`: when a pass over the data starts, and how much of the time it gets.

use std::time::{Duration, Instant};

use ae::Next;

use super::freeing::{purge, unused_bytes};
use crate::allocator;
use crate::features::diagnostics::{self, Cause};
use crate::server::{Loop, Server};
use crate::store::Defrag;

const STEPS_PER_CLOCK_READ: usize = 16;
/// After a pass that moved nothing, the next waits for the unused memory to change by this much.
const NOTABLE_CHANGE: usize = 1 << 20;

#[derive(Default)]
pub struct Defragmenting {
    /// While a pass runs, the percentage of the time that it gets. Otherwise 0.
    pub effort: u32,
    futile_at: Option<usize>,
}

/// Cron's part, once a second.
pub fn defragment_if_due(el: &mut Loop, server: &mut Server) {
    if !server.config.activedefrag {
        return;
    }
    let (config, state, unused) = (&server.config, &mut server.memory.defrag, unused_bytes());
    let percent = (100 * unused / allocator::used().max(1)).min(1000) as u32;
    let is_futile = state
        .futile_at
        .is_some_and(|at| at.abs_diff(unused) < NOTABLE_CHANGE);
    if unused < config.active_defrag_ignore_bytes
        || percent < config.active_defrag_threshold_lower
        || is_futile
    {
        return;
    }
    if state.effort == 0 {
        start_pass(el);
    }
    // It rises in line from the least at the lower threshold to the most at the upper.
    let (least, most) = (
        config.active_defrag_cycle_min,
        config.active_defrag_cycle_max,
    );
    let range =
        (config.active_defrag_threshold_upper).saturating_sub(config.active_defrag_threshold_lower);
    let rise = most.saturating_sub(least) * (percent - config.active_defrag_threshold_lower)
        / range.max(1);
    state.effort = (least + rise).min(most).max(state.effort);
}

fn start_pass(el: &mut Loop) {
    let (mut pass, mut hits) = (Defrag::default(), 0);
    el.create_time_event(Duration::ZERO, move |el, server: &mut Server, _| {
        // Moving would copy the pages that a child shares.
        if server.keyspace.is_forked {
            return Next::After(Duration::from_millis(100));
        }
        let started = Instant::now();
        let goes_on = server.config.activedefrag && work(server, &mut pass, started);
        let (moves, took) = (pass.take_moves(), started.elapsed());
        hits += moves.hits;
        server.stats.defrag_hits += moves.hits;
        server.stats.defrag_misses += moves.misses;
        server.stats.defrag_time += took;
        diagnostics::note_work(server, Cause::Cron, "active-defrag-cycle", took);
        let state = &mut server.memory.defrag;
        if goes_on {
            return Next::After(took * (100 - state.effort) / state.effort);
        }
        state.effort = 0;
        state.futile_at = (hits == 0 && server.config.activedefrag).then(unused_bytes);
        purge(el, server);
        Next::Stop
    });
}

/// Returns whether the pass goes on.
fn work(server: &mut Server, pass: &mut Defrag, started: Instant) -> bool {
    let budget = Duration::from_micros(server.config.active_defrag_cycle_us);
    let most_items = server.config.active_defrag_max_scan_fields;
    while (0..STEPS_PER_CLOCK_READ).all(|_| pass.step(&mut server.keyspace, most_items)) {
        if started.elapsed() >= budget {
            return true;
        }
    }
    false
}
