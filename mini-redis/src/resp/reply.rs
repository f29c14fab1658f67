//! Writing replies. Commands speak in maps, sets and doubles; only this file knows that RESP2 has
//! none of them.

use std::sync::Arc;

use super::number;

/// The most bytes that replies may copy into one writer. Past it, [`Reply::is_overflowing`].
pub const MOST_REPLY_BYTES: usize = 1 << 30;
/// The same for shared strings. They take memory too, once their keys have changed.
const MOST_SHARED_BYTES: usize = 4 << 30;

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
    bytes: Vec<u8>,
    /// Large strings, which are not copied, and the offsets in `bytes` at which they belong.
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
        if !self.is_overflowing() {
            self.header(b'$', bytes.len() as i64);
            self.raw(bytes);
            self.raw(b"\r\n");
        }
    }

    pub fn bulk_shared(&mut self, bytes: &Arc<Vec<u8>>) {
        self.header(b'$', bytes.len() as i64);
        self.shared.push((self.bytes.len(), Arc::clone(bytes)));
        self.shared_len += bytes.len();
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
            bytes: self.bytes.len(),
            shared: self.shared.len(),
            shared_len: self.shared_len,
        }
    }

    /// Drops what was written after `mark`.
    pub fn rewind(&mut self, mark: Mark) {
        self.bytes.truncate(mark.bytes);
        self.shared.truncate(mark.shared);
        self.shared_len = mark.shared_len;
    }

    /// Puts a header in front of what was written after `mark`, for a length that is only known
    /// afterwards: `reply.insert_at(mark, |reply| reply.array(found))`.
    pub fn insert_at(&mut self, mark: Mark, write_header: impl FnOnce(&mut Self)) {
        let end = self.bytes.len();
        write_header(self);
        let added = self.bytes.len() - end;
        self.bytes[mark.bytes..].rotate_right(added);
        for (offset, _) in &mut self.shared[mark.shared..] {
            *offset += added;
        }
    }

    /// Adds another writer's replies.
    pub fn append(&mut self, other: &Self) {
        let base = self.bytes.len();
        let shared = other.shared.iter();
        (self.shared).extend(shared.map(|(offset, bytes)| (base + offset, Arc::clone(bytes))));
        self.shared_len += other.shared_len;
        self.raw(&other.bytes);
    }

    /// Whether strings are being left out. The command's caller then replaces the reply by an error;
    /// a command whose loop a client can make endless must stop it.
    #[inline]
    pub fn is_overflowing(&self) -> bool {
        self.bytes.len() > MOST_REPLY_BYTES || self.shared_len > MOST_SHARED_BYTES
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() + self.shared_len
    }

    /// The length, without shared strings.
    #[inline]
    pub fn copied_len(&self) -> usize {
        self.bytes.len()
    }

    /// The encoded replies, in order.
    pub fn for_each_part(&self, mut visit: impl FnMut(Part<'_>)) {
        let mut start = 0;
        for (offset, shared) in &self.shared {
            visit(Part::Copied(&self.bytes[start..*offset]));
            visit(Part::Shared(shared));
            start = *offset;
        }
        visit(Part::Copied(&self.bytes[start..]));
    }

    /// Copies the shared strings in, and returns the encoded replies.
    #[inline]
    pub fn flatten(&mut self) -> &[u8] {
        if !self.shared.is_empty() {
            let mut whole = Vec::with_capacity(self.len());
            self.for_each_part(|part| match part {
                Part::Copied(bytes) => whole.extend_from_slice(bytes),
                Part::Shared(bytes) => whole.extend_from_slice(bytes),
            });
            self.bytes = whole;
            self.shared.clear();
            self.shared_len = 0;
        }
        &self.bytes
    }

    /// Takes the buffer itself, unless shared strings belong in it.
    pub fn take_bytes(&mut self) -> Option<Vec<u8>> {
        (self.shared.is_empty()).then(|| std::mem::take(&mut self.bytes))
    }

    #[inline]
    pub fn clear(&mut self) {
        self.rewind(Mark::default());
    }

    /// Gives back the memory of one huge reply.
    pub fn shrink(&mut self) {
        self.bytes.shrink_to(64 * 1024);
        self.shared.shrink_to(64);
    }

    /// Bytes that are already RESP.
    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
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

fn without_line_breaks(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().map(|&byte| match byte {
        b'\r' | b'\n' => b' ',
        other => other,
    })
}
