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
    /// Call it from the after-sleep hook; anywhere else it does nothing. It is faster with many
    /// busy connections, because the kernel's code and then yours each run many times in a row, and
    /// because `preview` can start to fetch from memory what the handler will need. Only a read
    /// that finds no bytes is made twice.
    ///
    /// It looks at up to 256 connections, and reads those whose handlers have consumed all earlier
    /// input. So if a handler consumes whole messages only, a preview starts where a message does.
    ///
    /// A connection that is paused or detached before its handler's turn keeps the bytes as
    /// [unconsumed](Self::unconsumed) input, and one that is closed drops them.
    pub fn read_ahead<S>(&mut self, el: &mut EventLoop<S>, mut preview: impl FnMut(&T, &[u8])) {
        let readable = el.ready_fds().filter(|(_, ready)| ready.is_readable());
        let known = readable.filter_map(|(fd, _)| *self.slots_by_fd.get(fd as usize)?);
        self.reading.clear();
        self.reading.extend(known.take(MOST_CONNECTIONS));

        for &slot in &self.reading {
            let slot = &mut *self.slots.0[slot as usize];
            if !slot.takes_input() || slot.connection.stream.is_opening() {
                continue;
            }
            let connection = &mut slot.connection;
            let Some(input) = (connection.input.as_mut()).filter(|input| input.is_used_up()) else {
                continue;
            };
            let stream = &mut connection.stream;
            // Should the batch be cut short, the kernel will not report again what is read here.
            el.mark_ready(stream, Interest::READABLE);
            match input.fill(&mut self.pool, |buffer, most| stream.read(buffer, most)) {
                Ok(read @ 1..) => {
                    self.bytes_read += read as u64;
                    connection.wants_redelivery = true;
                    preview(&slot.data, input);
                }
                Err(error) if !is_transient(&error) => connection.end(CloseReason::Error(error)),
                // The end of the stream can be read again, and the connection's callback will.
                _ => input.release_spare(&mut self.pool),
            }
        }
    }
}
