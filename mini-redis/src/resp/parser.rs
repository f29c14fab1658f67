//! The incremental parser: any request, in any number of pieces.
//!
//! It consumes each argument as soon as that is whole, and remembers how far it has searched for
//! the end of a line, so a request that trickles in is not scanned again.

use std::mem;
use std::sync::Arc;

use super::{LARGE_ARGUMENT, OwnedArgs, inline, number};

/// The longest inline request or header line.
const LONGEST_LINE: usize = 64 * 1024;

/// The bytes that have arrived and are not yet consumed.
pub trait Source {
    fn bytes(&self) -> &[u8];

    fn consume(&mut self, count: usize);

    /// Consumes `count` bytes and returns them, without a copy if it can.
    fn take(&mut self, count: usize) -> Vec<u8>;

    /// Says that nothing can be done until `count` bytes are there.
    fn need(&mut self, count: usize);
}

impl Source for &[u8] {
    fn bytes(&self) -> &[u8] {
        self
    }

    fn consume(&mut self, count: usize) {
        *self = &self[count..];
    }

    fn take(&mut self, count: usize) -> Vec<u8> {
        self.split_off(..count).unwrap_or_default().to_vec()
    }

    fn need(&mut self, _: usize) {}
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub longest_argument: usize,
    /// Until a client has logged in, a request may have 10 arguments of 16 KiB.
    pub authenticated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProtocolError {
    ExpectedBulk(u8),
    Other(&'static str),
}

impl ProtocolError {
    /// The text of the error reply.
    pub fn message(self) -> Vec<u8> {
        let start = b"ERR Protocol error: ";
        match self {
            Self::ExpectedBulk(got) => [start, &b"expected '$', got '"[..], &[got], b"'"].concat(),
            Self::Other(reason) => [start, reason.as_bytes()].concat(),
        }
    }
}

use ProtocolError::Other;

#[derive(Debug, Default)]
pub struct Parser {
    args: OwnedArgs,
    /// How many arguments of the current multibulk request are still to come.
    missing: usize,
    /// The length of the next argument, once its header is consumed.
    next_len: Option<usize>,
    /// How much of the source is known to hold no end of line.
    searched: usize,
}

impl Parser {
    /// Whether it is between requests.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.missing == 0 && self.searched == 0
    }

    /// The memory that the unfinished request holds.
    pub fn footprint(&self) -> usize {
        self.args.footprint()
    }

    /// Like [`Self::next`], for a client that has a parser only while a request is unfinished.
    pub fn resume(
        kept: &mut Option<Box<Self>>,
        source: &mut impl Source,
        limits: Limits,
    ) -> Result<Option<OwnedArgs>, ProtocolError> {
        let mut parser = kept.take().unwrap_or_default();
        let parsed = parser.next(source, limits);
        *kept = (!parser.is_idle()).then_some(parser);
        parsed
    }

    /// The next request, or `None` when `source` holds no more. A blank line or an empty array is a
    /// request with no arguments. After an error the rest of the stream has no meaning.
    pub fn next(
        &mut self,
        source: &mut impl Source,
        limits: Limits,
    ) -> Result<Option<OwnedArgs>, ProtocolError> {
        if self.missing == 0 {
            if source.bytes().first() != Some(&b'*') {
                return self.inline_request(source);
            }
            let Some(count) = self.array_header(source, limits)? else {
                return Ok(None);
            };
            self.missing = count;
        }
        while self.missing > 0 {
            if self.next_len.is_none() {
                self.next_len = self.bulk_header(source, limits)?;
            }
            let Some(len) = self.next_len else {
                return Ok(None);
            };
            if !self.bulk(source, len)? {
                return Ok(None);
            }
            self.next_len = None;
            self.missing -= 1;
        }
        Ok(Some(mem::take(&mut self.args)))
    }

    fn inline_request(
        &mut self,
        source: &mut impl Source,
    ) -> Result<Option<OwnedArgs>, ProtocolError> {
        let Some(end) = self.find(b'\n', source.bytes(), "too big inline request")? else {
            return Ok(None);
        };
        let args = inline::split(&source.bytes()[..end]);
        source.consume(end + 1);
        args.map(Some).ok_or(Other("unbalanced quotes in request"))
    }

    fn array_header(
        &mut self,
        source: &mut impl Source,
        limits: Limits,
    ) -> Result<Option<usize>, ProtocolError> {
        let Some((_, count)) = self.header(source, "too big mbulk count string")? else {
            return Ok(None);
        };
        match count.filter(|&count| count <= i64::from(i32::MAX)) {
            None => Err(Other("invalid multibulk length")),
            Some(11..) if !limits.authenticated => Err(Other("unauthenticated multibulk length")),
            Some(count) => Ok(Some(count.max(0) as usize)),
        }
    }

    fn bulk_header(
        &mut self,
        source: &mut impl Source,
        limits: Limits,
    ) -> Result<Option<usize>, ProtocolError> {
        let Some((marker, len)) = self.header(source, "too big bulk count string")? else {
            return Ok(None);
        };
        if marker != b'$' {
            return Err(ProtocolError::ExpectedBulk(marker));
        }
        let len = len.and_then(|len| usize::try_from(len).ok());
        match len.filter(|&len| len <= limits.longest_argument) {
            None => Err(Other("invalid bulk length")),
            Some(16_385..) if !limits.authenticated => Err(Other("unauthenticated bulk length")),
            len => Ok(len),
        }
    }

    /// Consumes a header line, and returns its first byte and the number after it, if that is one.
    fn header(
        &mut self,
        source: &mut impl Source,
        too_long: &'static str,
    ) -> Result<Option<(u8, Option<i64>)>, ProtocolError> {
        let bytes = source.bytes();
        let Some(end) = self.find(b'\r', bytes, too_long)? else {
            return Ok(None);
        };
        let Some(&after) = bytes.get(end + 1) else {
            self.searched = end;
            return Ok(None);
        };
        let digits = bytes.get(1..end).filter(|_| after == b'\n');
        let header = (bytes[0], digits.and_then(number::parse_integer));
        source.consume(end + 2);
        Ok(Some(header))
    }

    /// Consumes an argument's bytes, if they are all there.
    fn bulk(&mut self, source: &mut impl Source, len: usize) -> Result<bool, ProtocolError> {
        match source.bytes().get(len..len + 2) {
            None => {
                source.need(len + 2);
                return Ok(false);
            }
            Some(b"\r\n") => {}
            Some(_) => return Err(Other("invalid CRLF in request")),
        }
        if len >= LARGE_ARGUMENT {
            let mut buffer = source.take(len + 2);
            buffer.truncate(len);
            self.args.push_large(Arc::new(buffer));
        } else {
            self.args.push(&source.bytes()[..len]);
            source.consume(len + 2);
        }
        Ok(true)
    }

    /// The verdict depends on where the terminator is, and not on how much has arrived.
    fn find(
        &mut self,
        terminator: u8,
        bytes: &[u8],
        too_long: &'static str,
    ) -> Result<Option<usize>, ProtocolError> {
        let window = &bytes[..bytes.len().min(LONGEST_LINE + 1)];
        let start = mem::take(&mut self.searched);
        match memchr::memchr(terminator, &window[start..]) {
            Some(offset) => Ok(Some(start + offset)),
            None if window.len() > LONGEST_LINE => Err(Other(too_long)),
            None => {
                self.searched = window.len();
                Ok(None)
            }
        }
    }
}
