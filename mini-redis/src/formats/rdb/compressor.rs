//! Compressing with LZF, whose data is a row of these:
//!
//! ```text
//! 000LLLLL bytes             L + 1 bytes, as they are
//! LLLDDDDD DDDDDDDD          L + 2 bytes that also came D + 1 bytes ago
//! 111DDDDD LLLLLLLL DDDDDDDD the same, for L + 9 bytes
//! ```
//!
//! The crates that do this clear a large table for each string, which takes far longer than a short
//! string does. This one keeps its table from one string to the next.

use std::mem;

const LONGEST_LITERAL: usize = 32;
const SHORTEST_MATCH: usize = 3;
const LONGEST_MATCH: usize = 264;
const WINDOW: usize = 1 << 13;
const HASH_BITS: u32 = 14;
/// After each run of so many bytes without a match, the search takes longer steps.
const PATIENCE: usize = 128;

pub struct Compressor {
    /// For each hash of three bytes, where they last came. Places count on through all strings.
    last_seen: Box<[u32; 1 << HASH_BITS]>,
    /// The place of the next string's first byte.
    start: u32,
    output: Vec<u8>,
}

impl Compressor {
    pub fn new() -> Self {
        let last_seen = vec![0; 1 << HASH_BITS].try_into();
        Self {
            last_seen: last_seen.expect("it has that length"),
            start: 1,
            output: Vec::new(),
        }
    }

    /// The result may be longer than `input`, which is shorter than 4 GiB.
    pub fn compress(&mut self, input: &[u8]) -> &[u8] {
        if self.start.checked_add(input.len() as u32).is_none() {
            *self = Self::new();
        }
        // As locals, they stay in registers.
        let (last_seen, start, mut output) = (
            &mut *self.last_seen,
            self.start,
            mem::take(&mut self.output),
        );
        output.clear();
        // Remembers the bytes at `at`, and returns how far back their like last came. `None` near the end.
        let mut note = |at: usize| {
            let hash = three_at(input, at)?.wrapping_mul(0x9e37_79b1) >> (u32::BITS - HASH_BITS);
            let place = start + at as u32;
            Some(place.wrapping_sub(mem::replace(&mut last_seen[hash as usize], place)) as usize)
        };
        let (mut written, mut at) = (0, 0);
        while let Some(distance) = note(at) {
            let is_near = distance.wrapping_sub(1) < WINDOW.min(at);
            if !is_near || three_at(input, at - distance) != three_at(input, at) {
                at += 1 + (at - written) / PATIENCE;
                continue;
            }
            while at > written.max(distance) && input[at - 1] == input[at - 1 - distance] {
                at -= 1;
            }
            let ahead = &input[at..input.len().min(at + LONGEST_MATCH)];
            let len = common_prefix(ahead, &input[at - distance..]);
            write_literals(&mut output, &input[written..at]);
            write_match(&mut output, distance, len);
            at += len;
            written = at;
            note(at - 1);
        }
        write_literals(&mut output, &input[written..]);
        (self.start, self.output) = (start + input.len() as u32, output);
        &self.output
    }
}

#[inline(always)]
fn write_literals(output: &mut Vec<u8>, bytes: &[u8]) {
    // Between two matches there is often so little that it is not worth a call to memcpy.
    match *bytes {
        [] => {}
        [only] => output.extend([0, only]),
        [first, second] => output.extend([1, first, second]),
        _ => {
            for run in bytes.chunks(LONGEST_LITERAL) {
                output.push(run.len() as u8 - 1);
                output.extend_from_slice(run);
            }
        }
    }
}

#[inline(always)]
fn write_match(output: &mut Vec<u8>, distance: usize, len: usize) {
    let [high, low] = (distance as u16 - 1).to_be_bytes();
    match len {
        SHORTEST_MATCH..9 => output.extend([(len as u8 - 2) << 5 | high, low]),
        _ => output.extend([7 << 5 | high, (len - 9) as u8, low]),
    }
}

#[inline]
fn three_at(input: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*input.get(at..)?.first_chunk()?) << 8)
}

/// `this` is no longer than `that`.
#[inline]
fn common_prefix(this: &[u8], that: &[u8]) -> usize {
    let mut len = 0;
    while let (Some(this), Some(that)) = (this[len..].first_chunk(), that[len..].first_chunk()) {
        let difference = u128::from_le_bytes(*this) ^ u128::from_le_bytes(*that);
        if difference != 0 {
            return len + difference.trailing_zeros() as usize / 8;
        }
        len += size_of::<u128>();
    }
    let rest = this[len..].iter().zip(&that[len..]);
    len + rest.take_while(|(this, that)| this == that).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_implementation_reads_back_any_string_also_when_places_wrap_around() {
        let mut random = fastrand::Rng::with_seed(15);
        let mut compressor = Compressor::new();
        compressor.start = u32::MAX - 500_000;
        for _ in 0..400 {
            let (mut input, letters) = (vec![0], random.choice([1, 3, 255]).unwrap());
            let len = random.usize(..30_000) >> random.u32(..10);
            while input.len() < len {
                input.extend((0..random.usize(..400)).map(|_| random.u8(..letters)));
                let from = random.usize(..input.len());
                input.extend_from_within(from..input.len().min(from + random.usize(..600)));
            }
            if letters == 255 {
                // A long repeat that the search meets late, after it has begun to take long steps.
                input.extend((0..20_000).map(|_| random.u8(..)));
                let block = input.len() - random.usize(2_000..7_000)..input.len();
                (0..2).for_each(|_| input.extend_from_within(block.clone()));
            }
            let output = compressor.compress(&input);
            assert!(lzf_rust::decompress_into_vec(output, input.len()).unwrap() == input);
            assert!(letters > 1 || output.len() <= 10 + input.len() / 80);
        }
    }
}
