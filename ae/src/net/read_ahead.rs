//! Doing an iteration's reads together, before any handler runs.

use std::os::fd::AsFd;

use super::connection::Phase;
use super::slots::Slot;
use super::socket::is_transient;
use super::{CloseReason, ConnectionId, Connections, Input};
use crate::{EventLoop, Interest};

/// Each holds a buffer until its handler has run.
const MOST_CONNECTIONS: usize = 256;

impl<T> Connections<T> {
    /// Reads from the connections that the poll has just found readable, and shows `preview` each
    /// one's id, data and bytes. Their handlers get the same bytes later in the iteration, as always.
    ///
    /// Call it from the after-sleep hook; anywhere else it does nothing. It is faster with many
    /// busy connections, because the kernel's code and then yours each run many times in a row, and
    /// because `preview` can start to fetch from memory what the handler will need. Only a read
    /// that finds no bytes is made twice. With [batching](Self::set_batching) on, the reads share
    /// one system call.
    ///
    /// It looks at up to 256 connections, and reads those whose handlers have consumed all earlier
    /// input. So if a handler consumes whole messages only, a preview starts where a message does.
    ///
    /// A connection that is paused or detached before its handler's turn keeps the bytes as
    /// [unconsumed](Self::unconsumed) input, and one that is closed drops them.
    pub fn read_ahead<S>(
        &mut self,
        el: &mut EventLoop<S>,
        mut preview: impl FnMut(ConnectionId, &T, &[u8]),
    ) {
        let readable = el.ready_fds().filter(|(_, ready)| ready.is_readable());
        let known = readable.filter_map(|(fd, _)| *self.slots_by_fd.get(fd)?);
        let wanted = known
            .take(MOST_CONNECTIONS)
            .filter(|&slot| self.slots[slot].awaits_message());
        self.reading.clear();
        self.reading.extend(wanted);
        self.read_each(el);

        for &slot in &self.reading {
            let slot = &self.slots[slot];
            if let Some(input) = slot
                .connection
                .input
                .as_ref()
                .filter(|input| !input.is_empty())
            {
                preview(slot.id, &slot.data, input);
            }
        }
    }

    fn read_each<S>(&mut self, el: &mut EventLoop<S>) {
        let slots = &self.slots;
        let streams = self
            .reading
            .iter()
            .map(|&slot| &slots[slot].connection.stream);
        let sockets = streams
            .filter(|stream| stream.is_batchable())
            .map(AsFd::as_fd);
        let mut batched = self.batch.receive(sockets, &mut self.pool);

        for &slot in &self.reading {
            let connection = &mut self.slots[slot].connection;
            let (stream, input) = (
                &mut connection.stream,
                connection.input.get_or_insert_default(),
            );
            // Should the iteration be cut short, the kernel will not report again what is read here.
            el.mark_ready(stream, Interest::READABLE);
            let outcome = if stream.is_batchable()
                && let Some((buffer, outcome)) = batched.next()
            {
                *input = Input::from(buffer);
                outcome
            } else {
                input.fill(&mut self.pool, self.read_size, |buffer, most| {
                    stream.read(buffer, most)
                })
            };
            input.release_spare(&mut self.pool);
            match outcome {
                Ok(read @ 1..) => {
                    self.traffic.note_read(read);
                    connection.traffic.note_read(read);
                    connection.wants_redelivery = true;
                }
                Err(error) if !is_transient(&error) => connection.end(CloseReason::Error(error)),
                // The end of the stream can be read again, and the connection's callback will.
                _ => {}
            }
        }
    }
}

impl<T> Slot<T> {
    fn awaits_message(&self) -> bool {
        let connection = &self.connection;
        let is_plainly_open = matches!(connection.phase, Phase::Open)
            && !connection.at_eof
            && !connection.stream.is_opening();
        let is_between_messages = connection.input.as_ref().is_some_and(Input::is_used_up);
        self.takes_input() && is_plainly_open && is_between_messages
    }
}
