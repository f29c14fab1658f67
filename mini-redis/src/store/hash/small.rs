//! A small hash: each field's name and value in turn, packed in the entry.
//!
//! Once any field is given a deadline, every field has a third element: its deadline, or 0.

use super::Field;
use crate::config::Config;
use crate::store::packed::{self, Element, Packed, Word};
use crate::store::{Entry, Key, Kind};

/// The entry's form when its fields have three elements.
const WITH_DEADLINES: u8 = 1;

/// Some neighbouring fields, and an iterator over them.
#[derive(Clone)]
pub struct SmallHash<'a> {
    elements: Packed<'a>,
    /// How many elements a field has.
    width: usize,
}

impl<'a> SmallHash<'a> {
    #[inline]
    pub fn of(entry: &'a Entry) -> Self {
        Self {
            elements: Packed::of(entry),
            width: width(entry.form() == WITH_DEADLINES),
        }
    }

    pub fn empty() -> Self {
        Self {
            elements: Packed::new(&[]),
            width: 2,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        match self.width {
            2 => self.elements.len() / 2,
            _ => self.elements.len() / 3,
        }
    }

    #[inline]
    pub fn has_room_for_deadlines(&self) -> bool {
        self.width == 3
    }

    #[inline]
    pub fn earliest_deadline(&self) -> Option<i64> {
        if !self.has_room_for_deadlines() {
            return None;
        }
        let deadlines = self.elements.clone().skip(2).step_by(3);
        deadlines.filter_map(deadline_in).min()
    }

    #[inline]
    pub fn names_and_values(&self) -> impl Iterator<Item = Element<'a>> + use<'a> {
        let (elements, has_deadlines) = (
            self.elements.clone().enumerate(),
            self.has_room_for_deadlines(),
        );
        elements.filter_map(move |(index, element)| {
            (!has_deadlines || index % 3 < 2).then_some(element)
        })
    }

    /// Without deadlines, that is the last field's value.
    #[inline]
    pub fn last_word(mut self) -> Option<Word<'a>> {
        self.elements.next_back().map(Element::word)
    }

    /// Just the field with this name.
    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<Self> {
        let (all, name) = (self.elements.clone(), Element::new(name));
        // With a constant width, the search is unrolled.
        let elements = match self.width {
            2 => all.find_group(2, name)?,
            _ => all.find_group(3, name)?,
        };
        Some(Self { elements, ..*self })
    }
}

impl<'a> Iterator for SmallHash<'a> {
    type Item = Field<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Field<'a>> {
        let (name, value) = (self.elements.next()?.word(), self.elements.next()?.word());
        let deadline = match self.width {
            2 => None,
            _ => deadline_in(self.elements.next()?),
        };
        Some(Field {
            name,
            value,
            deadline,
        })
    }
}

#[inline]
fn width(has_deadlines: bool) -> usize {
    2 + usize::from(has_deadlines)
}

fn deadline_in(element: Element<'_>) -> Option<i64> {
    match element {
        Element::Integer(at @ 1..) => Some(at),
        _ => None,
    }
}

#[inline]
fn elements_of<'a>(name: &'a [u8], value: &'a [u8], deadline: Option<i64>) -> [Element<'a>; 3] {
    [
        Element::new(name),
        Element::new(value),
        Element::Integer(deadline.unwrap_or(0)),
    ]
}

/// Packs fields into an empty entry. Returns whether they fit.
pub fn fill(entry: &mut Entry, fields: &[Field<'_>]) -> bool {
    repack(
        entry,
        fields,
        fields.iter().any(|field| field.deadline.is_some()),
    )
}

/// Like [`fill`], from each name and its value in turn. It also refuses a name that repeats, and two whose
/// hashes collide. The caller then stores the fields one at a time.
pub fn fill_with_pairs(entry: &mut Entry, pairs: &[[Element<'_>; 2]], config: &Config) -> bool {
    let elements = pairs.as_flattened();
    let is_short = |element: &Element<'_>| element.word().len() <= config.hash_max_listpack_value;
    let fits = pairs.len() <= config.hash_max_listpack_entries
        && elements.iter().all(is_short)
        && Packed::new(&[]).has_room_for(elements)
        && !may_repeat_a_name(pairs);
    if fits {
        entry.set_inline(Kind::Hash, &[]);
        packed::extend(entry, elements.iter().copied());
    }
    fits
}

fn may_repeat_a_name(pairs: &[[Element<'_>; 2]]) -> bool {
    // Comparing a few with each other is quicker than hashing them.
    const FEW: usize = 12;
    if pairs.len() <= FEW {
        return (1..pairs.len()).any(|index| {
            pairs[..index]
                .iter()
                .any(|[name, _]| *name == pairs[index][0])
        });
    }
    let mut hashes = Vec::from_iter(pairs.iter().map(|[name, _]| Key::new(&name.word()).hash));
    hashes.sort_unstable();
    !hashes.is_sorted_by(|this, next| this < next)
}

fn repack(entry: &mut Entry, fields: &[Field<'_>], has_deadlines: bool) -> bool {
    let mut elements = Vec::with_capacity(fields.len() * width(has_deadlines));
    for Field {
        name,
        value,
        deadline,
    } in fields
    {
        elements.extend_from_slice(&elements_of(name, value, *deadline)[..width(has_deadlines)]);
    }
    let fits = Packed::new(&[]).has_room_for(&elements);
    if fits {
        packed::splice(entry, Packed::of(entry).span(), elements.iter().copied());
        entry.set_form(if has_deadlines { WITH_DEADLINES } else { 0 });
    }
    fits
}

/// Returns whether the fields still fit with their deadlines.
#[cold]
fn make_room_for_deadlines(entry: &mut Entry) -> bool {
    if entry.form() == WITH_DEADLINES {
        return true;
    }
    let copy = entry.copy_as(b"");
    repack(entry, &Vec::from_iter(SmallHash::of(&copy)), true)
}

/// Returns whether the field is new, or `None` if the hash must become large for it.
#[inline]
pub fn insert(
    entry: &mut Entry,
    name: &[u8],
    value: &[u8],
    deadline: Option<i64>,
    config: &Config,
) -> Option<bool> {
    if deadline.is_some() && !make_room_for_deadlines(entry) {
        return None;
    }
    let whole = SmallHash::of(entry);
    let elements = &elements_of(name, value, deadline)[..whole.width];
    let old = whole.find(name).map(|old| old.elements.span());
    let may_pack = whole.len() + usize::from(old.is_none()) <= config.hash_max_listpack_entries
        && name.len().max(value.len()) <= config.hash_max_listpack_value
        && whole.elements.has_room_for(elements);
    match old {
        _ if !may_pack => return None,
        Some(old) => packed::splice(entry, old, elements.iter().copied()),
        None => packed::extend(entry, elements.iter().copied()),
    }
    Some(old.is_none())
}

/// Returns false if the hash must become large for it.
pub fn set_deadline(entry: &mut Entry, name: &[u8], deadline: Option<i64>) -> bool {
    if deadline.is_some() && !make_room_for_deadlines(entry) {
        return false;
    }
    let (whole, new) = (
        SmallHash::of(entry),
        [Element::Integer(deadline.unwrap_or(0))],
    );
    let Some(field) = whole.find(name).filter(SmallHash::has_room_for_deadlines) else {
        return true;
    };
    let fits = whole.elements.has_room_for(&new);
    if fits {
        packed::splice(entry, field.elements.slice(2..3).span(), new);
    }
    fits
}

pub fn remove(entry: &mut Entry, name: &[u8]) -> bool {
    let span = SmallHash::of(entry)
        .find(name)
        .map(|field| field.elements.span());
    span.map(|span| packed::splice(entry, span, [])).is_some()
}

pub fn remove_expired(entry: &mut Entry, now: i64, mut removed: impl FnMut(&[u8])) {
    let copy = entry.copy_as(b"");
    let (expired, left): (Vec<_>, _) = SmallHash::of(&copy).partition(|it| it.has_expired(now));
    if !expired.is_empty() {
        expired.iter().for_each(|field| removed(&field.name));
        repack(entry, &left, true);
    }
}
