//! Reading Redis's compact encodings other than the listpack, each of which is one RDB string.

use anyhow::{Context, Result, bail, ensure};

use super::input::too_large;
use crate::store::packed::Element;

const END: u8 = 0xff;
/// In place of a length of one byte, it says that one of four follows.
const LONG: u8 = 0xfe;

/// Splits off the first `len` bytes.
#[inline]
pub fn take<'a>(bytes: &mut &'a [u8], len: usize) -> Result<&'a [u8]> {
    (bytes.split_off(..len)).context("an element runs past the end of its packed value")
}

/// A little-endian number of 1 to 8 bytes.
#[inline]
pub fn take_unsigned(bytes: &mut &[u8], width: usize) -> Result<usize> {
    let digits = take(bytes, width)?.iter().rev();
    Ok(digits.fold(0, |number, &byte| number << 8 | usize::from(byte)))
}

#[inline]
pub fn take_signed(bytes: &mut &[u8], width: usize) -> Result<Element<'static>> {
    let mut wide = [0; 8];
    wide[8 - width..].copy_from_slice(take(bytes, width)?);
    Ok(Element::Integer(
        i64::from_le_bytes(wide) >> (64 - 8 * width),
    ))
}

/// `width (4) | count (4) | integers`
pub fn intset(mut bytes: &[u8], most: usize) -> Result<Vec<Element<'_>>> {
    let (width, count) = (take_unsigned(&mut bytes, 4)?, take_unsigned(&mut bytes, 4)?);
    ensure!(
        matches!(width, 2 | 4 | 8) && count.checked_mul(width) == Some(bytes.len()),
        "an intset's header does not match its size"
    );
    ensure!(count <= most, too_large());
    (0..count).map(|_| take_signed(&mut bytes, width)).collect()
}

/// `size (4) | offset of the last (4) | count (2) | elements | end`, each element after the size of
/// the one before it.
pub fn ziplist(whole: &[u8], most: usize) -> Result<Vec<Element<'_>>> {
    let (mut bytes, mut elements) = (whole, Vec::new());
    let size = take_unsigned(&mut bytes, 4)?;
    take(&mut bytes, 4)?;
    let count = take_unsigned(&mut bytes, 2)?;
    while take_short_or_long(&mut bytes)?.is_some() {
        ensure!(elements.len() < most, too_large());
        elements.push(ziplist_element(&mut bytes)?);
    }
    ensure!(
        size == whole.len() && bytes.is_empty() && (count == elements.len() || count == 0xffff),
        "a ziplist's header does not match its contents"
    );
    Ok(elements)
}

fn ziplist_element<'a>(bytes: &mut &'a [u8]) -> Result<Element<'a>> {
    let tag = take(bytes, 1)?[0];
    let len = match tag {
        ..0x40 => tag.into(),
        0x40..0x80 => usize::from(tag & 0x3f) << 8 | take_unsigned(bytes, 1)?,
        0x80 => (take_unsigned(bytes, 4)? as u32).swap_bytes() as usize,
        0xfe => return take_signed(bytes, 1),
        0xc0 => return take_signed(bytes, 2),
        0xf0 => return take_signed(bytes, 3),
        0xd0 => return take_signed(bytes, 4),
        0xe0 => return take_signed(bytes, 8),
        0xf1..=0xfd => return Ok(Element::Integer((tag - 0xf1).into())),
        _ => bail!("a ziplist's element starts with the byte {tag:#04x}"),
    };
    take(bytes, len).map(Element::Bytes)
}

/// `count (1) | pairs | end`, a pair being `length | field | length | spare (1) | value | padding`.
pub fn zipmap(mut bytes: &[u8], most: usize) -> Result<Vec<Element<'_>>> {
    let (count, mut elements) = (take_unsigned(&mut bytes, 1)?, Vec::new());
    while let Some(len) = take_short_or_long(&mut bytes)? {
        ensure!(elements.len() < most, too_large());
        let field = take(&mut bytes, len)?;
        let len = take_short_or_long(&mut bytes)?.context("a zipmap's field has no value")?;
        let spare = take_unsigned(&mut bytes, 1)?;
        elements.extend([field, take(&mut bytes, len)?].map(Element::Bytes));
        take(&mut bytes, spare)?;
    }
    ensure!(
        bytes.is_empty() && (2 * count == elements.len() || count >= LONG.into()),
        "a zipmap's header does not match its contents"
    );
    Ok(elements)
}

/// `None` at the end.
fn take_short_or_long(bytes: &mut &[u8]) -> Result<Option<usize>> {
    match take(bytes, 1)?[0] {
        END => Ok(None),
        LONG => take_unsigned(bytes, 4).map(Some),
        short => Ok(Some(short.into())),
    }
}
