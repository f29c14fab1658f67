//! From an entry to its value's encoding: the plainest, unless a packed one compresses better.

use std::io::{self, Write};

use super::output::Output;
use super::{Dialect, entry_flag, kind, listpack, modules, write_packed};
use crate::store::hash::{self, Hash};
use crate::store::list::List;
use crate::store::set::Set;
use crate::store::sorted_set::SortedSet;
use crate::store::stream::{Group, Id, Stream, StreamEntry};
use crate::store::{Entry, Kind, Text};

pub fn code_of(entry: &Entry, dialect: Dialect, compresses: bool) -> u8 {
    if compresses && let Some(code) = write_packed::code_of(entry) {
        return code;
    }
    match entry.kind() {
        Kind::String => kind::STRING,
        Kind::List => kind::LIST,
        Kind::Set => kind::SET,
        Kind::SortedSet => kind::SORTED_SET,
        Kind::Hash => match (hash::due_at(entry), dialect) {
            (None, _) => kind::HASH,
            (Some(_), Dialect::Redis) => kind::HASH_WITH_TTLS,
            (Some(_), Dialect::Valkey) => kind::VALKEY_HASH_WITH_TTLS,
        },
        Kind::Stream => kind::STREAM_3,
        Kind::Module => kind::MODULE_2,
    }
}

pub fn write(output: &mut Output<impl Write>, entry: &Entry, dialect: Dialect) -> io::Result<()> {
    if output.compresses && write_packed::code_of(entry).is_some() {
        return write_packed::write(output, entry);
    }
    match entry.kind() {
        Kind::String => output.string(Text::of(entry).bytes()),
        Kind::List => {
            let list = List::of(entry);
            output.count(list.len())?;
            list.iter().try_for_each(|item| output.string(&item.word()))
        }
        Kind::Set => {
            let set = Set::of(entry);
            output.count(set.len())?;
            set.iter().try_for_each(|member| output.string(&member))
        }
        Kind::SortedSet => {
            let set = SortedSet::of(entry);
            output.count(set.len())?;
            set.iter().try_for_each(|(member, score)| {
                output.string(member)?;
                output.raw(&score.to_le_bytes())
            })
        }
        Kind::Hash => write_hash(output, &Hash::of(entry), dialect),
        Kind::Stream => write_stream(output, entry.stream().expect("the entry holds a stream")),
        Kind::Module => modules::write_value(
            output,
            entry.key(),
            entry.module_value().expect("the entry holds one"),
        ),
    }
}

fn write_hash(
    output: &mut Output<impl Write>,
    hash: &Hash<'_>,
    dialect: Dialect,
) -> io::Result<()> {
    let (in_redis_form, in_valkey_form) = match (hash.due_at(), dialect) {
        (None, _) => (None, false),
        (Some(_), Dialect::Redis) => (hash.iter().filter_map(|it| it.deadline).min(), false),
        (Some(_), Dialect::Valkey) => (None, true),
    };
    if let Some(earliest) = in_redis_form {
        output.time(earliest)?;
    }
    output.count(hash.len())?;
    for field in hash.iter() {
        if let Some(earliest) = in_redis_form {
            output.number(field.deadline.map_or(0, |at| at.abs_diff(earliest) + 1))?;
        }
        output.string(&field.name)?;
        output.string(&field.value)?;
        if in_valkey_form {
            output.time(field.deadline.unwrap_or(-1))?;
        }
    }
    Ok(())
}

fn write_stream(output: &mut Output<impl Write>, stream: &Stream) -> io::Result<()> {
    let (entries, counters) = (&stream.entries, stream.entries.counters());
    output.count(entries.nodes().len())?;
    for node in entries.nodes() {
        let node: Vec<_> = node.collect();
        output.string(&id_bytes(node[0].id))?;
        output.string(&pack(&node))?;
    }
    output.count(entries.len())?;
    for id in [
        counters.last_id,
        entries.first_id(),
        counters.max_deleted_id,
    ] {
        write_id(output, id)?;
    }
    output.number(counters.entries_added)?;
    output.count(stream.groups.len())?;
    for (name, group) in &stream.groups {
        output.string(name)?;
        write_group(output, group)?;
    }
    Ok(())
}

/// ```text
/// live entries | deleted entries | count of names | the first entry's names | 0 | entries
/// an entry: flags | its id less the first's (2) | fields | how many elements those were
/// fields:   just the values if it has the same names, or else a count and the pairs
/// ```
fn pack(node: &[StreamEntry<'_>]) -> Vec<u8> {
    let (base, mut packed) = (node[0].id, listpack::Writer::with_capacity(4096));
    let names: Vec<_> = node[0].fields().map(|(name, _)| name).collect();
    for count in [node.len(), 0, names.len()] {
        packed.integer(count as i64);
    }
    names.iter().for_each(|name| packed.string(name.as_ref()));
    packed.integer(0);

    let mut fields = Vec::new();
    for entry in node {
        fields.clear();
        fields.extend(entry.fields());
        let own_names = fields.iter().map(|(name, _)| name.as_ref());
        let has_same_names = own_names.eq(names.iter().map(|name| name.as_ref()));
        packed.integer(if has_same_names {
            entry_flag::SAME_FIELDS
        } else {
            0
        });
        packed.integer(entry.id.ms.wrapping_sub(base.ms).cast_signed());
        packed.integer(entry.id.seq.wrapping_sub(base.seq).cast_signed());
        let count = fields.len() as i64;
        if has_same_names {
            fields
                .iter()
                .for_each(|(_, value)| packed.string(value.as_ref()));
            packed.integer(3 + count);
        } else {
            packed.integer(count);
            let words = fields.iter().flat_map(|(name, value)| [name, value]);
            words.for_each(|word| packed.string(word.as_ref()));
            packed.integer(4 + 2 * count);
        }
    }
    packed.finish()
}

fn write_group(output: &mut Output<impl Write>, group: &Group) -> io::Result<()> {
    write_id(output, group.progress.last_delivered)?;
    output.number(group.progress.entries_read.unwrap_or(u64::MAX))?;
    output.count(group.pending().len())?;
    for (&id, pending) in group.pending() {
        output.raw(&id_bytes(id))?;
        output.time(pending.delivery.at)?;
        output.number(pending.delivery.count)?;
    }
    output.count(group.consumers().len())?;
    for consumer in group.consumers() {
        output.string(consumer.name())?;
        output.time(consumer.seen_at)?;
        output.time(consumer.active_at.unwrap_or(-1))?;
        output.count(consumer.pending().len())?;
        (consumer.pending().iter()).try_for_each(|&id| output.raw(&id_bytes(id)))?;
    }
    Ok(())
}

fn write_id(output: &mut Output<impl Write>, id: Id) -> io::Result<()> {
    output.number(id.ms)?;
    output.number(id.seq)
}

fn id_bytes(id: Id) -> [u8; 16] {
    (u128::from(id.ms) << 64 | u128::from(id.seq)).to_be_bytes()
}
