//! The dense encoding: six bits a register, lowest bits first. Three bytes hold four registers.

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

/// Unpacking and comparing are two loops, so that the compiler can use vector instructions for each.
pub fn merge_into(bytes: &[u8], registers: &mut Registers) {
    const BLOCK: usize = 256;
    let blocks = bytes.as_chunks::<{ BLOCK * BITS / 8 }>().0;
    for (block, registers) in blocks.iter().zip(registers.as_chunks_mut::<BLOCK>().0) {
        let mut ranks = [0; BLOCK];
        for (packed, eight) in block.as_chunks().0.iter().zip(ranks.as_chunks_mut().0) {
            *eight = unpack_eight(packed);
        }
        for (register, rank) in registers.iter_mut().zip(ranks) {
            *register = rank.max(*register);
        }
    }
}

/// Moves the registers apart in three steps: in fours, in pairs, and singly.
#[inline]
fn unpack_eight(&[a, b, c, d, e, f]: &[u8; 6]) -> [u8; 8] {
    let fours = u64::from_le_bytes([a, b, c, 0, d, e, f, 0]);
    let pairs = fours & 0x0000_0fff_0000_0fff | fours << 4 & 0x0fff_0000_0fff_0000;
    let singles = pairs & 0x003f_003f_003f_003f | pairs << 2 & 0x3f00_3f00_3f00_3f00;
    singles.to_le_bytes()
}
