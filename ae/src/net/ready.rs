//! What happens when a connection's socket is ready.

use std::mem;

use super::connection::Phase;
use super::socket::is_transient;
use super::{CloseReason, ConnectionId, Connections, Handler, Input};
use crate::{EventLoop, Interest};

/// What one read found for the handler.
enum Arrival {
    Nothing,
    Data(Input),
    Eof,
}

/// The file callback of every connection.
pub(super) fn serve<S: Handler>(
    el: &mut EventLoop<S>,
    state: &mut S,
    id: ConnectionId,
    ready: Interest,
) {
    // The guard settles the connection after a panic too.
    let mut serving = scopeguard::guard((el, state), |(el, state)| {
        state.connections().settle(el, id);
    });
    let (el, state) = &mut *serving;
    if state.connections().is_opening(id) {
        if state.connections().continue_opening(el, id) {
            state.on_connect(el, id);
        }
        return;
    }
    // Writing first keeps the barrier's order, and frees buffers before the read fills more.
    if ready.is_writable() {
        state.connections().resume_output(id);
    }
    if ready.is_readable() {
        match state.connections().read(id) {
            Arrival::Nothing => {}
            Arrival::Data(input) => deliver(el, state, id, input),
            Arrival::Eof => state.on_eof(el, id),
        }
    }
}

fn deliver<S: Handler>(el: &mut EventLoop<S>, state: &mut S, id: ConnectionId, input: Input) {
    // The guard puts the input back after a panic too.
    let mut lent = scopeguard::guard((state, input), |(state, input)| {
        state.connections().keep_input(id, input);
    });
    let (state, input) = &mut *lent;
    state.on_data(el, id, input);
}

impl<T> Connections<T> {
    fn resume_output(&mut self, id: ConnectionId) {
        if let Some(slot) = self.slots.get_mut(id) {
            self.bytes_written += slot.connection.send(self.write_cap, &mut self.pool) as u64;
        }
    }

    fn read(&mut self, id: ConnectionId) -> Arrival {
        let Some(slot) = self.slots.get_mut(id) else {
            return Arrival::Nothing;
        };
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
        match input.fill(&mut self.pool, |buffer, most| stream.read(buffer, most)) {
            Ok(0) => {
                if !mem::replace(&mut connection.at_eof, true) {
                    arrival = Arrival::Eof;
                }
            }
            Ok(read) => {
                self.bytes_read += read as u64;
                // One read may bring the whole of a message that is far above the limit.
                if input.needed() <= self.input_limit && input.satisfies_need() {
                    return Arrival::Data(input);
                }
            }
            Err(error) if is_transient(&error) => {}
            Err(error) => connection.end(CloseReason::Error(error)),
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
        slot.connection.update_interest(el);
        if slot.notice().is_some() {
            slot.enqueue(id, &mut self.pending);
        }
    }
}
