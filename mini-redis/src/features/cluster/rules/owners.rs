//! The table of who owns each slot.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::super::wire::{SLOTS, Slot, SlotSet};
use super::NodeKey;

const NOBODY: NodeKey = NodeKey::MAX;

/// A slot whose keys are on the move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    MigratingTo(NodeKey),
    ImportingFrom(NodeKey),
}

impl Transfer {
    pub fn peer(self) -> NodeKey {
        let (Self::MigratingTo(peer) | Self::ImportingFrom(peer)) = self;
        peer
    }
}

pub struct Owners {
    by_slot: Box<[NodeKey; SLOTS]>,
    /// By node.
    counts: Vec<u16>,
    /// The slots that their owners no longer claim. Whoever does next gets them, at any epoch.
    pub(super) disowned: BTreeSet<Slot>,
    version: u64,
}

impl Default for Owners {
    fn default() -> Self {
        Self {
            by_slot: Box::new([NOBODY; SLOTS]),
            counts: Vec::new(),
            disowned: BTreeSet::new(),
            version: 0,
        }
    }
}

impl Owners {
    #[inline]
    pub fn of(&self, slot: Slot) -> Option<NodeKey> {
        Some(self.by_slot[usize::from(slot)]).filter(|&key| key != NOBODY)
    }

    pub fn count(&self, key: NodeKey) -> usize {
        self.counts
            .get(usize::from(key))
            .map_or(0, |&count| count.into())
    }

    /// It goes up with every change.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The runs of slots that have one owner, in order.
    pub fn runs(&self) -> impl Iterator<Item = (RangeInclusive<Slot>, NodeKey)> {
        let mut end = 0;
        self.by_slot.chunk_by(|a, b| a == b).filter_map(move |run| {
            let start = end;
            end = start + run.len() as Slot;
            (run[0] != NOBODY).then_some((start..=end - 1, run[0]))
        })
    }

    pub fn slots_of(&self, key: NodeKey) -> SlotSet {
        let owned = (0..)
            .zip(self.by_slot.iter())
            .filter(|&(_, &owner)| owner == key);
        owned.map(|(slot, _)| slot).take(self.count(key)).collect()
    }

    pub fn set(&mut self, slot: Slot, owner: Option<NodeKey>) {
        if let Some(old) = self.of(slot) {
            self.counts[usize::from(old)] -= 1;
        }
        if let Some(new) = owner.map(usize::from) {
            self.counts.resize(self.counts.len().max(new + 1), 0);
            self.counts[new] += 1;
        }
        self.by_slot[usize::from(slot)] = owner.unwrap_or(NOBODY);
        self.disowned.remove(&slot);
        self.version += 1;
    }

    pub fn release_all(&mut self, key: NodeKey) {
        self.slots_of(key)
            .iter()
            .for_each(|slot| self.set(slot, None));
    }

    /// Nearly every heartbeat repeats what is known, so this is quick.
    pub(super) fn agree_with(&self, key: NodeKey, claim: &SlotSet) -> bool {
        let mut count = 0;
        let are_all_its = claim.runs().all(|run| {
            count += run.len();
            self.by_slot[run]
                .iter()
                .fold(true, |all, &owner| all & (owner == key))
        });
        are_all_its
            && count == self.count(key)
            && self.disowned.iter().all(|&slot| !claim.contains(slot))
    }

    /// The owner, unless it has let the slot go.
    pub(super) fn claimant(&self, slot: Slot) -> Option<NodeKey> {
        self.of(slot).filter(|_| !self.disowned.contains(&slot))
    }
}
