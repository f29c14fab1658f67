//! String values: inline when small, shared when large.

use std::sync::Arc;

use super::{Entry, Kind, Object};
use crate::resp::number::parse_integer;

/// From this size a string is an object, so that it is neither copied in nor copied out.
const LEAST_SHARED: usize = 32 * 1024;

/// The entry's form once a string has been changed in place, which OBJECT ENCODING calls raw.
const EDITED: u8 = 1;

/// A string on its way in or out.
#[derive(Clone, Copy)]
pub enum Text<'a> {
    Borrowed(&'a [u8]),
    Shared(&'a Arc<Vec<u8>>),
}

impl<'a> Text<'a> {
    /// The entry must hold a string.
    #[inline]
    pub fn of(entry: &'a Entry) -> Self {
        match entry.object() {
            Some(Object::String(shared)) => Self::Shared(shared),
            _ => Self::Borrowed(entry.inline()),
        }
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Shared(shared) => shared,
        }
    }

    pub fn to_entry(self, key: &[u8]) -> Entry {
        match self.to_object() {
            Some(object) => Entry::with_object(key, object),
            None => Entry::new(key, Kind::String, self.bytes()),
        }
    }

    /// Replaces the entry's value, of whatever type, and keeps its deadline.
    #[inline]
    pub fn store_in(self, entry: &mut Entry) {
        match self.to_object() {
            Some(object) => entry.set_object(object),
            None => entry.set_inline(Kind::String, self.bytes()),
        }
    }

    #[inline]
    fn to_object(self) -> Option<Object> {
        match self {
            Self::Borrowed(bytes) if bytes.len() < LEAST_SHARED => None,
            Self::Borrowed(bytes) => Some(Object::String(Arc::new(bytes.to_vec()))),
            Self::Shared(shared) => Some(Object::String(Arc::clone(shared))),
        }
    }
}

/// An entry for a string that a command has computed. A large one is not copied.
pub fn edited(key: &[u8], bytes: Vec<u8>) -> Entry {
    let mut entry = match bytes.len() {
        ..LEAST_SHARED => Entry::new(key, Kind::String, &bytes),
        _ => Entry::with_object(key, Object::String(Arc::new(bytes))),
    };
    entry.set_form(EDITED);
    entry
}

/// The entry's string, to change in place, padded with zeros to at least `least_len`.
pub fn edit(entry: &mut Entry, least_len: usize) -> &mut [u8] {
    let inline_len = entry.inline().len();
    if entry.object().is_none() && least_len > inline_len {
        if least_len < LEAST_SHARED {
            entry.splice(inline_len..inline_len, least_len - inline_len);
        } else {
            entry.set_object(Object::String(Arc::new(entry.inline().to_vec())));
        }
    }
    entry.set_form(EDITED);
    if entry.object().is_none() {
        return entry.inline_mut();
    }
    let Some(Object::String(shared)) = entry.object_mut() else {
        unreachable!("the entry holds a string");
    };
    let bytes = Arc::make_mut(shared);
    if least_len > bytes.capacity() {
        // An eighth to spare keeps appends linear without doubling a huge string.
        bytes.reserve_exact(least_len + bytes.len() / 8 - bytes.len());
    }
    bytes.resize(least_len.max(bytes.len()), 0);
    bytes
}

/// Gives the entry a string that was edited elsewhere.
pub fn replace(entry: &mut Entry, bytes: &[u8]) {
    Text::Borrowed(bytes).store_in(entry);
    entry.set_form(EDITED);
}

pub(super) fn encoding(entry: &Entry) -> &'static str {
    const LONGEST_EMBEDDED: usize = 44;
    let bytes = Text::of(entry).bytes();
    if entry.form() == EDITED || bytes.len() > LONGEST_EMBEDDED {
        "raw"
    } else if parse_integer(bytes).is_some() {
        "int"
    } else {
        "embstr"
    }
}
