//! Numbers, field names and values, as they are packed in a node.
//!
//! A word starts with a varint. An even one is twice the length of the bytes that follow. An odd
//! one holds the whole word, which is an integer.

use arrayvec::ArrayString;
use integer_encoding::VarInt;

use crate::resp::number::parse_integer;

const LONGEST_VARINT: usize = 10;

/// A field's name or value.
#[derive(Clone, Copy)]
pub enum Word<'a> {
    Bytes(&'a [u8]),
    Digits(ArrayString<20>),
}

impl AsRef<[u8]> for Word<'_> {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Digits(digits) => digits.as_bytes(),
        }
    }
}

#[inline]
pub fn put_number(bytes: &mut Vec<u8>, number: u64) {
    let mut buffer = [0; LONGEST_VARINT];
    let len = number.encode_var(&mut buffer);
    bytes.extend(buffer[..len].iter().copied());
}

#[inline]
pub fn take_number(bytes: &mut &[u8]) -> u64 {
    let (number, len) = u64::decode_var(bytes).expect("a node holds whole varints");
    *bytes = &bytes[len..];
    number
}

/// Writes a varint backwards, so that it can be read from its end.
#[inline]
pub fn put_last_number(bytes: &mut Vec<u8>, number: u64) {
    let start = bytes.len();
    put_number(bytes, number);
    bytes[start..].reverse();
}

#[inline]
pub fn take_last_number(bytes: &mut &[u8]) -> u64 {
    let mut buffer = [0; LONGEST_VARINT];
    (buffer.iter_mut().zip(bytes.iter().rev())).for_each(|(to, from)| *to = *from);
    let number = take_number(&mut &buffer[..]);
    *bytes = &bytes[..bytes.len() - number.required_space()];
    number
}

/// A word that is about to be packed.
#[derive(Clone, Copy)]
pub struct Packing<'a> {
    head: u64,
    tail: &'a [u8],
}

impl<'a> Packing<'a> {
    #[inline]
    pub fn new(word: &'a [u8]) -> Self {
        // The lowest bit marks an integer and the next is its sign, which leaves 62.
        match parse_integer(word).filter(|integer| integer.unsigned_abs() < 1 << 62) {
            Some(integer) => Self {
                head: integer.unsigned_abs() << 2 | u64::from(integer < 0) << 1 | 1,
                tail: &[],
            },
            None => Self {
                head: (word.len() as u64) << 1,
                tail: word,
            },
        }
    }

    #[inline]
    pub fn size(self) -> usize {
        self.head.required_space() + self.tail.len()
    }

    #[inline]
    pub fn put(self, bytes: &mut Vec<u8>) {
        put_number(bytes, self.head);
        bytes.extend_from_slice(self.tail);
    }
}

#[inline]
pub fn take_word<'a>(bytes: &mut &'a [u8]) -> Word<'a> {
    let head = take_number(bytes);
    if head & 1 == 0 {
        let (word, rest) = bytes.split_at((head >> 1) as usize);
        *bytes = rest;
        return Word::Bytes(word);
    }
    let sign = if head & 2 == 0 { 1 } else { -1 };
    let mut digits = ArrayString::new();
    digits.push_str(itoa::Buffer::new().format(sign * (head >> 2) as i64));
    Word::Digits(digits)
}
