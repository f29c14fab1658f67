//! Reading ids from arguments.

use smallvec::SmallVec;

use crate::commands::{Error, Outcome};
use crate::store::stream::Id;

const INVALID: Error = Error::new("ERR Invalid stream ID specified as stream command argument");
const LONGEST: usize = 127;

pub type Ids = SmallVec<[Id; 8]>;

/// The id that XADD is asked to give an entry.
#[derive(Clone, Copy)]
pub enum NewId {
    /// `*`.
    Any,
    /// `ms-*`.
    Within(u64),
    Exactly(Id),
}

/// `ms-seq`, or `ms` for `ms-0`.
pub fn exact(word: &[u8]) -> Outcome<Id> {
    numeric(word, 0)
}

pub fn all_exact(words: &[&[u8]]) -> Outcome<Ids> {
    words.iter().map(|word| exact(word)).collect()
}

/// Like [`exact`], and takes `-` and `+` for the lowest and highest ids.
pub fn exact_or_extreme(word: &[u8]) -> Outcome<Id> {
    extreme(word).map_or_else(|| exact(word), Ok)
}

/// The first id of an interval. `(` leaves out the one that follows it.
pub fn start(word: &[u8]) -> Outcome<Id> {
    match word {
        [b'(', id @ ..] => {
            (exact(id)?.next()).ok_or(Error::new("ERR invalid start ID for the interval"))
        }
        _ => exact_or_extreme(word),
    }
}

/// The last id of an interval, where a bare `ms` takes in that whole millisecond.
pub fn end(word: &[u8]) -> Outcome<Id> {
    match word {
        [b'(', id @ ..] => (numeric(id, u64::MAX)?.previous())
            .ok_or(Error::new("ERR invalid end ID for the interval")),
        _ => extreme(word).map_or_else(|| numeric(word, u64::MAX), Ok),
    }
}

#[inline]
pub fn new_id(word: &[u8]) -> Outcome<NewId> {
    match word {
        b"*" => Ok(NewId::Any),
        [ms @ .., b'-', b'*'] if word.len() <= LONGEST && !ms.contains(&b'-') => {
            number(ms).map(NewId::Within)
        }
        _ => exact(word).map(NewId::Exactly),
    }
}

fn extreme(word: &[u8]) -> Option<Id> {
    match word {
        b"-" => Some(Id::ZERO),
        b"+" => Some(Id::MAX),
        _ => None,
    }
}

fn numeric(word: &[u8], missing_seq: u64) -> Outcome<Id> {
    if word.len() > LONGEST {
        return Err(INVALID);
    }
    match word.iter().position(|&byte| byte == b'-') {
        Some(dash) => Ok(Id::new(number(&word[..dash])?, number(&word[dash + 1..])?)),
        None => Ok(Id::new(number(word)?, missing_seq)),
    }
}

/// Unlike other integers, the parts of an id may start with spaces, a sign and zeros.
fn number(digits: &[u8]) -> Outcome<u64> {
    let text = str::from_utf8(digits.trim_ascii_start()).map_err(|_| INVALID)?;
    let number: i128 = text.parse().map_err(|_| INVALID)?;
    number.try_into().map_err(|_| INVALID)
}
