//! What a node would take in Redis, which holds it in a listpack.
//!
//! `stream-node-max-bytes` is measured in these bytes and not in our own, which are fewer. So nodes
//! end where Redis's do, and an approximate trim removes the same entries.

use super::Id;
use crate::resp::number::parse_integer;

/// The listpack's frame, and the field names that the node's entries share.
pub fn of_header<W: AsRef<[u8]>>(words: &[W]) -> usize {
    const FRAME: usize = 7;
    let names = words.iter().step_by(2).map(of_word).sum::<usize>();
    FRAME + of_count(words.len() / 2) + names + of_count(0)
}

/// Flags, the id as two differences, the words, and a count of all those.
#[inline]
pub fn of_entry<W: AsRef<[u8]>>(base: Id, id: Id, words: &[W], shares_names: bool) -> usize {
    let start = of_count(0)
        + of_integer(id.ms.wrapping_sub(base.ms) as i64)
        + of_integer(id.seq.wrapping_sub(base.seq) as i64);
    let pairs = words.len() / 2;
    if shares_names {
        let values = words.chunks_exact(2).map(|pair| of_word(&pair[1]));
        start + values.sum::<usize>() + of_count(pairs + 3)
    } else {
        start + of_count(pairs) + words.iter().map(of_word).sum::<usize>() + of_count(2 * pairs + 4)
    }
}

#[inline]
pub fn of_count(count: usize) -> usize {
    of_integer(count as i64)
}

#[inline]
fn of_integer(integer: i64) -> usize {
    match integer {
        0..0x80 => 2,
        -0x1000..0x1000 => 3,
        -0x8000..0x8000 => 4,
        -0x80_0000..0x80_0000 => 5,
        -0x8000_0000..0x8000_0000 => 6,
        _ => 10,
    }
}

#[inline]
fn of_word(word: &impl AsRef<[u8]>) -> usize {
    let word = word.as_ref();
    if let Some(integer) = parse_integer(word) {
        return of_integer(integer);
    }
    let size = match word.len() {
        len @ ..64 => 1 + len,
        len @ ..4096 => 2 + len,
        len => 5 + len,
    };
    // An element ends with its own size, at seven bits a byte.
    size + size.ilog2() as usize / 7 + 1
}
