//! HyperLogLog: counting distinct elements, roughly, in 12 KiB.
//!
//! An element's hash chooses one of 16,384 *registers*, and gives a *rank*: one more than its
//! trailing zeros. A register keeps the highest rank that it has seen, and the count is estimated
//! from all of them. The value is a string in Redis's layout, byte for byte, so keys move either way.

mod debug;
mod dense;
mod estimate;
mod sketch;
mod sparse;

use std::borrow::Cow;

use ahash::AHashSet;
use sketch::{Encoding, Sketch};

use crate::commands::description::{Categories, Flags};
use crate::commands::keys::Keys::{At, Rest};
use crate::commands::keys::{ACCESS, INSERT, RO, RW};
use crate::commands::row::{ADMIN, FAST, GROWS, READONLY, Row, data, family};
use crate::commands::{Context, Error, Outcome};
use crate::store::{Entry, Event, Key, Kind, Text, string};

const INDEX_BITS: u32 = 14;
const REGISTER_COUNT: usize = 1 << INDEX_BITS;
const HIGHEST_RANK: u8 = 64 - INDEX_BITS as u8 + 1;
const HASH_SEED: u64 = 0xadc8_3b19;

const ADDED: Event = Event::string("pfadd");
const CORRUPT: Error = Error::new("INVALIDOBJ Corrupted HLL object detected");

/// Every register, unpacked.
type Registers = [u8; REGISTER_COUNT];

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("hyperloglog", Categories::HYPERLOGLOG, [
        data("pfadd", -2, GROWS | FAST, pfadd).keys(At(1), RW | INSERT)
            .syntax("key [element]...").doc("Adds elements to a HyperLogLog."),
        data("pfcount", -2, READONLY | Flags::MAY_REPLICATE, pfcount).keys(Rest(1), RW | ACCESS)
            .syntax("key...").doc("Estimates how many distinct elements were added to some HyperLogLogs."),
        data("pfmerge", -2, GROWS, pfmerge).keys(At(1), RW | ACCESS | INSERT).keys(Rest(2), RO | ACCESS)
            .syntax("destkey:key [sourcekey:key]...").doc("Adds HyperLogLogs to another."),
        data("pfdebug", 3, GROWS | ADMIN, debug::pfdebug).keys(At(2), RW | ACCESS)
            .syntax("subcommand key").doc("Shows how a HyperLogLog is stored, or makes it dense."),
        data("pfselftest", 1, ADMIN, debug::pfselftest).doc("Checks HyperLogLog's encodings and accuracy."),
    ])
}

/// The register that an element goes to, and its rank.
#[inline]
fn locate(element: &[u8]) -> (usize, u8) {
    let hash = murmur2::murmur64a(element, HASH_SEED);
    let zeros = (hash >> INDEX_BITS).trailing_zeros() as u8;
    (hash as usize % REGISTER_COUNT, HIGHEST_RANK.min(zeros + 1))
}

fn sketch_of(entry: &Entry) -> Outcome<Sketch<'_>> {
    Sketch::parse(Text::of(entry).bytes())
}

fn pfadd(ctx: &mut Context<'_>) -> Outcome {
    let updates = ctx.args.from(2).iter().map(|element| locate(element));
    let has_changed = raise_registers(ctx, updates, false)?;
    if has_changed {
        ctx.db.changed(ctx.key(1), ADDED);
    }
    ctx.reply.integer(has_changed.into());
    Ok(())
}

/// Raises registers of the first key, which is created if need be. Returns whether it has changed.
#[inline]
fn raise_registers(
    ctx: &mut Context<'_>,
    updates: impl Iterator<Item = (usize, u8)>,
    must_be_dense: bool,
) -> Outcome<bool> {
    let key = ctx.key(1);
    let mut sketch = match ctx.db.write(key, Kind::String)? {
        Some(entry) if sketch_of(entry)?.encoding() == Encoding::Dense => {
            return Ok(sketch::raise_in_place(string::edit(entry, 0), updates));
        }
        Some(entry) => sketch_of(entry)?,
        None => Sketch::empty(),
    };
    if must_be_dense {
        sketch.make_dense()?;
    }
    for (index, rank) in updates {
        sketch.raise(index, rank, ctx.config.hll_sparse_max_bytes)?;
    }
    let Cow::Owned(mut bytes) = sketch.into_bytes() else {
        return Ok(false);
    };
    sketch::cache_count(&mut bytes, None);
    string::replace(ctx.db.write_or_create(key, Kind::String)?, &bytes);
    Ok(true)
}

/// The highest of each register over all the keys, and whether any of those is dense.
fn union(ctx: &mut Context<'_>) -> Outcome<(Box<Registers>, bool)> {
    let (mut registers, mut has_dense) = (Box::new([0; REGISTER_COUNT]), false);
    let mut seen = AHashSet::new();
    for &name in ctx.args.from(1) {
        let entry = ctx.db.read(Key::new(name), Kind::String)?;
        if let Some(entry) = entry.filter(|_| seen.insert(name)) {
            let sketch = sketch_of(entry)?;
            has_dense |= sketch.encoding() == Encoding::Dense;
            sketch.merge_into(&mut registers)?;
        }
    }
    Ok((registers, has_dense))
}

fn pfcount(ctx: &mut Context<'_>) -> Outcome {
    let count = match ctx.args.len() {
        2 => count_one(ctx)?,
        _ => estimate::count(&union(ctx)?.0),
    };
    ctx.reply.integer(count);
    Ok(())
}

/// The count is kept in the string's header until the next change.
fn count_one(ctx: &mut Context<'_>) -> Outcome<i64> {
    let key = ctx.key(1);
    let Some(entry) = ctx.db.read(key, Kind::String)? else {
        return Ok(0);
    };
    let sketch = sketch_of(entry)?;
    if let Some(count) = sketch.cached_count() {
        return Ok(count);
    }
    let count = estimate::count(&*sketch.registers()?);
    // A replica's string must stay the same as its master's.
    if !ctx.db.is_frozen()
        && let Some(entry) = ctx.db.write(key, Kind::String)?
    {
        sketch::cache_count(string::edit(entry, 0), Some(count));
        ctx.db.changed(key, Event::WITHOUT_NOTIFICATION);
    }
    Ok(count)
}

fn pfmerge(ctx: &mut Context<'_>) -> Outcome {
    let (key, (registers, has_dense)) = (ctx.key(1), union(ctx)?);
    let updates = registers.iter().copied().enumerate();
    raise_registers(ctx, updates.filter(|&(_, rank)| rank > 0), has_dense)?;
    let entry = ctx.db.write_or_create(key, Kind::String)?;
    sketch::cache_count(string::edit(entry, 0), None);
    ctx.db.changed(key, ADDED);
    ctx.reply.ok();
    Ok(())
}
