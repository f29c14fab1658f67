//! Reading a stream: its entries in listpacks, its counters, and its groups.

use std::collections::BTreeMap;
use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};

use super::input::Input;
use super::{Unsupported, entry_flag, kind, listpack};
use crate::config::Config;
use crate::store::packed::{Element, Word};
use crate::store::stream::{Counters, Delivery, Entries, Id, NodeLimits, Progress, Stream};

pub fn read(input: &mut Input<impl BufRead>, code: u8, config: &Config) -> Result<Stream> {
    let limits = NodeLimits {
        entries: config.stream_node_max_entries,
        bytes: config.stream_node_max_bytes,
    };
    let mut stream = Stream::default();
    for _ in 0..input.number()? {
        read_node(input, &mut stream.entries, limits)?;
    }
    let len = input.number()?;
    ensure!(
        len == stream.entries.len() as u64,
        "a stream's length does not match its entries"
    );
    let mut counters = Counters {
        last_id: read_id(input)?,
        max_deleted_id: Id::ZERO,
        entries_added: len,
    };
    if code >= kind::STREAM_2 {
        let _first_id = read_id(input)?;
        counters.max_deleted_id = read_id(input)?;
        counters.entries_added = input.number()?;
    }
    stream.entries.set_counters(counters)?;
    let mut released = 0;
    for _ in 0..input.number()? {
        released |= read_group(input, &mut stream, code)?;
    }
    if code >= kind::STREAM_4 && skip_producers(input)? > 0 {
        return Err(Unsupported::skipped("a stream with idempotent producers"));
    }
    ensure!(
        released == 0,
        Unsupported::skipped("a stream with entries that XNACK has released")
    );
    Ok(stream)
}

/// Returns how many there were.
fn skip_producers(input: &mut Input<impl BufRead>) -> Result<u64> {
    let (_duration, _most_ids, count) = (input.number()?, input.number()?, input.number()?);
    for _ in 0..count {
        let _name = input.string()?;
        for _ in 0..input.number()? {
            let (_producers_id, _id) = (input.string()?, read_id(input)?);
        }
    }
    let (_ids_added, _duplicates) = (input.number()?, input.number()?);
    Ok(count)
}

/// The base id, and a listpack with the layout that `write_value` describes.
fn read_node(
    input: &mut Input<impl BufRead>,
    entries: &mut Entries,
    limits: NodeLimits,
) -> Result<()> {
    let base = input.string()?.try_into().ok().map(id_from_bytes);
    let base = base.context("a stream's node has no id")?;
    let bytes = input.string()?;
    let elements = input.unpack(&bytes, listpack::read)?;
    let mut node = Node(&elements);

    let (live, deleted, name_count) = (node.count()?, node.count()?, node.count()?);
    let names: Vec<_> = node.words(name_count)?.collect();
    let names_size: usize = names.iter().map(|name| name.len()).sum();
    node.integer()?;
    let (len_before, mut words) = (entries.len(), Vec::new());
    for _ in 0..live.saturating_add(deleted) {
        let flags = node.integer()?;
        let ms = base.ms.wrapping_add_signed(node.integer()?);
        let seq = base.seq.wrapping_add_signed(node.integer()?);
        words.clear();
        if flags & entry_flag::SAME_FIELDS != 0 {
            input.expand(names_size as u64)?;
            let pairs = names.iter().cloned().zip(node.words(name_count)?);
            words.extend(pairs.flat_map(<[Word<'_>; 2]>::from));
        } else {
            let count = node.count()?;
            words.extend(node.words(count.saturating_mul(2))?);
        }
        let _elements_in_entry = node.integer()?;
        if flags & entry_flag::DELETED == 0 {
            entries.append(Id::new(ms, seq), &words, limits)?;
        }
    }
    ensure!(
        node.0.is_empty() && entries.len() - len_before == live,
        "a stream's node does not match its counts"
    );
    Ok(())
}

/// What is left of a node's elements.
struct Node<'a>(&'a [Element<'a>]);

impl<'a> Node<'a> {
    fn words(&mut self, count: usize) -> Result<impl Iterator<Item = Word<'a>> + use<'a>> {
        let elements = self
            .0
            .split_off(..count)
            .context("a stream's node is cut short")?;
        Ok(elements.iter().map(|element| element.word()))
    }

    fn integer(&mut self) -> Result<i64> {
        match self.0.split_off_first() {
            Some(&Element::Integer(integer)) => Ok(integer),
            _ => bail!("a stream's node lacks a number"),
        }
    }

    fn count(&mut self) -> Result<usize> {
        usize::try_from(self.integer()?).context("a stream's node has a negative count")
    }
}

/// The group lists each pending entry's delivery, and its consumers then say whose each is.
/// Returns how many are nobody's, since XNACK has released them.
fn read_group(input: &mut Input<impl BufRead>, stream: &mut Stream, code: u8) -> Result<u64> {
    let (name, last_delivered) = (input.string()?, read_id(input)?);
    let entries_read = match code {
        kind::STREAM_1 => stream.entries.added_up_to(last_delivered),
        // -1 is unknown.
        _ => Some(input.number()?).filter(|read| read.cast_signed() >= 0),
    };
    let progress = Progress {
        last_delivered,
        entries_read,
    };
    let group = stream.add_group(&name, progress)?;

    let mut unowned = BTreeMap::new();
    for _ in 0..input.number()? {
        let (id, at, count) = (
            id_from_bytes(input.array()?),
            input.time()?,
            input.number()?,
        );
        let is_new = unowned.insert(id, Delivery { at, count }).is_none();
        ensure!(is_new, "a stream entry is pending twice in one group");
    }
    for _ in 0..input.number()? {
        let (consumer, seen_at) = (input.string()?, input.time()?);
        let active_at = if code >= kind::STREAM_3 {
            input.time()?
        } else {
            seen_at
        };
        group.add_consumer(&consumer, seen_at, Some(active_at).filter(|&at| at != -1))?;
        for _ in 0..input.number()? {
            let id = id_from_bytes(input.array()?);
            // The name is looked up again for each.
            input.expand(consumer.len() as u64)?;
            let delivery = unowned.remove(&id);
            let delivery = delivery.context("a consumer has an entry that its group does not")?;
            group.add_pending(id, &consumer, delivery)?;
        }
    }
    let released = match code {
        ..kind::STREAM_5 => 0,
        _ => input.number()?,
    };
    for _ in 0..released {
        unowned.remove(&id_from_bytes(input.array()?));
    }
    ensure!(
        unowned.is_empty(),
        "a stream entry is pending for no consumer"
    );
    Ok(released)
}

fn read_id(input: &mut Input<impl BufRead>) -> Result<Id> {
    Ok(Id::new(input.number()?, input.number()?))
}

fn id_from_bytes(bytes: [u8; 16]) -> Id {
    let number = u128::from_be_bytes(bytes);
    Id::new((number >> 64) as u64, number as u64)
}
