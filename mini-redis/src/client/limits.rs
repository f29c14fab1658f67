//! The limits on what one client can make the server hold, and for how long.

use std::mem;

use ae::net::CloseReason;

use super::address::identify;
use super::closing::{kill, note_closing};
use super::{Class, Client, ClientId};
use crate::config::OutputLimit;
use crate::hooks;
use crate::server::Server;
use crate::throttle::warn_sparingly;

/// What an unauthenticated client may send ahead, while a pause holds its AUTH.
pub const UNAUTHENTICATED_INPUT_LIMIT: usize = 1 << 20;
/// Stands in for a hard limit of 0, so that no client can take all memory.
const OUTPUT_CEILING: usize = 4 << 30;

/// For a client that has not logged in.
const UNAUTHENTICATED_OUTPUT_LIMIT: usize = 16 * 1024;

/// What a client makes the server hold between requests, which `client-query-buffer-limit` bounds.
#[inline]
pub fn held_bytes(server: &Server, id: ClientId) -> usize {
    let client = &server.clients[id];
    let queued = client.transaction.as_ref().map_or(0, |it| it.footprint);
    client.request_bytes() + queued + hooks::held_input(server, id)
}

/// All the memory that is taken for a client.
pub fn footprint(server: &Server, id: ClientId) -> usize {
    let connections = &server.connections;
    let input = server.clients[id].connection.map_or(0, |it| {
        connections.unconsumed(it) + connections.stats(it).map_or(0, |stats| stats.spare_input)
    });
    size_of::<Client>() + held_bytes(server, id) + input + unsent_output(server, id)
}

/// Closes a client that makes the server hold too much, with `unconsumed` bytes of input on top.
#[inline]
pub fn enforce_input_limit(server: &mut Server, client: ClientId, unconsumed: usize) {
    let most_held = match server.clients[client].login.is_unauthenticated() {
        true => UNAUTHENTICATED_INPUT_LIMIT,
        false => server.config.client_query_buffer_limit,
    };
    if unconsumed + held_bytes(server, client) > most_held {
        note_closing(server, client, &CloseReason::InputLimit);
        kill(server, client);
    }
}

fn output_limit(server: &Server, client: ClientId) -> OutputLimit {
    let limits = &server.config.client_output_buffer_limit;
    match server.clients[client].class() {
        Class::Normal | Class::Master => limits.normal,
        Class::PubSub => limits.pubsub,
        Class::Replica => limits.replica,
    }
}

pub fn hard_output_limit(server: &Server, client: ClientId) -> usize {
    match output_limit(server, client).hard {
        0 => OUTPUT_CEILING,
        hard => hard,
    }
}

/// What output limits are about.
pub fn unsent_output(server: &Server, id: ClientId) -> usize {
    let client = &server.clients[id];
    let queued = client
        .connection
        .map_or(0, |found| server.connections.unsent(found));
    match client.class() {
        Class::Replica => hooks::unsent_output(server, id, queued),
        _ => queued,
    }
}

/// Hands the hard limit to the connection. Call it when a client changes class or logs in.
pub fn update_output_limit(server: &mut Server, id: ClientId) {
    let client = &server.clients[id];
    if let Some(connection) = client.connection {
        let limit = match client.class() {
            _ if client.login.is_unauthenticated() => UNAUTHENTICATED_OUTPUT_LIMIT,
            // Most of its output is in the backlog, so whoever feeds it checks the limit.
            Class::Replica => OUTPUT_CEILING,
            _ => hard_output_limit(server, id),
        };
        server
            .connections
            .set_limits(connection, limit, client.login.is_unauthenticated());
    }
}

pub fn update_output_limits(server: &mut Server) {
    for client in Vec::from_iter(server.clients.iter().map(|(id, _)| id)) {
        update_output_limit(server, client);
    }
}

/// Call it once a second for each client.
pub fn enforce_soft_output_limit(server: &mut Server, id: ClientId) {
    let (limit, unsent) = (output_limit(server, id), unsent_output(server, id));
    let looks = &mut server.clients[id].looks_over_soft_limit;
    *looks = if limit.soft > 0 && unsent >= limit.soft {
        looks.saturating_add(1)
    } else {
        0
    };
    if *looks > limit.soft_seconds {
        warn_sparingly!(
            "Closing {}: too much unsent output for too long",
            identify(server, id)
        );
        server.stats.output_limit_disconnections += 1;
        kill(server, id);
    }
}

/// Closes a client that has been idle for `timeout`. Call it once a second for each.
pub fn enforce_timeout(server: &mut Server, id: ClientId) {
    note_progress(server, id);
    if has_timed_out(server, id) {
        log::debug!("Closing {}: it is idle", identify(server, id));
        kill(server, id);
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
    let is_listening = client.is_subscribed || client.is_monitor;
    let is_idle = client.connection.is_some() && !client.is_waiting() && !is_listening;
    timeout > 0
        && is_idle
        && client.peer_class.is_none()
        && client.active_at < server.now() - timeout
}

/// The bytes of input and of output that each client has waiting.
pub fn buffers(server: &Server) -> impl Iterator<Item = (usize, usize)> {
    let connections = &server.connections;
    server.clients.iter().filter_map(|(_, client)| {
        let input = connections.unconsumed(client.connection?) + client.request_bytes();
        Some((input, connections.unsent(client.connection?)))
    })
}
