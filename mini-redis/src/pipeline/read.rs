//! What a client's connection reports: bytes, their end, and its closing.
//!
//! `ae::net` does the reading, 16 KiB at a time into a pooled buffer that an idle client gives back.

use std::io::ErrorKind;

use ae::net::{CloseReason, ConnectionId, Connections, Handler, Input};

use super::{Loop, execute, link, reply};
use crate::state::{Class, ClientId, Server};
use crate::throttle::warn_sparingly;

/// What a client that has not logged in may send ahead, while a pause holds its AUTH.
pub const STRANGER_INPUT_LIMIT: usize = 1 << 20;

impl Handler for Server {
    type Data = ClientId;

    #[inline]
    fn connections(&mut self) -> &mut Connections<ClientId> {
        &mut self.connections.main
    }

    fn on_data(&mut self, el: &mut Loop, connection: ConnectionId, input: &mut Input) {
        let Some(&client) = self.connections.main.data(connection) else {
            return;
        };
        if self.clients[client].peer_class == Some(Class::Master) {
            return link::on_data(el, self, client, input);
        }
        // A command that a pause held back is turning the loop. It has the rest redelivered.
        if self.clients[client].is_executing {
            return;
        }
        let mut reply = reply::begin(self, client);
        execute::requests(self, client, input, &mut reply, el);
        limit_held_bytes(self, client, input.len());
        reply::end(self, client, reply);
    }

    /// The one connection that the server itself opens is to its master.
    fn on_connect(&mut self, _: &mut Loop, connection: ConnectionId) {
        if let Some(&master) = self.connections.main.data(connection) {
            link::on_connect(self, master);
        }
    }

    /// A replica has room for more, which leaves with the next flush.
    fn on_drain(&mut self, _: &mut Loop, _: ConnectionId) {
        self.feed_replicas();
    }

    /// The replies so far are still sent. A blocked client stops waiting, and so takes nothing.
    fn on_eof(&mut self, _: &mut Loop, connection: ConnectionId) {
        if let Some(&client) = self.connections.main.data(connection) {
            self.close_client(client);
        }
    }

    fn on_close(&mut self, _: &mut Loop, _: ConnectionId, id: ClientId, reason: CloseReason) {
        closed(self, id, &reason);
    }
}

/// Closes a client that makes the server hold too much, with `unconsumed` bytes of input on top.
#[inline]
pub fn limit_held_bytes(server: &mut Server, client: ClientId, unconsumed: usize) {
    let most_held = match server.clients[client].login.is_stranger() {
        true => STRANGER_INPUT_LIMIT,
        false => server.config.client_query_buffer_limit,
    };
    if unconsumed + server.held_bytes(client) > most_held {
        note_closing(server, client, &CloseReason::InputLimit);
        server.kill_client(client);
    }
}

/// The client's connection has gone.
pub fn closed(server: &mut Server, id: ClientId, reason: &CloseReason) {
    note_closing(server, id, reason);
    link::on_close(server, id, reason);
    let client = &mut server.clients[id];
    (client.connection, client.is_closing) = (None, true);
    // If a command of its own is turning the loop, `reply::end` removes it afterwards.
    if !client.is_executing {
        server.remove_client(id);
    }
}

fn note_closing(server: &mut Server, client: ClientId, reason: &CloseReason) {
    match reason {
        CloseReason::InputLimit => server.stats.input_limit_disconnections += 1,
        CloseReason::OutputLimit => server.stats.output_limit_disconnections += 1,
        // TLS has refused it, and the client may not be able to say why.
        CloseReason::Error(error) if error.kind() == ErrorKind::InvalidData => {
            return warn_sparingly!("Refused client {}: {reason}", client.number);
        }
        _ => return log::debug!("Closed client {}: {reason}", client.number),
    }
    warn_sparingly!("Closed client {}: {reason}", client.number);
}
