//! Lists: packed inside the entry while they fit in one node, and a row of nodes beyond that.

mod node;
mod nodes;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;

use node::Node;
pub use nodes::Nodes;

use super::packed::{self, Buffer, Element, Packed};
use super::{Entry, Kind, Object};
use crate::config::Config;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Head,
    Tail,
}

impl End {
    /// The `count` elements at this end.
    #[inline]
    fn of_run(self, run: Packed<'_>, count: usize) -> Packed<'_> {
        let len = run.len();
        match self {
            Self::Head => run.split_at(count).0,
            Self::Tail => run.split_at(len - count).1,
        }
    }
}

/// A list, to read.
#[derive(Clone)]
pub enum List<'a> {
    Packed(Packed<'a>),
    Nodes(&'a Nodes),
}

impl<'a> List<'a> {
    /// The entry must hold a list.
    #[inline]
    pub fn of(entry: &'a Entry) -> Self {
        match entry.object() {
            Some(Object::List(nodes)) => Self::Nodes(nodes),
            _ => Self::Packed(Packed::of(entry)),
        }
    }

    /// A missing key is an empty list.
    #[inline]
    pub fn or_empty(entry: Option<&'a Entry>) -> Self {
        entry.map_or(Self::Packed(Packed::new(&[])), Self::of)
    }

    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Packed(packed) => packed.len(),
            Self::Nodes(nodes) => nodes.len,
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The element at one end.
    #[inline]
    pub fn peek(&self, end: End) -> Option<Element<'a>> {
        match (self.clone(), end) {
            (Self::Packed(mut packed), End::Head) => packed.next(),
            (Self::Packed(mut packed), End::Tail) => packed.next_back(),
            (Self::Nodes(nodes), End::Head) => Packed::of(nodes.row.front()?).next(),
            (Self::Nodes(nodes), End::Tail) => Packed::of(nodes.row.back()?).next_back(),
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Element<'a>> + use<'a> {
        self.runs_from(0).flatten()
    }

    /// The elements from `index` on, a node at a time. The index must be 0 or an element's.
    pub fn runs_from(&self, index: usize) -> impl DoubleEndedIterator<Item = Packed<'a>> + use<'a> {
        static NO_NODES: VecDeque<Node> = VecDeque::new();
        let (first, rest) = match self.clone() {
            Self::Packed(packed) => (packed.split_at(index).1, NO_NODES.iter()),
            Self::Nodes(nodes) => {
                let (at, index) = nodes.locate(index);
                let first = Packed::of(&nodes.row[at]).split_at(index).1;
                (first, nodes.row.range(at + 1..))
            }
        };
        std::iter::once(first).chain(rest.map(Packed::of))
    }
}

#[inline]
pub fn push(entry: &mut Entry, end: End, item: &[u8], config: &Config) {
    let (element, limit) = (Element::new(item), NodeLimit::of(config));
    if entry.object().is_some() || !limit.try_push(entry, end, element) {
        unpacked(entry).push(end, element, limit);
    }
}

/// Adds items at the tail. If the list stays small, it grows only once.
pub fn extend(entry: &mut Entry, items: &[Element<'_>], config: &Config) {
    let (whole, added) = (
        Packed::of(entry),
        items.iter().map(|item| item.size()).sum::<usize>(),
    );
    if entry.object().is_none()
        && NodeLimit::of(config).allows(whole.len() + items.len(), whole.size() + added)
    {
        return packed::extend(entry, items.iter().copied());
    }
    items
        .iter()
        .for_each(|item| push(entry, End::Tail, &item.word(), config));
}

/// Adds an item, which gets this index. It is at most the list's length.
pub fn insert(entry: &mut Entry, index: usize, item: &[u8], config: &Config) {
    if index == List::of(entry).len() {
        return push(entry, End::Tail, item, config);
    }
    put(entry, index..index, item, config);
}

/// Overwrites the item at an index, which must have one.
pub fn replace(entry: &mut Entry, index: usize, item: &[u8], config: &Config) {
    put(entry, index..index + 1, item, config);
    repack_if_small(entry, NodeLimit::of(config));
}

/// Drops `count` items at one end. There must be that many.
#[inline]
pub fn remove_end(entry: &mut Entry, end: End, count: usize, config: &Config) {
    if let Some(Object::List(nodes)) = entry.object_mut() {
        nodes.remove_end(end, count);
        return repack_if_small(entry, NodeLimit::of(config));
    }
    let span = end.of_run(Packed::of(entry), count).span();
    packed::splice(entry, span, []);
}

/// Drops up to `most` items that equal this one, nearest to `from` first, and returns how many.
pub fn remove_equal(
    entry: &mut Entry,
    from: End,
    item: &[u8],
    most: usize,
    config: &Config,
) -> usize {
    let (unwanted, limit) = (Element::new(item), NodeLimit::of(config));
    let Some(Object::List(nodes)) = entry.object_mut() else {
        return remove_from_run(entry, from, unwanted, most);
    };
    let removed = nodes.remove_equal(from, unwanted, most, limit);
    repack_if_small(entry, limit);
    removed
}

fn remove_from_run(buffer: &mut impl Buffer, from: End, unwanted: Element, most: usize) -> usize {
    let whole = Packed::of(buffer);
    // How many go, and how far from the end the first and the last of them are.
    let (mut rest, mut removed, mut reach) = (whole.clone(), 0, 0..0);
    let from_end = std::iter::from_fn(|| match from {
        End::Head => rest.next(),
        End::Tail => rest.next_back(),
    });
    for (distance, _) in from_end
        .enumerate()
        .filter(|&(_, it)| it == unwanted)
        .take(most)
    {
        reach = if removed == 0 { distance } else { reach.start }..distance + 1;
        removed += 1;
    }
    let len = whole.len();
    let run = match from {
        _ if removed == 0 => return 0,
        End::Head => whole.slice(reach),
        End::Tail => whole.slice(len - reach.end..len - reach.start),
    };
    let span = run.span();
    let kept = Vec::from_iter(
        run.filter(|&it| it != unwanted)
            .map(|it| it.word().to_vec()),
    );
    packed::splice(buffer, span, kept.iter().map(|item| Element::new(item)));
    removed
}

fn put(entry: &mut Entry, range: Range<usize>, item: &[u8], config: &Config) {
    let (element, limit) = (Element::new(item), NodeLimit::of(config));
    if entry.object().is_some() || !limit.try_put(entry, range.clone(), element) {
        unpacked(entry).put(range, element, limit);
    }
}

#[inline]
fn unpacked(entry: &mut Entry) -> &mut Nodes {
    if entry.object().is_none() {
        entry.set_object(Object::List(Nodes::new(entry.inline())));
    }
    match entry.object_mut() {
        Some(Object::List(nodes)) => nodes,
        _ => unreachable!("the entry holds a list"),
    }
}

/// Only at half the limit, so that a list near it does not convert back and forth.
#[inline]
fn repack_if_small(entry: &mut Entry, limit: NodeLimit) {
    if let List::Nodes(nodes) = List::of(entry)
        && nodes.row.len() <= 1
        && let bytes = nodes.row.front().map_or(&[][..], Node::bytes)
        && limit.allows(2 * nodes.len, 2 * bytes.len())
    {
        let bytes = bytes.to_vec();
        entry.set_inline(Kind::List, &bytes);
    }
}

/// How much goes into one node, by `list-max-listpack-size`.
#[derive(Clone, Copy)]
struct NodeLimit {
    len: usize,
    size: usize,
}

impl NodeLimit {
    #[inline]
    fn of(config: &Config) -> Self {
        let (len, size) = match config.list_max_listpack_size {
            len @ 0.. => (len.max(1) as usize, 8 << 10),
            level => (usize::MAX, 2048 << level.unsigned_abs().min(5)),
        };
        Self { len, size }
    }

    #[inline]
    fn allows(self, len: usize, size: usize) -> bool {
        len <= self.len && size <= self.size && packed::within_limits(len, size)
    }

    #[inline]
    fn try_push(self, buffer: &mut impl Buffer, end: End, element: Element<'_>) -> bool {
        let whole = Packed::of(buffer);
        let fits = self.allows(whole.len() + 1, whole.size() + element.size());
        if fits {
            let span = end.of_run(whole, 0).span();
            packed::splice(buffer, span, [element]);
        }
        fits
    }

    fn try_put(self, buffer: &mut impl Buffer, range: Range<usize>, element: Element<'_>) -> bool {
        let whole = Packed::of(buffer);
        let old = whole.clone().slice(range);
        let freed: usize = old.clone().map(Element::size).sum();
        let size = whole.size() - freed + element.size();
        let fits = self.allows(whole.len() - old.len() + 1, size);
        if fits {
            let span = old.span();
            packed::splice(buffer, span, [element]);
        }
        fits
    }
}
