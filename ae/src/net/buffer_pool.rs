//! Spare buffers, so that an idle connection holds none and a busy one allocates none.

/// The size of one read, and of a write buffer's head.
pub(super) const BUFFER_SIZE: usize = 16 * 1024;

/// 16 MiB at most.
const MOST_SPARES: usize = 1024;

#[derive(Default)]
pub(super) struct BufferPool {
    /// A stack: the buffer that was used last is the likeliest to be in the cache.
    spares: Vec<Vec<u8>>,
    /// The fewest spares since the last trim, which is how many nobody needed.
    unused: usize,
}

impl BufferPool {
    pub fn take(&mut self) -> Vec<u8> {
        let spare = self.spares.pop();
        self.unused = self.unused.min(self.spares.len());
        spare.unwrap_or_else(|| Vec::with_capacity(BUFFER_SIZE))
    }

    pub fn give(&mut self, mut buffer: Vec<u8>) {
        if buffer.capacity() == BUFFER_SIZE && self.spares.len() < MOST_SPARES {
            buffer.clear();
            self.spares.push(buffer);
        }
    }

    pub fn trim(&mut self) {
        self.spares.drain(..self.unused);
        self.unused = self.spares.len();
    }

    pub fn spare_bytes(&self) -> usize {
        self.spares.len() * BUFFER_SIZE
    }
}
