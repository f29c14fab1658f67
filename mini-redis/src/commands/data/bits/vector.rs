//! The loops over whole bitmaps. They are plain Rust, which the compiler turns into vector code: once for
//! each set of instructions that is named, and once for any processor. The best is chosen at run time.

use multiversion::multiversion;

/// How many bytes are compared at once in a search.
const BLOCK: usize = 64;

#[multiversion(targets("x86_64+avx512f+avx512vpopcntdq+popcnt", "x86_64+avx2+popcnt"))]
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
#[multiversion(targets("x86_64+avx2"))]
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
#[multiversion(targets("x86_64+avx2"))]
pub fn combine<F: Fn(u8, u8) -> u8>(result: &mut [u8], source: &[u8], operator: F) {
    for (so_far, &byte) in result.iter_mut().zip(source) {
        *so_far = operator(*so_far, byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agrees_with_a_loop_over_bytes_at_any_length_and_alignment() {
        let mut random = fastrand::Rng::with_seed(1);
        let all = Vec::from_iter((0..1200).map(|_| random.u8(..)));
        for len in 0..1100 {
            let bytes = &all[len % 67..][..len];
            assert_eq!(
                count_ones(bytes),
                bytes
                    .iter()
                    .map(|it| u64::from(it.count_ones()))
                    .sum::<u64>()
            );
            let mut result = vec![0x5a; len + 1];
            combine(&mut result, bytes, |one, other| one ^ other);
            assert!(result.iter().eq(&Vec::from_iter(
                bytes.iter().map(|it| it ^ 0x5a).chain([0x5a])
            )));
            let mut filled = vec![7; 1100];
            filled[len] = 6;
            assert_eq!(skip(&filled, 7), len - len % BLOCK);
        }
    }
}

/// Like [`combine`], into a new string with room for `capacity` bytes.
#[multiversion(targets("x86_64+avx2"))]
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
