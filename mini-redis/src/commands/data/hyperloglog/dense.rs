//! The dense encoding: six bits a register, lowest bits first. Three bytes hold four registers.

use multiversion::multiversion;

use super::{REGISTER_COUNT, Registers};

const BITS: usize = 6;
const MASK: u32 = (1 << BITS) - 1;
pub const LEN: usize = REGISTER_COUNT * BITS / 8;

/// Returns whether the register was lower.
#[inline]
pub fn raise(bytes: &mut [u8], index: usize, rank: u8) -> bool {
    let (group, shift) = (&mut bytes.as_chunks_mut().0[index / 4], index % 4 * BITS);
    let [a, b, c] = *group;
    let four = u32::from_le_bytes([a, b, c, 0]);
    let is_lower = four >> shift & MASK < rank.into();
    if is_lower {
        let [a, b, c, _] = (four & !(MASK << shift) | u32::from(rank) << shift).to_le_bytes();
        *group = [a, b, c];
    }
    is_lower
}

pub fn pack(registers: &Registers) -> Vec<u8> {
    let mut bytes = vec![0; LEN];
    for (index, &rank) in registers.iter().enumerate() {
        raise(&mut bytes, index, rank);
    }
    bytes
}

/// The compiler makes vector code of it: for AVX2, which is chosen at run time, and for any processor.
#[multiversion(targets("x86_64+avx2"))]
pub fn merge_into(bytes: &[u8], registers: &mut Registers) {
    merge_anywhere(bytes, registers);
}

#[inline(always)]
fn merge_anywhere(bytes: &[u8], registers: &mut Registers) {
    for (&[a, b, c], four) in bytes
        .as_chunks()
        .0
        .iter()
        .zip(registers.as_chunks_mut::<4>().0)
    {
        let ranks = [
            a & 63,
            a >> 6 | (b & 15) << 2,
            b >> 4 | (c & 3) << 4,
            c >> 2,
        ];
        for (register, rank) in four.iter_mut().zip(ranks) {
            *register = rank.max(*register);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chosen_and_the_portable_code_merge_alike() {
        let mut random = fastrand::Rng::with_seed(0);
        let [packed, start] = [(); 2].map(|()| [(); REGISTER_COUNT].map(|()| random.u8(..64)));
        let expected: Registers = std::array::from_fn(|index| packed[index].max(start[index]));
        for merge in [merge_into, merge_anywhere] {
            let mut registers = start;
            merge(&pack(&packed), &mut registers);
            assert!(registers == expected);
        }
    }
}
