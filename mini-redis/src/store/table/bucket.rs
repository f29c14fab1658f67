//! One cache line of a table: seven items and a tag for each, or six and a link to more.

#![allow(unsafe_code)]

use std::mem::{self, ManuallyDrop};

const SLOTS: usize = 7;
const LINK: usize = SLOTS - 1;
const LINKED: u8 = 0x80;

/// Slots `0..len()` hold items. If `state` has `LINKED`, `len()` is `LINK`, and that slot holds a
/// bucket with at least two items.
#[repr(C, align(64))]
pub struct Bucket<T> {
    /// A byte of each item's hash, so that a lookup reads no item but the right one.
    tags: [u8; SLOTS],
    state: u8,
    slots: [Slot<T>; SLOTS],
}

union Slot<T> {
    vacant: (),
    item: ManuallyDrop<T>,
    link: ManuallyDrop<Box<Bucket<T>>>,
}

impl<T> Bucket<T> {
    pub const fn new() -> Self {
        const { assert!(size_of::<Self>() == 64, "an item must fit in a pointer") };
        Self {
            tags: [0; SLOTS],
            state: 0,
            slots: [const { Slot { vacant: () } }; SLOTS],
        }
    }

    fn len(&self) -> usize {
        usize::from(self.state & !LINKED)
    }

    /// The items in this bucket, without those behind its link.
    #[inline]
    pub fn items(&self) -> &[T] {
        const { assert!(size_of::<T>() == size_of::<Slot<T>>()) };
        // SAFETY: the first `len` slots hold items, and a slot is the size of an item.
        unsafe { std::slice::from_raw_parts(self.slots.as_ptr().cast(), self.len()) }
    }

    #[inline]
    fn items_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `items`.
        unsafe { std::slice::from_raw_parts_mut(self.slots.as_mut_ptr().cast(), self.len()) }
    }

    #[inline]
    pub fn next(&self) -> Option<&Self> {
        // SAFETY: `LINKED` says that the last slot holds a link.
        (self.state & LINKED != 0).then(|| unsafe { &**self.slots[LINK].link })
    }

    #[inline]
    fn next_mut(&mut self) -> Option<&mut Self> {
        // SAFETY: as in `next`.
        (self.state & LINKED != 0).then(|| unsafe { &mut **self.slots[LINK].link })
    }

    /// Every item of the chain.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(Some(self), |bucket| bucket.next()).flat_map(Self::items)
    }

    pub fn for_each_mut(&mut self, mut visit: impl FnMut(&mut T)) {
        let mut next = Some(self);
        while let Some(bucket) = next {
            bucket.items_mut().iter_mut().for_each(&mut visit);
            next = bucket.next_mut();
        }
    }

    /// The indexes in `items` that have `tag`, found by comparing all seven bytes at once.
    #[inline]
    pub fn tagged(&self, tag: u8) -> impl Iterator<Item = usize> + use<T> {
        const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
        let mut word = [0; 8];
        word[..SLOTS].copy_from_slice(&self.tags);
        word[SLOTS] = self.state;
        let differences = u64::from_le_bytes(word) ^ u64::from_ne_bytes([tag; 8]);
        let zero_bytes = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
        let mut matches = zero_bytes & ((1 << (8 * self.len())) - 1);
        std::iter::from_fn(move || {
            let index = (matches != 0).then(|| matches.trailing_zeros() as usize / 8)?;
            matches &= matches - 1;
            Some(index)
        })
    }

    #[inline]
    fn index_of(&self, tag: u8, is_it: &impl Fn(&T) -> bool) -> Option<usize> {
        self.tagged(tag).find(|&index| is_it(&self.items()[index]))
    }

    #[inline]
    pub fn find(&self, tag: u8, is_it: impl Fn(&T) -> bool) -> Option<&T> {
        let mut bucket = self;
        loop {
            match bucket.index_of(tag, &is_it) {
                Some(index) => return Some(&bucket.items()[index]),
                None => bucket = bucket.next()?,
            }
        }
    }

    #[inline]
    pub fn find_mut(&mut self, tag: u8, is_it: impl Fn(&T) -> bool) -> Option<&mut T> {
        let mut bucket = self;
        loop {
            match bucket.index_of(tag, &is_it) {
                Some(index) => return Some(&mut bucket.items_mut()[index]),
                None => bucket = bucket.next_mut()?,
            }
        }
    }

    /// Adds an item at the end of the chain.
    pub fn push(&mut self, tag: u8, item: T) -> &mut T {
        if self.len() == SLOTS {
            let mut next = Box::new(Self::new());
            if let Some((tag, displaced)) = self.pop() {
                next.push(tag, displaced);
            }
            self.slots[LINK].link = ManuallyDrop::new(next);
            self.state |= LINKED;
        }
        if self.state & LINKED != 0 {
            return self.next_mut().expect("it is linked").push(tag, item);
        }
        let index = self.len();
        self.tags[index] = tag;
        self.slots[index].item = ManuallyDrop::new(item);
        self.state += 1;
        &mut self.items_mut()[index]
    }

    /// Takes the last item of the chain.
    pub fn pop(&mut self) -> Option<(u8, T)> {
        if let Some(next) = self.next_mut() {
            let last = next.pop();
            self.absorb_lone_follower();
            return last;
        }
        let index = self.len().checked_sub(1)?;
        self.state -= 1;
        // SAFETY: the slot held an item, and is no longer counted.
        let item = unsafe { ManuallyDrop::take(&mut self.slots[index].item) };
        Some((self.tags[index], item))
    }

    /// The chain's last item fills the hole.
    pub fn remove(&mut self, tag: u8, is_it: impl Fn(&T) -> bool) -> Option<T> {
        let Some(index) = self.index_of(tag, &is_it) else {
            let removed = self.next_mut()?.remove(tag, is_it);
            self.absorb_lone_follower();
            return removed;
        };
        let (last_tag, last) = self.pop()?;
        if index == self.len() {
            return Some(last);
        }
        self.tags[index] = last_tag;
        Some(mem::replace(&mut self.items_mut()[index], last))
    }

    fn absorb_lone_follower(&mut self) {
        if self.next().is_some_and(|next| next.len() == 1)
            && let Some((tag, item)) = self.unlink().and_then(|mut next| next.pop())
        {
            self.push(tag, item);
        }
    }

    fn unlink(&mut self) -> Option<Box<Self>> {
        self.next()?;
        self.state &= !LINKED;
        // SAFETY: the slot held a link, and is no longer marked as one.
        Some(unsafe { ManuallyDrop::take(&mut self.slots[LINK].link) })
    }
}

impl<T> Drop for Bucket<T> {
    fn drop(&mut self) {
        drop(self.unlink());
        while self.pop().is_some() {}
    }
}
