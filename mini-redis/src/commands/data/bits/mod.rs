//! Strings as arrays of bits. Bit 0 is the highest bit of the first byte.

mod fields;
mod logic;
mod portable;
mod vector;

use std::ops::Range;

use super::strings::bytes_of;
use crate::commands::description::Categories;
use crate::commands::keys::Keys::{At, Rest};
use crate::commands::keys::{ACCESS, OW, RO, RW, UPDATE};
use crate::commands::row::{FAST, GROWS, READONLY, Row, data, family};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::Reply;
use crate::resp::number::parse_integer;
use crate::store::{Event, Kind, string};

const SETBIT: Event = Event::string("setbit");
const BAD_OFFSET: Error = Error::new("ERR bit offset is not an integer or out of range");

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("bitmap", Categories::BITMAP, [
        data("getbit", 3, READONLY | FAST, getbit).keys(At(1), RO | ACCESS)
            .syntax("key offset:int").doc("Returns one bit of a string."),
        data("setbit", 4, GROWS, setbit).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key offset:int value:int").doc("Sets or clears one bit of a string."),
        data("bitcount", -2, READONLY, bitcount).keys(At(1), RO | ACCESS)
            .syntax("key [start:int end:int [BYTE | BIT]]").doc("Counts the bits that are set."),
        data("bitpos", -3, READONLY, bitpos).keys(At(1), RO | ACCESS)
            .syntax("key bit:int [start:int [end:int [BYTE | BIT]]]").doc("Finds the first bit that is set, or clear."),
        data("bitop", -4, GROWS, logic::bitop).keys(At(2), OW | UPDATE).keys(Rest(3), RO | ACCESS)
            .syntax("(AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE) destkey:key key...")
            .doc("Combines strings bit by bit, and stores the result."),
        data("bitfield", -2, GROWS, |ctx| fields::bitfield(ctx, true)).keys(At(1), RW | ACCESS | UPDATE).flags_by_options(fields::key_flags)
            .syntax("key [GET encoding offset:int | [OVERFLOW (WRAP | SAT | FAIL)] (SET encoding offset:int value:int | INCRBY encoding offset:int increment:int)]...")
            .doc("Reads and changes integers of any width in a string."),
        data("bitfield_ro", -2, READONLY | FAST, |ctx| fields::bitfield(ctx, false)).keys(At(1), RO | ACCESS)
            .syntax("key [GET encoding offset:int]...").doc("Reads integers of any width in a string."),
    ])
}

/// An offset, given in steps of `stride` bits, that is within the longest string allowed.
fn parse_offset(ctx: &Context<'_>, word: &[u8], stride: u64) -> Outcome<u64> {
    let steps = parse_integer(word).and_then(|steps| u64::try_from(steps).ok());
    (steps.and_then(|steps| steps.checked_mul(stride)))
        .filter(|offset| offset / 8 < ctx.longest_string() as u64)
        .ok_or(BAD_OFFSET)
}

/// The index of the byte that has a bit, and the bit's mask in it.
fn locate(offset: u64) -> (usize, u8) {
    ((offset / 8) as usize, 0x80 >> (offset % 8))
}

/// Bits past the end are clear.
fn is_set(bytes: &[u8], offset: u64) -> bool {
    let (index, mask) = locate(offset);
    bytes.get(index).is_some_and(|byte| byte & mask != 0)
}

/// Lets `change` edit the first key's string, padded to `least_len`. It is told whether that made
/// the string longer, and returns the event to announce.
fn edit(
    ctx: &mut Context<'_>,
    least_len: usize,
    change: impl FnOnce(&mut [u8], &mut Reply, bool) -> Option<Event>,
) -> Outcome {
    let key = ctx.key(1);
    let entry = ctx.db.write_or_create(key, Kind::String)?;
    let grows = bytes_of(Some(entry)).len() < least_len;
    let event = change(string::edit(entry, least_len), ctx.reply, grows);
    if let Some(event) = event.or(grows.then_some(Event::WITHOUT_NOTIFICATION)) {
        ctx.db.changed(key, event);
    }
    Ok(())
}

fn getbit(ctx: &mut Context<'_>) -> Outcome {
    let offset = parse_offset(ctx, ctx.args[2], 1)?;
    let bytes = bytes_of(ctx.db.read(ctx.key(1), Kind::String)?);
    ctx.reply.integer(is_set(bytes, offset).into());
    Ok(())
}

fn setbit(ctx: &mut Context<'_>) -> Outcome {
    let (index, mask) = locate(parse_offset(ctx, ctx.args[2], 1)?);
    let bit = match ctx.args[3] {
        b"0" => 0,
        b"1" => mask,
        _ => return Err(Error::new("ERR bit is not an integer or out of range")),
    };
    edit(ctx, index + 1, |bytes, reply, grows| {
        let old = bytes[index] & mask;
        bytes[index] ^= old ^ bit;
        reply.integer((old != 0).into());
        (grows || old != bit).then_some(SETBIT)
    })
}

/// How many bits an index counts for.
fn parse_unit(word: Option<&&[u8]>) -> Outcome<i64> {
    match word.map(|word| parse::keyword(word)).as_deref() {
        None | Some(b"BYTE") => Ok(8),
        Some(b"BIT") => Ok(1),
        _ => Err(Error::SYNTAX),
    }
}

/// The offsets from index `first` through `last`. Negative indexes count from the end.
fn offsets(bytes: &[u8], first: i64, last: i64, unit: i64) -> Range<u64> {
    let len = bytes.len() as i64 * 8 / unit;
    let [first, last] = [first, last].map(|index| match index {
        ..0 => (len + index).max(0),
        _ => index.min(len),
    });
    (first * unit) as u64..((last + 1).min(len) * unit) as u64
}

/// Splits offsets into the bits before a byte boundary, whole bytes, and the bits after those.
fn split(offsets: Range<u64>) -> (Range<u64>, Range<usize>, Range<u64>) {
    let Range { start, end } = offsets;
    let head_end = start.next_multiple_of(8).min(end);
    let tail_start = (end - end % 8).max(head_end);
    let whole = (head_end / 8) as usize..(tail_start / 8) as usize;
    (start..head_end, whole, tail_start..end)
}

fn bitcount(ctx: &mut Context<'_>) -> Outcome {
    let (first, last) = match ctx.args[2..] {
        [] => (0, -1),
        [first, last] | [first, last, _] => (parse::integer(first)?, parse::integer(last)?),
        _ => return Err(Error::SYNTAX),
    };
    let unit = parse_unit(ctx.args.get(4))?;
    let bytes = bytes_of(ctx.db.read(ctx.key(1), Kind::String)?);
    if first < 0 && last < first {
        ctx.reply.integer(0);
        return Ok(());
    }
    let (head, whole, tail) = split(offsets(bytes, first, last, unit));
    let at_edges = head.chain(tail).filter(|&offset| is_set(bytes, offset));
    ctx.reply
        .count(at_edges.count() + vector::count_ones(&bytes[whole]) as usize);
    Ok(())
}

fn find_bit(bytes: &[u8], offsets: Range<u64>, wanted: bool) -> Option<u64> {
    let end = offsets.end;
    let (mut head, whole, _) = split(offsets);
    let is_wanted = |&offset: &u64| is_set(bytes, offset) == wanted;
    head.find(is_wanted).or_else(|| {
        let skipped = vector::skip(&bytes[whole], if wanted { 0 } else { u8::MAX });
        (head.end + 8 * skipped as u64..end).find(is_wanted)
    })
}

fn bitpos(ctx: &mut Context<'_>) -> Outcome {
    let wanted = match parse::integer(ctx.args[2])? {
        bit @ (0 | 1) => bit == 1,
        _ => return Err(Error::new("ERR The bit argument must be 1 or 0.")),
    };
    if ctx.args.len() > 6 {
        return Err(Error::SYNTAX);
    }
    let index = |at| (ctx.args.get(at).map(|word: &&[u8]| parse::integer(word))).transpose();
    let (first, unit, last) = (index(3)?, parse_unit(ctx.args.get(5))?, index(4)?);
    let Some(entry) = ctx.db.read(ctx.key(1), Kind::String)? else {
        ctx.reply.integer(if wanted { -1 } else { 0 });
        return Ok(());
    };
    let bytes = bytes_of(Some(entry));
    let offsets = offsets(bytes, first.unwrap_or(0), last.unwrap_or(-1), unit);
    // With no last index, the string is taken to go on in zeros.
    let past_end = (!wanted && last.is_none() && !offsets.is_empty()).then_some(offsets.end);
    let found = find_bit(bytes, offsets, wanted).or(past_end);
    ctx.reply.integer(found.map_or(-1, |offset| offset as i64));
    Ok(())
}
