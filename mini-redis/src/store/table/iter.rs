//! Walking through a table's items. They lie all over memory, so each is asked for before its turn.

use std::slice;

use super::Item;
use super::bucket::Bucket;
use crate::store::prefetch::prefetch;

/// So many buckets ahead, items are loaded. The links of chains are loaded twice as far ahead.
const AHEAD: usize = 2;

pub struct Iter<'a, T, Segments> {
    /// What is left of the bucket, of its chain, of its segment, and of the table.
    items: slice::Iter<'a, T>,
    link: Option<&'a Bucket<T>>,
    buckets: &'a [Bucket<T>],
    segments: Segments,
}

/// Call it at each bucket in turn, with those that are still to come.
#[inline]
pub fn load_ahead<T: Item>(buckets: &[Bucket<T>]) {
    if let Some(link) = buckets.get(2 * AHEAD).and_then(Bucket::next) {
        prefetch(link);
    }
    if let Some(bucket) = buckets.get(AHEAD) {
        bucket.iter().for_each(T::prefetch);
    }
}

impl<T, Segments> Iter<'_, T, Segments> {
    pub fn new(segments: Segments) -> Self {
        Self {
            items: [].iter(),
            link: None,
            buckets: &[],
            segments,
        }
    }
}

impl<'a, T: Item, Segments: Iterator<Item = &'a [Bucket<T>]>> Iter<'a, T, Segments> {
    fn next_bucket(&mut self) -> Option<&'a Bucket<T>> {
        while self.buckets.is_empty() {
            self.buckets = self.segments.next()?;
        }
        load_ahead(self.buckets);
        self.buckets.split_off_first()
    }
}

impl<'a, T: Item, Segments: Iterator<Item = &'a [Bucket<T>]>> Iterator for Iter<'a, T, Segments> {
    type Item = &'a T;

    #[inline]
    fn next(&mut self) -> Option<&'a T> {
        while self.items.len() == 0 {
            let bucket = self.link.or_else(|| self.next_bucket())?;
            (self.items, self.link) = (bucket.items().iter(), bucket.next());
        }
        self.items.next()
    }
}

impl<T, Segments: Clone> Clone for Iter<'_, T, Segments> {
    fn clone(&self) -> Self {
        Self {
            items: self.items.clone(),
            segments: self.segments.clone(),
            ..*self
        }
    }
}
