//! Giving memory back, without holding up the loop.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{mem, thread};

use crate::allocator;
use crate::server::{Loop, Server};

const RESIZE_BUDGET: Duration = Duration::from_millis(1);
const LONGEST_WAIT_FOR_GARBAGE: Duration = Duration::from_millis(100);
const WORTH_RETURNING: usize = 4 << 20;

/// Drops large values, and files that are slow to close, on another thread.
pub fn free_garbage(el: &mut Loop, server: &mut Server) {
    if server.keyspace.garbage.is_empty() {
        return;
    }
    let garbage = mem::take(&mut server.keyspace.garbage);
    let (values, token) = (garbage.values, Arc::new(()));
    if values > 0 {
        server.memory.newest_garbage = Arc::downgrade(&token);
    }
    let done = move |_: &mut Loop, server: &mut Server, ()| {
        server.memory.being_freed -= values;
        server.stats.lazily_freed += values;
    };
    server.memory.being_freed += values;
    if let Err(error) = server
        .memory
        .lazy_free
        .spawn(el, move || drop((garbage, token)), done)
    {
        server.memory.being_freed -= values;
        log::warn!("Freed large values in the foreground: {error}");
    }
}

/// The size of garbage is only an estimate. So before a key is evicted or a write refused, the garbage
/// is really freed, until that `is_enough`.
pub fn wait_for_garbage(server: &mut Server, is_enough: impl Fn() -> bool) {
    if server.keyspace.garbage.values > 0 {
        server.stats.lazily_freed += mem::take(&mut server.keyspace.garbage).values;
    }
    let token = mem::take(&mut server.memory.newest_garbage);
    let mut started = None;
    while token.strong_count() > 0
        && !is_enough()
        && started.get_or_insert_with(Instant::now).elapsed() < LONGEST_WAIT_FOR_GARBAGE
    {
        thread::sleep(Duration::from_micros(100));
    }
}

/// Commands move a resize along as they add and remove keys. This finishes one that they left.
pub fn resize_tables(server: &mut Server) {
    // It would copy the pages that a child shares.
    if server.keyspace.is_forked {
        return;
    }
    let give_up_at = Instant::now() + RESIZE_BUDGET;
    while server.keyspace.resize_some() && Instant::now() < give_up_at {}
}

/// Returns free pages to the system once there are more of them. By itself the allocator does that
/// only in the course of later allocations, which may never come.
pub fn return_free_memory(el: &mut Loop, server: &mut Server) {
    let (memory, unused) = (&mut server.memory, unused_bytes());
    memory.least_unused = memory.least_unused.min(unused);
    if unused < memory.least_unused + WORTH_RETURNING {
        return;
    }
    memory.least_unused = unused;
    purge(el, server);
}

/// The memory that is resident, and not in use.
pub fn unused_bytes() -> usize {
    allocator::resident().map_or(0, |resident| resident.saturating_sub(allocator::used()))
}

pub fn purge(el: &mut Loop, server: &mut Server) {
    let memory = &mut server.memory;
    if let Err(error) = memory.lazy_free.spawn(el, allocator::purge, |_, _, ()| {}) {
        log::debug!("Could not return free memory: {error}");
    }
}
