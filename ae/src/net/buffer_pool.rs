//! Spare buffers, so that an idle connection holds none and a busy one allocates none.

/// The size of one read, and the most in a write buffer's head.
pub(super) const BUFFER_SIZE: usize = 16 * 1024;

/// The sizes of heads that hold less. Thousands of connections may each have one until the flush.
pub(super) const SMALL_SIZE: usize = 512;
const MEDIUM_SIZE: usize = 2048;

/// The most that is kept of each size.
const MOST_SPARE_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct BufferPool {
    full: Spares<BUFFER_SIZE>,
    medium: Spares<MEDIUM_SIZE>,
    small: Spares<SMALL_SIZE>,
}

impl BufferPool {
    pub fn take(&mut self) -> Vec<u8> {
        self.full.take()
    }

    /// The smallest that holds `bytes`, or else the largest.
    pub fn take_for(&mut self, bytes: usize) -> Vec<u8> {
        if bytes <= SMALL_SIZE {
            self.small.take()
        } else if bytes <= MEDIUM_SIZE {
            self.medium.take()
        } else {
            self.full.take()
        }
    }

    pub fn give(&mut self, buffer: Vec<u8>) {
        match buffer.capacity() {
            BUFFER_SIZE => self.full.give(buffer),
            MEDIUM_SIZE => self.medium.give(buffer),
            SMALL_SIZE => self.small.give(buffer),
            _ => {}
        }
    }

    pub fn trim(&mut self) {
        self.full.trim();
        self.medium.trim();
        self.small.trim();
    }

    pub fn spare_bytes(&self) -> usize {
        self.full.bytes() + self.medium.bytes() + self.small.bytes()
    }
}

#[derive(Default)]
struct Spares<const SIZE: usize> {
    /// The buffer that was used last is the likeliest to be in the cache.
    stack: Vec<Vec<u8>>,
    /// The fewest spares since the last trim, which is how many nobody needed.
    unused: usize,
}

impl<const SIZE: usize> Spares<SIZE> {
    fn take(&mut self) -> Vec<u8> {
        let spare = self.stack.pop();
        self.unused = self.unused.min(self.stack.len());
        spare.unwrap_or_else(|| Vec::with_capacity(SIZE))
    }

    fn give(&mut self, mut buffer: Vec<u8>) {
        if self.bytes() < MOST_SPARE_BYTES {
            buffer.clear();
            self.stack.push(buffer);
        }
    }

    fn trim(&mut self) {
        self.stack.drain(..self.unused);
        self.stack.shrink_to(2 * self.stack.len());
        self.unused = self.stack.len();
    }

    fn bytes(&self) -> usize {
        self.stack.len() * SIZE
    }
}
