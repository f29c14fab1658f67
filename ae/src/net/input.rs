//! The bytes that a connection has read and its handler has not yet consumed.

use std::ops::Deref;
use std::{fmt, io, mem};

use super::buffer_pool::{BUFFER_SIZE, BufferPool};

/// Once one part in this many of a large item has come, there is room made for all of it. Doubling
/// to the end would copy most of the item in one go.
const TRUSTED_PART: usize = 16;

/// All that a connection has sent and [`on_data`](super::Handler::on_data) has not consumed. It
/// dereferences to those bytes.
///
/// What the handler leaves is there again, with more behind it, in the next call.
///
/// ```
/// use ae::net::Input;
///
/// /// Takes one message, which follows its length in four bytes.
/// fn next_message(input: &mut Input) -> Option<Vec<u8>> {
///     let length = u32::from_be_bytes(*input.first_chunk()?) as usize;
///     if input.len() - 4 < length {
///         input.need(length.saturating_add(4));
///         return None;
///     }
///     input.consume(4);
///     Some(input.take(length))
/// }
///
/// let mut input = Input::from(b"\0\0\0\x02hi\0\0\0\x05the".to_vec());
/// assert_eq!(next_message(&mut input), Some(b"hi".to_vec()));
/// assert_eq!(next_message(&mut input), None);
/// assert_eq!(input.len(), 7);
/// ```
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
    /// The count may come straight from the peer: memory is taken only in proportion to the bytes
    /// that arrive, which the [input limit](super::Connections::set_input_limit) bounds. It holds
    /// for one call.
    pub fn need(&mut self, count: usize) {
        self.needed = count;
    }

    pub(super) fn needed(&self) -> usize {
        self.needed
    }

    pub(super) fn spare(&self) -> usize {
        self.buffer.capacity() - self.buffer.len()
    }

    pub(super) fn is_used_up(&self) -> bool {
        self.is_empty() && self.needed == 0
    }

    /// Whether the handler should be called, which uses up its `need`.
    pub(super) fn satisfies_need(&mut self) -> bool {
        let satisfied = self.len() >= self.needed.max(1);
        if satisfied {
            self.needed = 0;
        }
        satisfied
    }

    /// Reads once. Zero is the end of the stream.
    pub(super) fn fill(
        &mut self,
        pool: &mut BufferPool,
        read_size: usize,
        read: impl FnOnce(&mut Vec<u8>, usize) -> io::Result<usize>,
    ) -> io::Result<usize> {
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
                let is_trusted = held >= self.needed / TRUSTED_PART;
                let doubling = missing.min(held.max(4 * BUFFER_SIZE));
                (self.buffer).reserve_exact(if is_trusted { missing } else { doubling });
            }
            missing
        } else {
            // A read is not worth its system call with much less room than this.
            let least_room = if held == 0 { read_size } else { read_size / 4 };
            if room < least_room {
                self.buffer.reserve(read_size);
            }
            read_size
        };
        read(&mut self.buffer, most)
    }

    /// Returns an emptied buffer to the pool, and shrinks one that a burst has left oversized.
    pub(super) fn release_spare(&mut self, pool: &mut BufferPool) {
        if self.is_empty() {
            self.consumed = 0;
            pool.give(mem::take(&mut self.buffer));
        } else if self.buffer.capacity() > self.needed.max(8 * self.len().max(BUFFER_SIZE)) {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn size(rng: &mut fastrand::Rng) -> usize {
        let most = [10, 1000, BUFFER_SIZE + 2, 20 * BUFFER_SIZE][rng.usize(..4)];
        rng.usize(1..most)
    }

    #[test]
    fn any_reads_needs_and_takes_keep_the_bytes_in_order() {
        let mut stream = vec![0; 1 << 20];
        fastrand::Rng::with_seed(0).fill(&mut stream);
        for seed in 0..300 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let (mut input, pool) = (Input::default(), &mut BufferPool::default());
            let (mut consumed, mut arrived, mut awaited) = (0, 0, 0);
            while arrived < stream.len() {
                let available = size(rng).min(stream.len() - arrived);
                let read = input.fill(pool, BUFFER_SIZE, |buffer, most| {
                    let count = available.min(most).min(buffer.capacity() - buffer.len());
                    assert!(count > 0, "seed {seed}: a read of nothing looks like EOF");
                    buffer.extend_from_slice(&stream[arrived..][..count]);
                    Ok(count)
                });
                arrived += read.unwrap();
                let satisfied = input.satisfies_need();
                assert_eq!(satisfied, arrived - consumed >= awaited, "seed {seed}");
                if satisfied {
                    assert!(*input == stream[consumed..arrived], "seed {seed}");
                    let count = match rng.u8(..3) {
                        _ if awaited > BUFFER_SIZE => awaited,
                        0 => input.len(),
                        _ => rng.usize(..=input.len()),
                    };
                    let address = input.as_ptr();
                    if awaited > BUFFER_SIZE || rng.bool() {
                        let taken = input.take(count);
                        assert!(taken == stream[consumed..][..count], "seed {seed}");
                        assert!(
                            awaited <= BUFFER_SIZE || taken.as_ptr() == address,
                            "seed {seed}"
                        );
                    } else {
                        input.consume(count);
                    }
                    consumed += count;
                    awaited = if rng.bool() {
                        input.len() + size(rng)
                    } else {
                        0
                    };
                    input.need(awaited);
                }
                input.release_spare(pool);
                let most = if input.is_empty() {
                    0
                } else {
                    awaited.max(8 * input.len().max(BUFFER_SIZE))
                };
                assert!(input.buffer.capacity() <= most, "seed {seed}");
            }
            assert!(*input == stream[consumed..], "seed {seed}");
        }
    }

    #[test]
    fn little_of_a_large_item_is_copied_as_its_buffer_grows() {
        const ITEM: usize = 20_000_000;
        let (mut input, pool) = (Input::default(), &mut BufferPool::default());
        input.need(ITEM);
        let mut copied = 0;
        while !input.satisfies_need() {
            let (held, capacity) = (input.len(), input.buffer.capacity());
            let read = input.fill(pool, BUFFER_SIZE, |buffer, most| {
                let count = most.min(buffer.capacity() - held).min(50_000);
                buffer.extend_from_slice(&vec![0; count]);
                Ok(count)
            });
            assert!(read.unwrap() > 0);
            input.release_spare(pool);
            if input.buffer.capacity() != capacity {
                copied += held;
            }
            assert!(input.buffer.capacity() <= TRUSTED_PART * input.len());
        }
        assert!(copied < ITEM / 4, "{copied}");
    }

    #[test]
    fn an_announced_length_takes_no_memory_before_its_bytes_come() {
        let (mut input, pool) = (Input::default(), &mut BufferPool::default());
        input.need(usize::MAX);
        for _ in 0..100 {
            let read = input.fill(pool, BUFFER_SIZE, |buffer, _| {
                buffer.push(0);
                Ok(1)
            });
            assert_eq!(read.unwrap(), 1);
            assert!(input.buffer.capacity() <= 5 * BUFFER_SIZE);
        }
    }
}
