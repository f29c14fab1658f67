//! Writing replies. Commands speak in maps, sets and doubles; only this file knows that RESP2 has
//! none of them.

use std::mem;
use std::sync::Arc;

use super::number;

/// The most bytes that replies may copy into one writer. Past it, [`Reply::is_overflowing`].
pub const MOST_REPLY_BYTES: usize = 1 << 30;
/// The same for shared strings. They take memory too, once their keys have changed.
const MOST_SHARED_BYTES: usize = 4 << 30;
/// A long reply is cut into chunks of about this size, so that it is never copied to grow, and its
/// memory is freed as it is sent.
const CHUNK: usize = 256 << 10;
/// A chunk takes strings up to here. The rest is for the headers and numbers that follow.
const CHUNK_FILL: usize = CHUNK - 1024;
/// From this size, handing a buffer over is cheaper than copying it.
const WORTH_MOVING: usize = 64 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    #[default]
    Resp2 = 2,
    Resp3 = 3,
}

/// Encoded replies that are not yet queued on a connection.
#[derive(Default)]
pub struct Reply {
    pub protocol: Protocol,
    /// The chunks that are full, their length, and the one that is being written.
    full: Vec<Vec<u8>>,
    full_len: usize,
    bytes: Vec<u8>,
    /// Large strings, which are not copied, and the offsets among the copied bytes where they belong.
    shared: Vec<(usize, Arc<Vec<u8>>)>,
    shared_len: usize,
}

/// A place between two values, to go back to.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Mark {
    bytes: usize,
    shared: usize,
    shared_len: usize,
}

pub enum Part<'a> {
    Copied(&'a [u8]),
    /// Only from [`Reply::drain`].
    Owned(Vec<u8>),
    Shared(&'a Arc<Vec<u8>>),
}

impl Reply {
    pub fn new(protocol: Protocol) -> Self {
        Self {
            protocol,
            ..Self::default()
        }
    }

    #[inline]
    pub fn ok(&mut self) {
        self.raw(b"+OK\r\n");
    }

    pub fn simple(&mut self, text: impl AsRef<[u8]>) {
        self.line(b'+', text.as_ref());
    }

    /// `message` starts with its code, such as `ERR`.
    pub fn error(&mut self, message: &[u8]) {
        self.line(b'-', message);
    }

    #[inline]
    pub fn integer(&mut self, value: i64) {
        self.header(b':', value);
    }

    #[inline]
    pub fn count(&mut self, count: usize) {
        self.integer(count as i64);
    }

    #[inline]
    pub fn bulk(&mut self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        self.header(b'$', bytes.len() as i64);
        self.copy(bytes);
        self.raw(b"\r\n");
    }

    pub fn bulk_shared(&mut self, bytes: &Arc<Vec<u8>>) {
        self.header(b'$', bytes.len() as i64);
        self.share(bytes);
        self.raw(b"\r\n");
    }

    pub fn bulk_integer(&mut self, value: impl itoa::Integer) {
        self.bulk(itoa::Buffer::new().format(value));
    }

    pub fn bulk_or_null(&mut self, bytes: Option<impl AsRef<[u8]>>) {
        match bytes {
            Some(bytes) => self.bulk(bytes),
            None => self.null(),
        }
    }

    /// An array of bulk strings.
    pub fn bulks(
        &mut self,
        items: impl IntoIterator<Item: AsRef<[u8]>, IntoIter: ExactSizeIterator>,
    ) {
        let items = items.into_iter();
        self.array(items.len());
        items.for_each(|item| self.bulk(item));
    }

    /// Text for people to read.
    pub fn verbatim(&mut self, text: impl AsRef<[u8]>) {
        self.verbatim_as(b"txt", text.as_ref());
    }

    /// `format` is cut or padded to three bytes.
    pub fn verbatim_as(&mut self, format: &[u8], text: &[u8]) {
        if self.protocol == Protocol::Resp2 {
            return self.bulk(text);
        }
        self.header(b'=', text.len() as i64 + 4);
        self.bytes.extend(format.iter().chain(b"   ").take(3));
        for part in [b":", text, b"\r\n"] {
            self.raw(part);
        }
    }

    pub fn boolean(&mut self, value: bool) {
        self.raw(match value {
            true => self.either(b":1\r\n", b"#t\r\n"),
            false => self.either(b":0\r\n", b"#f\r\n"),
        });
    }

    pub fn big_number(&mut self, digits: &[u8]) {
        match self.protocol {
            Protocol::Resp2 => self.bulk(Vec::from_iter(without_line_breaks(digits))),
            Protocol::Resp3 => self.line(b'(', digits),
        }
    }

    pub fn double(&mut self, value: f64) {
        self.double_as(&number::format_float(value));
    }

    /// A double that is written out already.
    pub fn double_as(&mut self, text: &str) {
        match self.protocol {
            Protocol::Resp2 => self.bulk(text.as_bytes()),
            Protocol::Resp3 => self.line(b',', text.as_bytes()),
        }
    }

    #[inline]
    pub fn null(&mut self) {
        self.raw(self.either(b"$-1\r\n", b"_\r\n"));
    }

    /// A null where the reply is otherwise an aggregate.
    pub fn null_array(&mut self) {
        self.raw(self.either(b"*-1\r\n", b"_\r\n"));
    }

    /// Starts an array. Its `len` values must follow.
    #[inline]
    pub fn array(&mut self, len: usize) {
        self.header(b'*', len as i64);
    }

    /// Starts a map. A key and a value must follow for each pair.
    pub fn map(&mut self, pairs: usize) {
        let (marker, len) = self.either((b'*', 2 * pairs), (b'%', pairs));
        self.header(marker, len as i64);
    }

    pub fn set(&mut self, len: usize) {
        self.header(self.either(b'*', b'~'), len as i64);
    }

    /// Starts a message that no request asked for.
    pub fn push(&mut self, len: usize) {
        self.header(self.either(b'*', b'>'), len as i64);
    }

    /// Starts a list of pairs, such as members with scores: nested in RESP3 and flat in RESP2. Call
    /// [`Self::pair`] before each.
    pub fn pairs(&mut self, count: usize) {
        self.array(self.either(2 * count, count));
    }

    pub fn pair(&mut self) {
        self.raw(self.either(b"", b"*2\r\n"));
    }

    /// Starts a map that RESP2 has as a list of pairs. Call [`Self::nested_pair`] before each.
    pub fn nested_map(&mut self, pairs: usize) {
        self.header(self.either(b'*', b'%'), pairs as i64);
    }

    pub fn nested_pair(&mut self) {
        self.raw(self.either(b"*2\r\n", b""));
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        Mark {
            bytes: self.copied_len(),
            shared: self.shared.len(),
            shared_len: self.shared_len,
        }
    }

    /// Drops what was written after `mark`.
    pub fn rewind(&mut self, mark: Mark) {
        while self.full_len > mark.bytes
            && let Some(chunk) = self.full.pop()
        {
            self.full_len -= chunk.len();
            self.bytes = chunk;
        }
        self.bytes.truncate(mark.bytes - self.full_len);
        self.shared.truncate(mark.shared);
        self.shared_len = mark.shared_len;
    }

    /// Puts a header in front of what was written after `mark`, for a length that is only known
    /// afterwards: `reply.insert_at(mark, |reply| reply.array(found))`.
    pub fn insert_at(&mut self, mark: Mark, write_header: impl FnOnce(&mut Self)) {
        // Apart, since a string in it could start a new chunk here.
        let mut header = Self::new(self.protocol);
        write_header(&mut header);
        let added = header.bytes.len();
        if let Some(offset) = mark.bytes.checked_sub(self.full_len) {
            self.bytes.splice(offset..offset, header.bytes);
        } else {
            let mut start = self.full_len;
            let holds_mark = |chunk: &&mut Vec<u8>| {
                start -= chunk.len();
                start <= mark.bytes
            };
            let chunk = self
                .full
                .iter_mut()
                .rfind(holds_mark)
                .expect("the first starts at 0");
            let offset = mark.bytes - start;
            chunk.splice(offset..offset, header.bytes);
            self.full_len += added;
        }
        for (offset, _) in &mut self.shared[mark.shared..] {
            *offset += added;
        }
    }

    /// Adds another writer's replies.
    pub fn append(&mut self, other: &Self) {
        other.for_each_part(|part| match part {
            Part::Shared(bytes) => self.share(bytes),
            copied => self.copy(copied.bytes()),
        });
    }

    /// Whether strings are being left out. The command's caller then replaces the reply by an error;
    /// a command whose loop a client can make endless must stop it.
    #[inline]
    pub fn is_overflowing(&self) -> bool {
        self.copied_len() > MOST_REPLY_BYTES || self.shared_len > MOST_SHARED_BYTES
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.copied_len() == 0
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.copied_len() + self.shared_len
    }

    /// The length, without shared strings.
    #[inline]
    pub fn copied_len(&self) -> usize {
        self.full_len + self.bytes.len()
    }

    /// The encoded replies, in order.
    #[inline]
    pub fn for_each_part(&self, mut visit: impl FnMut(Part<'_>)) {
        let (mut start, mut shared) = (0, &self.shared[..]);
        for chunk in self.full.iter().chain([&self.bytes]) {
            interleave(chunk, start, &mut shared, &mut visit);
            start += chunk.len();
        }
    }

    /// Hands them over, in order, and is left empty. Large chunks are moved, and not copied.
    #[inline]
    pub fn drain(&mut self, mut take: impl FnMut(Part<'_>)) {
        if self.copied_len() < WORTH_MOVING {
            self.for_each_part(take);
        } else {
            let (mut start, mut shared) = (0, &self.shared[..]);
            for chunk in self.full.drain(..).chain([mem::take(&mut self.bytes)]) {
                let end = start + chunk.len();
                match shared.first() {
                    Some(&(offset, _)) if offset <= end => {
                        interleave(&chunk, start, &mut shared, &mut take)
                    }
                    _ => take(Part::Owned(chunk)),
                }
                start = end;
            }
            self.full_len = 0;
        }
        self.clear();
    }

    /// Joins all the parts, and returns the encoded replies.
    #[inline]
    pub fn flatten(&mut self) -> &[u8] {
        if !self.shared.is_empty() || !self.full.is_empty() {
            let mut whole = Vec::with_capacity(self.len());
            self.drain(|part| whole.extend_from_slice(part.bytes()));
            self.bytes = whole;
        }
        &self.bytes
    }

    #[inline]
    pub fn clear(&mut self) {
        self.rewind(Mark::default());
    }

    /// Gives back the memory of one huge reply.
    pub fn shrink(&mut self) {
        self.bytes.shrink_to(64 * 1024);
        self.shared.shrink_to(64);
        self.full.shrink_to(0);
    }

    /// Bytes that are already RESP.
    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// For bytes that may be many.
    #[inline]
    fn copy(&mut self, bytes: &[u8]) {
        if self.bytes.len() + bytes.len() <= CHUNK_FILL {
            self.raw(bytes);
        } else {
            self.copy_in_chunks(bytes);
        }
    }

    #[cold]
    fn copy_in_chunks(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() && !self.is_overflowing() {
            if self.bytes.len() >= CHUNK_FILL {
                self.full_len += self.bytes.len();
                self.full.push(mem::take(&mut self.bytes));
            }
            self.bytes.reserve_exact(CHUNK - self.bytes.len());
            let (fitting, rest) = bytes.split_at(bytes.len().min(CHUNK_FILL - self.bytes.len()));
            self.raw(fitting);
            bytes = rest;
        }
    }

    fn share(&mut self, bytes: &Arc<Vec<u8>>) {
        self.shared.push((self.copied_len(), Arc::clone(bytes)));
        self.shared_len += bytes.len();
    }

    #[inline]
    fn either<T>(&self, resp2: T, resp3: T) -> T {
        match self.protocol {
            Protocol::Resp2 => resp2,
            Protocol::Resp3 => resp3,
        }
    }

    #[inline]
    fn header(&mut self, marker: u8, number: i64) {
        let digit = |number: i64| b'0' + (number % 10) as u8;
        match number {
            0..10 => self.raw(&[marker, digit(number), b'\r', b'\n']),
            10..100 => self.raw(&[marker, digit(number / 10), digit(number), b'\r', b'\n']),
            _ => {
                self.bytes.push(marker);
                self.raw(itoa::Buffer::new().format(number).as_bytes());
                self.raw(b"\r\n");
            }
        }
    }

    /// A line break in a client's text would end the reply and start a forged one.
    fn line(&mut self, marker: u8, text: &[u8]) {
        self.bytes.push(marker);
        self.bytes.extend(without_line_breaks(text));
        self.raw(b"\r\n");
    }
}

impl Part<'_> {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Copied(bytes) => bytes,
            Self::Owned(bytes) => bytes,
            Self::Shared(bytes) => bytes,
        }
    }
}

/// Visits a chunk that is at the offset `start`, and takes from `shared` the strings that belong in it.
#[inline]
fn interleave(
    chunk: &[u8],
    start: usize,
    shared: &mut &[(usize, Arc<Vec<u8>>)],
    visit: &mut impl FnMut(Part<'_>),
) {
    let mut visited = 0;
    while let [(offset, string), rest @ ..] = *shared
        && offset - start <= chunk.len()
    {
        visit(Part::Copied(&chunk[visited..offset - start]));
        visit(Part::Shared(string));
        (visited, *shared) = (offset - start, rest);
    }
    visit(Part::Copied(&chunk[visited..]));
}

fn without_line_breaks(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().map(|&byte| match byte {
        b'\r' | b'\n' => b' ',
        other => other,
    })
}
