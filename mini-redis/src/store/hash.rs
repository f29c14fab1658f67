//! Hashes: fields and values packed in turn inside the entry when small, and a table when large.

use super::packed::{self, Element, Packed, Word};
use super::{Entry, Item, Key, Kind, Object, Record, Table};
use crate::config::Config;

const LONG_FIELD: u8 = u8::MAX;

/// One field of a large hash: `field length (1) | field length (4, if 255 or more) | field | value`.
#[derive(Clone)]
pub struct Pair(Record);

impl Pair {
    fn new(field: &[u8], value: &[u8]) -> Self {
        let len = u32::try_from(field.len()).expect("a field is shorter than 4 GiB");
        Self(match u8::try_from(len) {
            Ok(len) if len != LONG_FIELD => Record::new(&[&[len], field, value]),
            _ => Record::new(&[&[LONG_FIELD], &len.to_le_bytes(), field, value]),
        })
    }

    /// The field and the value.
    #[inline]
    pub fn words(&self) -> (Word<'_>, Word<'_>) {
        let (field, value) = self.split();
        (Word::Borrowed(field), Word::Borrowed(value))
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    #[inline]
    fn split(&self) -> (&[u8], &[u8]) {
        match *self.0 {
            [LONG_FIELD, a, b, c, d, ref rest @ ..] => {
                rest.split_at(u32::from_le_bytes([a, b, c, d]) as usize)
            }
            ref bytes => bytes[1..].split_at(bytes[0].into()),
        }
    }

    fn set_value(&mut self, value: &[u8]) {
        let (field, old) = self.split();
        if old.len() == value.len() {
            let start = self.0.len() - value.len();
            self.0[start..].copy_from_slice(value);
        } else {
            *self = Self::new(field, value);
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

/// A hash, to read.
#[derive(Clone)]
pub enum Hash<'a> {
    Packed(Packed<'a>),
    Table(&'a Table<Pair>),
}

impl<'a> Hash<'a> {
    /// The entry must hold a hash.
    #[inline]
    pub fn of(entry: &'a Entry) -> Self {
        match entry.object() {
            Some(Object::Hash(table)) => Self::Table(table),
            _ => Self::Packed(Packed::of(entry)),
        }
    }

    /// A missing key is an empty hash.
    #[inline]
    pub fn or_empty(entry: Option<&'a Entry>) -> Self {
        entry.map_or(Self::Packed(Packed::new(&[])), Self::of)
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Packed(packed) => packed.len() / 2,
            Self::Table(table) => table.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, field: &[u8]) -> Option<Word<'a>> {
        match self.clone() {
            Self::Packed(packed) => {
                let mut pair = packed.find_group(2, Element::new(field))?;
                pair.next_back().map(Element::word)
            }
            Self::Table(table) => table.get(Key::new(field)).map(|pair| pair.words().1),
        }
    }

    /// Each field with its value.
    pub fn iter(&self) -> Box<dyn Iterator<Item = (Word<'a>, Word<'a>)> + 'a> {
        match self.clone() {
            Self::Packed(mut packed) => {
                Box::new(std::iter::from_fn(move || next_pair(&mut packed)))
            }
            Self::Table(table) => Box::new(table.iter().map(Pair::words)),
        }
    }

    pub fn random(&self) -> Option<(Word<'a>, Word<'a>)> {
        let index = fastrand::choice(0..self.len())?;
        match self.clone() {
            Self::Packed(packed) => next_pair(&mut packed.split_at(2 * index).1),
            Self::Table(table) => table.random().map(Pair::words),
        }
    }
}

fn next_pair<'a>(packed: &mut Packed<'a>) -> Option<(Word<'a>, Word<'a>)> {
    Some((packed.next()?.word(), packed.next()?.word()))
}

/// An entry with these fields and values in turn. The fields must be distinct.
pub fn build(key: &[u8], words: &[impl AsRef<[u8]>], config: &Config) -> Entry {
    let (mut entry, words) = (
        Entry::new(key, Kind::Hash, &[]),
        words.iter().map(AsRef::as_ref),
    );
    let elements: Vec<_> = words.clone().map(Element::new).collect();
    if elements.len() / 2 <= config.hash_max_listpack_entries
        && words
            .clone()
            .all(|word| word.len() <= config.hash_max_listpack_value)
        && Packed::of(&entry).has_room_for(&elements)
    {
        packed::extend(&mut entry, elements.iter().copied());
        return entry;
    }
    let mut table = Table::with_capacity(elements.len() / 2);
    for (field, value) in words.clone().step_by(2).zip(words.skip(1).step_by(2)) {
        insert_in_table(&mut table, field, value);
    }
    entry.set_object(Object::Hash(table));
    entry
}

/// Sets a field, and returns whether it is new.
pub fn insert(entry: &mut Entry, field: &[u8], value: &[u8], config: &Config) -> bool {
    if let Some(Object::Hash(table)) = entry.object_mut() {
        return insert_in_table(table, field, value);
    }
    let (whole, pair) = (Packed::of(entry), [field, value].map(Element::new));
    let old = (whole.clone().find_group(2, pair[0])).map(|old| old.span());
    let may_pack = whole.len() / 2 + usize::from(old.is_none()) <= config.hash_max_listpack_entries
        && field.len().max(value.len()) <= config.hash_max_listpack_value
        && whole.has_room_for(&pair);
    match old {
        Some(old) if may_pack => packed::splice(entry, old, pair),
        None if may_pack => packed::extend(entry, pair),
        _ => {
            let mut table = Table::with_capacity(whole.len() / 2 + 1);
            for (field, value) in Hash::Packed(whole).iter() {
                insert_in_table(&mut table, &field, &value);
            }
            insert_in_table(&mut table, field, value);
            entry.set_object(Object::Hash(table));
        }
    }
    old.is_none()
}

/// Returns whether the field was there.
pub fn remove(entry: &mut Entry, field: &[u8]) -> bool {
    if let Some(Object::Hash(table)) = entry.object_mut() {
        return table.remove(Key::new(field)).is_some();
    }
    let found = Packed::of(entry).find_group(2, Element::new(field));
    let span = found.map(|pair| pair.span());
    span.map(|span| packed::splice(entry, span, [])).is_some()
}

fn insert_in_table(table: &mut Table<Pair>, field: &[u8], value: &[u8]) -> bool {
    let key = Key::new(field);
    if let Some(pair) = table.get_mut(key) {
        pair.set_value(value);
        return false;
    }
    table.insert_new(key.hash, Pair::new(field, value));
    true
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;
    use crate::store::samples::random_string;

    #[test]
    fn both_forms_agree_with_a_tree() {
        let (mut random, mut encodings) = (fastrand::Rng::with_seed(3), BTreeSet::new());
        for _ in 0..60 {
            let config = Config {
                hash_max_listpack_entries: random.usize(..150),
                hash_max_listpack_value: [64, 1000, 1000][random.usize(..3)],
                ..Config::default()
            };
            let (mut entry, mut model) = (Entry::new(b"key", Kind::Hash, &[]), BTreeMap::new());
            for _ in 0..300 {
                let (field, value) = (random_string(&mut random), random_string(&mut random));
                let found = Hash::of(&entry).get(&field).map(|value| value.to_vec());
                assert_eq!(found.as_ref(), model.get(&field));
                if random.u8(..3) == 0 {
                    assert_eq!(remove(&mut entry, &field), model.remove(&field).is_some());
                } else {
                    let is_new = insert(&mut entry, &field, &value, &config);
                    assert_eq!(is_new, model.insert(field, value).is_none());
                }
                assert_eq!(Hash::of(&entry).len(), model.len());
                match Hash::of(&entry).random() {
                    Some((field, value)) => assert_eq!(model[&*field], *value),
                    None => assert!(model.is_empty()),
                }
            }
            let copy = entry.copy_as(b"copy");
            let pairs = (Hash::of(&copy).iter()).map(|pair| (pair.0.to_vec(), pair.1.to_vec()));
            assert_eq!(pairs.collect::<BTreeMap<_, _>>(), model);
            encodings.insert(copy.encoding());
        }
        assert!(encodings.into_iter().eq(["hashtable", "listpack"]));
    }
}
