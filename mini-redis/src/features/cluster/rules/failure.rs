//! Telling that a node has failed. One node can only suspect it; a majority of the masters decides.

use super::super::wire::{Body, Flags, Id};
use super::{ME, Node, NodeKey, Rules};

impl Rules {
    /// Only masters that own slots have a say, in failures and in elections.
    pub(super) fn has_say(&self, key: NodeKey) -> bool {
        self.view.owners.count(key) > 0
    }

    /// The masters that own slots.
    pub fn voters(&self) -> impl Iterator<Item = (NodeKey, &Node)> {
        self.view.nodes.iter().filter(|&(key, _)| self.has_say(key))
    }

    pub(super) fn majority(&self) -> usize {
        self.voters().count() / 2 + 1
    }

    pub(super) fn suspect_the_silent(&mut self) {
        let silent_since = self.now - self.settings.timeout;
        let is_silent = |node: &Node| {
            let is_exempt = node.is_in_doubt() || node.is(Flags::HANDSHAKE);
            !is_exempt && node.ping_sent != 0 && node.ping_sent.max(node.heard_at) < silent_since
        };
        let suspects = self.view.nodes.select(is_silent);
        for &key in &suspects {
            log::debug!("The node {} does not answer", self.view.nodes[key].id);
            self.view.nodes[key].flags.insert(Flags::SUSPECTED);
            self.fail_if_agreed(key);
        }
        // Their replicas are the ones who need the reports, and gossip would take its time.
        if !suspects.is_empty() && self.has_say(ME) {
            self.tell(|_, node| node.master.is_some_and(|master| suspects.contains(&master)));
        }
    }

    pub(super) fn hear_report(&mut self, key: NodeKey, reporter: NodeKey, is_in_doubt: bool) {
        self.view.nodes[key]
            .reports
            .retain(|&(earlier, _)| earlier != reporter);
        if is_in_doubt && self.has_say(reporter) {
            self.view.nodes[key].reports.push((reporter, self.now));
            self.fail_if_agreed(key);
        }
    }

    /// How many other masters have lately said that they suspect a node.
    pub fn report_count(&self, key: NodeKey) -> usize {
        let oldest = self.now - 2 * self.settings.timeout;
        let reports = self.view.nodes[key].reports.iter();
        reports
            .filter(|&&(reporter, at)| at >= oldest && self.has_say(reporter))
            .count()
    }

    fn fail_if_agreed(&mut self, key: NodeKey) {
        if self.view.nodes[key].is(Flags::SUSPECTED)
            && self.report_count(key) + usize::from(self.has_say(ME)) >= self.majority()
        {
            self.mark_failed(key);
            self.broadcast(Body::Fail(self.view.nodes[key].id), |other, _| other != key);
        }
    }

    pub fn hear_failure(&mut self, sender: NodeKey, id: Id) {
        if let Some(key) = self.view.nodes.find(id).filter(|&key| key != ME) {
            self.mark_failed(key);
            self.view.nodes[key].has_resigned |= key == sender;
        }
    }

    fn mark_failed(&mut self, key: NodeKey) {
        let node = &mut self.view.nodes[key];
        if !node.is(Flags::FAILED) {
            log::warn!("The node {} has failed", node.id);
            node.flags = (node.flags - Flags::SUSPECTED) | Flags::FAILED;
            node.failed_at = self.now;
            self.note_change();
        }
    }

    pub(super) fn hear_pong(&mut self, key: NodeKey) {
        let has_slots = self.has_say(key);
        let node = &mut self.view.nodes[key];
        (node.ping_sent, node.pong_received) = (0, self.now);
        node.flags.remove(Flags::SUSPECTED);
        // One that still has slots stays failed for a while, so that an election under way can finish.
        if node.is(Flags::FAILED)
            && (!has_slots || self.now - node.failed_at > 2 * self.settings.timeout)
        {
            log::info!("The node {} is back", node.id);
            node.flags.remove(Flags::FAILED);
            node.has_resigned = false;
            self.note_change();
        }
    }
}
