//! Doing an iteration's reads together, before any handler runs.

use super::socket::is_transient;
use super::{CloseReason, Connections};
use crate::{EventLoop, Interest};

/// Each holds a buffer until its handler has run.
const MOST_CONNECTIONS: usize = 256;

impl<T> Connections<T> {
    /// Reads from the connections that the poll has just found readable, and shows `preview` each
    /// one's data and bytes. Their handlers get the same bytes later in the iteration, as always.
    ///
    /// Call it from the after-sleep hook; anywhere else it does nothing. It changes no behaviour
    /// and adds no system call. It is faster with many busy connections, because the kernel's code
    /// and then yours each run many times in a row, and because `preview` can start to fetch from
    /// memory what the handler will need.
    ///
    /// It takes up to 256 connections, and only those whose handlers have consumed all earlier
    /// input, so a preview starts where a message does.
    pub fn read_ahead<S>(&mut self, el: &mut EventLoop<S>, mut preview: impl FnMut(&T, &[u8])) {
        let readable = el.ready_fds().filter(|(_, ready)| ready.is_readable());
        let known = readable.filter_map(|(fd, _)| *self.slots_by_fd.get(fd as usize)?);
        self.reading.clear();
        self.reading.extend(known.take(MOST_CONNECTIONS));

        for &slot in &self.reading {
            let slot = &mut *self.slots.0[slot as usize];
            let connection = &mut slot.connection;
            let takes_input =
                connection.is_open() && !connection.paused && slot.on_detach.is_none();
            let stream = &mut connection.stream;
            let Some(input) = (connection.input.as_mut())
                .filter(|input| takes_input && input.is_between_messages() && !stream.is_opening())
            else {
                continue;
            };
            match input.fill(&mut self.pool, |buffer, most| stream.read(buffer, most)) {
                Ok(read @ 1..) => {
                    self.bytes_read += read as u64;
                    connection.wants_redelivery = true;
                    // The kernel no longer knows of these bytes, should the batch be cut short.
                    el.mark_ready(stream, Interest::READABLE);
                    preview(&slot.data, input);
                }
                Err(error) if !is_transient(&error) => connection.end(CloseReason::Error(error)),
                // The end of the stream can be read again, and the connection's callback will.
                _ => input.release_spare(&mut self.pool),
            }
        }
    }
}
