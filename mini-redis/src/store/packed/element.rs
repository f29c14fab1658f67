//! One string of a packed sequence: its tag and its body.

use std::hash::{Hash, Hasher};
use std::ops::Deref;

use arrayvec::ArrayVec;

use crate::resp::number::parse_integer;

/// A lower tag is the length of a string. With this one, the length is at both ends of the body.
/// The eight above it are integers of 1 to 8 bytes.
const LONG: u8 = u8::MAX - 8;
const LENGTH: usize = size_of::<u32>();

/// A string as it is packed. Make one with [`Element::new`], so that equal strings compare equal.
#[derive(Clone, Copy, Debug)]
pub enum Element<'a> {
    Bytes(&'a [u8]),
    Integer(i64),
}

impl<'a> Element<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        parse_integer(bytes).map_or(Self::Bytes(bytes), Self::Integer)
    }

    #[inline]
    pub fn word(self) -> Word<'a> {
        match self {
            Self::Bytes(bytes) => Word::Borrowed(bytes),
            Self::Integer(value) => Word::of_integer(value),
        }
    }

    /// What it adds to a sequence: its body and one seam.
    #[inline]
    pub fn size(self) -> usize {
        1 + match self {
            Self::Bytes(bytes) if bytes.len() < LONG.into() => bytes.len(),
            Self::Bytes(bytes) => bytes.len() + 2 * LENGTH,
            Self::Integer(value) => integer_width(value),
        }
    }

    /// Fills in the body, and returns the tag.
    #[inline]
    pub(super) fn write(self, body: &mut [u8]) -> u8 {
        match self {
            Self::Bytes(bytes) if bytes.len() < LONG.into() => {
                body.copy_from_slice(bytes);
                bytes.len() as u8
            }
            Self::Bytes(bytes) => {
                let len = u32::try_from(bytes.len()).expect("a string is shorter than 4 GiB");
                body[..LENGTH].copy_from_slice(&len.to_le_bytes());
                body[LENGTH..][..bytes.len()].copy_from_slice(bytes);
                body[LENGTH + bytes.len()..].copy_from_slice(&len.to_le_bytes());
                LONG
            }
            Self::Integer(value) => {
                write_integer(value, body);
                LONG + body.len() as u8
            }
        }
    }

    #[inline(always)]
    pub(super) fn read(tag: u8, body: &'a [u8]) -> Self {
        match tag {
            ..LONG => Self::Bytes(body),
            LONG => Self::Bytes(&body[LENGTH..body.len() - LENGTH]),
            _ => Self::Integer(read_integer(body)),
        }
    }
}

impl PartialEq for Element<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            // Names tend to differ at the end, which spares most calls to memcmp.
            (Self::Bytes(this), Self::Bytes(that)) => this.last() == that.last() && this == that,
            (Self::Integer(this), Self::Integer(that)) => this == that,
            _ => false,
        }
    }
}

/// `edge` gives the bytes at either end of the body.
#[inline(always)]
pub(super) fn body_len<'a>(tag: u8, edge: impl FnOnce() -> Option<&'a [u8; LENGTH]>) -> usize {
    match tag {
        ..LONG => tag.into(),
        LONG => {
            u32::from_le_bytes(*edge().expect("a long body has a length")) as usize + 2 * LENGTH
        }
        _ => (tag - LONG).into(),
    }
}

/// The fewest bytes that hold the value with its sign.
#[inline]
pub fn integer_width(value: i64) -> usize {
    let magnitude = if value < 0 { !value } else { value };
    (i64::BITS - magnitude.leading_zeros()) as usize / 8 + 1
}

#[inline]
pub fn write_integer(value: i64, bytes: &mut [u8]) {
    bytes.copy_from_slice(&value.to_be_bytes()[size_of::<i64>() - bytes.len()..]);
}

#[inline]
pub fn read_integer(bytes: &[u8]) -> i64 {
    let top = i64::from(bytes[0].cast_signed());
    (bytes[1..].iter()).fold(top, |value, &byte| value << 8 | i64::from(byte))
}

/// A string out of a collection, with an integer spelled out again. It dereferences to its bytes.
#[derive(Clone, Debug)]
pub enum Word<'a> {
    Borrowed(&'a [u8]),
    Digits(ArrayVec<u8, 20>),
}

impl Word<'_> {
    #[inline]
    pub fn of_integer(value: i64) -> Self {
        let mut buffer = itoa::Buffer::new();
        let digits = ArrayVec::try_from(buffer.format(value).as_bytes());
        Self::Digits(digits.expect("an integer has at most 20 characters"))
    }
}

impl Deref for Word<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Digits(digits) => digits,
        }
    }
}

impl AsRef<[u8]> for Word<'_> {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Word<'_> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Word<'_> {}

impl Hash for Word<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (**self).hash(hasher);
    }
}
