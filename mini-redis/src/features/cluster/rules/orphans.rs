//! Replica migration: a master that has lost its last replica gets one from the shard that has most.

use std::collections::BTreeMap;

use super::super::wire::Flags;
use super::{ME, Millis, NodeKey, Rules};

/// After a failover, the siblings take a moment to follow the winner.
const GRACE: Millis = 5000;

impl Rules {
    /// Every replica comes to the same answer, so just one moves.
    pub(super) fn adopt_an_orphan(&mut self) {
        let Some(master) = self.view.me().master else {
            return;
        };
        let mut counts = BTreeMap::<NodeKey, usize>::new();
        let working = || {
            self.view
                .nodes
                .iter()
                .filter(|(_, node)| !node.is(Flags::FAILED))
        };
        for master in working().filter_map(|(_, node)| node.master) {
            *counts.entry(master).or_default() += 1;
        }
        let most = counts.values().copied().max().unwrap_or(0);
        let spare = working().filter(|(_, node)| node.master.is_some_and(|it| counts[&it] == most));
        let first = spare.min_by_key(|(_, node)| node.id).map(|(key, _)| key);
        let is_chosen = first == Some(ME) && most > self.settings.migration_barrier;

        let mut due = None;
        for key in self.view.nodes.select(|node| node.is(Flags::WANTS_REPLICA)) {
            let is_orphan = self.has_say(key) && !counts.contains_key(&key);
            let node = &mut self.view.nodes[key];
            if !is_orphan || node.is_in_doubt() {
                node.orphaned_at = 0;
            } else if node.orphaned_at == 0 {
                node.orphaned_at = self.now;
            } else if self.now - node.orphaned_at > GRACE {
                due = due.or(Some(key));
            }
        }
        let may_leave = self.settings.allows_migration
            && self.is_up()
            && !self.view.nodes[master].is_in_doubt();
        if let Some(orphan) = due.filter(|_| is_chosen && may_leave) {
            self.follow(orphan);
        }
    }
}
