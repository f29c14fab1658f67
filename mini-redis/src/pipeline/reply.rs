//! Collecting a client's replies while its commands run.
//!
//! Commands write into one buffer that all clients share in turn, so it is always in the cache. Its
//! contents are then queued on the connection, and written before the loop sleeps.

use std::mem;

use crate::resp::Reply;
use crate::state::{ClientId, Server};

/// Queueing this much at a time lets the output limit stop a client in mid-pipeline.
const HAND_OVER_AT: usize = 16 * 1024;

pub fn begin(server: &mut Server, client: ClientId) -> Reply {
    let client = &mut server.clients[client];
    client.is_executing = true;
    client.active_at = server.keyspace.now;
    let mut reply = mem::take(&mut server.spare_reply);
    reply.protocol = client.protocol;
    reply
}

#[inline]
pub fn after_command(server: &mut Server, client: ClientId, reply: &mut Reply) {
    if let Some(pushes) = server.clients[client].held_pushes.take() {
        reply.append(&pushes);
    }
    if reply.len() >= HAND_OVER_AT {
        server.queue_replies(client, reply);
    }
}

pub fn end(server: &mut Server, id: ClientId, mut reply: Reply) {
    server.queue_replies(id, &mut reply);
    server.spare_reply = reply;
    let client = &mut server.clients[id];
    client.is_executing = false;
    if client.connection.is_none() {
        server.remove_client(id);
    } else if client.is_closing {
        server.close_client(id);
    }
}
