//! The hash table of the keyspace, and of large hashes, sets and sorted sets.
//!
//! A key's hash gives it a *position* in `0..2^52`, and the buckets divide that range evenly, in
//! order. Three things follow:
//!
//! - Any number of buckets works, so the table grows by a quarter and wastes little.
//! - A resize is a sweep through the positions, a few buckets at a time. Keys behind the sweep are
//!   in the new array and the rest in the old, so a lookup reads one bucket even then.
//! - A SCAN cursor is a position, which means the same whatever the size.

mod array;
mod bucket;
mod iter;
#[cfg(test)]
mod tests;

use std::hash::{BuildHasher, Hasher};
use std::mem;
use std::sync::LazyLock;

use array::Array;
use arrayvec::ArrayVec;
use bucket::Bucket;
use iter::Iter;
use smallvec::SmallVec;

use super::prefetch::prefetch;

/// JavaScript clients round cursors from 2^53 up.
const POSITION_BITS: u32 = 52;
const END: u64 = 1 << POSITION_BITS;

/// The table grows past this many items a bucket, and shrinks below a quarter of it.
const MOST_LOAD: usize = 6;

/// The most lookups that one call of [`Table::prefetch`] prepares.
pub const MOST_PREFETCHED: usize = 64;

/// Keyed at random, so that a client cannot choose keys that collide.
#[cfg(not(test))]
static HASHER: LazyLock<ahash::RandomState> = LazyLock::new(ahash::RandomState::new);

#[cfg(test)]
static HASHER: LazyLock<ahash::RandomState> =
    LazyLock::new(|| ahash::RandomState::with_seeds(1, 2, 3, 4));

/// A key and its hash, which is computed once however many tables it is looked up in.
#[derive(Clone, Copy, Debug)]
pub struct Key<'a> {
    pub bytes: &'a [u8],
    pub hash: u64,
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        let mut hasher = HASHER.build_hasher();
        hasher.write(bytes);
        let hash = hasher.finish();
        Self { bytes, hash }
    }

    /// Most keys are so short that calling memcmp would take longer than comparing them.
    #[inline(always)]
    pub fn is(self, other: &[u8]) -> bool {
        fn have_same_ends<const N: usize>(this: &[u8], that: &[u8]) -> bool {
            this.first_chunk::<N>() == that.first_chunk()
                && this.last_chunk::<N>() == that.last_chunk()
        }
        match self.bytes.len() {
            len if len != other.len() => false,
            4..8 => have_same_ends::<4>(self.bytes, other),
            8..16 => have_same_ends::<8>(self.bytes, other),
            16..=32 => have_same_ends::<16>(self.bytes, other),
            _ => self.bytes == other,
        }
    }
}

/// What a table holds. It must be the size of a pointer.
pub trait Item {
    fn key(&self) -> &[u8];

    /// Starts loading the memory that `key` reads.
    fn prefetch(&self);
}

pub struct Table<T> {
    buckets: Array<T>,
    /// During a resize, the array that still holds the positions from `swept` up.
    old: Option<Array<T>>,
    swept: u64,
    len: usize,
    /// Gives each table an order of its own. Otherwise copying one table to another would fill the
    /// new one from one end, in chains.
    salt: u64,
}

impl<T: Item> Table<T> {
    pub fn with_capacity(items: usize) -> Self {
        let mut buckets = Array::unallocated(items / MOST_LOAD + 1);
        buckets.allocate_through(buckets.count - 1);
        Self {
            buckets,
            old: None,
            swept: END,
            len: 0,
            salt: fastrand::u64(..),
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn get(&self, key: Key<'_>) -> Option<&T> {
        self.find(key.hash, |item| key.is(item.key()))
    }

    /// The item's key must not be changed.
    #[inline]
    pub fn get_mut(&mut self, key: Key<'_>) -> Option<&mut T> {
        self.find_mut(key.hash, |item| key.is(item.key()))
    }

    pub fn remove(&mut self, key: Key<'_>) -> Option<T> {
        self.remove_where(key.hash, |item| key.is(item.key()))
    }

    #[inline]
    pub fn find(&self, hash: u64, is_it: impl Fn(&T) -> bool) -> Option<&T> {
        self.bucket(self.position(hash)).find(hash as u8, is_it)
    }

    #[inline]
    pub fn find_mut(&mut self, hash: u64, is_it: impl Fn(&T) -> bool) -> Option<&mut T> {
        self.bucket_mut(hash).find_mut(hash as u8, is_it)
    }

    /// Adds an item whose key is not in the table, and has this hash.
    pub fn insert_new(&mut self, hash: u64, item: T) -> &mut T {
        self.len += 1;
        // A table that is being filled up to its capacity is sparse, but must not shrink.
        if self.old.is_some() || self.len > self.room() {
            self.resize_some(1);
        }
        self.bucket_mut(hash).push(hash as u8, item)
    }

    pub fn remove_where(&mut self, hash: u64, is_it: impl Fn(&T) -> bool) -> Option<T> {
        let item = self.bucket_mut(hash).remove(hash as u8, is_it)?;
        self.len -= 1;
        // A shrink has more buckets to sweep than it has items left to pay for them.
        self.resize_some(4);
        Some(item)
    }

    /// It loads the items a little ahead of their turn.
    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        let old = self.old.iter().flat_map(Array::segments);
        Iter::new(self.buckets.segments().chain(old))
    }

    /// Visits one bucket, and returns the next cursor. A scan starts and ends at 0.
    ///
    /// It visits every item that is there throughout. After a resize it may visit a few twice.
    pub fn scan<'a>(&'a self, cursor: u64, visit: impl FnMut(&'a T)) -> u64 {
        let position = cursor % END;
        let array = self.array(position);
        let index = array.index_of(position);
        array.bucket(index).iter().for_each(visit);
        let limit = if position < self.swept {
            self.swept
        } else {
            END
        };
        array.end_of(index).min(limit) % END
    }

    /// Like [`Self::scan`]. The items' keys must not be changed.
    pub fn scan_mut(&mut self, cursor: u64, visit: impl FnMut(&mut T)) -> u64 {
        let next = self.scan(cursor, T::prefetch);
        self.bucket_at_mut(cursor % END).for_each_mut(visit);
        next
    }

    /// Which of so many equal parts of the positions has the key with this hash.
    pub fn region_of(&self, hash: u64, regions: usize) -> usize {
        (self.position(hash) / (END / regions as u64)) as usize
    }

    /// The items of a [region](Self::region_of), and a few that share a bucket with them. The number
    /// of regions must be a power of two.
    pub fn region(&self, region: usize, regions: usize) -> SmallVec<[&T; 64]> {
        let width = END / regions as u64;
        let (start, mut items) = (region as u64 * width, SmallVec::new());
        let mut cursor = self.scan(start, |item| items.push(item));
        while cursor > start && cursor < start + width {
            cursor = self.scan(cursor, |item| items.push(item));
        }
        items
    }

    /// An item chosen at random, each about as likely as any other.
    pub fn random(&self) -> Option<&T> {
        // Drawing a place in a bucket, filled or not, keeps the items of a full bucket as likely as
        // those of a sparse one.
        const PLACES: usize = 2 * MOST_LOAD;
        while !self.is_empty() {
            let bucket = self.bucket(fastrand::u64(..END));
            let place = fastrand::usize(..bucket.iter().count().max(PLACES));
            if let Some(item) = bucket.iter().nth(place) {
                return Some(item);
            }
        }
        None
    }

    /// Starts loading what an insertion will read.
    #[inline]
    pub fn prefetch_bucket(&self, hash: u64) {
        prefetch(self.bucket(self.position(hash)));
    }

    /// Starts loading what these lookups will read, up to [`MOST_PREFETCHED`] of them. For each that may
    /// find something, `found` is told its index and the likely item. The others will find nothing.
    ///
    /// Each step is a tight loop over all of them, because a prefetch holds up the instructions
    /// behind it until its address is translated, and only neighbours are translated side by side.
    #[inline]
    pub fn prefetch_with<'a>(
        lookups: impl Iterator<Item = (&'a Self, u64)>,
        mut found: impl FnMut(usize, &'a T),
    ) where
        T: 'a,
    {
        let mut buckets = ArrayVec::<_, MOST_PREFETCHED>::new();
        for (index, (table, hash)) in (0..MOST_PREFETCHED as u8).zip(lookups) {
            buckets.push((table.bucket(table.position(hash)), hash as u8, index));
        }
        buckets.iter().for_each(|&(bucket, ..)| prefetch(bucket));
        // The buckets, and then the links of their chains for the few that need them.
        while !buckets.is_empty() {
            let mut items = ArrayVec::<_, MOST_PREFETCHED>::new();
            buckets.retain(|(bucket, tag, index)| {
                if let Some(slot) = bucket.tagged(*tag).next() {
                    items.push((*index, &bucket.items()[slot]));
                    return false;
                }
                bucket.next().map(|next| *bucket = next).is_some()
            });
            buckets.iter().for_each(|&(bucket, ..)| prefetch(bucket));
            items.iter().for_each(|(_, item)| item.prefetch());
            items
                .iter()
                .for_each(|&(index, item)| found(index.into(), item));
        }
    }

    #[inline]
    pub fn prefetch<'a>(lookups: impl Iterator<Item = (&'a Self, u64)>)
    where
        T: 'a,
    {
        Self::prefetch_with(lookups, |_, _| {});
    }

    /// Starts a resize if one is due, and sweeps up to `buckets` old buckets. Returns whether there
    /// is more to do.
    pub fn resize_some(&mut self, buckets: usize) -> bool {
        let room = self.room();
        if self.old.is_none() {
            if self.len <= room && (self.len >= room / 4 || self.buckets.count <= 2) {
                return false;
            }
            // An item may be added for each old bucket before the sweep ends, and must find room.
            let count = (self.len * 5 / (4 * MOST_LOAD) + 1).max(self.buckets.count / 4);
            let resized = Array::unallocated(count);
            self.old = Some(mem::replace(&mut self.buckets, resized));
            self.swept = 0;
        }
        for _ in 0..buckets {
            self.sweep_bucket();
        }
        true
    }

    fn room(&self) -> usize {
        self.buckets.count * MOST_LOAD
    }

    fn sweep_bucket(&mut self) {
        let Some(old) = &mut self.old else {
            return;
        };
        let index = old.index_of(self.swept);
        let mut moving = mem::replace(old.bucket_mut(index), Bucket::new());
        old.release(index);
        self.swept = old.end_of(index);
        if self.swept == END {
            self.old = None;
        } else {
            iter::load_ahead(old.rest_of_segment(index + 1));
        }
        (self.buckets).allocate_through(self.buckets.index_of(self.swept - 1));
        while let Some((tag, item)) = moving.pop() {
            self.bucket_mut(Key::new(item.key()).hash).push(tag, item);
        }
    }

    /// The memory of the buckets, not counting chains and items.
    pub fn bucket_bytes(&self) -> usize {
        self.buckets.count * size_of::<Bucket<T>>()
    }

    /// The memory of the buckets that a resize is leaving, if one is under way.
    pub fn old_bucket_bytes(&self) -> Option<usize> {
        let old = self.old.as_ref()?;
        Some((old.count - old.index_of(self.swept)) * size_of::<Bucket<T>>())
    }

    /// The memory of the buckets, and of the items as the first `samples` of them suggest.
    pub fn estimate_bytes(&self, samples: usize, item_bytes: impl Fn(&T) -> usize) -> usize {
        let sample = self.len.min(samples);
        let bytes: usize = self.iter().take(sample).map(item_bytes).sum();
        self.bucket_bytes() + bytes.saturating_mul(self.len) / sample.max(1)
    }

    #[inline]
    fn position(&self, hash: u64) -> u64 {
        (hash ^ self.salt).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - POSITION_BITS)
    }

    #[inline]
    fn array(&self, position: u64) -> &Array<T> {
        match &self.old {
            Some(old) if position >= self.swept => old,
            _ => &self.buckets,
        }
    }

    #[inline]
    fn bucket(&self, position: u64) -> &Bucket<T> {
        let array = self.array(position);
        array.bucket(array.index_of(position))
    }

    #[inline]
    fn bucket_mut(&mut self, hash: u64) -> &mut Bucket<T> {
        self.bucket_at_mut(self.position(hash))
    }

    #[inline]
    fn bucket_at_mut(&mut self, position: u64) -> &mut Bucket<T> {
        let array = match &mut self.old {
            Some(old) if position >= self.swept => old,
            _ => &mut self.buckets,
        };
        array.bucket_mut(array.index_of(position))
    }
}

impl<T: Item + Clone> Clone for Table<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::with_capacity(self.len);
        for item in self.iter() {
            copy.insert_new(Key::new(item.key()).hash, item.clone());
        }
        copy
    }
}

impl<T: Item> Default for Table<T> {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}
