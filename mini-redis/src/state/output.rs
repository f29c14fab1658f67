//! Queueing bytes for a client, and closing it.

use std::sync::Arc;

use super::{Class, ClientId, Server};
use crate::config::OutputLimit;
use crate::resp::{Part, Reply};
use crate::throttle::warn_sparingly;

/// From this size, handing a buffer over is cheaper than copying it.
const WORTH_MOVING: usize = 64 * 1024;

/// Stands in for a hard limit of 0, so that no client can take all memory.
const OUTPUT_CEILING: usize = 4 << 30;
/// For a client that has not logged in.
const STRANGER_OUTPUT_LIMIT: usize = 16 * 1024;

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
            if self.persistence.is_logging {
                self.hold_until_logged(id);
            }
            return self.queue_copy(id, message);
        }
        let held = client.held_pushes.get_or_insert_default();
        held.append(message);
        if held.is_overflowing() {
            held.clear();
            self.stats.output_limit_disconnections += 1;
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

    fn output_limit(&self, client: ClientId) -> OutputLimit {
        let limits = &self.config.client_output_buffer_limit;
        match self.clients[client].class() {
            Class::Normal | Class::Master => limits.normal,
            Class::PubSub => limits.pubsub,
            Class::Replica => limits.replica,
        }
    }

    pub(super) fn hard_output_limit(&self, client: ClientId) -> usize {
        match self.output_limit(client).hard {
            0 => OUTPUT_CEILING,
            hard => hard,
        }
    }

    /// What output limits are about.
    pub fn unsent_output(&self, id: ClientId) -> usize {
        let client = &self.clients[id];
        let queued = (client.connection).map_or(0, |found| self.connections.unsent(found));
        match client.class() {
            Class::Replica => self.unsent_stream(id, queued),
            _ => queued,
        }
    }

    /// Hands the hard limit to the connection. Call it when a client changes class or logs in.
    pub fn update_output_limit(&mut self, id: ClientId) {
        let client = &self.clients[id];
        if let Some(connection) = client.connection {
            let limit = match client.class() {
                _ if client.login.is_stranger() => STRANGER_OUTPUT_LIMIT,
                // Most of its output is in the backlog, so whoever feeds it checks the limit.
                Class::Replica => OUTPUT_CEILING,
                _ => self.hard_output_limit(id),
            };
            self.connections
                .set_limits(connection, limit, client.login.is_stranger());
        }
    }

    pub(super) fn update_output_limits(&mut self) {
        for client in Vec::from_iter(self.clients.iter().map(|(id, _)| id)) {
            self.update_output_limit(client);
        }
    }

    /// Call it once a second for each client.
    pub fn enforce_soft_output_limit(&mut self, id: ClientId) {
        let (limit, unsent) = (self.output_limit(id), self.unsent_output(id));
        let looks = &mut self.clients[id].looks_over_soft_limit;
        *looks = if limit.soft > 0 && unsent >= limit.soft {
            looks.saturating_add(1)
        } else {
            0
        };
        if *looks > limit.soft_seconds {
            warn_sparingly!(
                "Closing {}: too much unsent output for too long",
                self.identify(id)
            );
            self.stats.output_limit_disconnections += 1;
            self.kill_client(id);
        }
    }

    /// Closes a client once its replies so far are sent. It is removed before a later sleep.
    pub fn close_client(&mut self, id: ClientId) {
        self.stop_waiting(id);
        self.take_postponed(id);
        let client = &mut self.clients[id];
        client.is_closing = true;
        if let Some(connection) = client.connection.filter(|_| !client.is_executing) {
            self.connections.close(connection);
        }
    }

    /// Closes a client on a command's orders. If that is its own command, it gets the reply.
    pub fn dismiss_client(&mut self, id: ClientId) {
        if self.clients[id].is_executing {
            self.close_client(id);
        } else {
            self.kill_client(id);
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
