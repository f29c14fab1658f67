//! Members in order, in a B-tree that counts them, so that it finds ranks as fast as scores.

use std::ops::Range;
use std::{mem, slice};

use super::{Cut, Member};
use crate::store::Item;
use crate::store::prefetch::prefetch_slice;

/// The most members of a leaf, and the most children of a branch. Every node but the root has at
/// least a quarter as many.
const WIDEST_LEAF: usize = 64;
const WIDEST_BRANCH: usize = 32;

/// A leaf grows by this many places and not by doubling, so that few of them are vacant.
const LEAF_GROWTH: usize = 8;

#[derive(Default)]
pub struct Tree {
    len: usize,
    /// The first member's score, so that a search seldom has to read that member.
    least: f64,
    node: Node,
}

enum Node {
    Leaf(Vec<Member>),
    Branch(Vec<Tree>),
}

impl Default for Node {
    fn default() -> Self {
        Self::Leaf(Vec::new())
    }
}

impl Tree {
    /// The members must be in order.
    pub fn of_sorted(members: Vec<Member>) -> Self {
        let mut level = group(members, WIDEST_LEAF, Node::Leaf);
        while level.len() > 1 {
            level = group(level, WIDEST_BRANCH, Node::Branch);
        }
        level.pop().unwrap_or_default()
    }

    /// How many members are before the cut.
    pub fn rank(&self, cut: Cut<'_>) -> usize {
        match &self.node {
            Node::Leaf(members) => place_in_leaf(members, cut),
            Node::Branch(children) => {
                let index = child_at_cut(children, cut);
                total_len(&children[..index]) + children[index].rank(cut)
            }
        }
    }

    /// How many members are before this one, which must be here. It reads no other in its leaf.
    pub fn rank_of(&self, member: &Member) -> usize {
        match &self.node {
            Node::Leaf(members) => index_in_leaf(members, member),
            Node::Branch(children) => {
                let index = child_at_cut(children, Cut::AfterMember(member.name(), member.score()));
                total_len(&children[..index]) + children[index].rank_of(member)
            }
        }
    }

    pub fn range(&self, ranks: Range<usize>) -> Members<'_> {
        Members {
            tree: self,
            ranks,
            ahead: [].iter(),
            behind: [].iter(),
        }
    }

    pub fn insert(&mut self, member: Member) {
        self.insert_below(member);
        if self.is_too_wide() {
            let second = self.split();
            *self = Self::new(Node::Branch(vec![mem::take(self), second]));
        }
    }

    /// Takes out the tree's handle to `member`, which must be here.
    pub fn remove(&mut self, member: &Member) -> Member {
        let removed = self.remove_below(member);
        self.drop_needless_root();
        removed
    }

    /// Takes out the members at these ranks, which must exist.
    pub fn drain(&mut self, mut ranks: Range<usize>, mut take: impl FnMut(Member)) {
        while !ranks.is_empty() {
            ranks.end -= self.drain_one_leaf(ranks.start, ranks.len(), &mut take);
            self.drop_needless_root();
        }
    }

    fn new(node: Node) -> Self {
        let len = match &node {
            Node::Leaf(members) => members.len(),
            Node::Branch(children) => total_len(children),
        };
        let least = 0.0;
        let mut tree = Self { len, least, node };
        tree.note_change_at(0);
        tree
    }

    fn insert_below(&mut self, member: Member) {
        let cut = Cut::AfterMember(member.name(), member.score());
        let index = match &mut self.node {
            Node::Leaf(members) => {
                let index = place_in_leaf(members, cut);
                if members.len() == members.capacity() {
                    members.reserve_exact(LEAF_GROWTH);
                }
                members.insert(index, member);
                index
            }
            Node::Branch(children) => {
                let index = child_at_cut(children, cut);
                children[index].insert_below(member);
                split_if_too_wide(children, index);
                index
            }
        };
        self.len += 1;
        self.note_change_at(index);
    }

    fn remove_below(&mut self, member: &Member) -> Member {
        let (index, removed) = match &mut self.node {
            Node::Leaf(members) => {
                let index = index_in_leaf(members, member);
                (index, members.remove(index))
            }
            Node::Branch(children) => {
                let index = child_at_cut(children, Cut::AfterMember(member.name(), member.score()));
                let removed = children[index].remove_below(member);
                merge_if_too_narrow(children, index);
                (index, removed)
            }
        };
        self.len -= 1;
        self.note_change_at(index);
        removed
    }

    /// Takes out up to `most` members from `rank` on, and returns how many.
    fn drain_one_leaf(&mut self, rank: usize, most: usize, take: &mut impl FnMut(Member)) -> usize {
        let (index, count) = match &mut self.node {
            Node::Leaf(members) => {
                let count = most.min(members.len() - rank);
                members.drain(rank..rank + count).for_each(take);
                (rank, count)
            }
            Node::Branch(children) => {
                let (index, rank) = child_at_rank(children, rank);
                let count = children[index].drain_one_leaf(rank, most, take);
                merge_if_too_narrow(children, index);
                (index, count)
            }
        };
        self.len -= count;
        self.note_change_at(index);
        count
    }

    /// Keeps `least` true after a change to the member or child at `index`.
    fn note_change_at(&mut self, index: usize) {
        if index == 0 {
            self.least = match &self.node {
                Node::Leaf(members) => members.first().map_or(0.0, Member::score),
                Node::Branch(children) => children[0].least,
            };
        }
    }

    fn drop_needless_root(&mut self) {
        if let Node::Branch(children) = &mut self.node
            && children.len() == 1
        {
            *self = children.remove(0);
        }
    }

    /// The node's width, and the most that it may be.
    fn width(&self) -> (usize, usize) {
        match &self.node {
            Node::Leaf(members) => (members.len(), WIDEST_LEAF),
            Node::Branch(children) => (children.len(), WIDEST_BRANCH),
        }
    }

    fn is_too_wide(&self) -> bool {
        let (width, widest) = self.width();
        width > widest
    }

    fn is_too_narrow(&self) -> bool {
        let (width, widest) = self.width();
        width < widest / 4
    }

    /// Splits off the second half.
    fn split(&mut self) -> Self {
        let second = Self::new(match &mut self.node {
            Node::Leaf(members) => Node::Leaf(second_half(members)),
            Node::Branch(children) => Node::Branch(second_half(children)),
        });
        self.len -= second.len;
        second
    }

    fn append(&mut self, next: Self) {
        match (&mut self.node, next.node) {
            (Node::Leaf(members), Node::Leaf(more)) => {
                members.reserve_exact(more.len());
                members.extend(more);
            }
            (Node::Branch(children), Node::Branch(more)) => children.extend(more),
            _ => unreachable!("all leaves are at one depth"),
        }
        self.len += next.len;
        self.note_change_at(0);
    }

    fn first_name(&self) -> &[u8] {
        match &self.node {
            Node::Leaf(members) => members[0].name(),
            Node::Branch(children) => children[0].first_name(),
        }
    }

    /// The leaf that has this rank, and the index in it.
    fn leaf_at(&self, rank: usize) -> (&[Member], usize) {
        match &self.node {
            Node::Leaf(members) => (members, rank),
            Node::Branch(children) => {
                let (index, rank) = child_at_rank(children, rank);
                children[index].leaf_at(rank)
            }
        }
    }
}

fn total_len(children: &[Tree]) -> usize {
    children.iter().map(|child| child.len).sum()
}

/// Shares the items evenly among as few nodes as can hold them.
fn group<T>(items: Vec<T>, widest: usize, node: fn(Vec<T>) -> Node) -> Vec<Tree> {
    let (nodes, mut items) = (items.len().div_ceil(widest), items.into_iter());
    let next = |nodes_left| {
        let width = items.len() / nodes_left;
        Tree::new(node(items.by_ref().take(width).collect()))
    };
    (1..=nodes).rev().map(next).collect()
}

/// A binary search would wait for memory at each of its six steps. This loads every eighth member at
/// once, and then the eight that are left, and so waits twice.
fn place_in_leaf(members: &[Member], cut: Cut<'_>) -> usize {
    const STRIDE: usize = 8;
    let is_before = |member: &Member| cut.is_after(member.score(), || member.name());
    let strides = members.as_chunks::<STRIDE>().0;
    strides.iter().for_each(|[.., last]| last.prefetch());
    let start = STRIDE * strides.partition_point(|[.., last]| is_before(last));
    let near = &members[start..members.len().min(start + STRIDE - 1)];
    near.iter().for_each(Member::prefetch);
    start + near.partition_point(is_before)
}

fn index_in_leaf(members: &[Member], member: &Member) -> usize {
    prefetch_slice(members);
    let index = members.iter().position(|other| other.is(member));
    index.expect("the table's members are in the tree")
}

/// The last child that starts before the cut, or else the first.
fn child_at_cut(children: &[Tree], cut: Cut<'_>) -> usize {
    prefetch_slice(children);
    children[1..].partition_point(|child| cut.is_after(child.least, || child.first_name()))
}

/// The child that has this rank, and the rank within it.
fn child_at_rank(children: &[Tree], mut rank: usize) -> (usize, usize) {
    let mut index = 0;
    while rank >= children[index].len {
        rank -= children[index].len;
        index += 1;
    }
    (index, rank)
}

fn split_if_too_wide(children: &mut Vec<Tree>, index: usize) {
    if children[index].is_too_wide() {
        let second = children[index].split();
        children.insert(index + 1, second);
    }
}

fn merge_if_too_narrow(children: &mut Vec<Tree>, index: usize) {
    if children[index].is_too_narrow() {
        let first = index.saturating_sub(1);
        let second = children.remove(first + 1);
        children[first].append(second);
        split_if_too_wide(children, first);
    }
}

/// Both halves get a new allocation, since an allocator may shrink one in place and free nothing.
fn second_half<T>(items: &mut Vec<T>) -> Vec<T> {
    let second = items.split_off(items.len() / 2);
    let mut first = Vec::with_capacity(items.len());
    first.append(items);
    *items = first;
    second
}

/// Walks a range of ranks from either end, with one search for each leaf.
pub struct Members<'a> {
    tree: &'a Tree,
    ranks: Range<usize>,
    /// The rest of the leaf at each end.
    ahead: slice::Iter<'a, Member>,
    behind: slice::Iter<'a, Member>,
}

impl<'a> Iterator for Members<'a> {
    type Item = &'a Member;

    fn next(&mut self) -> Option<&'a Member> {
        let rank = self.ranks.next()?;
        if self.ahead.len() == 0 {
            let (leaf, index) = self.tree.leaf_at(rank);
            self.ahead = leaf[index..].iter();
            (self.ahead.clone().take(self.ranks.len() + 1)).for_each(Member::prefetch);
        }
        self.ahead.next()
    }
}

impl DoubleEndedIterator for Members<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let rank = self.ranks.next_back()?;
        if self.behind.len() == 0 {
            let (leaf, index) = self.tree.leaf_at(rank);
            self.behind = leaf[..=index].iter();
            (self.behind.clone().rev().take(self.ranks.len() + 1)).for_each(Member::prefetch);
        }
        self.behind.next_back()
    }
}

#[cfg(test)]
impl Tree {
    /// Asserts that the tree is balanced and that its summaries are true. Returns its height.
    pub fn checked_height(&self) -> usize {
        assert!(!self.is_too_wide());
        if let Some(first) = self.range(0..self.len).next() {
            assert_eq!(self.least, first.score());
        }
        let Node::Branch(children) = &self.node else {
            assert_eq!(self.len, self.width().0);
            return 1;
        };
        assert_eq!(self.len, total_len(children));
        assert!(children.len() >= 2 && !children.iter().any(Self::is_too_narrow));
        let heights: Vec<_> = children.iter().map(Self::checked_height).collect();
        assert!(heights.iter().all(|&height| height == heights[0]));
        heights[0] + 1
    }
}
