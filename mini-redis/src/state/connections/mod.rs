//! The clients' connections, whichever thread serves them.
//!
//! The methods mean what those of `ae::net::Connections` do. A connection of the main thread is in
//! such a table, and one that is `delegated` to an I/O thread gets the same calls as `orders`.

mod delegated;
pub mod orders;
pub mod reports;

use std::os::fd::{AsRawFd, RawFd};
use std::sync::Arc;

use ae::net::{self, Address};

use super::ClientId;
pub use delegated::{Delegated, IoThread};
use orders::Order;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConnectionId {
    Main(net::ConnectionId),
    Delegated(ClientId),
}

#[derive(Default)]
pub struct Connections {
    pub main: net::Connections<ClientId>,
    pub delegated: Delegated,
}

impl Connections {
    #[inline]
    pub fn write(&mut self, id: ConnectionId, bytes: &[u8]) {
        match id {
            ConnectionId::Main(id) => self.main.write(id, bytes),
            ConnectionId::Delegated(id) => self.delegated.write(id, bytes),
        }
    }

    pub fn write_owned(&mut self, id: ConnectionId, bytes: Vec<u8>) {
        match id {
            ConnectionId::Main(id) => self.main.write_owned(id, bytes),
            ConnectionId::Delegated(id) => self.delegated.write_shared(id, Arc::new(bytes)),
        }
    }

    pub fn write_shared(&mut self, id: ConnectionId, bytes: Arc<Vec<u8>>) {
        match id {
            ConnectionId::Main(id) => self.main.write_shared(id, bytes),
            ConnectionId::Delegated(id) => self.delegated.write_shared(id, bytes),
        }
    }

    pub fn close(&mut self, id: ConnectionId) {
        match id {
            ConnectionId::Main(id) => self.main.close(id),
            ConnectionId::Delegated(id) => self.delegated.close(id),
        }
    }

    pub fn abort(&mut self, id: ConnectionId) {
        match id {
            ConnectionId::Main(id) => self.main.abort(id),
            ConnectionId::Delegated(id) => self.delegated.end(id, net::CloseReason::Aborted),
        }
    }

    pub fn redeliver(&mut self, id: ConnectionId) {
        match id {
            ConnectionId::Main(id) => self.main.redeliver(id),
            ConnectionId::Delegated(id) => self.delegated.redeliver(id),
        }
    }

    pub fn notify_when_drained(&mut self, id: ConnectionId) {
        match id {
            ConnectionId::Main(id) => self.main.notify_when_drained(id),
            ConnectionId::Delegated(id) => self.delegated.order(id, Order::NotifyWhenDrained),
        }
    }

    pub fn exempt_from_write_cap(&mut self, id: ConnectionId) {
        match id {
            ConnectionId::Main(id) => self.main.set_write_cap_exempt(id, true),
            ConnectionId::Delegated(id) => self.delegated.order(id, Order::ExemptFromWriteCap),
        }
    }

    pub fn hold_output(&mut self, id: ConnectionId) {
        match id {
            ConnectionId::Main(id) => self.main.hold_output(id),
            ConnectionId::Delegated(id) => self.delegated.set_held(id, true),
        }
    }

    pub fn release_output(&mut self, id: ConnectionId) {
        match id {
            ConnectionId::Main(id) => self.main.release_output(id),
            ConnectionId::Delegated(id) => self.delegated.set_held(id, false),
        }
    }

    pub fn is_output_held(&self, id: ConnectionId) -> bool {
        match id {
            ConnectionId::Main(id) => self.main.is_output_held(id),
            ConnectionId::Delegated(id) => self.delegated.is_output_held(id),
        }
    }

    /// An I/O thread parses, so it also has to know whether the client has logged in.
    pub fn set_limits(&mut self, id: ConnectionId, output_limit: usize, is_stranger: bool) {
        match id {
            ConnectionId::Main(id) => self.main.set_output_limit(id, output_limit),
            ConnectionId::Delegated(id) => self.delegated.set_limits(id, output_limit, is_stranger),
        }
    }

    pub fn set_input_limits(&mut self, longest_argument: usize, unconsumed: usize) {
        self.main.set_input_limit(unconsumed);
        (self.delegated.settings).set_input_limits(longest_argument, unconsumed);
    }

    pub fn set_write_cap(&mut self, bytes: Option<usize>) {
        self.main.set_write_cap(bytes);
        self.delegated.settings.set_write_cap(bytes);
    }

    /// Leaves at most `most` sockets lingering, on all threads together.
    pub fn trim_lingering<S>(&mut self, el: &mut ae::EventLoop<S>, most: usize) {
        self.main.trim_lingering(el, most);
        self.delegated.trim_lingering(most);
    }

    pub fn trim_buffers(&mut self) {
        self.main.trim_buffers();
        self.delegated.trim_buffers();
    }

    pub fn len(&self) -> usize {
        self.main.len() + self.delegated.len()
    }

    #[inline]
    pub fn is_open(&self, id: ConnectionId) -> bool {
        match id {
            ConnectionId::Main(id) => self.main.is_open(id),
            ConnectionId::Delegated(id) => self.delegated.is_open(id),
        }
    }

    pub fn unsent(&self, id: ConnectionId) -> usize {
        match id {
            ConnectionId::Main(id) => self.main.unsent(id),
            ConnectionId::Delegated(id) => self.delegated.unsent(id),
        }
    }

    pub fn unconsumed(&self, id: ConnectionId) -> usize {
        match id {
            ConnectionId::Main(id) => self.main.unconsumed(id),
            ConnectionId::Delegated(id) => self.delegated.unconsumed(id),
        }
    }

    pub fn peer_addr(&self, id: ConnectionId) -> Option<Address> {
        match id {
            ConnectionId::Main(id) => self.main.stream(id)?.peer_addr().ok(),
            ConnectionId::Delegated(id) => self.delegated.socket(id)?.peer.clone(),
        }
    }

    pub fn local_addr(&self, id: ConnectionId) -> Option<Address> {
        match id {
            ConnectionId::Main(id) => self.main.stream(id)?.local_addr().ok(),
            ConnectionId::Delegated(id) => self.delegated.socket(id)?.local.clone(),
        }
    }

    pub fn fd(&self, id: ConnectionId) -> Option<RawFd> {
        match id {
            ConnectionId::Main(id) => Some(self.main.stream(id)?.as_raw_fd()),
            ConnectionId::Delegated(id) => Some(self.delegated.socket(id)?.fd),
        }
    }

    /// The main thread is number 0.
    pub fn thread_number(&self, id: ConnectionId) -> usize {
        match id {
            ConnectionId::Main(_) => 0,
            ConnectionId::Delegated(id) => self.delegated.thread_of(id).map_or(0, |it| it + 1),
        }
    }

    /// The bytes that have been read, and that have been sent.
    pub fn traffic(&self) -> (u64, u64) {
        let (read, written) = self.delegated.traffic();
        (
            read + self.main.bytes_read(),
            written + self.main.bytes_written(),
        )
    }
}
