//! What a client's connection reports: bytes, their end, and its closing.
//!
//! `ae::net` does the reading, 16 KiB at a time into a pooled buffer that an idle client gives back.

use ae::net::{CloseReason, ConnectionId, Connections, Handler, Input};

use super::execute::{self, Executor};
use super::reply;
use crate::client::{self, ClientId};
use crate::hooks::{self, Step};
use crate::server::{Loop, Server};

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
        // Its own slow script, which a pause had held back, is turning the loop to let others be
        // answered. These bytes are delivered again afterwards.
        if self.clients[client].is_executing {
            return;
        }
        hooks::explain(self, || Step::Read(client, input.len()));
        let mut reply = reply::begin(self, client);
        execute::requests(Executor::new(el, self, client, &mut reply), input);
        client::enforce_input_limit(self, client, input.len());
        reply::end(self, client, reply);
    }

    fn on_drain(&mut self, _: &mut Loop, _: ConnectionId) {
        hooks::output_drained(self);
    }

    /// The replies so far are still sent. A blocked client stops waiting, and so takes nothing.
    fn on_eof(&mut self, _: &mut Loop, connection: ConnectionId) {
        if let Some(&client) = self.connections.main.data(connection) {
            client::close(self, client);
        }
    }

    fn on_close(&mut self, _: &mut Loop, _: ConnectionId, client: ClientId, reason: CloseReason) {
        client::disconnected(self, client, &reason);
    }
}
