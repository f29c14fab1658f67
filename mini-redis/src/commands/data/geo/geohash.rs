//! A point as one number, in which points that are near each other mostly share their first bits.
//!
//! The map is a grid of 2^26 columns and rows. A geohash has the bits of a point's column and row
//! in turn, so each square of the grid, halved any number of times, is one range of scores.

use std::ops::RangeInclusive;

use super::point::{LATITUDES, LONGITUDES, Point};

const STEPS: f64 = (1 << 26) as f64;

/// A place in the grid. The map's eastern and northern edges are one past its last column and row.
#[derive(Clone, Copy)]
pub struct Cell {
    pub column: u32,
    pub row: u32,
}

impl Cell {
    pub fn of_point(point: Point) -> Self {
        Self {
            column: step_of(point.longitude, LONGITUDES),
            row: step_of(point.latitude, LATITUDES),
        }
    }

    #[inline]
    pub fn of_score(score: f64) -> Self {
        let bits = score as u64;
        Self {
            column: gather(bits >> 1),
            row: gather(bits),
        }
    }

    pub fn geohash(self) -> u64 {
        spread(self.column) << 1 | spread(self.row)
    }

    #[inline]
    pub fn center(self) -> Point {
        Point {
            longitude: middle_of(self.column, LONGITUDES),
            latitude: middle_of(self.row, LATITUDES),
        }
    }
}

pub fn score_of(point: Point) -> f64 {
    Cell::of_point(point).geohash() as f64
}

pub fn point_of(score: f64) -> Point {
    Cell::of_score(score).center()
}

/// As geohash.org spells it, whose grid goes from pole to pole. The last letter is always `0`.
pub fn standard_text(point: Point) -> [u8; 11] {
    const LETTERS: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";
    let row = step_of(point.latitude, -90.0..=90.0);
    let bits = Cell {
        row,
        ..Cell::of_point(point)
    }
    .geohash();
    let mut text = [b'0'; 11];
    for (place, letter) in text[..10].iter_mut().enumerate() {
        *letter = LETTERS[(bits >> (47 - 5 * place)) as usize % 32];
    }
    text
}

fn step_of(degrees: f64, range: RangeInclusive<f64>) -> u32 {
    let (least, greatest) = range.into_inner();
    ((degrees.clamp(least, greatest) - least) / (greatest - least) * STEPS) as u32
}

#[inline]
fn middle_of(step: u32, range: RangeInclusive<f64>) -> f64 {
    let (least, greatest) = range.into_inner();
    let edge = |step: f64| least + step / STEPS * (greatest - least);
    ((edge(step.into()) + edge(f64::from(step) + 1.0)) / 2.0).clamp(least, greatest)
}

/// Groups of 1, 2, 4, 8, 16 and 32 bits, with gaps as wide.
const GROUPS: [u64; 6] = [
    0x5555_5555_5555_5555,
    0x3333_3333_3333_3333,
    0x0f0f_0f0f_0f0f_0f0f,
    0x00ff_00ff_00ff_00ff,
    0x0000_ffff_0000_ffff,
    0x0000_0000_ffff_ffff,
];

/// Puts a zero in front of each bit.
fn spread(number: u32) -> u64 {
    let halve = |bits: u64, level: usize| (bits | bits << (1 << level)) & GROUPS[level];
    (0..5).rev().fold(number.into(), halve)
}

/// Undoes [`spread`], whatever is in the gaps.
#[inline]
fn gather(bits: u64) -> u32 {
    let join = |bits: u64, level: usize| (bits | bits >> (1 << level)) & GROUPS[level + 1];
    (0..5).fold(bits & GROUPS[0], join) as u32
}
