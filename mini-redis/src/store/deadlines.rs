//! The list of a database's keys that expire.
//!
//! It is dense and unsorted, so adding, changing and removing a deadline take constant time and a
//! key can be drawn at random. Each block remembers its earliest deadline, so active expiry
//! skips most blocks unread, and misses none.

const BLOCK: usize = u128::BITS as usize;

/// The hash finds the entry, which knows its index here. A pointer would not survive an APPEND.
#[derive(Clone, Copy)]
pub struct KeyDeadline {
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
    items: Vec<KeyDeadline>,
    /// A bit for each item that is *local*: a replica's client set it, unknown to the master.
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

    pub fn get(&self, index: u32) -> KeyDeadline {
        self.blocks[index as usize / BLOCK].items[index as usize % BLOCK]
    }

    /// Returns the index.
    pub fn push(&mut self, item: KeyDeadline, is_local: bool) -> u32 {
        let index = u32::try_from(self.len).expect("fewer than 2^32 keys expire");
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
            .push(KeyDeadline { at: 0, hash: 0 });
        self.len += 1;
        self.set(index, item, is_local);
        index
    }

    pub fn set(&mut self, index: u32, item: KeyDeadline, is_local: bool) {
        let block = &mut self.blocks[index as usize / BLOCK];
        let old = std::mem::replace(&mut block.items[index as usize % BLOCK], item);
        block.earliest = block.earliest.min(item.at);
        block.local = block.local & !bit_of(index) | if is_local { bit_of(index) } else { 0 };
        self.sum += i128::from(item.at) - i128::from(old.at);
    }

    /// Moves the last item into `index`. Returns its hash and old index, if it had to move.
    pub fn swap_remove(&mut self, index: u32) -> Option<(u64, u32)> {
        let last_index = self.len as u32 - 1;
        let last = self.get(last_index);
        let is_local = self.blocks[last_index as usize / BLOCK].local & bit_of(last_index) != 0;
        self.set(index, last, is_local);
        self.sum -= i128::from(last.at);
        self.len -= 1;
        self.blocks[self.len / BLOCK].items.pop();
        self.blocks.truncate(self.len.div_ceil(BLOCK));
        (index != last_index).then_some((last.hash, last_index))
    }

    pub fn local_count(&self) -> usize {
        let counts = self.blocks.iter().map(|block| {
            // Bits past the last item are left over from items that have gone.
            (block.local << (BLOCK - block.items.len())).count_ones() as usize
        });
        counts.sum()
    }

    pub fn forget_which_are_local(&mut self) {
        self.blocks.iter_mut().for_each(|block| block.local = 0);
    }

    /// The index of a deadline in the block that is before `now`.
    pub fn expired_in(&mut self, block_index: usize, now: i64, only_local: bool) -> Option<u32> {
        let block = self.blocks.get_mut(block_index)?;
        let wanted = if only_local { block.local } else { u128::MAX };
        if block.earliest >= now || wanted == 0 {
            return None;
        }
        let mut items = block.items.iter().zip(0..);
        let found = items.position(|(item, index)| item.at < now && wanted & bit_of(index) != 0);
        if found.is_none() {
            block.earliest = block.items.iter().map(|item| item.at).min()?;
        }
        Some((block_index * BLOCK + found?) as u32)
    }
}

fn bit_of(index: u32) -> u128 {
    1 << (index as usize % BLOCK)
}
