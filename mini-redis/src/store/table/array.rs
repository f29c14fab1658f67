//! A row of buckets that divides the positions evenly, allocated a segment at a time.

use super::POSITION_BITS;
use super::bucket::Bucket;

/// 32 KiB, so that a resize never allocates, clears or frees much at once.
const SEGMENT: usize = 512;

pub struct Array<T> {
    segments: Vec<Vec<Bucket<T>>>,
    /// How many buckets there are, allocated or not.
    pub count: usize,
}

impl<T> Array<T> {
    pub fn unallocated(count: usize) -> Self {
        let segments = Vec::with_capacity(count.div_ceil(SEGMENT));
        Self { segments, count }
    }

    pub fn allocate_through(&mut self, index: usize) {
        while self.segments.len() <= index / SEGMENT {
            let len = SEGMENT.min(self.count - self.segments.len() * SEGMENT);
            (self.segments).push((0..len).map(|_| Bucket::new()).collect());
        }
    }

    /// Call it for each bucket in turn, once it is empty.
    pub fn release(&mut self, index: usize) {
        if index % SEGMENT == SEGMENT - 1 {
            self.segments[index / SEGMENT] = Vec::new();
        }
    }

    #[inline]
    pub fn index_of(&self, position: u64) -> usize {
        ((u128::from(position) * self.count as u128) >> POSITION_BITS) as usize
    }

    /// The first position past a bucket.
    pub fn end_of(&self, index: usize) -> u64 {
        ((index as u128 + 1) << POSITION_BITS).div_ceil(self.count as u128) as u64
    }

    #[inline]
    pub fn bucket(&self, index: usize) -> &Bucket<T> {
        &self.segments[index / SEGMENT][index % SEGMENT]
    }

    #[inline]
    pub fn bucket_mut(&mut self, index: usize) -> &mut Bucket<T> {
        &mut self.segments[index / SEGMENT][index % SEGMENT]
    }

    /// This bucket, and those that follow it in memory.
    pub fn rest_of_segment(&self, index: usize) -> &[Bucket<T>] {
        &self.segments[index / SEGMENT][index % SEGMENT..]
    }

    /// The segments that are allocated.
    pub fn segments(&self) -> impl Iterator<Item = &[Bucket<T>]> + Clone {
        self.segments.iter().map(Vec::as_slice)
    }
}
