//! A small set of integers: their width in one byte, then all of them in order, at that width.

use std::cmp::Ordering;

use crate::store::Entry;
use crate::store::packed::{integer_width, read_integer, write_integer};

#[derive(Clone, Copy)]
pub struct Integers<'a> {
    width: usize,
    cells: &'a [u8],
}

impl<'a> Integers<'a> {
    pub(super) const EMPTY: Self = Self {
        width: 1,
        cells: &[],
    };

    pub(super) fn of(entry: &'a Entry) -> Self {
        match entry.inline() {
            [] => Self::EMPTY,
            [width, cells @ ..] => Self {
                width: (*width).into(),
                cells,
            },
        }
    }

    pub(super) fn len(self) -> usize {
        self.cells.len() / self.width
    }

    pub(super) fn get(self, index: usize) -> i64 {
        read_integer(&self.cells[index * self.width..][..self.width])
    }

    pub fn iter(self) -> impl Iterator<Item = i64> + Clone + use<'a> {
        self.cells.chunks_exact(self.width).map(read_integer)
    }

    /// The value's index, or else the one that it would have.
    pub(super) fn search(self, value: i64) -> Result<usize, usize> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            match self.get(middle).cmp(&value) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return Ok(middle),
                Ordering::Greater => high = middle,
            }
        }
        Err(low)
    }
}

/// Replaces the contents by `values`, which are in order and fit in `width`.
pub fn fill(entry: &mut Entry, values: &[i64], width: usize) {
    let bytes = entry.splice(0..entry.inline().len(), 1 + values.len() * width);
    bytes[0] = width as u8;
    for (cell, &value) in bytes[1..].chunks_exact_mut(width).zip(values) {
        write_integer(value, cell);
    }
}

pub fn insert(entry: &mut Entry, index: usize, value: i64) {
    let old = Integers::of(entry);
    let width = old.width.max(integer_width(value));
    if width > old.width || old.cells.is_empty() {
        let values: Vec<i64> = old.iter().collect();
        fill(entry, &values, width);
    }
    let offset = 1 + index * width;
    write_integer(value, entry.splice(offset..offset, width));
}

pub fn remove(entry: &mut Entry, index: usize) {
    let width = Integers::of(entry).width;
    let offset = 1 + index * width;
    entry.splice(offset..offset + width, 0);
}
