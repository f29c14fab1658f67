//! One field of a large hash, in one allocation.
//!
//! ```text
//! if it has a deadline:  254 | deadline (6)
//! then:                  name's length (1) | name's length (4, if the byte is 255) | name | value
//! ```

use super::Field;
use crate::store::packed::Word;
use crate::store::{Item, Record};

const HAS_DEADLINE: u8 = 254;
const LONG_NAME: u8 = 255;
const DEADLINE: usize = 6;

#[derive(Clone)]
pub struct Pair(pub(super) Record);

impl Pair {
    /// The deadline must be [storable](super::storable).
    #[inline]
    pub(super) fn new(name: &[u8], value: &[u8], deadline: Option<i64>) -> Self {
        let len = u32::try_from(name.len()).expect("a field is shorter than 4 GiB");
        let [a, b, c, d] = len.to_le_bytes();
        let length: &[u8] = match len < HAS_DEADLINE.into() {
            true => &[a],
            false => &[LONG_NAME, a, b, c, d],
        };
        Self(match deadline.map(i64::to_le_bytes) {
            Some(at) => Record::new(&[&[HAS_DEADLINE], &at[..DEADLINE], length, name, value]),
            None => Record::new(&[length, name, value]),
        })
    }

    #[inline]
    pub fn field(&self) -> Field<'_> {
        let (name, value) = self.split();
        Field {
            name: Word::Borrowed(name),
            value: Word::Borrowed(value),
            deadline: self.deadline(),
        }
    }

    #[inline]
    pub(super) fn deadline(&self) -> Option<i64> {
        match *self.0 {
            [HAS_DEADLINE, a, b, c, d, e, f, ..] => {
                Some(i64::from_le_bytes([a, b, c, d, e, f, 0, 0]))
            }
            _ => None,
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    /// At the same size it allocates nothing.
    #[inline]
    pub(super) fn set(&mut self, value: &[u8], deadline: Option<i64>) {
        let (name, old) = self.split();
        if old.len() == value.len() && self.deadline().is_some() == deadline.is_some() {
            let start = self.0.len() - value.len();
            self.0[start..].copy_from_slice(value);
            self.overwrite_deadline(deadline);
        } else {
            *self = Self::new(name, value, deadline);
        }
    }

    pub(super) fn set_deadline(&mut self, deadline: Option<i64>) {
        if self.deadline().is_some() == deadline.is_some() {
            self.overwrite_deadline(deadline);
        } else {
            let (name, value) = self.split();
            *self = Self::new(name, value, deadline);
        }
    }

    #[inline]
    fn overwrite_deadline(&mut self, deadline: Option<i64>) {
        if let Some(at) = deadline {
            self.0[1..][..DEADLINE].copy_from_slice(&at.to_le_bytes()[..DEADLINE]);
        }
    }

    /// The name and the value.
    #[inline]
    fn split(&self) -> (&[u8], &[u8]) {
        let bytes = match *self.0 {
            [len @ ..HAS_DEADLINE, ref rest @ ..] => return rest.split_at(len.into()),
            [HAS_DEADLINE, ref rest @ ..] => &rest[DEADLINE..],
            ref bytes => bytes,
        };
        match *bytes {
            [LONG_NAME, a, b, c, d, ref rest @ ..] => {
                rest.split_at(u32::from_le_bytes([a, b, c, d]) as usize)
            }
            _ => bytes[1..].split_at(bytes[0].into()),
        }
    }
}

impl Item for Pair {
    #[inline]
    fn key(&self) -> &[u8] {
        self.split().0
    }

    #[inline]
    fn prefetch(&self) {
        self.0.prefetch();
    }
}
