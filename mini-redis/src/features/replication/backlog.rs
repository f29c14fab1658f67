//! The recent part of the stream, held once however many replicas are still to be sent it.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::allocator::Exemption;

const BLOCK: usize = 64 << 10;

/// Bytes are known by their offset: how many of the stream came before them.
pub struct Backlog {
    /// All but the last are full. Evicting keys adds to them, so they are exempt from `maxmemory`.
    blocks: VecDeque<(Arc<Vec<u8>>, Exemption)>,
    start: u64,
}

pub enum Piece<'a> {
    /// A full block, which never changes and so can be sent without a copy.
    Block(&'a Arc<Vec<u8>>),
    Bytes(&'a [u8]),
}

impl Backlog {
    pub fn starting_at(start: u64) -> Self {
        let blocks = VecDeque::new();
        Self { blocks, start }
    }

    pub fn start(&self) -> u64 {
        self.start
    }

    pub fn footprint(&self) -> usize {
        self.blocks.len() * BLOCK
    }

    pub fn append(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            match self.blocks.back_mut() {
                Some((last, _)) if last.len() < BLOCK => {
                    let (fitting, rest) = bytes.split_at(bytes.len().min(BLOCK - last.len()));
                    let last = Arc::get_mut(last).expect("only full blocks are shared");
                    last.extend_from_slice(fitting);
                    bytes = rest;
                }
                _ => {
                    let block = Arc::new(Vec::with_capacity(BLOCK));
                    self.blocks.push_back((block, Exemption::new(BLOCK)));
                }
            }
        }
    }

    /// The bytes from `offset`, which it must hold, to the end of their block.
    pub fn piece_at(&self, offset: u64) -> Piece<'_> {
        let position = (offset - self.start) as usize;
        let (block, _) = &self.blocks[position / BLOCK];
        match &block[position % BLOCK..] {
            whole if whole.len() == BLOCK => Piece::Block(block),
            part => Piece::Bytes(part),
        }
    }

    /// Drops the blocks that lie wholly before `offset`, which is not past the end.
    pub fn forget_before(&mut self, offset: u64) {
        while self.start + BLOCK as u64 <= offset {
            self.blocks.pop_front();
            self.start += BLOCK as u64;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_forgotten_reads_back_from_any_offset() {
        const FIRST: usize = 12_345;
        let mut random = fastrand::Rng::with_seed(8);
        let mut stream = vec![0; 100 * BLOCK];
        random.fill(&mut stream);
        let (mut backlog, mut kept, mut end) = (Backlog::starting_at(FIRST as u64), FIRST, FIRST);
        while end + 3 * BLOCK < stream.len() {
            let to_boundary = BLOCK - (end - FIRST) % BLOCK;
            let len = random.choice([1, to_boundary, 999, 2 * BLOCK + 7]).unwrap();
            backlog.append(&stream[end..][..len]);
            end += len;
            kept = random.usize(kept..=end);
            backlog.forget_before(kept as u64);
            assert!(backlog.footprint() < end - kept + 2 * BLOCK);
            let mut read = Vec::new();
            while kept + read.len() < end {
                match backlog.piece_at((kept + read.len()) as u64) {
                    Piece::Block(block) => read.extend_from_slice(block),
                    Piece::Bytes(bytes) => read.extend_from_slice(bytes),
                }
            }
            assert!(read == stream[kept..end]);
        }
    }
}
