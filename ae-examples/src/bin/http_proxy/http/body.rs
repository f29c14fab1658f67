//! Passing on a body as it arrives, from one framing to another.

use ae::net::Input;

use super::{Failure, MAX_HEADERS, Scanner};

/// How the end of a body is known.
#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    Length(u64),
    Chunked,
    UntilClose,
}

pub struct Body {
    next: Part,
    outgoing: Framing,
    scanner: Scanner,
}

/// The numbers are how many bytes are still to come.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Data(u64),
    DataUntilClose,
    ChunkSize,
    ChunkData(u64),
    ChunkEnd,
    /// It starts with a line of this length, and ends like a head.
    LastChunk {
        line: usize,
    },
    Nothing,
}

impl Body {
    pub fn new(incoming: Framing, outgoing: Framing) -> Self {
        let next = match incoming {
            Framing::Length(0) => Part::Nothing,
            Framing::Length(length) => Part::Data(length),
            Framing::Chunked => Part::ChunkSize,
            Framing::UntilClose => Part::DataUntilClose,
        };
        Self {
            next,
            outgoing,
            scanner: Scanner::default(),
        }
    }

    pub fn is_complete(&self) -> bool {
        self.next == Part::Nothing
    }

    pub fn ends_at_close(&self) -> bool {
        self.next == Part::DataUntilClose
    }

    /// Consumes as much of the body as `input` has, and gives `send` what the next hop should get.
    pub fn relay(&mut self, input: &mut Input, mut send: impl FnMut(&[u8])) -> Result<(), Failure> {
        while !input.is_empty() && !self.is_complete() {
            let Some(next) = self.relay_part(input, &mut send)? else {
                break;
            };
            self.next = next;
            if self.is_complete() {
                self.complete(&mut send);
            }
        }
        Ok(())
    }

    /// Tells the next hop that it has the whole body.
    pub fn complete(&mut self, mut send: impl FnMut(&[u8])) {
        self.next = Part::Nothing;
        if self.outgoing == Framing::Chunked {
            send(b"0\r\n\r\n");
        }
    }

    /// Returns the part that comes next, or `None` if this one needs more input.
    fn relay_part(
        &mut self,
        input: &mut Input,
        send: &mut impl FnMut(&[u8]),
    ) -> Result<Option<Part>, Failure> {
        Ok(Some(match self.next {
            Part::Data(left) => match left - self.relay_data(input, left, send) {
                0 => Part::Nothing,
                left => Part::Data(left),
            },
            Part::DataUntilClose => {
                self.relay_data(input, u64::MAX, send);
                Part::DataUntilClose
            }
            Part::ChunkSize => {
                let Some(line) = self.scanner.line(input)? else {
                    return Ok(None);
                };
                match (chunk_size(line)?, line.len()) {
                    (0, line) => Part::LastChunk { line },
                    (size, line) => {
                        input.consume(line);
                        Part::ChunkData(size)
                    }
                }
            }
            Part::ChunkData(left) => match left - self.relay_data(input, left, send) {
                0 => Part::ChunkEnd,
                left => Part::ChunkData(left),
            },
            Part::ChunkEnd => match input[..] {
                [b'\r'] => return Ok(None),
                [b'\r', b'\n', ..] => {
                    input.consume(2);
                    Part::ChunkSize
                }
                _ => return Err(Failure::malformed("a chunk does not end at its size")),
            },
            Part::LastChunk { line } => {
                let Some(chunk) = self.scanner.head(input)? else {
                    return Ok(None);
                };
                // Trailers are checked and dropped, as RFC 9112 allows of whoever decodes chunks.
                let mut room = [httparse::EMPTY_HEADER; MAX_HEADERS];
                httparse::parse_headers(&chunk[line..], &mut room)?;
                input.consume(chunk.len());
                Part::Nothing
            }
            Part::Nothing => return Ok(None),
        }))
    }

    /// Returns how many bytes it has passed on.
    fn relay_data(&self, input: &mut Input, most: u64, send: &mut impl FnMut(&[u8])) -> u64 {
        let count = most.min(input.len() as u64);
        let data = &input[..count as usize];
        if self.outgoing == Framing::Chunked {
            send(format!("{count:x}\r\n").as_bytes());
            send(data);
            send(b"\r\n");
        } else {
            send(data);
        }
        input.consume(data.len());
        count
    }
}

fn chunk_size(line: &[u8]) -> Result<u64, Failure> {
    match httparse::parse_chunk_size(line) {
        // httparse reads a line with no digits as a size of zero.
        Ok(httparse::Status::Complete((_, size))) if line[0].is_ascii_hexdigit() => Ok(size),
        _ => Err(Failure::malformed("bad chunk size")),
    }
}
