//! Queueing bytes for a client.

use std::sync::Arc;

use super::ClientId;
use super::closing::kill;
use crate::hooks;
use crate::resp::{Part, Reply};
use crate::server::Server;

/// From this size, handing a buffer over is cheaper than copying it.
const WORTH_MOVING: usize = 64 * 1024;

/// Moves replies to the client's connection. They leave before the loop sleeps.
pub fn queue_replies(server: &mut Server, client: ClientId, reply: &mut Reply) {
    if let Some(connection) = server.clients[client].connection
        && reply.copied_len() >= WORTH_MOVING
        && let Some(bytes) = reply.take_bytes()
    {
        server.connections.write_owned(connection, bytes);
    }
    queue_copy(server, client, reply);
    reply.clear();
}

/// Sends a message that the client did not ask for, without splitting one of its replies.
pub fn push(server: &mut Server, id: ClientId, message: &Reply) {
    let client = &mut server.clients[id];
    if !client.is_executing {
        hooks::before_push(server, id);
        return queue_copy(server, id, message);
    }
    let held = client.held_pushes.get_or_insert_default();
    held.append(message);
    if held.is_overflowing() {
        held.clear();
        server.stats.output_limit_disconnections += 1;
        kill(server, id);
    }
}

fn queue_copy(server: &mut Server, client: ClientId, reply: &Reply) {
    let client = &mut server.clients[client];
    let Some(connection) = client.connection else {
        return;
    };
    reply.for_each_part(|part| match part {
        Part::Copied(bytes) => server.connections.write(connection, bytes),
        Part::Shared(bytes) => server
            .connections
            .write_shared(connection, Arc::clone(bytes)),
    });
    // The output limit may just have ended it.
    client.is_closing |= !server.connections.is_open(connection);
}
