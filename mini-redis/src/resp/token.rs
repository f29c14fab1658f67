//! Reading back what [`Reply`](super::Reply) wrote, as a script does.

use super::number::{parse_float, parse_integer};

/// A single value, or the start of an aggregate whose values follow.
#[derive(Clone, Copy)]
pub enum Token<'a> {
    Simple(&'a [u8]),
    Error(&'a [u8]),
    Integer(i64),
    Double(f64),
    Bulk(&'a [u8]),
    Verbatim {
        format: &'a [u8],
        text: &'a [u8],
    },
    Null,
    /// A null string or array.
    Resp2Null,
    Array(usize),
    Map(usize),
    Set(usize),
}

impl<'a> Token<'a> {
    /// Takes one from the start of `bytes`.
    #[inline]
    pub fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let line = take_text(bytes, bytes.iter().position(|&byte| byte == b'\r')?)?;
        let (&marker, text) = line.split_first()?;
        let len = || usize::try_from(parse_integer(text)?).ok();
        Some(match marker {
            b'+' => Self::Simple(text),
            b'-' => Self::Error(text),
            b':' => Self::Integer(parse_integer(text)?),
            b',' => Self::Double(parse_float(text)?),
            b'$' | b'*' if text == b"-1" => Self::Resp2Null,
            b'$' => Self::Bulk(take_text(bytes, len()?)?),
            b'=' => {
                let (format, rest) = take_text(bytes, len()?)?.split_at_checked(3)?;
                let text = rest.strip_prefix(b":")?;
                Self::Verbatim { format, text }
            }
            b'*' => Self::Array(len()?),
            b'%' => Self::Map(len()?),
            b'~' => Self::Set(len()?),
            _ => Self::Null,
        })
    }
}

/// Takes `len` bytes, and the CRLF after them.
fn take_text<'a>(bytes: &mut &'a [u8], len: usize) -> Option<&'a [u8]> {
    bytes.split_off(..len + 2)?.strip_suffix(b"\r\n")
}
