//! The list of a database's keys that expire.
//!
//! It is dense and unsorted, so adding, changing and removing a deadline take constant time and a
//! key can be drawn at random. Each block remembers its earliest deadline, so a sweep for expired
//! keys passes over most blocks unread, and misses none.

const BLOCK: usize = u128::BITS as usize;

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
    /// A bit for each item that is *local*: a replica's client has set it, and no master knows of it.
    local: u128,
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
    pub fn push(&mut self, listed: Listed, is_local: bool) -> u32 {
        let slot = u32::try_from(self.len).expect("fewer than 2^32 keys expire");
        if self.len.is_multiple_of(BLOCK) {
            let (earliest, items) = (i64::MAX, Vec::with_capacity(BLOCK));
            self.blocks.push(Block {
                earliest,
                items,
                local: 0,
            });
        }
        self.blocks[self.len / BLOCK]
            .items
            .push(Listed { at: 0, hash: 0 });
        self.len += 1;
        self.set(slot, listed, is_local);
        slot
    }

    pub fn set(&mut self, slot: u32, listed: Listed, is_local: bool) {
        let block = &mut self.blocks[slot as usize / BLOCK];
        let old = std::mem::replace(&mut block.items[slot as usize % BLOCK], listed);
        block.earliest = block.earliest.min(listed.at);
        block.local = block.local & !bit_of(slot) | if is_local { bit_of(slot) } else { 0 };
        self.sum += i128::from(listed.at) - i128::from(old.at);
    }

    /// Moves the last item into `slot`. Unless it was there already, returns its hash and old slot.
    pub fn swap_remove(&mut self, slot: u32) -> Option<(u64, u32)> {
        let last_slot = self.len as u32 - 1;
        let last = self.get(last_slot);
        let is_local = self.blocks[last_slot as usize / BLOCK].local & bit_of(last_slot) != 0;
        self.set(slot, last, is_local);
        self.sum -= i128::from(last.at);
        self.len -= 1;
        self.blocks[self.len / BLOCK].items.pop();
        self.blocks.truncate(self.len.div_ceil(BLOCK));
        (slot != last_slot).then_some((last.hash, last_slot))
    }

    pub fn forget_which_are_local(&mut self) {
        self.blocks.iter_mut().for_each(|block| block.local = 0);
    }

    /// A slot in the block whose deadline is before `now`.
    pub fn expired_in(&mut self, block_index: usize, now: i64, only_local: bool) -> Option<u32> {
        let block = self.blocks.get_mut(block_index)?;
        let wanted = if only_local { block.local } else { u128::MAX };
        if block.earliest >= now || wanted == 0 {
            return None;
        }
        let found = (block.items.iter().zip(0..))
            .position(|(listed, slot)| listed.at < now && wanted & bit_of(slot) != 0);
        if found.is_none() {
            block.earliest = block.items.iter().map(|listed| listed.at).min()?;
        }
        Some((block_index * BLOCK + found?) as u32)
    }
}

fn bit_of(slot: u32) -> u128 {
    1 << (slot as usize % BLOCK)
}
