//! The loops over whole bitmaps, in plain Rust that the compiler turns into vector code.

/// How many bytes are compared at once in a search.
pub const BLOCK: usize = 64;

#[inline(always)]
pub fn count_ones(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let mut count = 0;
    for &word in words {
        count += u64::from(u64::from_ne_bytes(word).count_ones());
    }
    count
        + rest
            .iter()
            .map(|byte| u64::from(byte.count_ones()))
            .sum::<u64>()
}

/// How many of the first bytes are `filler`, to the last whole block.
#[inline(always)]
pub fn skip(bytes: &[u8], filler: u8) -> usize {
    let mut skipped = 0;
    for block in bytes.as_chunks::<BLOCK>().0 {
        if block
            .iter()
            .fold(0, |others, byte| others | (byte ^ filler))
            != 0
        {
            break;
        }
        skipped += BLOCK;
    }
    skipped
}

/// Goes as far as the shorter of the two.
#[inline(always)]
pub fn combine<F: Fn(u8, u8) -> u8>(result: &mut [u8], source: &[u8], operator: F) {
    for (so_far, &byte) in result.iter_mut().zip(source) {
        *so_far = operator(*so_far, byte);
    }
}

/// Like [`combine`], into a new string with room for `capacity` bytes.
#[inline(always)]
pub fn combined<F: Fn(u8, u8) -> u8>(
    first: &[u8],
    second: &[u8],
    capacity: usize,
    operator: F,
) -> Vec<u8> {
    let mut result = Vec::with_capacity(capacity);
    result.extend(
        first
            .iter()
            .zip(second)
            .map(|(&first, &second)| operator(first, second)),
    );
    result
}
