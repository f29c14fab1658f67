//! The fast path: a request that is all there is sliced where it lies.

use super::{LARGE_ARGUMENT, Words};

/// If `bytes` starts with a whole, well-formed multibulk request with no large argument, appends
/// its arguments to `words` and returns what follows it.
///
/// It keeps no state, so a caller can look ahead and change its mind. For anything else it returns
/// `None`, and the request is for the [`Parser`](super::Parser).
#[inline(always)]
pub fn parse_whole<'a>(bytes: &'a [u8], words: &mut Words<'a>) -> Option<&'a [u8]> {
    let before = words.len();
    let rest = slice_arguments(bytes, words);
    if rest.is_none() {
        words.truncate(before);
    }
    rest
}

#[inline]
fn slice_arguments<'a>(bytes: &'a [u8], words: &mut Words<'a>) -> Option<&'a [u8]> {
    let (count, mut rest) = header(b'*', bytes)?;
    for _ in 0..count {
        let (len, body) = header(b'$', rest)?;
        let (word, trailer) = body.split_at_checked(len)?;
        rest = trailer.strip_prefix(b"\r\n")?;
        words.push(word);
    }
    (count > 0).then_some(rest)
}

/// A marker, a number below [`LARGE_ARGUMENT`] and CRLF.
#[inline]
fn header(marker: u8, bytes: &[u8]) -> Option<(usize, &[u8])> {
    let (mut number, mut rest) = match bytes {
        [first, digit @ b'0'..=b'9', rest @ ..] if *first == marker => {
            (usize::from(digit - b'0'), rest)
        }
        _ => return None,
    };
    loop {
        match rest {
            [b'\r', b'\n', after @ ..] => return Some((number, after)),
            [digit @ b'0'..=b'9', after @ ..] if number > 0 => {
                number = number * 10 + usize::from(digit - b'0');
                rest = after;
            }
            _ => return None,
        }
        if number >= LARGE_ARGUMENT {
            return None;
        }
    }
}
