//! Commands that see only the keyspace.

mod bits;
mod databases;
mod decimal;
mod draw;
mod dump;
mod expire;
mod first_of;
mod foresight;
mod geo;
mod hashes;
mod hyperloglog;
mod keys;
mod lcs;
mod lists;
mod object;
mod result;
mod scan;
mod sets;
mod sort;
mod sorted_sets;
mod streams;
mod strings;

use super::row::Row;

pub fn rows() -> impl Iterator<Item = Row> {
    let families = [
        bits::rows,
        databases::rows,
        dump::rows,
        expire::rows,
        geo::rows,
        hashes::rows,
        hyperloglog::rows,
        keys::rows,
        lcs::rows,
        object::rows,
        lists::rows,
        scan::rows,
        sets::rows,
        sort::rows,
        streams::rows,
        sorted_sets::rows,
        strings::rows,
    ];
    families.into_iter().flat_map(|rows| rows())
}
