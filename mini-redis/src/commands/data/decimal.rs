//! The arithmetic of INCRBYFLOAT, HINCRBYFLOAT and INCREX.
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

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decimal {
    NegativeInfinity,
    Finite(BigDecimal),
    Infinity,
}

impl Decimal {
    pub fn zero() -> Self {
        Self::Finite(BigDecimal::zero())
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let text = str::from_utf8(bytes)
            .ok()
            .filter(|text| text.len() < LONGEST_TEXT)?;
        // A double has the right syntax, and only lacks the range.
        let value: BigDecimal = match (text.parse::<f64>(), parse_float(bytes)) {
            (_, Some(f64::INFINITY)) => return Some(Self::Infinity),
            (_, Some(f64::NEG_INFINITY)) => return Some(Self::NegativeInfinity),
            (Ok(_), _) => text.parse().ok()?,
            (Err(_), hexadecimal) => hexadecimal?.try_into().ok()?,
        };
        if value.is_zero() {
            return Some(Self::zero());
        }
        is_in_range(&value).then_some(Self::Finite(value))
    }

    pub fn is_infinite(&self) -> bool {
        !matches!(self, Self::Finite(_))
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::NegativeInfinity => Self::Infinity,
            Self::Finite(value) => Self::Finite(-value),
            Self::Infinity => Self::NegativeInfinity,
        }
    }

    /// Opposite infinities give one of them, which cannot be stored either.
    pub fn add(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Finite(first), Self::Finite(second)) => Self::Finite(first + second),
            (Self::Finite(_), infinity) | (infinity, _) => infinity.clone(),
        }
    }

    /// As it is stored and replied.
    pub fn text(&self) -> Outcome<String> {
        if let Self::Finite(value) = self {
            let rounded = value.with_scale_round(DECIMAL_PLACES, RoundingMode::HalfEven);
            if is_in_range(&rounded) {
                return Ok(rounded.normalized().to_plain_string());
            }
        }
        Err(Error::new("ERR increment would produce NaN or Infinity"))
    }
}

fn is_in_range(value: &BigDecimal) -> bool {
    let magnitude = (value.digits() as i64 - 1).saturating_sub(value.fractional_digit_count());
    MAGNITUDES.contains(&magnitude)
}
