//! Housekeeping, `hz` times a second. Each job has a time budget, so that no client waits for it.

use std::time::Duration;

use ae::Next;

use crate::client;
use crate::hooks;
use crate::server::{Loop, Server};

pub fn start(el: &mut Loop) {
    let mut tick = 0;
    el.create_time_event(Duration::ZERO, move |el, server: &mut Server, _| {
        let hz = server.config.hz;
        tick = (tick + 1) % hz;
        let is_second = tick == 0;
        server.update_clock();
        hooks::cron(el, server, is_second);
        check_clients(server, tick);
        server.sample_rates();
        if is_second {
            // The room that a burst needed is given back.
            server.connections.trim_buffers();
            server.spare_reply.shrink();
            server.journal.shrink();
        }
        Next::After(Duration::from_secs(1) / hz)
    });
}

/// Looks at a share of the clients, so that each is looked at once a second.
fn check_clients(server: &mut Server, tick: u32) {
    let share = server
        .clients
        .share(tick as usize, server.config.hz as usize);
    for client in share.collect::<Vec<_>>() {
        client::enforce_soft_output_limit(server, client);
        client::enforce_timeout(server, client);
    }
}
