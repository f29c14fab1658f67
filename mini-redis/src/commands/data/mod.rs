//! Commands that see only the keyspace.

mod databases;
mod decimal;
mod expire;
mod keys;
mod lcs;
mod object;
mod scan;
mod strings;

use super::row::Row;

pub fn rows() -> impl Iterator<Item = Row> {
    let families = [
        databases::rows,
        expire::rows,
        keys::rows,
        lcs::rows,
        object::rows,
        scan::rows,
        strings::rows,
    ];
    families.into_iter().flat_map(|rows| rows())
}
