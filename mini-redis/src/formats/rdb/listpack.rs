//! Redis's listpack: `size (4) | count (2) | elements | end`. Each element is followed by its own
//! size, for reading backwards.

use anyhow::{Result, bail, ensure};

use super::input::too_large;
use super::older::{take, take_signed, take_unsigned};
use crate::store::packed::Element;

const HEADER: usize = 6;
const UNCOUNTED: usize = 0xffff;

const LONG_STRING: u8 = 0xf0;
const INTEGER_16: u8 = 0xf1;
const INTEGER_24: u8 = 0xf2;
const INTEGER_32: u8 = 0xf3;
const INTEGER_64: u8 = 0xf4;
const END: u8 = 0xff;

pub fn read(whole: &[u8], most: usize) -> Result<Vec<Element<'_>>> {
    let mut bytes = whole;
    let (size, count) = (take_unsigned(&mut bytes, 4)?, take_unsigned(&mut bytes, 2)?);
    let mut elements = Vec::with_capacity(count.min(bytes.len()));
    while bytes != [END] {
        ensure!(elements.len() < most, too_large());
        let before = bytes.len();
        elements.push(read_element(&mut bytes)?);
        // Some versions start the trailer with a needless zero when it is just full.
        let width = trailer_width(before - bytes.len()) + usize::from(bytes.first() == Some(&0));
        take(&mut bytes, width)?;
    }
    ensure!(
        size == whole.len() && (count == elements.len() || count == UNCOUNTED),
        "a listpack's header does not match its contents"
    );
    Ok(elements)
}

#[inline]
fn read_element<'a>(bytes: &mut &'a [u8]) -> Result<Element<'a>> {
    let tag = take(bytes, 1)?[0];
    let len = match tag {
        ..0x80 => return Ok(Element::Integer(tag.into())),
        0x80..0xc0 => usize::from(tag & 0x3f),
        0xc0..0xe0 => {
            let thirteen_bits = i16::from_be_bytes([tag, take(bytes, 1)?[0]]) << 3 >> 3;
            return Ok(Element::Integer(thirteen_bits.into()));
        }
        0xe0..0xf0 => usize::from(tag & 0x0f) << 8 | take_unsigned(bytes, 1)?,
        LONG_STRING => take_unsigned(bytes, 4)?,
        INTEGER_16 => return take_signed(bytes, 2),
        INTEGER_24 => return take_signed(bytes, 3),
        INTEGER_32 => return take_signed(bytes, 4),
        INTEGER_64 => return take_signed(bytes, 8),
        _ => bail!("a listpack's element starts with the byte {tag:#04x}"),
    };
    take(bytes, len).map(Element::Bytes)
}

/// Seven bits of the size go in each byte.
#[inline]
fn trailer_width(size: usize) -> usize {
    size.ilog2() as usize / 7 + 1
}

pub struct Writer {
    bytes: Vec<u8>,
    count: usize,
}

impl Writer {
    /// With room for so many bytes of elements.
    pub fn with_capacity(capacity: usize) -> Self {
        let mut bytes = Vec::with_capacity(HEADER + capacity + 1);
        bytes.resize(HEADER, 0);
        Self { bytes, count: 0 }
    }

    pub fn string(&mut self, string: &[u8]) {
        self.element(Element::new(string));
    }

    #[inline(always)]
    pub fn element(&mut self, element: Element<'_>) {
        let string = match element {
            Element::Integer(integer) => return self.integer(integer),
            Element::Bytes(string) => string,
        };
        let [a, b, c, d] = (string.len() as u32).to_le_bytes();
        match string.len() {
            ..0x40 => self.push(&[0x80 | a], string),
            0x40..0x1000 => self.push(&[0xe0 | b, a], string),
            _ => self.push(&[LONG_STRING, a, b, c, d], string),
        }
    }

    pub fn integer(&mut self, integer: i64) {
        let bytes = integer.to_le_bytes();
        match integer {
            0..0x80 => self.push(&bytes[..1], &[]),
            -0x1000..0x1000 => self.push(&[0xc0 | bytes[1] & 0x1f], &bytes[..1]),
            -0x8000..0x8000 => self.push(&[INTEGER_16], &bytes[..2]),
            -0x80_0000..0x80_0000 => self.push(&[INTEGER_24], &bytes[..3]),
            -0x8000_0000..0x8000_0000 => self.push(&[INTEGER_32], &bytes[..4]),
            _ => self.push(&[INTEGER_64], &bytes),
        }
    }

    #[inline(always)]
    fn push(&mut self, head: &[u8], body: &[u8]) {
        self.bytes.extend_from_slice(head);
        self.bytes.extend_from_slice(body);
        let size = head.len() + body.len();
        let width = trailer_width(size);
        for place in (0..width).rev() {
            let continues = if place + 1 == width { 0 } else { 0x80 };
            self.bytes
                .push((size >> (7 * place)) as u8 & 0x7f | continues);
        }
        self.count += 1;
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.push(END);
        let size = self.bytes.len() as u32;
        self.bytes[..4].copy_from_slice(&size.to_le_bytes());
        self.bytes[4..HEADER].copy_from_slice(&(self.count.min(UNCOUNTED) as u16).to_le_bytes());
        self.bytes
    }
}
