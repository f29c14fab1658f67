//! Looking up streams and groups, and the errors for missing ones.

use crate::commands::{Error, Outcome};
use crate::store::stream::{Entries, Group, Stream};
use crate::store::{Entry, Key, Kind, View};

pub fn stream<'a>(db: &'a mut View<'_>, key: Key<'_>) -> Outcome<Option<&'a Stream>> {
    Ok(db.read(key, Kind::Stream)?.and_then(Entry::stream))
}

#[inline]
pub fn stream_mut<'a>(db: &'a mut View<'_>, key: Key<'_>) -> Outcome<Option<&'a mut Stream>> {
    Ok(db.write(key, Kind::Stream)?.and_then(Entry::stream_mut))
}

/// A group, and the entries that it reads.
pub fn group<'a>(
    db: &'a mut View<'_>,
    key: Key<'_>,
    name: &[u8],
) -> Outcome<(&'a Group, &'a Entries)> {
    let found =
        stream(db, key)?.and_then(|stream| Some((stream.groups.get(name)?, &stream.entries)));
    found.ok_or_else(|| no_key_or_group(key.bytes, name, ""))
}

pub fn group_mut<'a>(
    db: &'a mut View<'_>,
    key: Key<'_>,
    name: &[u8],
) -> Outcome<(&'a mut Group, &'a Entries)> {
    let found = stream_mut(db, key)?
        .and_then(|stream| Some((stream.groups.get_mut(name)?, &stream.entries)));
    found.ok_or_else(|| no_key_or_group(key.bytes, name, ""))
}

pub fn no_key_or_group(key: &[u8], group: &[u8], ending: &str) -> Error {
    let start = Error::quoting("NOGROUP No such key '", key, "' or consumer group '");
    let end = Error::quoting("", group, "'");
    [start.text(), end.text(), ending.as_bytes()]
        .concat()
        .into()
}

pub fn no_group(key: &[u8], group: &[u8]) -> Error {
    let start = Error::quoting(
        "NOGROUP No such consumer group '",
        group,
        "' for key name '",
    );
    let end = Error::quoting("", key, "'");
    [start.text(), end.text()].concat().into()
}
