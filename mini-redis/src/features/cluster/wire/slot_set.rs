//! A set of hash slots, as the bitmap that messages carry.

use std::ops::Range;
use std::{fmt, iter};

pub const SLOTS: usize = 16_384;

pub type Slot = u16;

#[derive(Clone, PartialEq, Eq)]
pub struct SlotSet([u64; SLOTS / 64]);

impl SlotSet {
    pub const BYTES: usize = SLOTS / 8;

    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Self {
        let (words, _) = bytes.as_chunks();
        Self(std::array::from_fn(|index| {
            u64::from_le_bytes(words[index])
        }))
    }

    pub fn write_to(&self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(self.0.map(u64::to_le_bytes).as_flattened());
    }

    pub fn contains(&self, slot: Slot) -> bool {
        self.0[usize::from(slot / 64)] >> (slot % 64) & 1 == 1
    }

    /// Returns whether it was not there.
    pub fn insert(&mut self, slot: Slot) -> bool {
        let is_new = !self.contains(slot);
        self.0[usize::from(slot / 64)] |= 1 << (slot % 64);
        is_new
    }

    pub fn iter(&self) -> impl Iterator<Item = Slot> {
        self.runs().flatten().map(|slot| slot as Slot)
    }

    /// The runs of neighbours, in order.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        iter::from_fn(move || {
            let start = self.first_from(end, 0)?;
            end = self.first_from(start, u64::MAX).unwrap_or(SLOTS);
            Some(start..end)
        })
    }

    /// The first slot from `start` on whose bit differs from that of `skipped`.
    fn first_from(&self, start: usize, skipped: u64) -> Option<usize> {
        let mut index = start / 64;
        let mut word = (self.0.get(index)? ^ skipped) & (u64::MAX << (start % 64));
        while word == 0 {
            index += 1;
            word = self.0.get(index)? ^ skipped;
        }
        Some(index * 64 + word.trailing_zeros() as usize)
    }
}

impl Default for SlotSet {
    fn default() -> Self {
        Self([0; SLOTS / 64])
    }
}

impl FromIterator<Slot> for SlotSet {
    fn from_iter<I: IntoIterator<Item = Slot>>(slots: I) -> Self {
        let mut set = Self::default();
        slots.into_iter().for_each(|slot| _ = set.insert(slot));
        set
    }
}

impl fmt::Debug for SlotSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.runs()).finish()
    }
}
