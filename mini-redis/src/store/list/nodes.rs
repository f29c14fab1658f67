//! A large list: a row of packed nodes.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;

use super::node::Node;
use super::{End, NodeLimit, remove_from_run};
use crate::store::Moves;
use crate::store::packed::{self, Buffer, Element, Packed};

/// No node is empty. An element that is over the limit has a node to itself.
#[derive(Clone)]
pub struct Nodes {
    pub(super) row: VecDeque<Node>,
    pub(super) len: usize,
}

impl Nodes {
    pub(super) fn new(packed: &[u8]) -> Self {
        let len = Packed::new(packed).len();
        let row = (len > 0).then(|| Node::new(packed)).into_iter().collect();
        Self { row, len }
    }

    pub fn node_count(&self) -> usize {
        self.row.len()
    }

    /// By a sample of the nodes.
    pub fn heap_bytes(&self, samples: usize) -> usize {
        let sample = self.row.iter().step_by(self.row.len() / samples + 1);
        let sampled = sample.len().max(1);
        let bytes: usize = sample.map(Node::capacity).sum();
        bytes * self.row.len() / sampled + self.row.capacity() * size_of::<Node>()
    }

    /// The cursor is the number of a node.
    pub fn relocate_some(&mut self, cursor: u64, moves: &mut Moves) -> u64 {
        let Some(node) = self.row.get_mut(cursor as usize) else {
            return 0;
        };
        if moves.wants(node.bytes()) {
            *node = Node::new(node.bytes());
        }
        cursor + 1
    }

    /// The node that has an element, and the element's index in it. It walks from the nearer end.
    #[inline]
    pub(super) fn locate(&self, index: usize) -> (usize, usize) {
        let mut lens = (self.row.iter().map(|node| Packed::of(node).len())).enumerate();
        let found = if index < self.len / 2 {
            let mut end = 0;
            lens.find_map(|(node, len)| {
                end += len;
                (index < end).then(|| (node, index + len - end))
            })
        } else {
            let mut start = self.len;
            lens.rev().find_map(|(node, len)| {
                start -= len;
                (index >= start).then(|| (node, index - start))
            })
        };
        found.expect("the index is in the list")
    }

    #[inline]
    pub(super) fn push(&mut self, end: End, element: Element<'_>, limit: NodeLimit) {
        self.len += 1;
        let outermost = match end {
            End::Head => self.row.front_mut(),
            End::Tail => self.row.back_mut(),
        };
        if let Some(node) = outermost {
            if limit.try_push(node, end, element) {
                return;
            }
            node.trim();
        }
        match end {
            End::Head => self.row.push_front(node_of([element])),
            End::Tail => self.row.push_back(node_of([element])),
        }
    }

    /// Puts an element in place of `range`, which is one element or the gap before one.
    pub(super) fn put(&mut self, range: Range<usize>, element: Element<'_>, limit: NodeLimit) {
        let (at, start) = self.locate(range.start);
        let inside = start..start + range.len();
        self.len += 1 - range.len();
        if limit.try_put(&mut self.row[at], inside.clone(), element) {
            return;
        }
        let full = mem::replace(&mut self.row[at], node_of([element]));
        let (head, rest) = Packed::of(&full).split_at(start);
        self.row
            .insert(at + 1, node_of(rest.split_at(inside.len()).1));
        self.row.insert(at, node_of(head));
        self.merge(at.saturating_sub(1)..at + 4, limit);
    }

    #[inline]
    pub(super) fn remove_end(&mut self, end: End, mut count: usize) {
        self.len -= count;
        while count > 0 {
            let at = match end {
                End::Head => 0,
                End::Tail => self.row.len() - 1,
            };
            let whole = Packed::of(&self.row[at]);
            if count < whole.len() {
                let span = end.of_run(whole, count).span();
                return packed::splice(&mut self.row[at], span, []);
            }
            count -= whole.len();
            self.row.remove(at);
            self.release_spare_slots();
        }
    }

    pub(super) fn remove_equal(
        &mut self,
        from: End,
        unwanted: Element<'_>,
        most: usize,
        limit: NodeLimit,
    ) -> usize {
        let (count, mut visited, mut removed) = (self.row.len(), 0, 0);
        while visited < count && removed < most {
            let at = match from {
                End::Head => visited,
                End::Tail => count - 1 - visited,
            };
            removed += remove_from_run(&mut self.row[at], from, unwanted, most - removed);
            visited += 1;
        }
        self.len -= removed;
        match from {
            End::Head => self.merge(0..visited + 1, limit),
            End::Tail => self.merge(count.saturating_sub(visited + 1)..count, limit),
        }
        removed
    }

    /// Among these nodes, drops the empty ones and joins neighbours that fit in one.
    fn merge(&mut self, range: Range<usize>, limit: NodeLimit) {
        let (mut kept, end) = (range.start, range.end.min(self.row.len()));
        for at in range.start..end {
            let node = mem::take(&mut self.row[at]);
            let run = Packed::of(&node);
            if run.len() == 0 {
                continue;
            }
            if kept > range.start {
                let previous = Packed::of(&self.row[kept - 1]);
                if limit.allows(previous.len() + run.len(), previous.size() + run.size()) {
                    packed::extend(&mut self.row[kept - 1], run);
                    continue;
                }
            }
            self.row[kept] = node;
            kept += 1;
        }
        self.row.drain(kept..end);
        self.release_spare_slots();
    }

    fn release_spare_slots(&mut self) {
        if self.row.len() < self.row.capacity() / 8 {
            self.row.shrink_to(2 * self.row.len());
        }
    }
}

fn node_of<'a>(elements: impl IntoIterator<Item = Element<'a>, IntoIter: Clone>) -> Node {
    let mut node = Node::default();
    packed::extend(&mut node, elements);
    node
}
