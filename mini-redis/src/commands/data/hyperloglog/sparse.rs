//! The sparse encoding: runs of registers that have the same rank.
//!
//! ```text
//! 00llllll            1 to 64 zeros
//! 01llllll llllllll   1 to 16,384 zeros
//! 1rrrrrll            1 to 4 registers of a rank from 1 to 32
//! ```

use std::ops::Range;

use arrayvec::ArrayVec;

use super::{CORRUPT, REGISTER_COUNT, Registers};
use crate::commands::Outcome;

/// One run of all the registers.
pub const EMPTY: [u8; 2] = [0x7f, 0xff];

const HIGHEST_RANK: u8 = 32;
const LONGEST_OF_A_RANK: usize = 4;
const LONGEST_OF_ZEROS_IN_A_BYTE: usize = 64;
/// After a change, this many pairs of runs are tried for joining, from the run before the change.
/// More would do no harm, but Redis's string would then differ from ours.
const JOIN_ATTEMPTS: usize = 5;

/// A search passes over so many runs at once.
const BLOCK: usize = 8;

/// The few runs around a change. Joining can reach one further with each attempt.
type Runs = ArrayVec<Run, { 4 + JOIN_ATTEMPTS }>;
type Bytes = ArrayVec<u8, { 2 * (4 + JOIN_ATTEMPTS) }>;

#[derive(Clone, Copy)]
pub struct Run {
    pub rank: u8,
    pub len: usize,
    /// How many bytes it takes.
    pub size: usize,
}

impl Run {
    fn new(rank: u8, len: usize) -> Self {
        let size = 1 + usize::from(rank == 0 && len > LONGEST_OF_ZEROS_IN_A_BYTE);
        Self { rank, len, size }
    }

    #[inline]
    fn decode(bytes: &[u8]) -> Option<Self> {
        let (rank, last, size) = match *bytes {
            [byte @ 0x80..=0xff, ..] => ((byte >> 2 & 0x1f) + 1, usize::from(byte & 3), 1),
            [byte @ ..0x40, ..] => (0, usize::from(byte), 1),
            [high, low, ..] => (0, usize::from(u16::from_be_bytes([high & 0x3f, low])), 2),
            _ => return None,
        };
        Some(Self {
            rank,
            len: last + 1,
            size,
        })
    }

    fn encode(self, bytes: &mut Bytes) {
        let last = self.len as u16 - 1;
        match (self.rank, self.size) {
            (0, 1) => bytes.push(last as u8),
            (0, _) => bytes.extend((0x4000 | last).to_be_bytes()),
            (rank, _) => bytes.push(0x80 | (rank - 1) << 2 | last as u8),
        }
    }
}

/// It ends early if the last run is cut short.
pub fn runs(mut bytes: &[u8]) -> impl Iterator<Item = Run> {
    std::iter::from_fn(move || {
        let run = Run::decode(bytes)?;
        bytes = &bytes[run.size..];
        Some(run)
    })
}

/// The runs must cover the registers exactly.
pub fn merge_into(bytes: &[u8], registers: &mut Registers) -> Outcome {
    let (mut start, mut size) = (0, 0);
    for run in runs(bytes) {
        let covered = registers.get_mut(start..start + run.len).ok_or(CORRUPT)?;
        if run.rank > 0 {
            covered.iter_mut().for_each(|it| *it = run.rank.max(*it));
        }
        (start, size) = (start + run.len, size + run.size);
    }
    (start == REGISTER_COUNT && size == bytes.len())
        .then_some(())
        .ok_or(CORRUPT)
}

/// How a register gets its rank.
pub enum Raised {
    Already,
    ByReplacing(Range<usize>, Bytes),
    OnlyIfDense,
}

/// The encoding may grow by `room` bytes.
pub fn raise(bytes: &[u8], index: usize, rank: u8, room: usize) -> Outcome<Raised> {
    if rank > HIGHEST_RANK {
        return Ok(Raised::OnlyIfDense);
    }
    let (mut offset, mut before, mut previous) = (0, index, None);
    let holder = loop {
        let start = offset;
        while let Some(block) = bytes[offset..].first_chunk()
            && let Some(len) = short_runs_len(block).filter(|&len| len <= before)
        {
            (offset, before) = (offset + BLOCK, before - len);
        }
        if offset > start {
            previous = Run::decode(&bytes[offset - 1..]);
        }
        let run = Run::decode(&bytes[offset..]).ok_or(CORRUPT)?;
        if before < run.len {
            break run;
        }
        (offset, before, previous) = (offset + run.size, before - run.len, Some(run));
    };
    if holder.rank >= rank {
        return Ok(Raised::Already);
    }

    let parts = [
        (holder.rank, before),
        (rank, 1),
        (holder.rank, holder.len - before - 1),
    ];
    let parts = parts.into_iter().filter(|&(_, len)| len > 0);
    let parts = parts.map(|(rank, len)| Run::new(rank, len));
    if parts.clone().map(|run| run.size).sum::<usize>() > holder.size.saturating_add(room) {
        return Ok(Raised::OnlyIfDense);
    }
    let mut old = offset - previous.map_or(0, |run| run.size)..offset + holder.size;
    let mut near: Runs = previous.into_iter().chain(parts).collect();
    for run in runs(&bytes[old.end..]).take(JOIN_ATTEMPTS) {
        near.push(run);
        old.end += run.size;
    }
    join_neighbours(&mut near);
    let mut new = Bytes::new();
    near.into_iter().for_each(|run| run.encode(&mut new));
    Ok(Raised::ByReplacing(old, new))
}

/// How many registers a block covers, if each byte is a whole run. Most are, once there are many runs.
#[inline]
fn short_runs_len(block: &[u8; BLOCK]) -> Option<usize> {
    const TOP_BITS: u64 = u64::from_ne_bytes([0x80; BLOCK]);
    let bytes = u64::from_ne_bytes(*block);
    // A run of two bytes starts with the bits 01.
    let has_long_run = bytes << 1 & !bytes & TOP_BITS != 0;
    // Each byte keeps only its length, less one. They are added in pairs, and then the four sums at once.
    let lasts = bytes & !(((bytes & TOP_BITS) >> 7) * 0xfc);
    let pairs = (lasts + (lasts >> 8)) & 0x00ff_00ff_00ff_00ff;
    (!has_long_run).then_some(BLOCK + (pairs.wrapping_mul(0x0001_0001_0001_0001) >> 48) as usize)
}

fn join_neighbours(runs: &mut Runs) {
    let mut place = 0;
    for _ in 0..JOIN_ATTEMPTS {
        let Some(&[first, second]) = runs.get(place..place + 2) else {
            return;
        };
        let len = first.len + second.len;
        if first.rank > 0 && first.rank == second.rank && len <= LONGEST_OF_A_RANK {
            runs[place].len = len;
            runs.remove(place + 1);
        } else {
            place += 1;
        }
    }
}
