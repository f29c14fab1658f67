//! A large sorted set: a table to find members by name, and a tree to keep them in order.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::Member;
use super::tree::Tree;
use crate::store::{Key, MOST_PREFETCHED, Moves, Table};

pub struct LargeSortedSet {
    pub(super) table: Table<Member>,
    pub(super) tree: Tree,
}

impl LargeSortedSet {
    /// The items must be in order, and their names distinct.
    pub(super) fn of_sorted<'a>(items: impl ExactSizeIterator<Item = (&'a [u8], f64)>) -> Self {
        let (mut table, mut members) = (
            Table::with_capacity(items.len()),
            Vec::with_capacity(items.len()),
        );
        let mut items = items.map(|(name, score)| (Key::new(name), score));
        while items.len() > 0 {
            let batch: ArrayVec<_, MOST_PREFETCHED> =
                items.by_ref().take(MOST_PREFETCHED).collect();
            batch
                .iter()
                .for_each(|(name, _)| table.prefetch_bucket(name.hash));
            for (name, score) in batch {
                let [by_name, in_order] = Member::pair(name.bytes, score);
                table.insert_new(name.hash, by_name);
                members.push(in_order);
            }
        }
        Self {
            table,
            tree: Tree::of_sorted(members),
        }
    }

    pub fn member_count(&self) -> usize {
        self.table.len()
    }

    pub fn heap_bytes(&self, samples: usize) -> usize {
        let records = self.table.estimate_bytes(samples, Member::heap_bytes);
        records + self.member_count() * size_of::<Member>()
    }

    pub(super) fn score(&self, name: &[u8]) -> Option<f64> {
        self.table.get(Key::new(name)).map(Member::score)
    }

    pub(super) fn rank(&self, name: &[u8]) -> Option<(usize, f64)> {
        let member = self.table.get(Key::new(name))?;
        Some((self.tree.rank_of(member), member.score()))
    }

    pub(super) fn update(&mut self, name: &[u8], decide: impl FnOnce(Option<f64>) -> Option<f64>) {
        let name = Key::new(name);
        let found = self.table.get(name);
        match (found, decide(found.map(Member::score))) {
            (_, None) => {}
            (None, Some(score)) => self.insert_new(name, score),
            (Some(member), Some(score)) => {
                let moving = self.tree.remove(member);
                moving.set_score(score);
                self.tree.insert(moving);
            }
        }
    }

    fn insert_new(&mut self, name: Key<'_>, score: f64) {
        let [by_name, in_order] = Member::pair(name.bytes, score);
        self.table.insert_new(name.hash, by_name);
        self.tree.insert(in_order);
    }

    pub(super) fn remove(&mut self, name: &[u8]) -> bool {
        let Some(member) = self.table.remove(Key::new(name)) else {
            return false;
        };
        self.tree.remove(&member);
        true
    }

    pub fn relocate_some(&mut self, cursor: u64, moves: &mut Moves) -> u64 {
        self.table.scan_mut(cursor, |member| {
            if moves.wants(member.name()) {
                let [by_name, in_order] = Member::pair(member.name(), member.score());
                self.tree.remove(member);
                self.tree.insert(in_order);
                *member = by_name;
            }
        })
    }

    pub(super) fn remove_ranks(&mut self, ranks: Range<usize>) {
        self.tree.drain(ranks, |member| {
            let hash = Key::new(member.name()).hash;
            self.table.remove_where(hash, |other| other.is(&member));
        });
    }
}

impl Clone for LargeSortedSet {
    fn clone(&self) -> Self {
        Self::of_sorted(super::SortedSet::Large(self).iter())
    }
}
