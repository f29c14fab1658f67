//! The buffer of one node of a large list, with spare room at whichever end is growing.

use std::ops::Range;

use crate::store::packed::{self, Buffer};

const LEAST_CAPACITY: usize = 64;

#[derive(Clone, Default)]
pub struct Node {
    storage: Box<[u8]>,
    used: Range<usize>,
}

impl Node {
    pub fn new(bytes: &[u8]) -> Self {
        Self {
            storage: bytes.into(),
            used: 0..bytes.len(),
        }
    }

    pub fn capacity(&self) -> usize {
        self.storage.len()
    }

    /// Gives back the spare room, if there is much of it.
    pub fn trim(&mut self) {
        if self.used.len() < self.capacity() - self.capacity() / 8 {
            *self = Self::new(self.bytes());
        }
    }

    #[cold]
    fn reallocate(&mut self, range: Range<usize>, len: usize, grows_forwards: bool) {
        let (head, tail) = (&self.bytes()[..range.start], &self.bytes()[range.end..]);
        let size = head.len() + len + tail.len();
        let capacity = match size {
            ..packed::MOST_BYTES => size.next_power_of_two().max(LEAST_CAPACITY),
            _ => size,
        };
        let start = if grows_forwards { 0 } else { capacity - size };
        let mut storage = vec![0; capacity].into_boxed_slice();
        storage[start..][..head.len()].copy_from_slice(head);
        storage[start + head.len() + len..][..tail.len()].copy_from_slice(tail);
        let used = start..start + size;
        *self = Self { storage, used };
    }
}

impl Buffer for Node {
    #[inline]
    fn bytes(&self) -> &[u8] {
        &self.storage[self.used.clone()]
    }

    /// It moves the shorter side, so a change at either end takes constant time.
    #[inline]
    fn resize_range(&mut self, range: Range<usize>, len: usize) -> &mut [u8] {
        let Range { start, end } = self.used;
        let (head, tail) = (start..start + range.start, start + range.end..end);
        let moves_tail = tail.len() <= head.len();
        let spare = if moves_tail {
            self.capacity() - end
        } else {
            start
        };
        let size = head.len() + len + tail.len();
        if len > range.len() + spare || size.max(LEAST_CAPACITY) < self.capacity() / 8 {
            self.reallocate(range, len, moves_tail);
        } else if moves_tail {
            self.storage.copy_within(tail, head.end + len);
            self.used.end = start + size;
        } else {
            self.storage.copy_within(head, end - size);
            self.used.start = end - size;
        }
        &mut self.storage[self.used.clone()]
    }
}
