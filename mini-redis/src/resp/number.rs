//! Numbers as Redis reads and writes them.

use std::fmt::{self, Write};

use arrayvec::ArrayString;
use lexical_write_float::{BUFFER_SIZE, ToLexical};

use super::hexadecimal;

/// Only the canonical form is an integer: no `+`, no leading zero, no `-0`, no spaces.
#[inline]
pub fn parse_integer(bytes: &[u8]) -> Option<i64> {
    match bytes {
        [b'0'] => Some(0),
        [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] if bytes.len() <= 20 => btoi::btoi(bytes).ok(),
        _ => None,
    }
}

/// `inf` is a float; `nan`, stray spaces and what overflows or underflows a double are not.
#[inline]
pub fn parse_float(bytes: &[u8]) -> Option<f64> {
    let value = parse_rounding(bytes)?;
    let is_out_of_range = (value.is_infinite() || value == 0.0) && has_nonzero_digit(bytes);
    (!is_out_of_range).then_some(value)
}

/// Whether there is one before the exponent.
fn has_nonzero_digit(bytes: &[u8]) -> bool {
    let (exponent, radix) = match hexadecimal::has_prefix(bytes) {
        true => (b'p', 16),
        false => (b'e', 10),
    };
    let mut mantissa = bytes
        .iter()
        .take_while(|byte| !byte.eq_ignore_ascii_case(&exponent));
    mantissa.any(|&byte| byte != b'0' && char::from(byte).is_digit(radix))
}

/// As Redis reads the ends of a range of scores: the text stops at a NUL, may start with spaces, is
/// 0 if empty, and may round to zero or infinity.
pub fn parse_float_leniently(bytes: &[u8]) -> Option<f64> {
    match bytes.split(|&byte| byte == 0).next()? {
        [] => Some(0.0),
        text => parse_rounding(text.trim_ascii_start()),
    }
}

#[inline]
fn parse_rounding(bytes: &[u8]) -> Option<f64> {
    // Most scores are whole, and an integer is quicker to read. It is rounded the same way.
    if let Some(whole) = parse_integer(bytes) {
        return Some(whole as f64);
    }
    let decimal = str::from_utf8(bytes).ok()?.parse().ok();
    let value: f64 = decimal.or_else(|| hexadecimal::parse(bytes))?;
    (!value.is_nan()).then_some(value)
}

type FloatText = ArrayString<40>;

/// Few digits that read back as `value`, in Redis's choice of notation.
pub fn format_float(value: f64) -> FloatText {
    const LARGEST_PLAIN: f64 = (1u64 << 62) as f64;
    if value != 0.0 && value as i64 as f64 == value && value.abs() <= LARGEST_PLAIN {
        let mut text = FloatText::new();
        text.push_str(itoa::Buffer::new().format(value as i64));
        return text;
    }
    format_float_shortest(value)
}

/// The same, but an integer may get an exponent too.
pub fn format_float_shortest(value: f64) -> FloatText {
    if value == 0.0 || !value.is_finite() {
        return format(format_args!("{value}"));
    }
    // The crate's `compact` feature is Grisu2, whose last digit is now and then not the best one.
    // Redis gives the same digit.
    let mut buffer = [0; BUFFER_SIZE];
    let text = str::from_utf8(value.to_lexical(&mut buffer));
    let decimal = Decimal::parse(text.expect("a number is ASCII"));
    let last = decimal.last_power;
    if (-6..8).contains(&last) || (last < 0 && decimal.first_power().abs() < 4) {
        decimal.plain()
    } else {
        decimal.scientific(1)
    }
}

/// As C's `%.17g`, which ZSCAN uses for a large sorted set.
pub fn format_float_in_full(value: f64) -> FloatText {
    if value == 0.0 || !value.is_finite() {
        return format_float(value);
    }
    let decimal = Decimal::parse(&format(format_args!("{value:.16e}")));
    match decimal.first_power() {
        -4..17 => decimal.plain(),
        _ => decimal.scientific(2),
    }
}

fn format(arguments: fmt::Arguments<'_>) -> FloatText {
    let mut text = FloatText::new();
    (text.write_fmt(arguments)).expect("a number has at most 18 digits and 20 other characters");
    text
}

/// The digits of a finite number other than zero, to lay out in either notation.
struct Decimal {
    sign: &'static str,
    /// With no zero at either end.
    digits: FloatText,
    /// The power of ten that the last digit counts.
    last_power: i32,
}

impl Decimal {
    fn parse(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let mut padded = FloatText::new();
        padded.push_str(whole);
        padded.push_str(fraction);
        let trailing_zeros = padded.len() - padded.trim_end_matches('0').len();
        let mut digits = FloatText::new();
        digits.push_str(padded.trim_matches(['-', '0']));
        Self {
            sign: if text.starts_with('-') { "-" } else { "" },
            digits,
            last_power: exponent.parse().unwrap_or(0) + trailing_zeros as i32
                - fraction.len() as i32,
        }
    }

    fn first_power(&self) -> i32 {
        self.last_power + self.digits.len() as i32 - 1
    }

    fn plain(&self) -> FloatText {
        let (sign, digits) = (self.sign, self.digits.as_str());
        let places = self.last_power.unsigned_abs() as usize;
        if self.last_power >= 0 {
            format(format_args!("{sign}{digits}{:0<places$}", ""))
        } else if places < digits.len() {
            let (whole, fraction) = digits.split_at(digits.len() - places);
            format(format_args!("{sign}{whole}.{fraction}"))
        } else {
            format(format_args!("{sign}0.{digits:0>places$}"))
        }
    }

    fn scientific(&self, least_exponent_digits: usize) -> FloatText {
        let (sign, (first, rest)) = (self.sign, self.digits.split_at(1));
        let point = if rest.is_empty() { "" } else { "." };
        let (exponent, width) = (self.first_power(), least_exponent_digits + 1);
        format(format_args!(
            "{sign}{first}{point}{rest}e{exponent:+0width$}"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_canonical_integers_parse() {
        for number in [0, 7, -1, i64::MAX, i64::MIN] {
            assert_eq!(parse_integer(number.to_string().as_bytes()), Some(number));
        }
        for text in [
            "",
            "+1",
            "01",
            "-0",
            " 1",
            "1 ",
            "-",
            "1.0",
            "9223372036854775808",
        ] {
            assert_eq!(parse_integer(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn floats_parse_and_print_as_in_redis() {
        let same = "3 0 1.5 4000000000000000000 5e+18 0.000001 1e-7 1.2345e-4 inf -inf 0.1";
        for text in same.split(' ') {
            assert_eq!(&format_float(parse_float(text.as_bytes()).unwrap()), text);
        }
        for (text, value) in [("0x10", 16.0), ("-0Xe.8p1", -29.0), ("0x0p5", 0.0)] {
            assert_eq!(parse_float(text.as_bytes()), Some(value), "{text}");
        }
        for text in "|nan|1e400|1e-400| 1|1 |1x|0x|0x1 |0x1\0|0xep9999|0x1p-9999".split('|') {
            assert_eq!(parse_float(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn floats_have_redis_digits_and_notation() {
        for text in [
            "-0",
            "19.700000000000003",
            "-0.42000000000000004",
            "0.032015999999999996",
            "3.5514807840000006e+5",
            "-1.7976931348623157e+308",
            "5e-324",
        ] {
            assert_eq!(&format_float(text.parse().unwrap()), text);
        }
        for text in [
            "0.10000000000000001",
            "9.9999999999999995e-08",
            "1e+17",
            "-250",
            "inf",
        ] {
            assert_eq!(&format_float_in_full(text.parse().unwrap()), text);
        }
    }

    #[test]
    fn every_float_reads_back() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..20_000 {
            let ordinary = random.f64() * 10_f64.powi(random.i32(-10..30));
            for value in [ordinary, f64::from_bits(random.u64(..))] {
                for text in [format_float(value), format_float_in_full(value)] {
                    assert_eq!(
                        parse_float(text.as_bytes()),
                        (!value.is_nan()).then_some(value)
                    );
                }
            }
        }
    }
}
