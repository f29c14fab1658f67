//! Figures on what connections have moved, and on their buffers.

use super::connection::Connection;
use super::{ConnectionId, Connections};
use crate::Interest;

/// What one connection, or a whole table, has read and sent so far. With TLS it counts plaintext.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The bytes that have been read.
    pub bytes_read: u64,
    /// The bytes that have been sent.
    pub bytes_written: u64,
    /// How many times some bytes have been read.
    pub reads: u64,
    /// How many times some bytes have been sent.
    pub writes: u64,
}

impl Traffic {
    #[inline]
    pub(super) fn note_read(&mut self, bytes: usize) {
        self.bytes_read += bytes as u64;
        self.reads += 1;
    }

    #[inline]
    pub(super) fn note_sent(&mut self, bytes: usize) {
        self.bytes_written += bytes as u64;
        self.writes += u64::from(bytes > 0);
    }
}

/// One connection at a moment, for a server that lists its clients.
///
/// Output is queued in a *head* buffer, which takes small writes, and in *chunks* behind it. The
/// figures about buffers are rough guides to memory, and a later release may lay its buffers out otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConnectionStats {
    /// What it has moved, in any table that it has been in.
    pub traffic: Traffic,
    /// What it waits for.
    pub interest: Interest,
    /// The room that is left in its input buffer. It is 0 while the handler has that.
    pub spare_input: usize,
    /// The size of the head buffer. An idle connection has none.
    pub head_capacity: usize,
    /// The bytes in the head buffer.
    pub head_len: usize,
    /// How many chunks are queued.
    pub chunks: usize,
    /// The bytes of the chunks that are [shared](Connections::write_shared).
    pub shared_len: usize,
    /// The most output that has been waiting when some of it was sent.
    pub peak_unsent: usize,
}

impl<T> Connections<T> {
    /// What all connections have moved so far, those that have closed included.
    pub fn traffic(&self) -> Traffic {
        self.traffic
    }

    /// The figures of one connection. It takes constant time.
    pub fn stats(&self, id: ConnectionId) -> Option<ConnectionStats> {
        self.connection(id).map(Connection::stats)
    }
}

impl Connection {
    fn stats(&self) -> ConnectionStats {
        let (head_len, head_capacity) = self.output.head_size();
        ConnectionStats {
            traffic: self.traffic,
            interest: self.interest(),
            spare_input: self.input.as_ref().map_or(0, |input| input.spare()),
            head_capacity,
            head_len,
            chunks: self.output.chunk_count(),
            shared_len: self.output.shared_len(),
            peak_unsent: self.peak_unsent,
        }
    }

    /// Call it when `bytes` have left the output.
    #[inline]
    pub(super) fn count_sent(&mut self, bytes: usize) {
        self.traffic.note_sent(bytes);
        self.peak_unsent = self.peak_unsent.max(bytes + self.output.len());
    }
}
