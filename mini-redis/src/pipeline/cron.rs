//! Housekeeping, `hz` times a second. Each job has a time budget, so that no client waits for it.

use std::mem;
use std::time::{Duration, Instant};

use ae::Next;

use super::{Loop, durability, link};
use crate::allocator;
use crate::commands;
use crate::state::diagnostics::Cause;
use crate::state::{ClientId, Server};

const EXPIRY_BUDGET: Duration = Duration::from_millis(1);
const RESIZE_BUDGET: Duration = Duration::from_millis(1);
const TRACKED_KEYS_BUDGET: usize = 2_000;

pub fn start(el: &mut Loop) {
    let mut tick = 0;
    el.create_time_event(Duration::ZERO, move |el, server: &mut Server, _| {
        let hz = server.config.hz;
        tick = (tick + 1) % hz;
        expire_keys(el, server, EXPIRY_BUDGET);
        resize_tables(server);
        durability::tend(el, server);
        link::tend(el, server, tick == 0);
        check_clients(server, tick);
        server.trim_tracking_table(TRACKED_KEYS_BUDGET);
        server.sample_rates();
        server.memory.note_peak();
        if tick == 0 {
            server.tend_replicas();
            server.forget_short_turns();
            server.connections.trim_buffers();
            server.spare_reply.shrink();
            server.journal.shrink();
            return_free_memory(el, server);
        }
        Next::After(Duration::from_secs(1) / hz)
    });
}

/// Removes expired keys that nobody looks up.
pub fn expire_keys(el: &mut Loop, server: &mut Server, budget: Duration) {
    server.update_clock();
    let started = Instant::now();
    server.is_expiry_behind = !server.keyspace.sweep_expired(started + budget);
    server.announce_changes();
    let took = started.elapsed();
    server.stats.expiry_time += took;
    server.stats.expiry_overruns += u64::from(server.is_expiry_behind);
    server.note_work(Cause::Cron, "expire-cycle", took);
    commands::serve_blocked_clients(server, el);
}

/// Commands move a resize along as they add and remove keys. This finishes one that they left.
fn resize_tables(server: &mut Server) {
    let give_up_at = Instant::now() + RESIZE_BUDGET;
    while server.keyspace.resize_some() && Instant::now() < give_up_at {}
}

/// By itself the allocator does that only in the course of later allocations, which may never come.
fn return_free_memory(el: &mut Loop, server: &mut Server) {
    if server.memory.has_shrunk()
        && let Err(error) = server.janitor.spawn(el, allocator::purge, |_, _, ()| {})
    {
        log::debug!("Could not return free memory: {error}");
    }
}

/// Looks at each client once a second.
fn check_clients(server: &mut Server, tick: u32) {
    let share = (server.clients).share(tick as usize, server.config.hz as usize);
    for client in share.collect::<Vec<_>>() {
        server.enforce_soft_output_limit(client);
        note_progress(server, client);
        if has_timed_out(server, client) {
            log::debug!("Closing {}: it is idle", server.identify(client));
            server.kill_client(client);
        }
    }
}

/// A client that is working through a long reply, or sending a long request, is active.
fn note_progress(server: &mut Server, id: ClientId) {
    let client = &mut server.clients[id];
    let Some(connection) = client.connection else {
        return;
    };
    let unsent = server.connections.unsent(connection);
    let unconsumed = server.connections.unconsumed(connection);
    let has_read = unsent < mem::replace(&mut client.unsent_at_last_look, unsent);
    let has_sent = unconsumed > mem::replace(&mut client.unconsumed_at_last_look, unconsumed);
    if has_read || has_sent {
        client.active_at = server.keyspace.now;
    }
}

/// A client that waits for a key, a message, commands to monitor or the end of a pause is not idle.
/// A link between servers has a timeout of its own.
fn has_timed_out(server: &Server, id: ClientId) -> bool {
    let (client, timeout) = (&server.clients[id], server.config.timeout * 1000);
    let is_listening = client.is_subscribed || server.diagnostics.monitors.contains(&id);
    let is_idle = client.connection.is_some() && !client.is_waiting() && !is_listening;
    timeout > 0
        && is_idle
        && client.peer_class.is_none()
        && client.active_at < server.now() - timeout
}
