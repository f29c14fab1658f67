//! Hashes: `small` ones are packed inside their entry, and `large` ones are a table.
//!
//! A field may have a deadline. A database keeps an index of the hashes that have any, so a hash
//! that is in one must be changed through [`View::edit_hash`](super::View::edit_hash).

mod large;
mod pair;
mod schedule;
mod small;
#[cfg(test)]
mod tests;

pub use large::LargeHash;
pub use pair::Pair;
use small::SmallHash;

use super::packed::{Element, Word};
use super::{Entry, Kind, Object, Table};
use crate::config::Config;

/// The latest deadline that a field can have, in the year 4199. Redis loads no later one.
pub const LATEST_DEADLINE: i64 = (1 << 46) - 1;

#[derive(Clone)]
pub struct Field<'a> {
    pub name: Word<'a>,
    pub value: Word<'a>,
    /// In Unix milliseconds.
    pub deadline: Option<i64>,
}

impl Field<'_> {
    #[inline]
    pub fn has_expired(&self, now: i64) -> bool {
        self.deadline.is_some_and(|at| at < now)
    }
}

/// A hash, to read.
#[derive(Clone)]
pub struct Hash<'a> {
    form: Form<'a>,
    /// Fields that expired before this are hidden.
    now: i64,
}

#[derive(Clone)]
enum Form<'a> {
    Small(SmallHash<'a>),
    Large(&'a LargeHash),
}

impl<'a> Hash<'a> {
    /// The entry must hold a hash. No field is hidden.
    #[inline]
    pub fn of(entry: &'a Entry) -> Self {
        Self::as_of(Some(entry), i64::MIN)
    }

    /// A missing key is an empty hash.
    #[inline]
    pub fn as_of(entry: Option<&'a Entry>, now: i64) -> Self {
        let form = match entry.and_then(Entry::object) {
            Some(Object::Hash(large)) => Form::Large(large),
            _ => Form::Small(entry.map_or_else(SmallHash::empty, SmallHash::of)),
        };
        Self { form, now }
    }

    /// As in Redis, this counts the expired fields that are still stored.
    pub fn len(&self) -> usize {
        match &self.form {
            Form::Small(small) => small.len(),
            Form::Large(large) => large.table().len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many fields are not hidden. It may stop counting once it has `enough`.
    pub fn live_len(&self, enough: usize) -> usize {
        match self.due_at() {
            Some(due_at) if due_at < self.now => self.iter().take(enough).count(),
            _ => self.len(),
        }
    }

    /// No field expires before this, though none may expire then. `None` if none has a deadline.
    #[inline]
    pub fn due_at(&self) -> Option<i64> {
        match &self.form {
            Form::Small(small) => small.earliest_deadline(),
            Form::Large(large) => large.due_at(),
        }
    }

    #[inline]
    pub fn field(&self, name: &[u8]) -> Option<Field<'a>> {
        let field = match &self.form {
            Form::Small(small) => small.find(name)?.next()?,
            Form::Large(large) => large.get(name)?.field(),
        };
        (!field.has_expired(self.now)).then_some(field)
    }

    /// A field's value.
    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<Word<'a>> {
        match &self.form {
            Form::Small(small) if !small.has_room_for_deadlines() => small.find(name)?.last_word(),
            _ => self.field(name).map(|field| field.value),
        }
    }

    /// Shows `visit` each field's name and value. It is faster than [`Self::iter`].
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(&[u8], &[u8])) {
        let visit_live = |field: Field<'_>| {
            if !self.hides(&field) {
                visit(&field.name, &field.value);
            }
        };
        match self.form.clone() {
            Form::Small(small) => small.for_each(visit_live),
            Form::Large(large) => large.table().iter().map(Pair::field).for_each(visit_live),
        }
    }

    /// Each name and its value in turn, as a small hash has packed them. A large one gives nothing.
    pub fn names_and_values(&self) -> impl Iterator<Item = Element<'a>> + use<'a> {
        match &self.form {
            Form::Small(small) => small.names_and_values(),
            Form::Large(_) => SmallHash::empty().names_and_values(),
        }
    }

    pub fn iter(&self) -> Box<dyn Iterator<Item = Field<'a>> + 'a> {
        let now = self.now;
        let is_live = move |field: &Field<'_>| !field.has_expired(now);
        match self.form.clone() {
            Form::Small(small) => Box::new(small.filter(is_live)),
            Form::Large(large) => Box::new(large.table().iter().map(Pair::field).filter(is_live)),
        }
    }

    pub fn random(&self) -> Option<Field<'a>> {
        match self.table() {
            Some(_) if self.live_len(1) == 0 => None,
            Some(_) => self.random_of_large(),
            None => self
                .iter()
                .nth(fastrand::choice(0..self.live_len(usize::MAX))?),
        }
    }

    /// The hash must have a field that has not expired. Finding that out may take a walk through
    /// the table, so a caller that draws many does it once.
    pub fn random_of_large(&self) -> Option<Field<'a>> {
        let table = self.table()?;
        let mut draws = std::iter::from_fn(|| table.random()).map(Pair::field);
        draws.find(|field| !self.hides(field))
    }

    /// The table of a large hash, to scan. Ask [`Self::hides`] about what is found there.
    pub fn table(&self) -> Option<&'a Table<Pair>> {
        match self.form {
            Form::Small(_) => None,
            Form::Large(large) => Some(large.table()),
        }
    }

    pub fn hides(&self, field: &Field<'_>) -> bool {
        field.has_expired(self.now)
    }

    pub(super) fn encoding(&self) -> &'static str {
        match &self.form {
            Form::Small(small) if small.has_room_for_deadlines() => "listpackex",
            Form::Small(_) => "listpack",
            Form::Large(_) => "hashtable",
        }
    }
}

/// [`Hash::due_at`], for an entry of any type.
#[inline]
pub fn due_at(entry: &Entry) -> Option<i64> {
    (entry.kind() == Kind::Hash).then(|| Hash::of(entry).due_at())?
}

/// An entry with these fields, whose names must be distinct.
pub fn build(key: &[u8], fields: &[Field<'_>], config: &Config) -> Entry {
    let mut entry = Entry::new(key, Kind::Hash, &[]);
    let is_short = |field: &Field<'_>| {
        field.name.len().max(field.value.len()) <= config.hash_max_listpack_value
    };
    let may_pack = fields.len() <= config.hash_max_listpack_entries && fields.iter().all(is_short);
    if !(may_pack && small::fill(&mut entry, fields)) {
        let large = LargeHash::of_fields(fields.len(), fields.iter().cloned());
        entry.set_object(Object::Hash(large));
    }
    entry
}

/// A small hash of these names and values. `None` if they need a large one, or if a name may repeat.
pub fn pack(key: &[u8], pairs: &[[Element<'_>; 2]], config: &Config) -> Option<Entry> {
    let mut entry = Entry::new(key, Kind::Hash, &[]);
    small::fill_with_pairs(&mut entry, pairs, config).then_some(entry)
}

/// Sets a field's value and deadline, and returns whether it is new.
#[inline]
pub fn insert(
    entry: &mut Entry,
    name: &[u8],
    value: &[u8],
    deadline: Option<i64>,
    config: &Config,
) -> bool {
    let deadline = deadline.map(storable);
    if entry.object().is_none()
        && let Some(is_new) = small::insert(entry, name, value, deadline, config)
    {
        return is_new;
    }
    make_large(entry).insert(name, value, deadline)
}

/// Sets fields without deadlines, in order, and returns how many are new.
#[inline]
pub fn insert_all(entry: &mut Entry, pairs: &[[&[u8]; 2]], config: &Config) -> usize {
    // A whole record is often stored at once. One field at a time, each would search and move the others.
    if (3..=config.hash_max_listpack_entries).contains(&pairs.len()) && Hash::of(entry).is_empty() {
        let elements = Vec::from_iter(pairs.iter().map(|pair| pair.map(Element::new)));
        if small::fill_with_pairs(entry, &elements, config) {
            return pairs.len();
        }
    }
    let is_new = |[name, value]: &&[&[u8]; 2]| insert(entry, name, value, None, config);
    pairs.iter().filter(is_new).count()
}

/// Does nothing if the field is missing.
pub fn set_deadline(entry: &mut Entry, name: &[u8], deadline: Option<i64>) {
    let deadline = deadline.map(storable);
    if entry.object().is_some() || !small::set_deadline(entry, name, deadline) {
        make_large(entry).set_deadline(name, deadline);
    }
}

/// Returns whether the field was there.
pub fn remove(entry: &mut Entry, name: &[u8]) -> bool {
    match entry.object_mut() {
        Some(Object::Hash(large)) => large.remove(name),
        _ => small::remove(entry, name),
    }
}

/// Removes some of the fields that expired before `now`, and shows each name to `removed`. It takes
/// little time. All are gone once [`Hash::due_at`] is no longer before `now`.
pub fn remove_some_expired(entry: &mut Entry, now: i64, removed: impl FnMut(&[u8])) {
    match entry.object_mut() {
        Some(Object::Hash(large)) => large.remove_some_expired(now, removed),
        _ => small::remove_expired(entry, now, removed),
    }
}

/// A master or a file may give any deadline. Zero is kept to mean none.
pub fn storable(deadline: i64) -> i64 {
    deadline.clamp(1, LATEST_DEADLINE)
}

#[inline]
fn make_large(entry: &mut Entry) -> &mut LargeHash {
    if entry.object().is_none() {
        let small = SmallHash::of(entry);
        entry.set_object(Object::Hash(LargeHash::of_fields(small.len() + 1, small)));
    }
    let Some(Object::Hash(large)) = entry.object_mut() else {
        unreachable!("the entry holds a hash");
    };
    large
}
