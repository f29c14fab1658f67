//! Writing RDB's numbers and strings.

use std::io::{self, Write};

use crc_fast::Digest;

use super::compressor::Compressor;
use super::{CRC, prefix};
use crate::resp::number::parse_integer;

const BUFFER: usize = 128 << 10;
const LEAST_COMPRESSED: usize = 21;
/// Compressing has to save what its longer header takes.
const LEAST_SAVED: usize = 4;

pub struct Output<W> {
    sink: W,
    buffer: Vec<u8>,
    digest: Digest,
    pub compresses: bool,
    /// It is made when first needed.
    compressor: Option<Compressor>,
}

impl<W: Write> Output<W> {
    pub fn new(sink: W, compresses: bool) -> Self {
        Self {
            sink,
            buffer: Vec::new(),
            digest: Digest::new(CRC),
            compresses,
            compressor: None,
        }
    }

    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.buffer.len() + bytes.len() > BUFFER {
            return self.send_buffer_and(bytes);
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    fn send_buffer_and(&mut self, bytes: &[u8]) -> io::Result<()> {
        for part in [&self.buffer, bytes] {
            self.digest.update(part);
            self.sink.write_all(part)?;
        }
        self.buffer.clear();
        Ok(())
    }

    /// Ends the data with its checksum.
    pub fn finish(mut self) -> io::Result<W> {
        self.digest.update(&self.buffer);
        self.buffer.extend(self.digest.finalize().to_le_bytes());
        self.sink.write_all(&self.buffer)?;
        Ok(self.sink)
    }

    pub fn time(&mut self, milliseconds: i64) -> io::Result<()> {
        self.raw(&milliseconds.to_le_bytes())
    }

    #[inline]
    pub fn count(&mut self, count: usize) -> io::Result<()> {
        self.number(count as u64)
    }

    #[inline]
    pub fn number(&mut self, number: u64) -> io::Result<()> {
        match number {
            ..0x40 => self.raw(&[number as u8]),
            0x40..0x4000 => self.raw(&(number as u16 | 0x4000).to_be_bytes()),
            0x4000..=0xffff_ffff => self.prefixed(prefix::LENGTH_32, (number as u32).to_be_bytes()),
            _ => self.prefixed(prefix::LENGTH_64, number.to_be_bytes()),
        }
    }

    #[inline]
    pub fn string(&mut self, string: &[u8]) -> io::Result<()> {
        if let Some(integer) = parse_integer(string).and_then(|found| i32::try_from(found).ok()) {
            return self.integer(integer);
        }
        if self.compresses && string.len() >= LEAST_COMPRESSED {
            return self.compressible(string);
        }
        self.count(string.len())?;
        self.raw(string)
    }

    fn compressible(&mut self, string: &[u8]) -> io::Result<()> {
        let mut compressor = self.compressor.take().unwrap_or_else(Compressor::new);
        let mut bytes = compressor.compress(string);
        if bytes.len() + LEAST_SAVED <= string.len() {
            self.raw(&[prefix::COMPRESSED])?;
            self.count(bytes.len())?;
        } else {
            bytes = string;
        }
        self.count(string.len())?;
        self.raw(bytes)?;
        self.compressor = Some(compressor);
        Ok(())
    }

    fn integer(&mut self, integer: i32) -> io::Result<()> {
        match (i8::try_from(integer), i16::try_from(integer)) {
            (Ok(small), _) => self.prefixed(prefix::INTEGER_8, small.to_le_bytes()),
            (_, Ok(small)) => self.prefixed(prefix::INTEGER_16, small.to_le_bytes()),
            _ => self.prefixed(prefix::INTEGER_32, integer.to_le_bytes()),
        }
    }

    fn prefixed<const N: usize>(&mut self, prefix: u8, bytes: [u8; N]) -> io::Result<()> {
        self.raw(&[prefix])?;
        self.raw(&bytes)
    }
}
