//! Reading RDB's numbers and strings. No length is believed before its bytes have arrived.

use std::io::{BufRead, ErrorKind};

use anyhow::{Context, Result, bail, ensure};
use crc_fast::Digest;

use super::{CRC, Unsupported, prefix};
use crate::store::packed::Element;

/// No server takes a longer argument.
const LONGEST_STRING: u64 = i32::MAX as u64;
/// LZF turns three bytes into 264 at most.
const MOST_COMPRESSION: u64 = 88;
/// What an element of a packed string may take while that is being read, and what it is charged for
/// the time. Compressed, forty of them fit in one byte.
const ELEMENT_PEAK: u64 = 256;
const ELEMENT_COST: u64 = 8;

/// Splits a packed string. It gives up past the number of elements that it is given.
pub type Unpack = fn(&[u8], usize) -> Result<Vec<Element<'_>>>;

/// It takes no more from its source than it has used, so something else may follow the data.
pub struct Input<R> {
    source: R,
    /// How much of the source's buffer is read. It is consumed and summed in one piece.
    used: usize,
    consumed: u64,
    digest: Digest,
    /// How many more bytes may come out of decompression and the like.
    allowance: u64,
    /// Room for a compressed string, kept from one to the next.
    compressed: Vec<u8>,
}

impl<R: BufRead> Input<R> {
    pub fn new(source: R, allowance: u64) -> Self {
        Self {
            source,
            used: 0,
            consumed: 0,
            digest: Digest::new(CRC),
            allowance,
            compressed: Vec::new(),
        }
    }

    pub fn offset(&self) -> u64 {
        self.consumed + self.used as u64
    }

    /// Consumes all that has been read, and returns the checksum of it.
    pub fn settle(&mut self) -> Result<u64> {
        if self.used > 0 {
            self.digest.update(&self.source.fill_buf()?[..self.used]);
            self.source.consume(self.used);
            self.consumed += self.used as u64;
            self.used = 0;
        }
        Ok(self.digest.finalize())
    }

    /// Accounts for bytes that are about to be made, and are not in the input as such.
    pub fn expand(&mut self, bytes: u64) -> Result<()> {
        let left = self.allowance.checked_sub(bytes);
        self.allowance = left.ok_or_else(too_large)?;
        Ok(())
    }

    /// Splits a string that has been read, and accounts for its elements.
    pub fn unpack<'a>(&mut self, bytes: &'a [u8], unpack: Unpack) -> Result<Vec<Element<'a>>> {
        let most = usize::try_from(self.allowance / ELEMENT_PEAK).unwrap_or(usize::MAX);
        let mut elements = unpack(bytes, most)?;
        // A file may have an integer as text, and the store finds it only as an integer.
        for element in &mut elements {
            if let Element::Bytes(text) = *element {
                *element = Element::new(text);
            }
        }
        self.expand(elements.len() as u64 * ELEMENT_COST)?;
        Ok(elements)
    }

    /// Hands the next `len` bytes to `take`, in pieces.
    #[inline]
    fn pieces(&mut self, mut len: usize, mut take: impl FnMut(&[u8])) -> Result<()> {
        while len > 0 {
            let buffer = match self.source.fill_buf() {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                buffer => buffer?,
            };
            ensure!(!buffer.is_empty(), "the data is cut short");
            let ready = &buffer[self.used..];
            if let Some(rest) = ready.get(..len) {
                take(rest);
                self.used += len;
                break;
            }
            take(ready);
            len -= ready.len();
            self.used = buffer.len();
            self.settle()?;
        }
        Ok(())
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (mut array, mut filled) = ([0; N], 0);
        self.pieces(N, |piece| {
            array[filled..][..piece.len()].copy_from_slice(piece);
            filled += piece.len();
        })?;
        Ok(array)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.array::<1>()?[0])
    }

    /// In Unix milliseconds.
    pub fn time(&mut self) -> Result<i64> {
        self.array().map(i64::from_le_bytes)
    }

    /// A length, a count or any other unsigned number.
    pub fn number(&mut self) -> Result<u64> {
        let first = self.byte()?;
        self.number_after(first)
    }

    #[inline]
    fn number_after(&mut self, first: u8) -> Result<u64> {
        Ok(match first {
            ..0x40 => first.into(),
            0x40..0x80 => u16::from_be_bytes([first & 0x3f, self.byte()?]).into(),
            prefix::LENGTH_32 => u32::from_be_bytes(self.array()?).into(),
            prefix::LENGTH_64 => u64::from_be_bytes(self.array()?),
            _ => bail!("a length starts with the byte {first:#04x}"),
        })
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        let mut string = Vec::new();
        self.string_into(&mut string)?;
        Ok(string)
    }

    /// Replaces the contents of `string`.
    #[inline]
    pub fn string_into(&mut self, string: &mut Vec<u8>) -> Result<()> {
        string.clear();
        self.append_string(string)
    }

    #[inline]
    pub fn append_string(&mut self, string: &mut Vec<u8>) -> Result<()> {
        let integer = match self.byte()? {
            prefix::INTEGER_8 => i8::from_le_bytes(self.array()?).into(),
            prefix::INTEGER_16 => i16::from_le_bytes(self.array()?).into(),
            prefix::INTEGER_32 => i32::from_le_bytes(self.array()?),
            prefix::COMPRESSED => return self.decompress_into(string),
            first => {
                let len = self.number_after(first)?;
                return self.append(len, string);
            }
        };
        string.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes());
        Ok(())
    }

    #[inline]
    pub fn append(&mut self, len: u64, bytes: &mut Vec<u8>) -> Result<()> {
        ensure!(len <= LONGEST_STRING, "a string claims {len} bytes");
        self.pieces(len as usize, |piece| bytes.extend_from_slice(piece))
    }

    fn decompress_into(&mut self, string: &mut Vec<u8>) -> Result<()> {
        let (compressed_len, len) = (self.number()?, self.number()?);
        let mut compressed = std::mem::take(&mut self.compressed);
        compressed.clear();
        self.append(compressed_len, &mut compressed)?;
        ensure!(
            len <= LONGEST_STRING.min(compressed_len * MOST_COMPRESSION),
            "a compressed string claims {len} bytes"
        );
        self.expand(len)?;
        let start = string.len();
        string.resize(start + len as usize, 0);
        let made = lzf_rust::decompress(&compressed, &mut string[start..]).ok();
        (made.filter(|&made| made as u64 == len)).context("a compressed string is damaged")?;
        self.compressed = compressed;
        Ok(())
    }
}

pub fn too_large() -> anyhow::Error {
    Unsupported::error("so large a value")
}
