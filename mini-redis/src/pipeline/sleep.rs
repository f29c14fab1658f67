//! The hooks on either side of the loop's sleep.

use std::mem;
use std::time::{Duration, Instant};

use ae::Next;

use super::{Loop, cron, durability, look_ahead, resume};
use crate::state::{ClientId, Request, Server};

/// The work that is done once for all the clients of an iteration.
pub fn before(el: &mut Loop, server: &mut Server) {
    resume::postponed_requests(el, server);
    if server.is_expiry_behind {
        // In proportion to the commands' time, so that it keeps up with a flood of new keys.
        let budget = server.woke_at.elapsed() / 2;
        cron::expire_keys(
            el,
            server,
            budget.clamp(Duration::from_millis(1), Duration::from_millis(25)),
        );
    }
    server.work_off_memory();
    server.broadcast_invalidations();
    // Writes the log and then the replies, and removes the clients that have closed.
    durability::flush(el, server);
    carry_out_requests(el, server);
    free_garbage(el, server);
    let is_behind = server.memory.is_behind() || server.is_expiry_behind;
    el.set_dont_wait(is_behind || server.connections.delegated.awaits_flush());
}

pub fn after(el: &mut Loop, server: &mut Server) {
    if server.stats.event_loop.is_none() {
        el.start_stats();
    }
    server.stats.event_loop = el.stats().cloned();
    server.woke_at = Instant::now();
    server.update_clock();
    look_ahead::across_clients(el, server);
}

pub fn carry_out_requests(el: &mut Loop, server: &mut Server) {
    while let Some(request) = server.requests.pop() {
        match request {
            Request::StartTimeout {
                client,
                ticket,
                after,
            } => start_timeout(el, server, client, ticket, after),
            Request::TimePause => resume::time_pause(el, server),
            Request::ShutDown(how) => _ = server.try_to_stop(how),
            Request::Stop => el.stop(),
            Request::CancelTimer(timer) => _ = el.delete_time_event(timer),
        }
    }
}

fn start_timeout(
    el: &mut Loop,
    server: &mut Server,
    client: ClientId,
    ticket: u64,
    after: Duration,
) {
    // The wait may have ended since the request, or may end in the iteration that the timer fires in.
    let is_current = move |server: &Server| {
        let blocked = server
            .clients
            .get(client)
            .and_then(|client| client.blocked.as_ref());
        blocked.is_some_and(|blocked| blocked.ticket == ticket)
    };
    if is_current(server)
        && let Some(blocked) = &mut server.clients[client].blocked
    {
        blocked.timer = Some(el.create_time_event(after, move |_, server, _| {
            if is_current(server) {
                server.time_out(client);
            }
            Next::Stop
        }));
    }
}

fn free_garbage(el: &mut Loop, server: &mut Server) {
    if server.keyspace.garbage.is_empty() {
        return;
    }
    let garbage = mem::take(&mut server.keyspace.garbage);
    if let Err(error) = server
        .janitor
        .spawn(el, move || drop(garbage), |_, _, ()| {})
    {
        log::warn!("Freed large values in the foreground: {error}");
    }
}
