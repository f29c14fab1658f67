//! The list of a database's keys that expire.
//!
//! It is dense and unsorted, so adding, changing and removing a deadline take constant time and a
//! key can be drawn at random. Each block remembers its earliest deadline, so a sweep for expired
//! keys passes over most blocks unread, and misses none.

const BLOCK: usize = 128;

/// The hash finds the entry, which knows its slot here. A pointer would not survive an APPEND.
#[derive(Clone, Copy)]
pub struct Listed {
    pub at: i64,
    pub hash: u64,
}

#[derive(Default)]
pub struct Deadlines {
    blocks: Vec<Block>,
    len: usize,
    /// For the average.
    sum: i128,
}

struct Block {
    /// No deadline in the block is earlier.
    earliest: i64,
    items: Vec<Listed>,
}

impl Deadlines {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn average(&self) -> Option<i64> {
        Some(self.sum.checked_div(self.len as i128)? as i64)
    }

    pub fn get(&self, slot: u32) -> Listed {
        self.blocks[slot as usize / BLOCK].items[slot as usize % BLOCK]
    }

    /// Returns the slot.
    pub fn push(&mut self, listed: Listed) -> u32 {
        let slot = u32::try_from(self.len).expect("fewer than 2^32 keys expire");
        if self.len.is_multiple_of(BLOCK) {
            let (earliest, items) = (i64::MAX, Vec::with_capacity(BLOCK));
            self.blocks.push(Block { earliest, items });
        }
        self.blocks[self.len / BLOCK]
            .items
            .push(Listed { at: 0, hash: 0 });
        self.len += 1;
        self.set(slot, listed);
        slot
    }

    pub fn set(&mut self, slot: u32, listed: Listed) {
        let block = &mut self.blocks[slot as usize / BLOCK];
        let old = std::mem::replace(&mut block.items[slot as usize % BLOCK], listed);
        block.earliest = block.earliest.min(listed.at);
        self.sum += i128::from(listed.at) - i128::from(old.at);
    }

    /// Moves the last item into `slot`. Unless it was there already, returns its hash and old slot.
    pub fn swap_remove(&mut self, slot: u32) -> Option<(u64, u32)> {
        let last_slot = self.len as u32 - 1;
        let last = self.get(last_slot);
        self.set(slot, last);
        self.sum -= i128::from(last.at);
        self.len -= 1;
        self.blocks[self.len / BLOCK].items.pop();
        self.blocks.truncate(self.len.div_ceil(BLOCK));
        (slot != last_slot).then_some((last.hash, last_slot))
    }

    /// A slot in the block whose deadline is before `now`.
    pub fn expired_in(&mut self, block_index: usize, now: i64) -> Option<u32> {
        let block = self.blocks.get_mut(block_index)?;
        if block.earliest >= now {
            return None;
        }
        let found = block.items.iter().position(|listed| listed.at < now);
        if found.is_none() {
            block.earliest = block.items.iter().map(|listed| listed.at).min()?;
        }
        Some((block_index * BLOCK + found?) as u32)
    }
}
