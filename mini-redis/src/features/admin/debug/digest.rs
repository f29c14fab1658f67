//! The hashes of DEBUG DIGEST. They are Redis's, so that a migration can be verified.
//!
//! They cover types, names, values and whether there is a deadline, but not when that is, and
//! nothing of a stream but its entries.

use sha1::{Digest as _, Sha1};

use crate::resp::number::format_float_shortest;
use crate::store::hash::Hash;
use crate::store::list::List;
use crate::store::set::Set;
use crate::store::sorted_set::SortedSet;
use crate::store::{Entry, Keyspace, Kind, ModuleValue, Text};

/// It starts as zeros, which is also the digest of no data.
type Digest = [u8; 20];

pub fn of_keyspace(keyspace: &Keyspace) -> Digest {
    let mut digest = Digest::default();
    for (db, database) in keyspace.databases().iter().enumerate() {
        if database.table().is_empty() {
            continue;
        }
        chain(&mut digest, &(db as u32).to_be_bytes());
        for entry in database.table().iter() {
            let mut of_key = of_sequence([entry.key()]);
            add_value(&mut of_key, entry);
            add_unordered(&mut digest, &of_key);
        }
    }
    digest
}

pub fn of_value(entry: &Entry) -> Digest {
    let mut digest = Digest::default();
    add_value(&mut digest, entry);
    digest
}

fn add_value(digest: &mut Digest, entry: &Entry) {
    chain(digest, &type_number(entry.kind()).to_be_bytes());
    match entry.kind() {
        Kind::String => chain(digest, Text::of(entry).bytes()),
        Kind::List => {
            for item in List::of(entry).iter() {
                chain(digest, &item.word());
            }
        }
        Kind::Set => {
            for member in Set::of(entry).iter() {
                add_unordered(digest, &member);
            }
        }
        Kind::SortedSet => {
            for (member, score) in SortedSet::of(entry).iter() {
                let score = format_float_shortest(score);
                add_unordered(digest, &of_sequence([member, score.as_bytes()]));
            }
        }
        Kind::Hash => {
            for field in Hash::of(entry).iter() {
                let mut of_field = of_sequence([&field.name, &field.value]);
                if field.deadline.is_some() {
                    add_unordered(&mut of_field, b"!!hexpire!!");
                }
                add_unordered(digest, &of_field);
            }
        }
        Kind::Module => {
            let (mut sequence, mut all) = Default::default();
            for part in entry
                .module_value()
                .map(ModuleValue::digest)
                .unwrap_or_default()
            {
                match part {
                    Some(bytes) => chain(&mut sequence, &bytes),
                    None => add_unordered(&mut all, &std::mem::take(&mut sequence)),
                }
            }
            add_unordered(digest, &all);
        }
        Kind::Stream => {
            let stream = entry.stream().expect("the entry holds a stream");
            for item in stream.entries.nodes().flatten() {
                chain(digest, format!("{}.{}", item.id.ms, item.id.seq).as_bytes());
                for (field, value) in item.fields() {
                    chain(digest, field.as_ref());
                    chain(digest, value.as_ref());
                }
            }
        }
    }
    if entry.expires_at().is_some() {
        add_unordered(digest, b"!!expire!!");
    }
}

fn type_number(kind: Kind) -> u32 {
    match kind {
        Kind::String => 0,
        Kind::List => 1,
        Kind::Set => 2,
        Kind::SortedSet => 3,
        Kind::Hash => 4,
        Kind::Module => 5,
        Kind::Stream => 6,
    }
}

fn of_sequence<const N: usize>(parts: [&[u8]; N]) -> Digest {
    let mut digest = Digest::default();
    parts.iter().for_each(|part| chain(&mut digest, part));
    digest
}

/// Adds a part whose place does not matter. Exclusive-or gives the same result in any order.
fn add_unordered(digest: &mut Digest, part: &[u8]) {
    for (byte, other) in digest.iter_mut().zip(Sha1::digest(part)) {
        *byte ^= other;
    }
}

/// Adds a part whose place matters.
fn chain(digest: &mut Digest, part: &[u8]) {
    add_unordered(digest, part);
    *digest = Sha1::digest(*digest).into();
}
