//! The arithmetic of INCRBYFLOAT and HINCRBYFLOAT.
//!
//! Redis uses C's `long double`, so that 0.1 + 0.2 prints as 0.3. Exact decimals give the same short
//! results on every platform.

use bigdecimal::{BigDecimal, RoundingMode, Zero};

use crate::commands::{Error, Outcome};
use crate::resp::number::parse_float;

/// The range of an x87 `long double`, in powers of ten.
const MAGNITUDES: std::ops::RangeInclusive<i64> = -4950..=4932;
const LONGEST_TEXT: usize = 5 * 1024;
const DECIMAL_PLACES: i64 = 17;

/// `None` inside stands for an infinity.
pub struct Decimal(Option<BigDecimal>);

impl Decimal {
    pub fn zero() -> Self {
        Self(Some(BigDecimal::zero()))
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let text = str::from_utf8(bytes)
            .ok()
            .filter(|text| text.len() < LONGEST_TEXT)?;
        // A double has the right syntax, and only lacks the range.
        text.parse::<f64>().ok()?;
        if parse_float(bytes).is_some_and(f64::is_infinite) {
            return Some(Self(None));
        }
        let value: BigDecimal = text.parse().ok()?;
        if value.is_zero() {
            return Some(Self::zero());
        }
        is_in_range(&value).then_some(Self(Some(value)))
    }

    pub fn is_infinite(&self) -> bool {
        self.0.is_none()
    }

    /// The sum, as it is stored and replied.
    pub fn add(self, other: Self) -> Outcome<String> {
        let sum = self.0.zip(other.0).map(|(first, second)| first + second);
        let sum = sum.map(|sum| sum.with_scale_round(DECIMAL_PLACES, RoundingMode::HalfEven));
        (sum.filter(is_in_range)
            .map(|sum| sum.normalized().to_plain_string()))
        .ok_or(Error::new("ERR increment would produce NaN or Infinity"))
    }
}

fn is_in_range(value: &BigDecimal) -> bool {
    let magnitude = (value.digits() as i64 - 1).saturating_sub(value.fractional_digit_count());
    MAGNITUDES.contains(&magnitude)
}
