//! The patterns of BY and GET, such as `user:*->age`, and looking up what they name.

use crate::commands::{Error, Outcome, parse};
use crate::store::packed::Word;
use crate::store::{Key, Kind, Text, View, hash_tag, slot_of};

/// Patterns multiply the work, so all that one command names and finds has a limit.
const MOST_BYTES: usize = 4 << 30;
/// What a lookup counts for, besides its bytes.
const LOOKUP_COST: usize = 32;

#[derive(Clone, Copy, Default)]
pub enum Pattern<'a> {
    /// `#`: the item itself.
    #[default]
    Item,
    /// A pattern without `*` names nothing.
    Nothing,
    /// The item goes between `before` and `after`. The key is a string, or a hash if there is a field.
    Key {
        before: &'a [u8],
        after: &'a [u8],
        field: Option<&'a [u8]>,
    },
}

impl<'a> Pattern<'a> {
    pub fn parse(word: &'a [u8]) -> Outcome<Self> {
        let Some(star) = memchr::memchr(b'*', parse::pattern(word)?) else {
            return Ok(if word == b"#" {
                Self::Item
            } else {
                Self::Nothing
            });
        };
        let (before, rest) = (&word[..star], &word[star + 1..]);
        let (after, field) = match memchr::memmem::find(rest, b"->") {
            Some(arrow) if arrow + 2 < rest.len() => (&rest[..arrow], Some(&rest[arrow + 2..])),
            _ => (rest, None),
        };
        Ok(Self::Key {
            before,
            after,
            field,
        })
    }

    /// Whether every key that it names is in the same slot as `key`, whatever the item is.
    pub fn stays_in_slot_of(&self, key: &[u8]) -> bool {
        match *self {
            Self::Key { before, .. } => {
                hash_tag(before).is_some() && slot_of(before) == slot_of(key)
            }
            Self::Item | Self::Nothing => true,
        }
    }
}

pub struct Lookups<'a, 'v> {
    db: &'a mut View<'v>,
    /// Room for a key's name, kept from one lookup to the next.
    name: Vec<u8>,
    bytes_left: usize,
}

impl<'a, 'v> Lookups<'a, 'v> {
    pub fn new(db: &'a mut View<'v>) -> Self {
        Self {
            db,
            name: Vec::new(),
            bytes_left: MOST_BYTES,
        }
    }

    /// A key of another type counts as missing.
    pub fn fetch<'s>(
        &'s mut self,
        pattern: &Pattern<'_>,
        item: &'s [u8],
    ) -> Outcome<Option<Word<'s>>> {
        self.name.clear();
        let value = match *pattern {
            Pattern::Item => Some(Word::Borrowed(item)),
            Pattern::Nothing => None,
            Pattern::Key {
                before,
                after,
                field,
            } => {
                for part in [before, item, after] {
                    self.name.extend_from_slice(part);
                }
                value_of(self.db, Key::new(&self.name), field)
            }
        };
        let cost = LOOKUP_COST + self.name.len() + value.as_ref().map_or(0, |value| value.len());
        let too_much = Error::new("ERR SORT would look up more than 4 GiB");
        self.bytes_left = self.bytes_left.checked_sub(cost).ok_or(too_much)?;
        Ok(value)
    }
}

fn value_of<'a>(db: &'a mut View<'_>, key: Key<'_>, field: Option<&[u8]>) -> Option<Word<'a>> {
    match field {
        Some(field) => db.read_hash(key, &[field]).ok()?.get(field),
        None => {
            let entry = db.read(key, Kind::String).ok()??;
            Some(Word::Borrowed(Text::of(entry).bytes()))
        }
    }
}
