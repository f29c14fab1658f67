//! The clients' connections, whichever table or thread serves them.
//!
//! The methods mean what those of `ae::net::Connections` do. A connection of the main thread is in
//! such a table, and one that is delegated to an I/O thread gets the same calls as orders.

use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::Arc;

use ae::net::{self, Address};

use super::ClientId;
use crate::features::io_threads::{Delegated, Order};
use crate::server::Loop;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConnectionId {
    Main(net::ConnectionId),
    Outgoing(net::ConnectionId),
    Delegated(ClientId),
}

/// A master sends the writes of all its clients, so it needs more than one client's share of an iteration.
const MASTER_READ_SIZE: usize = 1 << 20;

pub struct Connections {
    /// Those that were accepted. `pipeline/read.rs` has their callbacks.
    pub main: net::Connections<ClientId>,
    /// The one that the server opens to its master, which is a protocol of its own.
    pub outgoing: net::Connections<ClientId>,
    pub delegated: Delegated,
}

impl Default for Connections {
    fn default() -> Self {
        let mut outgoing = net::Connections::new();
        outgoing.set_read_size(MASTER_READ_SIZE);
        Self {
            main: net::Connections::new(),
            outgoing,
            delegated: Delegated::default(),
        }
    }
}

impl Connections {
    /// Adds an accepted stream, on an I/O thread if there are any.
    pub fn add(
        &mut self,
        el: &mut Loop,
        stream: net::Stream,
        client: ClientId,
    ) -> io::Result<ConnectionId> {
        if self.delegated.has_threads() {
            self.delegated.add(client, stream);
            return Ok(ConnectionId::Delegated(client));
        }
        let id = self.main.add(el, stream, client)?;
        self.main.set_barrier(id, true);
        Ok(ConnectionId::Main(id))
    }

    #[inline]
    pub fn write(&mut self, id: ConnectionId, bytes: &[u8]) {
        match id {
            ConnectionId::Main(id) => self.main.write(id, bytes),
            ConnectionId::Outgoing(id) => self.outgoing.write(id, bytes),
            ConnectionId::Delegated(id) => self.delegated.write(id, bytes),
        }
    }

    pub fn write_owned(&mut self, id: ConnectionId, bytes: Vec<u8>) {
        match id {
            ConnectionId::Main(id) => self.main.write_owned(id, bytes),
            ConnectionId::Outgoing(id) => self.outgoing.write_owned(id, bytes),
            ConnectionId::Delegated(id) => self.delegated.write_shared(id, Arc::new(bytes)),
        }
    }

    pub fn write_shared(&mut self, id: ConnectionId, bytes: Arc<Vec<u8>>) {
        match id {
            ConnectionId::Main(id) => self.main.write_shared(id, bytes),
            ConnectionId::Outgoing(id) => self.outgoing.write_shared(id, bytes),
            ConnectionId::Delegated(id) => self.delegated.write_shared(id, bytes),
        }
    }

    pub fn close(&mut self, id: ConnectionId) {
        match id {
            ConnectionId::Main(id) => self.main.close(id),
            ConnectionId::Outgoing(id) => self.outgoing.close(id),
            ConnectionId::Delegated(id) => self.delegated.close(id),
        }
    }

    pub fn abort(&mut self, id: ConnectionId) {
        match id {
            ConnectionId::Main(id) => self.main.abort(id),
            ConnectionId::Outgoing(id) => self.outgoing.abort(id),
            ConnectionId::Delegated(id) => self.delegated.end(id, net::CloseReason::Aborted),
        }
    }

    pub fn redeliver(&mut self, id: ConnectionId) {
        match id {
            ConnectionId::Main(id) => self.main.redeliver(id),
            ConnectionId::Outgoing(id) => self.outgoing.redeliver(id),
            ConnectionId::Delegated(id) => self.delegated.redeliver(id),
        }
    }

    pub fn notify_when_drained(&mut self, id: ConnectionId) {
        match id {
            ConnectionId::Main(id) => self.main.notify_when_drained(id),
            ConnectionId::Outgoing(id) => self.outgoing.notify_when_drained(id),
            ConnectionId::Delegated(id) => self.delegated.order(id, Order::NotifyWhenDrained),
        }
    }

    pub fn exempt_from_write_cap(&mut self, id: ConnectionId) {
        match id {
            ConnectionId::Main(id) => self.main.set_write_cap_exempt(id, true),
            ConnectionId::Outgoing(id) => self.outgoing.set_write_cap_exempt(id, true),
            ConnectionId::Delegated(id) => self.delegated.order(id, Order::ExemptFromWriteCap),
        }
    }

    pub fn hold_output(&mut self, id: ConnectionId) {
        match id {
            ConnectionId::Main(id) => self.main.hold_output(id),
            ConnectionId::Outgoing(id) => self.outgoing.hold_output(id),
            ConnectionId::Delegated(id) => self.delegated.set_held(id, true),
        }
    }

    pub fn release_output(&mut self, id: ConnectionId) {
        match id {
            ConnectionId::Main(id) => self.main.release_output(id),
            ConnectionId::Outgoing(id) => self.outgoing.release_output(id),
            ConnectionId::Delegated(id) => self.delegated.set_held(id, false),
        }
    }

    pub fn is_output_held(&self, id: ConnectionId) -> bool {
        match id {
            ConnectionId::Main(id) => self.main.is_output_held(id),
            ConnectionId::Outgoing(id) => self.outgoing.is_output_held(id),
            ConnectionId::Delegated(id) => self.delegated.is_output_held(id),
        }
    }

    /// An I/O thread parses, so it also has to know whether the client has logged in.
    pub fn set_limits(&mut self, id: ConnectionId, output_limit: usize, is_unauthenticated: bool) {
        match id {
            ConnectionId::Main(id) => self.main.set_output_limit(id, output_limit),
            ConnectionId::Outgoing(id) => self.outgoing.set_output_limit(id, output_limit),
            ConnectionId::Delegated(id) => {
                self.delegated
                    .set_limits(id, output_limit, is_unauthenticated)
            }
        }
    }

    pub fn set_input_limits(&mut self, longest_argument: usize, unconsumed: usize) {
        self.main.set_input_limit(unconsumed);
        self.outgoing.set_input_limit(unconsumed);
        self.delegated
            .settings()
            .set_input_limits(longest_argument, unconsumed);
    }

    pub fn set_write_cap(&mut self, bytes: Option<usize>) {
        self.main.set_write_cap(bytes);
        self.delegated.settings().set_write_cap(bytes);
    }

    /// Leaves at most `most` sockets lingering, on all threads together.
    pub fn trim_lingering<S>(&mut self, el: &mut ae::EventLoop<S>, most: usize) {
        self.main.trim_lingering(el, most);
        self.delegated.trim_lingering(most);
    }

    pub fn trim_buffers(&mut self) {
        self.main.trim_buffers();
        self.outgoing.trim_buffers();
        self.delegated.trim_buffers();
    }

    pub fn len(&self) -> usize {
        self.main.len() + self.outgoing.len() + self.delegated.len()
    }

    #[inline]
    pub fn is_open(&self, id: ConnectionId) -> bool {
        match id {
            ConnectionId::Main(id) => self.main.is_open(id),
            ConnectionId::Outgoing(id) => self.outgoing.is_open(id),
            ConnectionId::Delegated(id) => self.delegated.is_open(id),
        }
    }

    pub fn unsent(&self, id: ConnectionId) -> usize {
        match id {
            ConnectionId::Main(id) => self.main.unsent(id),
            ConnectionId::Outgoing(id) => self.outgoing.unsent(id),
            ConnectionId::Delegated(id) => self.delegated.unsent(id),
        }
    }

    pub fn unconsumed(&self, id: ConnectionId) -> usize {
        match id {
            ConnectionId::Main(id) => self.main.unconsumed(id),
            ConnectionId::Outgoing(id) => self.outgoing.unconsumed(id),
            ConnectionId::Delegated(id) => self.delegated.unconsumed(id),
        }
    }

    pub fn peer_addr(&self, id: ConnectionId) -> Option<Address> {
        match id {
            ConnectionId::Main(id) => self.main.stream(id)?.peer_addr().ok(),
            ConnectionId::Outgoing(id) => self.outgoing.stream(id)?.peer_addr().ok(),
            ConnectionId::Delegated(id) => self.delegated.socket(id)?.peer.clone(),
        }
    }

    pub fn local_addr(&self, id: ConnectionId) -> Option<Address> {
        match id {
            ConnectionId::Main(id) => self.main.stream(id)?.local_addr().ok(),
            ConnectionId::Outgoing(id) => self.outgoing.stream(id)?.local_addr().ok(),
            ConnectionId::Delegated(id) => self.delegated.socket(id)?.local.clone(),
        }
    }

    pub fn fd(&self, id: ConnectionId) -> Option<RawFd> {
        match id {
            ConnectionId::Main(id) => Some(self.main.stream(id)?.as_raw_fd()),
            ConnectionId::Outgoing(id) => Some(self.outgoing.stream(id)?.as_raw_fd()),
            ConnectionId::Delegated(id) => Some(self.delegated.socket(id)?.fd),
        }
    }

    /// The main thread is number 0.
    pub fn thread_number(&self, id: ConnectionId) -> usize {
        match id {
            ConnectionId::Main(_) | ConnectionId::Outgoing(_) => 0,
            ConnectionId::Delegated(id) => self.delegated.thread_of(id).map_or(0, |it| it + 1),
        }
    }

    /// `None` for a connection that its I/O thread has not taken up yet.
    pub fn stats(&self, id: ConnectionId) -> Option<net::ConnectionStats> {
        match id {
            ConnectionId::Main(id) => self.main.stats(id),
            ConnectionId::Outgoing(id) => self.outgoing.stats(id),
            ConnectionId::Delegated(id) => self.delegated.stats(id),
        }
    }

    /// The bytes that the main thread has read, and has sent.
    pub fn main_thread_traffic(&self) -> (u64, u64) {
        (
            self.main.bytes_read() + self.outgoing.bytes_read(),
            self.main.bytes_written() + self.outgoing.bytes_written(),
        )
    }

    /// The main thread's client with this descriptor.
    pub fn client_on(&self, fd: RawFd) -> Option<ClientId> {
        let mut tables = [&self.main, &self.outgoing].into_iter();
        tables.find_map(|table| table.data(table.id_of_fd(fd)?).copied())
    }
}
