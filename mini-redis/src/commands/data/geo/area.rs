//! The circle or box that is searched, and the ranges of scores in which its places must be.

use std::f64::consts::FRAC_PI_2;
use std::ops::{Range, RangeInclusive};

use arrayvec::ArrayVec;

use super::geohash::Cell;
use super::point::{EARTH_RADIUS, LATITUDES, Point};

/// An area is covered with squares, at most this many across. Smaller squares have fewer places that
/// are outside the area, but each costs a search of the sorted set.
const MOST_SQUARES_ACROSS: u32 = 3;
/// More than rounding can lose, in degrees.
const MARGIN: f64 = 1e-5;

/// In meters.
#[derive(Clone, Copy)]
pub enum Shape {
    Circle { radius: f64 },
    Box { width: f64, height: f64 },
}

pub struct Area {
    center: Point,
    shape: Shape,
    /// The rectangle of the grid around it. It has two parts if it crosses the 180th meridian.
    columns: ArrayVec<RangeInclusive<u32>, 2>,
    rows: RangeInclusive<u32>,
}

impl Area {
    pub fn new(center: Point, shape: Shape) -> Self {
        let (east, north) = reach(center, shape);
        let corner = |east: f64, north: f64| {
            Cell::of_point(Point {
                longitude: center.longitude + east,
                latitude: center.latitude + north,
            })
        };
        let columns = |turn: f64| corner(turn - east, 0.0).column..=corner(turn + east, 0.0).column;
        let mut parts = ArrayVec::from_iter([columns(0.0)]);
        if center.longitude.abs() + east >= 180.0 {
            parts.push(columns(-360.0 * center.longitude.signum()));
        }
        Self {
            center,
            shape,
            columns: parts,
            rows: corner(0.0, -north).row..=corner(0.0, north).row,
        }
    }

    /// In order, and with no overlap.
    pub fn score_ranges(&self) -> Vec<Range<u64>> {
        let mut ranges = Vec::new();
        for columns in &self.columns {
            let shift = shift_to_fit(columns).max(shift_to_fit(&self.rows));
            for column in squares(columns, shift) {
                for row in squares(&self.rows, shift) {
                    let start = Cell { column, row }.geohash() << (2 * shift);
                    ranges.push(start..start + (1 << (2 * shift)));
                }
            }
        }
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, joined| {
            let is_adjacent = next.start <= joined.end;
            if is_adjacent {
                joined.end = joined.end.max(next.end);
            }
            is_adjacent
        });
        ranges
    }

    /// How far the place with this score is from the center, if it is inside.
    #[inline]
    pub fn meters_to(&self, score: f64) -> Option<f64> {
        let cell = Cell::of_score(score);
        // Most places that are outside are ruled out without any trigonometry.
        let has_column = |part: &RangeInclusive<u32>| part.contains(&cell.column);
        if !self.rows.contains(&cell.row) || !self.columns.iter().any(has_column) {
            return None;
        }
        let (center, place) = (self.center, cell.center());
        match self.shape {
            Shape::Circle { radius } => Some(center.meters_to(place)).filter(|&it| it <= radius),
            Shape::Box { width, height } => {
                let longitude = center.longitude;
                let is_inside = center.meters_north_or_south_to(place) <= height / 2.0
                    && place.meters_to(Point { longitude, ..place }) <= width / 2.0;
                is_inside.then(|| center.meters_to(place))
            }
        }
    }
}

/// How many degrees a shape reaches to the east and to the north, at most.
fn reach(center: Point, shape: Shape) -> (f64, f64) {
    // The longitude that an arc spans at a latitude, or a right angle if it passes the pole.
    let widen = |arc: f64, latitude: f64| {
        let sine = arc.min(FRAC_PI_2).sin() / latitude.to_radians().cos();
        sine.min(1.0).asin()
    };
    let (east, north) = match shape {
        Shape::Circle { radius } => {
            let arc = radius / EARTH_RADIUS;
            let east = widen(arc, center.latitude);
            (if east < FRAC_PI_2 { east } else { 2.0 * east }, arc)
        }
        // A box spans the most longitude on the side that is nearer to a pole.
        Shape::Box { width, height } => {
            let north = height / 2.0 / EARTH_RADIUS;
            let latitude = LATITUDES
                .end()
                .min(center.latitude.abs() + north.to_degrees());
            (2.0 * widen(width / 4.0 / EARTH_RADIUS, latitude), north)
        }
    };
    (east.to_degrees() + MARGIN, north.to_degrees() + MARGIN)
}

/// The squares that hold these steps, when a square has 2^`shift` of them.
fn squares(steps: &RangeInclusive<u32>, shift: u32) -> RangeInclusive<u32> {
    steps.start() >> shift..=steps.end() >> shift
}

fn shift_to_fit(steps: &RangeInclusive<u32>) -> u32 {
    let fits =
        |&shift: &u32| (steps.end() >> shift) - (steps.start() >> shift) < MOST_SQUARES_ACROSS;
    (0..u32::BITS).find(fits).expect("the grid has 26 bits")
}

#[cfg(test)]
mod tests {
    use super::super::geohash;
    use super::*;

    #[test]
    fn no_place_inside_a_shape_is_missed_even_at_the_edges_of_the_map() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut within =
            |limit: f64| (limit * 1.2 * (2.0 * random.f64() - 1.0)).clamp(-limit, limit);
        let mut inside = 0;
        for round in 0..4_000 {
            let (longitude, latitude) = (within(180.0), within(*LATITUDES.end()));
            let (center, size) = (
                Point {
                    longitude,
                    latitude,
                },
                10_f64.powf(4.0 + within(3.7)),
            );
            let shape = match round % 2 {
                0 => Shape::Circle { radius: size },
                _ => Shape::Box {
                    width: 2.0 * size,
                    height: size * (2.0 + within(1.9)),
                },
            };
            let area = Area::new(center, shape);
            let everywhere = Area {
                columns: ArrayVec::from_iter([0..=u32::MAX]),
                rows: 0..=u32::MAX,
                ..area
            };
            let ranges = area.score_ranges();
            assert!(ranges.is_sorted_by(|a, b| a.end < b.start));
            for _ in 0..50 {
                let degrees = (size / EARTH_RADIUS).to_degrees();
                let longitude = longitude + within(2.0 * degrees / latitude.to_radians().cos());
                let score = geohash::score_of(Point {
                    longitude: (longitude + 180.0).rem_euclid(360.0) - 180.0,
                    latitude: latitude + within(2.0 * degrees),
                });
                assert_eq!(area.meters_to(score), everywhere.meters_to(score));
                if area.meters_to(score).is_some() {
                    assert!(ranges.iter().any(|range| range.contains(&(score as u64))));
                    inside += 1;
                }
            }
        }
        assert!(inside > 20_000, "{inside}");
    }
}
