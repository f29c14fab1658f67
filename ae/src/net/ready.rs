//! What happens when a connection's socket is ready.

use std::sync::Arc;
use std::{io, mem};

use super::connection::Phase;
use super::socket::{Socket, is_transient};
use super::{CloseReason, ConnectionId, Connections, Input, Protocol};
use crate::{EventLoop, Interest};

/// What a ready socket had for the protocol.
pub(super) enum Arrival {
    Nothing,
    Data(Input),
    Eof,
    Opened {
        is_tls: bool,
        has_connected: bool,
    },
    /// The protocol's table is not the one that holds the connection.
    Stray,
}

/// The file callback of every connection.
pub(super) fn serve<S>(
    protocol: &impl Protocol<S>,
    el: &mut EventLoop<S>,
    state: &mut S,
    id: ConnectionId,
    socket: &Arc<Socket>,
    ready: Interest,
) {
    let arrival = protocol.connections(state).take_arrival(el, id, ready);
    // The guard puts the input back, and settles the connection, after a panic too.
    let mut serving = scopeguard::guard((el, state, arrival), |(el, state, arrival)| {
        let mut table = protocol.connections(state);
        if let Arrival::Data(input) = arrival {
            table.keep_input(id, input);
        }
        table.settle(el, id);
    });
    let (el, state, arrival) = &mut *serving;
    match *arrival {
        Arrival::Nothing => {}
        Arrival::Data(ref mut input) => protocol.on_data(el, state, id, input),
        Arrival::Eof => protocol.on_eof(el, state, id),
        Arrival::Opened {
            is_tls,
            has_connected,
        } => {
            if is_tls {
                protocol.on_handshake(el, state, id);
            }
            if has_connected && protocol.connections(state).is_open(id) {
                protocol.on_connect(el, state, id);
            }
        }
        Arrival::Stray => reject_stray(el, socket),
    }
}

/// Left on the loop, the socket would stay ready for ever.
#[cold]
fn reject_stray<S>(el: &mut EventLoop<S>, socket: &Arc<Socket>) {
    el.delete_file_event(socket, Interest::BOTH);
    let table_was_dropped = Arc::strong_count(socket) == 1;
    assert!(
        table_was_dropped,
        "a connection was added to a table that `connections` does not return; a second table needs \
         an `ae::net::Protocol` of its own, and that protocol's `add`"
    );
}

impl<T> Connections<T> {
    fn take_arrival<S>(
        &mut self,
        el: &mut EventLoop<S>,
        id: ConnectionId,
        ready: Interest,
    ) -> Arrival {
        let Some(slot) = self.slots.get_mut(id) else {
            return Arrival::Stray;
        };
        if slot.connection.stream.is_opening() {
            return self.continue_opening(el, id);
        }
        // Writing first keeps the barrier's order, and frees buffers before the read fills more.
        if ready.is_writable() {
            self.traffic
                .note_sent(slot.connection.send(self.write_cap, &mut self.pool));
        }
        if !ready.is_readable() {
            return Arrival::Nothing;
        }
        // A broken connection that gets to read has been resumed, so its next pause counts afresh.
        if !slot.connection.paused {
            slot.stop_timer(el);
        }
        self.read(id)
    }

    fn read(&mut self, id: ConnectionId) -> Arrival {
        let slot = &mut self.slots[id.slot];
        if matches!(slot.connection.phase, Phase::Closing) {
            slot.connection.discard_input();
        }
        if !slot.takes_input() {
            return Arrival::Nothing;
        }
        let connection = &mut slot.connection;
        let Some(mut input) = connection.input.take() else {
            return Arrival::Nothing;
        };

        // A redelivery does not read, so the handler sees all input before it hears of the end.
        if mem::take(&mut connection.wants_redelivery) && !input.is_empty() {
            input.need(0);
            return Arrival::Data(input);
        }
        let mut arrival = Arrival::Nothing;
        let stream = &mut connection.stream;
        if !connection.at_eof {
            match input.fill(&mut self.pool, self.read_size, |buffer, most| {
                stream.read(buffer, most)
            }) {
                Ok(0) => (connection.at_eof, arrival) = (true, Arrival::Eof),
                Ok(read) => {
                    self.traffic.note_read(read);
                    connection.traffic.note_read(read);
                    if let Phase::Broken(breakage) = &mut connection.phase {
                        breakage.unconsumed_at_resume = None;
                    }
                    // One read may bring the whole of a message that is far above the limit.
                    if input.needed() <= self.input_limit && input.satisfies_need() {
                        return Arrival::Data(input);
                    }
                }
                Err(error) if is_transient(&error) => {}
                Err(error) => connection.end(CloseReason::Error(error)),
            }
        }
        self.keep_input(id, input);
        arrival
    }

    fn keep_input(&mut self, id: ConnectionId, mut input: Input) {
        let Some(slot) = self.slots.get_mut(id) else {
            return;
        };
        let connection = &mut slot.connection;
        if connection.is_open() && input.len() > self.input_limit {
            connection.end(CloseReason::InputLimit);
        }
        if !input.is_empty() && connection.stream.is_handshaking() {
            // These plain bytes would be delivered after the handshake, as if they had been encrypted.
            let cause = "TLS was started from on_data with another input than its own";
            connection.end(CloseReason::Error(io::Error::other(cause)));
        }
        if !connection.is_open() {
            input.consume(input.len());
        }
        connection.wants_redelivery &= !input.is_empty();
        input.release_spare(&mut self.pool);
        connection.input = Some(input);
    }

    /// Brings the interest up to date, and leaves anything that ends the connection to a flush.
    fn settle<S>(&mut self, el: &mut EventLoop<S>, id: ConnectionId) {
        let Some(slot) = self.slots.get_mut(id) else {
            return;
        };
        slot.connection.settle(el);
        if slot.notice().is_some() {
            slot.enqueue(&mut self.pending);
        }
    }
}
