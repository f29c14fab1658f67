//! Strings for the tests of the collections.

/// Few enough that they repeat, and on both sides of every change of encoding.
pub fn random_string(random: &mut fastrand::Rng) -> Vec<u8> {
    match random.u8(..8) {
        0 => vec![random.u8(..2); random.usize(243..258)],
        1 | 2 => random_integer(random),
        _ => vec![b'a' + random.u8(..20); random.usize(..10)],
    }
}

/// One that is at the edge of some width.
pub fn random_integer(random: &mut fastrand::Rng) -> Vec<u8> {
    let edge = [i64::MIN, i64::MAX][random.usize(..2)] >> (8 * random.u8(..8));
    edge.wrapping_add(random.i64(-2..3)).to_string().into()
}

pub fn strings(items: impl Iterator<Item: AsRef<[u8]>>) -> Vec<Vec<u8>> {
    items.map(|item| item.as_ref().to_vec()).collect()
}
