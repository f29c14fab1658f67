//! Commands that Redis puts in an AOF or sends to replicas, and that the table lacks.

use crate::resp::Args;

/// Rewrites such a command as one of ours, or as no words at all if there is nothing to do. Returns
/// `None` for any other command.
#[inline]
pub fn in_our_terms(args: Args<'_>) -> Option<Vec<&[u8]>> {
    match *args.from(0) {
        // HINCRBYFLOAT, from Redis 8.
        [name, key, option, _, b"1", field, value]
            if is(name, "hsetex") && is(option, "keepttl") =>
        {
            Some(vec![b"HSET", key, field, value])
        }
        // From Redis 6 and earlier.
        [name, ..] if is(name, "script") => Some(Vec::new()),
        _ => None,
    }
}

#[inline]
fn is(word: &[u8], name: &str) -> bool {
    word.eq_ignore_ascii_case(name.as_bytes())
}
