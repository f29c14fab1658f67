//! HashGet and HashSet, whose arguments are pairs that end with a null field.

use std::ffi::c_int;
use std::iter;

use super::super::context::{ERR, OK, Pool};
use super::super::ffi::{self, Arguments, Handle};
use super::{OpenKey, Str, put};
use crate::store::hash::{self, Hash};
use crate::store::{Event, Kind};

const ONLY_NEW: c_int = 1;
const ONLY_EXISTING: c_int = 1 << 1;
const C_FIELDS: c_int = 1 << 2;
const EXISTS: c_int = 1 << 3;
const COUNT_ALL: c_int = 1 << 4;
const DEADLINE: c_int = 1 << 5;

/// The address that stands for a value, to delete the field.
const DELETE: usize = 1;

fn next_field(arguments: &mut Arguments, flags: c_int) -> Option<Vec<u8>> {
    match flags & C_FIELDS {
        0 => arguments.string().map(|field| field.bytes().into()),
        _ => Some(arguments.text())
            .filter(|field| !field.is_null())
            .map(|field| field.bytes().into()),
    }
}

fn is_hash_or_missing(key: &OpenKey) -> bool {
    key.read(|entry| entry.kind())
        .is_none_or(|kind| kind == Kind::Hash)
}

pub fn get(key: Option<Handle<OpenKey>>, flags: c_int, mut arguments: Arguments) -> c_int {
    if key.is_some_and(|key| !is_hash_or_missing(&key)) {
        return ERR;
    }
    let pool = key.and_then(|key| key.pool.upgrade());
    while let Some(name) = next_field(&mut arguments, flags) {
        let found = key.and_then(|key| {
            key.with(|view, key, _| {
                let field = Hash::as_of(view.peek(key), view.now).field(&name)?;
                (!field.has_expired(view.now)).then(|| (Str::new(&field.value), field.deadline))
            })?
        });
        if flags & EXISTS != 0 {
            put(arguments.out(), c_int::from(found.is_some()));
        } else if flags & DEADLINE != 0 {
            put(
                arguments.out(),
                found.and_then(|(_, deadline)| deadline).unwrap_or(-1),
            );
        } else {
            put(
                arguments.out(),
                found.map(|(value, _)| Pool::give(pool.as_deref(), value)),
            );
        }
    }
    OK
}

/// Returns how many of the fields were there, or with `COUNT_ALL` how many it has changed.
pub fn set(key: Option<Handle<OpenKey>>, flags: c_int, mut arguments: Arguments) -> c_int {
    let Some(key) = key.filter(|key| key.is_writable && is_hash_or_missing(key)) else {
        ffi::set_errno(if key.is_some_and(|key| key.is_writable) {
            libc::ENOTSUP
        } else {
            libc::EBADF
        });
        return 0;
    };
    let mut count = 0;
    while let Some(name) = next_field(&mut arguments, flags) {
        let value = arguments.string().filter(|value| value.address() != DELETE);
        key.with(|view, key, config| {
            let exists = Hash::as_of(view.peek(key), view.now).get(&name).is_some();
            if flags & if exists { ONLY_NEW } else { ONLY_EXISTING } != 0
                || (value.is_none() && !exists)
            {
                return;
            }
            let left = view.edit_or_create_hash(key, iter::once(&*name), |entry| {
                match value {
                    Some(value) => hash::insert(entry, &name, value.bytes(), None, config),
                    None => hash::remove(entry, &name),
                };
                Hash::of(entry).len()
            });
            view.shrank(key, Event::WITHOUT_NOTIFICATION, left.unwrap_or(1));
            count += c_int::from(exists || flags & COUNT_ALL != 0);
        });
    }
    ffi::set_errno(if count == 0 { libc::ENOENT } else { 0 });
    count
}
