//! The [`portable`] loops, compiled once for each set of instructions that is named, and once for any
//! processor, which on Arm has NEON. The best is chosen at run time.

use multiversion::multiversion;

use super::portable;

#[multiversion(targets("x86_64+avx512f+avx512vpopcntdq+popcnt", "x86_64+avx2+popcnt"))]
pub fn count_ones(bytes: &[u8]) -> u64 {
    portable::count_ones(bytes)
}

#[multiversion(targets("x86_64+avx2"))]
pub fn skip(bytes: &[u8], filler: u8) -> usize {
    portable::skip(bytes, filler)
}

#[multiversion(targets("x86_64+avx2"))]
pub fn combine<F: Fn(u8, u8) -> u8>(result: &mut [u8], source: &[u8], operator: F) {
    portable::combine(result, source, operator);
}

#[multiversion(targets("x86_64+avx2"))]
pub fn combined<F: Fn(u8, u8) -> u8>(
    first: &[u8],
    second: &[u8],
    capacity: usize,
    operator: F,
) -> Vec<u8> {
    portable::combined(first, second, capacity, operator)
}

#[cfg(test)]
mod tests {
    use std::ops::BitXor;

    use super::*;

    #[test]
    fn the_chosen_and_the_portable_code_are_right_at_any_length_and_alignment() {
        let mut random = fastrand::Rng::with_seed(1);
        let all = Vec::from_iter((0..1200).map(|_| random.u8(..)));
        for len in 0..1100 {
            let bytes = &all[len % 67..][..len];
            let ones = bytes.iter().map(|it| u64::from(it.count_ones())).sum();
            assert_eq!([count_ones(bytes), portable::count_ones(bytes)], [ones; 2]);

            let (start, flipped) = (
                vec![0x5a; len + 1],
                Vec::from_iter(bytes.iter().map(|it| it ^ 0x5a)),
            );
            for combined in [combined, portable::combined] {
                assert_eq!(combined(&start, bytes, 0, u8::bitxor), flipped);
            }
            for combine in [combine, portable::combine] {
                let mut result = start.clone();
                combine(&mut result, bytes, u8::bitxor);
                assert_eq!(result, [&flipped[..], &[0x5a]].concat());
            }

            let mut filled = vec![7; 1100];
            filled[len] = 6;
            assert_eq!(
                [skip(&filled, 7), portable::skip(&filled, 7)],
                [len - len % portable::BLOCK; 2]
            );
        }
    }
}
