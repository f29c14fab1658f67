//! A HyperLogLog's string: a header, and the registers in one of two encodings.
//!
//! ```text
//! "HYLL" | encoding (1) | unused (3) | the last count (8), whose top bit says it is stale | registers
//! ```

use std::borrow::Cow;

use super::sparse::{self, Raised};
use super::{CORRUPT, REGISTER_COUNT, Registers, dense};
use crate::commands::{Error, Outcome};

const MAGIC: &[u8] = b"HYLL";
const ENCODING_AT: usize = 4;
const COUNT_AT: usize = 8;
const HEADER: usize = 16;
const STALE: u8 = 0x80;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Dense = 0,
    Sparse = 1,
}

/// It borrows the key's string until something changes.
pub struct Sketch<'a>(Cow<'a, [u8]>);

impl<'a> Sketch<'a> {
    pub fn empty() -> Self {
        let mut bytes = [MAGIC, &[0; HEADER - MAGIC.len()], &sparse::EMPTY].concat();
        bytes[ENCODING_AT] = Encoding::Sparse as u8;
        Self(bytes.into())
    }

    /// Checks the header. Sparse registers are checked as they are read.
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Outcome<Self> {
        let is_valid = bytes.starts_with(MAGIC)
            && bytes.len() >= HEADER
            && match bytes[ENCODING_AT] {
                0 => bytes.len() == HEADER + dense::LEN,
                encoding => encoding == Encoding::Sparse as u8,
            };
        let invalid = Error::new("WRONGTYPE Key is not a valid HyperLogLog string value.");
        is_valid.then_some(Self(bytes.into())).ok_or(invalid)
    }

    pub fn into_bytes(self) -> Cow<'a, [u8]> {
        self.0
    }

    #[inline]
    pub fn encoding(&self) -> Encoding {
        match self.0[ENCODING_AT] {
            0 => Encoding::Dense,
            _ => Encoding::Sparse,
        }
    }

    pub fn body(&self) -> &[u8] {
        &self.0[HEADER..]
    }

    /// The sparse registers, none of which takes over two bytes. That bounds the work on a corrupt
    /// string.
    pub fn short_body(&self) -> Outcome<&[u8]> {
        let body = self.body();
        (body.len() <= 2 * REGISTER_COUNT)
            .then_some(body)
            .ok_or(CORRUPT)
    }

    pub fn cached_count(&self) -> Option<i64> {
        let count = i64::from_le_bytes(*self.0[COUNT_AT..].first_chunk()?);
        (count >= 0).then_some(count)
    }

    pub fn registers(&self) -> Outcome<Box<Registers>> {
        let mut registers = Box::new([0; REGISTER_COUNT]);
        self.merge_into(&mut registers)?;
        Ok(registers)
    }

    /// Raises each of `registers` to this sketch's.
    pub fn merge_into(&self, registers: &mut Registers) -> Outcome {
        match self.encoding() {
            Encoding::Dense => dense::merge_into(self.body(), registers),
            Encoding::Sparse => sparse::merge_into(self.body(), registers)?,
        }
        Ok(())
    }

    pub fn make_dense(&mut self) -> Outcome {
        if self.encoding() == Encoding::Sparse {
            let mut bytes = [&self.0[..HEADER], &dense::pack(&*self.registers()?)].concat();
            bytes[ENCODING_AT] = Encoding::Dense as u8;
            self.0 = bytes.into();
        }
        Ok(())
    }

    /// A sparse string becomes dense if it would grow past `most_sparse` bytes.
    pub fn raise(&mut self, index: usize, rank: u8, most_sparse: usize) -> Outcome {
        if self.encoding() == Encoding::Sparse {
            let room = most_sparse.saturating_sub(self.0.len());
            match sparse::raise(self.short_body()?, index, rank, room)? {
                Raised::Already => return Ok(()),
                Raised::ByReplacing(old, new) => {
                    self.0
                        .to_mut()
                        .splice(HEADER + old.start..HEADER + old.end, new);
                    return Ok(());
                }
                Raised::OnlyIfDense => self.make_dense()?,
            }
        }
        dense::raise(&mut self.0.to_mut()[HEADER..], index, rank);
        Ok(())
    }
}

/// `bytes` must be a dense sketch. Returns whether any register has risen.
#[inline]
pub fn raise_in_place(bytes: &mut [u8], updates: impl Iterator<Item = (usize, u8)>) -> bool {
    let mut has_changed = false;
    for (index, rank) in updates {
        has_changed |= dense::raise(&mut bytes[HEADER..], index, rank);
    }
    if has_changed {
        cache_count(bytes, None);
    }
    has_changed
}

/// `None` marks the count that is there as stale.
#[inline]
pub fn cache_count(bytes: &mut [u8], count: Option<i64>) {
    match count {
        Some(count) => bytes[COUNT_AT..HEADER].copy_from_slice(&count.to_le_bytes()),
        None => bytes[HEADER - 1] |= STALE,
    }
}
