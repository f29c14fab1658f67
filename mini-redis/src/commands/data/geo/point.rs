//! Points on a sphere, and the distances between them.

use std::ops::RangeInclusive;

use crate::commands::{Error, Outcome, parse};
use crate::resp::Reply;

/// In meters. It is Redis's figure, so that distances agree to the last digit.
pub const EARTH_RADIUS: f64 = 6_372_797.560_856;
pub const LONGITUDES: RangeInclusive<f64> = -180.0..=180.0;
/// As far as a Web Mercator map goes.
pub const LATITUDES: RangeInclusive<f64> = -85.051_128_78..=85.051_128_78;

/// In degrees.
#[derive(Clone, Copy, Debug, Default)]
pub struct Point {
    pub longitude: f64,
    pub latitude: f64,
}

impl Point {
    pub fn parse(longitude: &[u8], latitude: &[u8]) -> Outcome<Self> {
        let (longitude, latitude) = (parse::float(longitude)?, parse::float(latitude)?);
        if !LONGITUDES.contains(&longitude) || !LATITUDES.contains(&latitude) {
            let text = format!("ERR invalid longitude,latitude pair {longitude:.6},{latitude:.6}");
            return Err(text.into());
        }
        Ok(Self {
            longitude,
            latitude,
        })
    }

    pub fn write(self, reply: &mut Reply) {
        reply.array(2);
        reply.double(self.longitude);
        reply.double(self.latitude);
    }

    /// Along a great circle, by the haversine formula.
    #[inline]
    pub fn meters_to(self, other: Self) -> f64 {
        let half_sine = |from: f64, to: f64| ((to.to_radians() - from.to_radians()) / 2.0).sin();
        let across = half_sine(self.longitude, other.longitude);
        if across == 0.0 {
            return self.meters_north_or_south_to(other);
        }
        let along = half_sine(self.latitude, other.latitude);
        let scale = self.latitude.to_radians().cos() * other.latitude.to_radians().cos();
        let haversine = along * along + scale * across * across;
        2.0 * EARTH_RADIUS * haversine.sqrt().min(1.0).asin()
    }

    #[inline]
    pub fn meters_north_or_south_to(self, other: Self) -> f64 {
        EARTH_RADIUS * (other.latitude.to_radians() - self.latitude.to_radians()).abs()
    }
}

#[derive(Clone, Copy)]
pub struct Unit {
    pub meters: f64,
}

impl Unit {
    pub const METER: Self = Self { meters: 1.0 };

    pub fn parse(word: &[u8]) -> Outcome<Self> {
        let meters = match &*parse::keyword(word) {
            b"M" => 1.0,
            b"KM" => 1000.0,
            b"FT" => 0.3048,
            b"MI" => 1609.34,
            _ => {
                return Err(Error::new(
                    "ERR unsupported unit provided. please use M, KM, FT, MI",
                ));
            }
        };
        Ok(Self { meters })
    }

    /// Replies with a distance in this unit, to four places.
    pub fn write(self, meters: f64, reply: &mut Reply) {
        let scaled = (meters / self.meters * 10_000.0).round_ties_even() as u64;
        reply.bulk(format!("{}.{:04}", scaled / 10_000, scaled % 10_000));
    }
}
