//! The bytes that a connection has read and its handler has not yet consumed.

use std::ops::Deref;
use std::{fmt, io, mem};

use super::Stream;
use super::buffer_pool::{BUFFER_SIZE, BufferPool};

/// A read with less room than this is not worth its system call.
const LEAST_ROOM: usize = BUFFER_SIZE / 4;

/// All that a connection has sent and [`on_data`](super::Handler::on_data) has not consumed. It
/// dereferences to those bytes.
///
/// What the handler leaves is there again, with more behind it, in the next call.
#[derive(Default)]
pub struct Input {
    buffer: Vec<u8>,
    consumed: usize,
    needed: usize,
}

impl Input {
    /// Drops the first `count` bytes.
    ///
    /// # Panics
    /// If there are fewer.
    #[inline]
    pub fn consume(&mut self, count: usize) {
        assert!(count <= self.len(), "consumed more than was read");
        self.consumed += count;
    }

    /// Consumes the first `count` bytes and returns them.
    ///
    /// After [`need(count)`](Self::need) with a count above 16 KiB, this hands over the buffer that
    /// the bytes were read into, without copying them.
    ///
    /// # Panics
    /// If there are fewer.
    pub fn take(&mut self, count: usize) -> Vec<u8> {
        if self.consumed == 0 && count == self.buffer.len() && count > BUFFER_SIZE {
            return mem::take(&mut self.buffer);
        }
        let bytes = self[..count].to_vec();
        self.consume(count);
        bytes
    }

    /// Asks not to be called again until `count` unconsumed bytes are there.
    ///
    /// The count may come straight from the peer: memory is taken only as bytes arrive, and up to
    /// the [input limit](super::Connections::set_input_limit). It holds for one call.
    pub fn need(&mut self, count: usize) {
        self.needed = count;
    }

    /// Whether the handler should be called, which uses up its `need`.
    pub(super) fn satisfies_need(&mut self) -> bool {
        let satisfied = self.len() >= self.needed.max(1);
        if satisfied {
            self.needed = 0;
        }
        satisfied
    }

    pub(super) fn capacity(&self) -> usize {
        self.buffer.capacity()
    }

    /// Reads once. Zero is the end of the stream.
    pub(super) fn fill(&mut self, stream: &mut Stream, pool: &mut BufferPool) -> io::Result<usize> {
        if self.buffer.capacity() == 0 {
            self.buffer = pool.take();
        }
        let held = self.len();
        let missing = self.needed.saturating_sub(held);
        let is_large = self.needed > BUFFER_SIZE && missing > 0;
        // Moving no more than was consumed keeps the copying linear.
        if is_large || self.consumed >= held {
            self.buffer.drain(..mem::take(&mut self.consumed));
        }
        let room = self.buffer.capacity() - self.buffer.len();
        let most = if is_large {
            // Stop at the item's end, so that it has the buffer to itself.
            if room < missing.min(BUFFER_SIZE) {
                self.buffer
                    .reserve_exact(missing.min(held.max(4 * BUFFER_SIZE)));
            }
            missing
        } else {
            if room < LEAST_ROOM {
                self.buffer.reserve(BUFFER_SIZE);
            }
            BUFFER_SIZE
        };
        stream.read(&mut self.buffer, most)
    }

    /// Returns an emptied buffer to the pool, and shrinks one that a burst has left oversized.
    pub(super) fn release_spare(&mut self, pool: &mut BufferPool) {
        if self.is_empty() {
            self.consumed = 0;
            pool.give(mem::take(&mut self.buffer));
        } else if self.capacity() > 8 * self.len().max(BUFFER_SIZE) {
            let mut smaller = pool.take();
            smaller.extend_from_slice(self);
            (self.buffer, self.consumed) = (smaller, 0);
        }
    }
}

impl Deref for Input {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.buffer[self.consumed..]
    }
}

impl AsRef<[u8]> for Input {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// For testing a handler without a socket.
impl From<Vec<u8>> for Input {
    fn from(buffer: Vec<u8>) -> Self {
        Self {
            buffer,
            ..Self::default()
        }
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input")
            .field("len", &self.len())
            .field("needed", &self.needed)
            .finish()
    }
}
