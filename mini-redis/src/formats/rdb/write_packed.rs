//! Lists and small collections as listpacks, whose items compress together far better than each alone.

use std::io::{self, Write};

use super::output::Output;
use super::{kind, listpack, node_sort};
use crate::resp::number::format_float;
use crate::store::hash::{self, Hash};
use crate::store::list::List;
use crate::store::packed::Element;
use crate::store::set::Set;
use crate::store::sorted_set::SortedSet;
use crate::store::{Entry, Kind};

/// A list's node ends once it has this many bytes, which is about Redis's size for one.
const NODE_SIZE: usize = 8 << 10;
/// A longer item is a node by itself, with no listpack around it.
const LONGEST_PACKED: usize = 1 << 20;

/// `None` if the value has no such encoding.
pub fn code_of(entry: &Entry) -> Option<u8> {
    match entry.kind() {
        Kind::List => Some(kind::LIST_OF_LISTPACKS),
        _ if entry.object().is_some() => None,
        Kind::Set if matches!(Set::of(entry), Set::Integers(_)) => Some(kind::SET_INTSET),
        Kind::Set => Some(kind::SET_LISTPACK),
        Kind::SortedSet => Some(kind::SORTED_SET_LISTPACK),
        Kind::Hash if hash::due_at(entry).is_none() => Some(kind::HASH_LISTPACK),
        _ => None,
    }
}

/// The value must [have a code](code_of).
pub fn write(output: &mut Output<impl Write>, entry: &Entry) -> io::Result<()> {
    let mut packed = listpack::Writer::with_capacity(2 * entry.inline().len());
    match entry.kind() {
        Kind::List => return write_list(output, &List::of(entry)),
        Kind::Set => match Set::of(entry) {
            Set::Integers(integers) => return output.string(&intset(integers.iter())),
            Set::Packed(members) => members.for_each(|member| packed.element(member)),
            set => set.iter().for_each(|member| packed.string(&member)),
        },
        Kind::SortedSet => {
            for (member, score) in SortedSet::of(entry).iter() {
                packed.string(member);
                match score as i32 {
                    // This tells -0 from 0 too.
                    whole if f64::from(whole).to_bits() == score.to_bits() => {
                        packed.integer(whole.into())
                    }
                    _ => packed.string(format_float(score).as_bytes()),
                }
            }
        }
        _ => Hash::of(entry)
            .names_and_values()
            .for_each(|element| packed.element(element)),
    }
    output.string(&packed.finish())
}

fn write_list(output: &mut Output<impl Write>, list: &List<'_>) -> io::Result<()> {
    let (lengths, mut items) = (node_lengths(list), list.iter().peekable());
    output.count(lengths.len())?;
    for (len, size) in lengths {
        if let Some(Element::Bytes(item)) = items.next_if(|item| item.size() > LONGEST_PACKED) {
            output.number(node_sort::ONE_ITEM)?;
            output.string(item)?;
            continue;
        }
        let mut packed = listpack::Writer::with_capacity(size + 4 * len);
        items
            .by_ref()
            .take(len)
            .for_each(|element| packed.element(element));
        output.number(node_sort::LISTPACK)?;
        output.string(&packed.finish())?;
    }
    Ok(())
}

/// How many items each node gets, and about how many bytes.
fn node_lengths(list: &List<'_>) -> Vec<(usize, usize)> {
    let mut nodes = Vec::new();
    for item in list.iter() {
        let size = match item {
            Element::Bytes(bytes) => bytes.len() + 1,
            Element::Integer(_) => item.size(),
        };
        match nodes.last_mut() {
            Some((len, bytes)) if *bytes < NODE_SIZE && item.size() <= LONGEST_PACKED => {
                *len += 1;
                *bytes += size;
            }
            _ => nodes.push((1, size)),
        }
    }
    nodes
}

/// `width (4) | count (4) | the integers`, which must ascend.
fn intset(integers: impl Iterator<Item = i64> + Clone) -> Vec<u8> {
    let width_of = |integer| match (i16::try_from(integer), i32::try_from(integer)) {
        (Ok(_), _) => 2,
        (_, Ok(_)) => 4,
        _ => 8,
    };
    let width = integers.clone().map(width_of).max().unwrap_or(2);
    let header = [width, integers.clone().count()];
    let mut bytes = header.map(|number| (number as u32).to_le_bytes()).concat();
    integers.for_each(|integer| bytes.extend(&integer.to_le_bytes()[..width]));
    bytes
}
