//! A reply, and a short way to write one in a test.

use std::fmt;
use std::io::{self, BufRead};

/// It displays as `+OK`, `-ERR …`, `7`, `"bulk"`, `nil`, `nil-array`, `,1.5` (a double), `[a, b]`,
/// `~[a, b]` (a set), `>[a, b]` (a push) or `{key: value}`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    /// The type byte, and the rest of the line.
    Line(u8, Vec<u8>),
    Integer(i64),
    Bulk(Vec<u8>),
    Verbatim(Vec<u8>),
    /// RESP2's null bulk string, or RESP3's null.
    Null,
    NullArray,
    /// The type byte, and the items. A map's keys and values alternate.
    Aggregate(u8, Vec<Value>),
}

impl Value {
    pub fn read(reader: &mut impl BufRead) -> io::Result<Self> {
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line)?;
        let [kind, rest @ .., b'\r', b'\n'] = &line[..] else {
            return Err(io::Error::other(format!(
                "no reply, only \"{}\"",
                line.escape_ascii()
            )));
        };
        let number = || -> i64 { str::from_utf8(rest).unwrap().parse().unwrap() };
        Ok(match (kind, rest) {
            (b'_', _) | (b'$', b"-1") => Self::Null,
            (b'*', b"-1") => Self::NullArray,
            (b':', _) => Self::Integer(number()),
            (b'$' | b'=', _) => {
                let mut bytes = vec![0; number() as usize + 2];
                reader.read_exact(&mut bytes)?;
                assert_eq!(bytes.split_off(bytes.len() - 2), b"\r\n");
                if *kind == b'$' {
                    Self::Bulk(bytes)
                } else {
                    Self::Verbatim(bytes)
                }
            }
            (b'*' | b'~' | b'>' | b'%', _) => {
                let count = number() * if *kind == b'%' { 2 } else { 1 };
                Self::Aggregate(
                    *kind,
                    (0..count)
                        .map(|_| Self::read(reader))
                        .collect::<Result<_, _>>()?,
                )
            }
            _ => Self::Line(*kind, rest.to_vec()),
        })
    }

    #[track_caller]
    pub fn integer(&self) -> i64 {
        let Self::Integer(value) = self else {
            panic!("{self} is not an integer")
        };
        *value
    }

    #[track_caller]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Line(_, bytes) | Self::Bulk(bytes) | Self::Verbatim(bytes) => bytes,
            _ => panic!("{self} is not text"),
        }
    }

    #[track_caller]
    pub fn text(&self) -> &str {
        str::from_utf8(self.bytes()).unwrap()
    }

    #[track_caller]
    pub fn items(&self) -> &[Self] {
        let Self::Aggregate(_, items) = self else {
            panic!("{self} is not an aggregate")
        };
        items
    }

    pub fn is_error(&self) -> bool {
        matches!(self, Self::Line(b'-', _))
    }

    /// An aggregate with its items in order, where `width` of them belong together.
    #[track_caller]
    pub fn sorted(&self, width: usize) -> Self {
        let Self::Aggregate(kind, items) = self else {
            panic!("{self} is not an aggregate")
        };
        let mut groups: Vec<_> = items.chunks(width).collect();
        groups.sort();
        Self::Aggregate(*kind, groups.concat())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(kind, rest) => {
                write!(f, "{}{}", char::from(*kind), String::from_utf8_lossy(rest))
            }
            Self::Integer(value) => write!(f, "{value}"),
            Self::Bulk(bytes) => write!(f, "\"{}\"", bytes.escape_ascii()),
            Self::Verbatim(bytes) => write!(f, "=\"{}\"", bytes.escape_ascii()),
            Self::Null => f.write_str("nil"),
            Self::NullArray => f.write_str("nil-array"),
            Self::Aggregate(b'%', items) => {
                let pairs = items
                    .chunks(2)
                    .map(|pair| format!("{}: {}", pair[0], pair[1]));
                write!(f, "{{{}}}", pairs.collect::<Vec<_>>().join(", "))
            }
            Self::Aggregate(kind, items) => {
                let items: Vec<_> = items.iter().map(Self::to_string).collect();
                let marker = char::from(*kind).to_string().replace('*', "");
                write!(f, "{marker}[{}]", items.join(", "))
            }
        }
    }
}
