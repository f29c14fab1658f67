//! Numbers as Redis reads and writes them.

use std::fmt::Write;

use arrayvec::ArrayString;

/// Only the canonical form is an integer: no `+`, no leading zero, no `-0`, no spaces.
#[inline]
pub fn parse_integer(bytes: &[u8]) -> Option<i64> {
    match bytes {
        [b'0'] => Some(0),
        [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] if bytes.len() <= 20 => {
            str::from_utf8(bytes).ok()?.parse().ok()
        }
        _ => None,
    }
}

/// `inf` is a float; `nan`, stray spaces and what overflows or underflows a double are not.
pub fn parse_float(bytes: &[u8]) -> Option<f64> {
    let value: f64 = str::from_utf8(bytes).ok()?.parse().ok()?;
    let mut mantissa = bytes.iter().take_while(|byte| !b"eE".contains(byte));
    let out_of_range = (value.is_infinite() || value == 0.0)
        && mantissa.any(|digit| (b'1'..=b'9').contains(digit));
    (!value.is_nan() && !out_of_range).then_some(value)
}

/// The shortest digits that read back as `value`, in Redis's choice of notation.
pub fn format_float(value: f64) -> ArrayString<40> {
    const LARGEST_PLAIN: f64 = (1u64 << 62) as f64;
    let mut text = ArrayString::new();
    if value.fract() == 0.0 && value.abs() <= LARGEST_PLAIN && value != 0.0 {
        text.push_str(itoa::Buffer::new().format(value as i64));
        return text;
    }
    let mut scientific = ArrayString::<40>::new();
    write!(scientific, "{value:e}").expect("a double has at most 24 characters");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let exponent: i32 = exponent.parse().unwrap_or(0);
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).count() as i32;
    let last_digit = exponent - digits + 1;
    let is_plain = (-6..8).contains(&last_digit) || (last_digit < 0 && exponent.abs() < 4);
    let written = if is_plain {
        write!(text, "{value}")
    } else {
        write!(text, "{mantissa}e{exponent:+}")
    };
    written.expect("a plain number has at most 17 digits and 7 zeros");
    text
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
        for text in ["", "nan", "1e400", "1e-400", " 1", "1 ", "1x"] {
            assert_eq!(parse_float(text.as_bytes()), None, "{text}");
        }
    }
}
