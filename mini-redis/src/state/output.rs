//! Queueing bytes for a client, and closing it.

use std::sync::Arc;

use super::{ClientId, Server};
use crate::resp::{Part, Reply};

/// From this size, handing a buffer over is cheaper than copying it.
const WORTH_MOVING: usize = 64 * 1024;

/// The most unsent output that a client may have.
const OUTPUT_LIMIT: usize = 4 << 30;
/// Nothing that a subscriber does slows its messages down, so it gets less room.
const SUBSCRIBER_OUTPUT_LIMIT: usize = 32 << 20;

impl Server {
    /// Moves replies to the client's connection. They leave before the loop sleeps.
    pub fn queue_replies(&mut self, client: ClientId, reply: &mut Reply) {
        if let Some(connection) = self.clients[client].connection
            && reply.copied_len() >= WORTH_MOVING
            && let Some(bytes) = reply.take_bytes()
        {
            self.connections.write_owned(connection, bytes);
        }
        self.queue_copy(client, reply);
        reply.clear();
    }

    /// Sends a message that the client did not ask for, without splitting one of its replies.
    pub fn push(&mut self, id: ClientId, message: &Reply) {
        let client = &mut self.clients[id];
        if !client.is_executing {
            return self.queue_copy(id, message);
        }
        let held = client.held_pushes.get_or_insert_default();
        held.append(message);
        if held.is_overflowing() {
            held.clear();
            self.kill_client(id);
        }
    }

    fn queue_copy(&mut self, client: ClientId, reply: &Reply) {
        let client = &mut self.clients[client];
        let Some(connection) = client.connection else {
            return;
        };
        reply.for_each_part(|part| match part {
            Part::Copied(bytes) => self.connections.write(connection, bytes),
            Part::Shared(bytes) => self.connections.write_shared(connection, Arc::clone(bytes)),
        });
        // The output limit may just have ended it.
        client.is_closing |= !self.connections.is_open(connection);
    }

    /// Call it when a client arrives, and when it changes class.
    pub fn update_output_limit(&mut self, client: ClientId) {
        let client = &self.clients[client];
        if let Some(connection) = client.connection {
            let limit = if client.is_subscribed {
                SUBSCRIBER_OUTPUT_LIMIT
            } else {
                OUTPUT_LIMIT
            };
            self.connections.set_output_limit(connection, limit);
        }
    }

    /// Closes a client once its replies so far are sent. It is removed before a later sleep.
    pub fn close_client(&mut self, id: ClientId) {
        self.stop_waiting(id);
        let client = &mut self.clients[id];
        client.is_closing = true;
        if let Some(connection) = client.connection.filter(|_| !client.is_executing) {
            self.connections.close(connection);
        }
    }

    /// Closes a client and drops its unsent replies. It is removed before the next sleep.
    pub fn kill_client(&mut self, id: ClientId) {
        self.close_client(id);
        if let Some(connection) = self.clients[id].connection {
            self.connections.abort(connection);
        }
    }
}
