//! Reading arguments, with Redis's errors.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use arrayvec::ArrayVec;

use super::{Error, Outcome};
use crate::resp::number;

/// The error for a bad [`count`] of items to pop.
pub const NOT_POSITIVE: &str = "ERR value is out of range, must be positive";

#[inline]
pub fn integer(word: &[u8]) -> Outcome<i64> {
    number::parse_integer(word).ok_or(Error::NOT_AN_INTEGER)
}

pub fn integer_in(word: &[u8], range: RangeInclusive<i64>) -> Outcome<i64> {
    let value = integer(word)?;
    if !range.contains(&value) {
        let (least, greatest) = range.into_inner();
        let text = format!("ERR value is out of range, value must between {least} and {greatest}");
        return Err(text.into());
    }
    Ok(value)
}

/// A count of at least `least`, with one error for every kind of bad value.
pub fn count(word: &[u8], least: usize, error: &'static str) -> Outcome<usize> {
    let count = number::parse_integer(word).and_then(|count| usize::try_from(count).ok());
    count
        .filter(|&count| count >= least)
        .ok_or(Error::new(error))
}

pub fn unlimited_if_zero(count: usize) -> usize {
    if count == 0 { usize::MAX } else { count }
}

/// Both indexes are included, and cut to the list.
pub fn index_range(first: i64, last: i64, len: usize) -> Range<usize> {
    let len = len as i64;
    let resolve = |index: i64| if index < 0 { index + len } else { index };
    let (start, end) = (resolve(first).max(0), resolve(last).min(len - 1) + 1);
    if start < end {
        start as usize..end as usize
    } else {
        0..0
    }
}

#[inline]
pub fn float(word: &[u8]) -> Outcome<f64> {
    number::parse_float(word).ok_or(Error::NOT_A_FLOAT)
}

pub fn db_index(word: &[u8], databases: usize) -> Outcome<usize> {
    let index = usize::try_from(integer_in(word, i32::MIN.into()..=i32::MAX.into())?).ok();
    (index.filter(|&index| index < databases)).ok_or(Error::new("ERR DB index is out of range"))
}

/// A blocking command's timeout, in seconds with a fraction. Zero is none.
pub fn timeout_in_seconds(word: &[u8], now: i64) -> Outcome<Option<Duration>> {
    // Redis reads a wider type, to which 1e400 is a number and only too long a wait.
    let beyond_double = || {
        str::from_utf8(word)
            .ok()?
            .parse()
            .ok()
            .filter(|value: &f64| value.is_infinite())
    };
    let seconds = number::parse_float(word).or_else(beyond_double);
    let seconds = seconds.ok_or(Error::new("ERR timeout is not a float or out of range"))?;
    timeout_in_milliseconds((seconds * 1000.0).ceil() as i64, now)
}

pub fn timeout_in_milliseconds(milliseconds: i64, now: i64) -> Outcome<Option<Duration>> {
    match milliseconds {
        ..0 => Err(Error::new("ERR timeout is negative")),
        0 => Ok(None),
        _ if now.checked_add(milliseconds).is_none() => {
            Err(Error::new("ERR timeout is out of range"))
        }
        _ => Ok(Some(Duration::from_millis(milliseconds as u64))),
    }
}

/// A glob pattern. A byte of a name may take a step for each 64 of its bytes, so it has a limit.
pub fn pattern(word: &[u8]) -> Outcome<&[u8]> {
    const LONGEST: usize = 4096;
    (word.len() <= LONGEST)
        .then_some(word)
        .ok_or(Error::new("ERR pattern is longer than 4096 bytes"))
}

/// A word in upper case, to match options against: `match &*keyword(word) { b"NX" => .. }`. A word
/// that is longer than any option comes out empty.
#[inline]
pub fn keyword(word: &[u8]) -> ArrayVec<u8, 32> {
    let mut upper = ArrayVec::try_from(word).unwrap_or_default();
    upper.make_ascii_uppercase();
    upper
}

/// The value that follows an option.
pub fn value<'a>(words: &mut impl Iterator<Item = &'a &'a [u8]>) -> Outcome<&'a [u8]> {
    words.next().copied().ok_or(Error::SYNTAX)
}

pub fn on_or_off(word: &[u8]) -> Outcome<bool> {
    match &*keyword(word) {
        b"ON" => Ok(true),
        b"OFF" => Ok(false),
        _ => Err(Error::SYNTAX),
    }
}
