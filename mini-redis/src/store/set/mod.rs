//! Sets: sorted integers or packed strings inside the entry when small, and a table when large.

mod integers;
#[cfg(test)]
mod tests;

use arrayvec::ArrayVec;
use integers::Integers;

use super::packed::{self, Element, Packed, Word};
use super::{Entry, Key, Kind, MOST_PREFETCHED, Object, Record, Table};
use crate::config::Config;
use crate::resp::number::parse_integer;

/// The entry's form once a small set has held something other than an integer.
const MIXED: u8 = 1;

/// So many fit within the limit on packed bytes, at any width and in either form.
const MOST_INTEGERS: usize = packed::MOST_BYTES / (2 + size_of::<i64>());

/// A set, to read.
#[derive(Clone)]
pub enum Set<'a> {
    Integers(Integers<'a>),
    Packed(Packed<'a>),
    Table(&'a Table<Record>),
}

impl<'a> Set<'a> {
    /// The entry must hold a set.
    #[inline]
    pub fn of(entry: &'a Entry) -> Self {
        match entry.object() {
            Some(Object::Set(table)) => Self::Table(table),
            _ if entry.form() == MIXED => Self::Packed(Packed::of(entry)),
            _ => Self::Integers(Integers::of(entry)),
        }
    }

    /// A missing key is an empty set.
    #[inline]
    pub fn or_empty(entry: Option<&'a Entry>) -> Self {
        entry.map_or(Self::Integers(Integers::EMPTY), Self::of)
    }

    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Integers(integers) => integers.len(),
            Self::Packed(packed) => packed.len(),
            Self::Table(table) => table.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn contains(&self, member: &[u8]) -> bool {
        match self {
            Self::Integers(integers) => {
                parse_integer(member).is_some_and(|value| integers.search(value).is_ok())
            }
            Self::Packed(packed) => packed.clone().find_group(1, Element::new(member)).is_some(),
            Self::Table(table) => table.get(Key::new(member)).is_some(),
        }
    }

    /// Keeps those that are members. Their lookups overlap.
    pub fn keep_members(&self, candidates: &mut ArrayVec<Word<'_>, MOST_PREFETCHED>) {
        let mut may_be_member = [true; MOST_PREFETCHED];
        if let Self::Table(table) = *self {
            may_be_member.fill(false);
            let lookups = candidates.iter().map(|word| (table, Key::new(word).hash));
            Table::prefetch_with(lookups, |index, _| may_be_member[index] = true);
        }
        let mut verdicts = may_be_member.into_iter();
        candidates.retain(|word| verdicts.next() == Some(true) && self.contains(word));
    }

    pub fn iter(&self) -> Box<dyn Iterator<Item = Word<'a>> + 'a> {
        match self.clone() {
            Self::Integers(integers) => Box::new(integers.iter().map(Word::of_integer)),
            Self::Packed(packed) => Box::new(packed.map(Element::word)),
            Self::Table(table) => Box::new(table.iter().map(|member| Word::Borrowed(member))),
        }
    }

    pub fn random(&self) -> Option<Word<'a>> {
        let index = fastrand::choice(0..self.len())?;
        match self.clone() {
            Self::Integers(integers) => Some(Word::of_integer(integers.get(index))),
            Self::Packed(packed) => packed.split_at(index).1.next().map(Element::word),
            Self::Table(table) => table.random().map(|member| Word::Borrowed(member)),
        }
    }

    /// As OBJECT ENCODING gives it.
    pub(super) fn encoding(&self) -> &'static str {
        match self {
            Self::Integers(_) => "intset",
            Self::Packed(_) => "listpack",
            Self::Table(_) => "hashtable",
        }
    }
}

/// An entry with these members. They may repeat.
pub fn build(key: &[u8], members: impl IntoIterator<Item: AsRef<[u8]>>, config: &Config) -> Entry {
    let mut entry = Entry::new(key, Kind::Set, &[]);
    for member in members {
        insert(&mut entry, member.as_ref(), config);
    }
    entry
}

/// Like [`build`], with no search for each member.
pub fn build_of_distinct(key: &[u8], members: &[impl AsRef<[u8]>], config: &Config) -> Entry {
    let len = members.len();
    let members = members.iter().map(AsRef::as_ref);
    let values: Option<Vec<i64>> = members.clone().map(parse_integer).collect();
    if let Some(mut values) = values {
        values.sort_unstable();
        if let Some(entry) = pack_integers(key, &values, config) {
            return entry;
        }
    }
    let mut entry = Entry::new(key, Kind::Set, &[]);
    if len <= config.set_max_listpack_entries
        && (members.clone()).all(|member| member.len() <= config.set_max_listpack_value)
    {
        let elements: Vec<_> = members.clone().map(Element::new).collect();
        if Packed::of(&entry).has_room_for(&elements) {
            entry.set_form(MIXED);
            packed::extend(&mut entry, elements.iter().copied());
            return entry;
        }
    }
    let mut table = Table::with_capacity(len);
    members.for_each(|member| _ = insert_in_table(&mut table, member));
    entry.set_object(Object::Set(table));
    entry
}

/// A set of `values`, which must ascend, unless they are too many to pack.
pub fn pack_integers(key: &[u8], values: &[i64], config: &Config) -> Option<Entry> {
    (values.len() <= config.set_max_intset_entries.min(MOST_INTEGERS)).then(|| {
        let mut entry = Entry::new(key, Kind::Set, &[]);
        let widths = values.iter().map(|&value| packed::integer_width(value));
        integers::fill(&mut entry, values, widths.max().unwrap_or(1));
        entry
    })
}

/// Returns whether the member is new.
pub fn insert(entry: &mut Entry, member: &[u8], config: &Config) -> bool {
    if let Some(Object::Set(table)) = entry.object_mut() {
        return insert_in_table(table, member);
    }
    let (set, element) = (Set::of(entry), Element::new(member));
    if set.contains(member) {
        return false;
    }
    let may_pack = |packed: Packed<'_>| {
        packed.len() < config.set_max_listpack_entries
            && member.len() <= config.set_max_listpack_value
            && packed.has_room_for(&[element])
    };
    match (set, element) {
        (Set::Integers(old), Element::Integer(value))
            if old.len() < (config.set_max_intset_entries).min(MOST_INTEGERS) =>
        {
            let (Ok(index) | Err(index)) = old.search(value);
            integers::insert(entry, index, value);
        }
        (Set::Integers(old), _) if old.len() == 0 || matches!(element, Element::Bytes(_)) => {
            let values: Vec<_> = old.iter().map(Element::Integer).collect();
            let is_short =
                |value: &Element<'_>| value.word().len() <= config.set_max_listpack_value;
            if values.iter().all(is_short) {
                entry.set_inline(Kind::Set, &[]);
                entry.set_form(MIXED);
                packed::extend(entry, values);
            } else {
                unpack(entry);
            }
            return insert(entry, member, config);
        }
        (Set::Packed(packed), _) if may_pack(packed.clone()) => packed::extend(entry, [element]),
        _ => {
            unpack(entry);
            return insert(entry, member, config);
        }
    }
    true
}

/// Returns whether the member was there.
pub fn remove(entry: &mut Entry, member: &[u8]) -> bool {
    if let Some(Object::Set(table)) = entry.object_mut() {
        return table.remove(Key::new(member)).is_some();
    }
    if entry.form() == MIXED {
        let found = Packed::of(entry).find_group(1, Element::new(member));
        let span = found.map(|found| found.span());
        return span.map(|span| packed::splice(entry, span, [])).is_some();
    }
    let index = parse_integer(member).and_then(|value| Integers::of(entry).search(value).ok());
    index.map(|index| integers::remove(entry, index)).is_some()
}

fn insert_in_table(table: &mut Table<Record>, member: &[u8]) -> bool {
    let key = Key::new(member);
    let is_new = table.get(key).is_none();
    if is_new {
        table.insert_new(key.hash, Record::new(&[member]));
    }
    is_new
}

fn unpack(entry: &mut Entry) {
    let set = Set::of(entry);
    let mut table = Table::with_capacity(set.len() + 1);
    for member in set.iter() {
        insert_in_table(&mut table, &member);
    }
    entry.set_object(Object::Set(table));
}
