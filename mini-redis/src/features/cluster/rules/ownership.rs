//! Who owns each slot, and who follows whom.
//!
//! A master claims its slots in every heartbeat, with its config epoch. Of two claims to a slot, the
//! one with the higher epoch wins. That one rule settles failovers, reshards and healed partitions.

use super::super::wire::{Body, Flags, Header, Id, Slot, SlotSet};
use super::{LinkId, ME, NodeKey, Rules, Save, Transfer};

/// What others say.
impl Rules {
    /// Returns false for a message that a later one has overtaken, on the other link.
    pub(super) fn hear_role(&mut self, sender: NodeKey, header: &Header) -> bool {
        let Some(master) = header.master else {
            self.make_master(sender);
            return true;
        };
        let nodes = &self.view.nodes;
        let master = nodes.find(master).filter(|&key| key != sender);
        if let Some(heir) = master.filter(|&key| nodes[key].master == Some(sender))
            && self.view.owners.count(sender) > 0
        {
            if header.config_epoch <= nodes[sender].config_epoch {
                return false;
            }
            // Its replica has taken over. Its slots are not left unowned until that one says so too.
            self.hear_update(nodes[heir].id, header.config_epoch, &header.slots);
        }
        self.make_replica(sender, master);
        // A replica of a replica would never be promoted.
        if self.view.me().master == Some(sender)
            && let Some(master) = master.filter(|&key| key != ME)
        {
            self.follow(master);
        }
        true
    }

    pub(super) fn hear_claim(&mut self, link: LinkId, sender: NodeKey, header: &Header) {
        let (epoch, is_master) = (header.config_epoch, header.master.is_none());
        let is_current = is_master && epoch >= self.view.nodes[sender].config_epoch;
        if is_current {
            self.raise_epoch(sender, epoch);
        }
        if !self
            .view
            .owners
            .agree_with(self.view.head(sender), &header.slots)
        {
            if is_current {
                self.grant(sender, &header.slots);
                let owners = &mut self.view.owners;
                let owned = owners.slots_of(sender);
                owners
                    .disowned
                    .extend(owned.iter().filter(|&slot| !header.slots.contains(slot)));
            }
            if let Some(owner) = self
                .newer_owner(&header.slots, epoch)
                .filter(|&owner| owner != sender)
            {
                let (node, owners) = (&self.view.nodes[owner], &self.view.owners);
                let owned = owners.slots_of(owner);
                let claimed = owned.iter().filter(|slot| !owners.disowned.contains(slot));
                self.send(
                    link,
                    Body::Update(node.id, node.config_epoch, Box::new(claimed.collect())),
                );
            }
        }
        // Two masters with one epoch could never settle a slot, so the smaller id moves on.
        let me = self.view.me();
        if is_current && !me.is_replica() && me.config_epoch == epoch && me.id < header.sender {
            self.take_new_epoch();
        }
    }

    pub(super) fn hear_update(&mut self, owner: Id, epoch: u64, slots: &SlotSet) {
        let nodes = &self.view.nodes;
        let is_news = |&key: &NodeKey| key != ME && nodes[key].config_epoch < epoch;
        if let Some(owner) = nodes.find(owner).filter(is_news) {
            self.make_master(owner);
            self.raise_epoch(owner, epoch);
            self.grant(owner, slots);
        }
    }

    /// Somebody who holds one of these slots at an epoch above `epoch`.
    pub(super) fn newer_owner(&self, slots: &SlotSet, epoch: u64) -> Option<NodeKey> {
        let mut owners = slots
            .iter()
            .filter_map(|slot| self.view.owners.claimant(slot));
        owners.find(|&owner| self.view.nodes[owner].config_epoch > epoch)
    }

    fn raise_epoch(&mut self, key: NodeKey, epoch: u64) {
        if epoch > self.view.nodes[key].config_epoch {
            self.view.nodes[key].config_epoch = epoch;
            self.view.current_epoch = self.view.current_epoch.max(epoch);
            self.note_change();
            self.note_epoch_taken(epoch);
        }
    }

    /// Gives a master those of the slots that nobody holds at its epoch or above.
    fn grant(&mut self, master: NodeKey, slots: &SlotSet) {
        let (head, epoch) = (self.view.head(ME), self.view.nodes[master].config_epoch);
        let had = self.view.owners.count(head);
        for slot in slots.iter() {
            let rival = self.view.owners.claimant(slot);
            if rival.is_none_or(|rival| self.view.nodes[rival].config_epoch < epoch) {
                if rival == Some(ME) {
                    self.lost_slots.push(slot);
                    self.view.transfers.remove(&slot);
                    self.note_own_change();
                }
                self.view.owners.set(slot, Some(master));
                self.note_change();
            }
        }
        if had > 0 {
            self.follow_if_emptied(master);
        }
    }

    /// A shard that has lost its last slot follows the taker.
    fn follow_if_emptied(&mut self, taker: NodeKey) {
        let is_failover = self.view.nodes[taker].shard == self.view.me().shard;
        if self.view.owners.count(self.view.head(ME)) == 0
            && (is_failover || self.settings.allows_migration)
        {
            self.follow(taker);
        }
    }
}

/// Roles.
impl Rules {
    /// Makes this node a replica.
    pub fn follow(&mut self, master: NodeKey) {
        if self.view.me().master == Some(master) {
            return;
        }
        // What it holds of another shard is no copy of this one.
        if self.view.me().shard != self.view.nodes[master].shard {
            (self.data.age, self.has_left_shard, self.has_remnant) = (None, true, false);
        }
        log::info!("Following the node {}", self.view.nodes[master].id);
        self.view.transfers.clear();
        self.make_replica(ME, Some(master));
        (self.election, self.manual) = (None, None);
        self.note_own_change();
    }

    pub(super) fn make_master(&mut self, key: NodeKey) {
        let node = &mut self.view.nodes[key];
        if !node.is(Flags::MASTER) {
            node.flags.set(
                Flags::WANTS_REPLICA,
                node.master.take().is_some() && key != ME,
            );
            node.flags = (node.flags - Flags::REPLICA) | Flags::MASTER;
            self.note_change();
        }
    }

    fn make_replica(&mut self, key: NodeKey, master: Option<NodeKey>) {
        let nodes = &mut self.view.nodes;
        if nodes[key].is_replica() && nodes[key].master == master {
            return;
        }
        let node = &mut nodes[key];
        node.flags = (node.flags - Flags::MASTER - Flags::WANTS_REPLICA) | Flags::REPLICA;
        node.master = master;
        if let Some(master) = master {
            nodes[key].shard = nodes[master].shard;
            nodes[master].flags.insert(Flags::WANTS_REPLICA);
            // A reshard goes on with whoever has taken its place.
            for transfer in self.view.transfers.values_mut().filter(|_| master != ME) {
                let (Transfer::MigratingTo(peer) | Transfer::ImportingFrom(peer)) = transfer;
                if *peer == key {
                    *peer = master;
                }
            }
        }
        self.view.owners.release_all(key);
        self.note_change();
        // If this master comes back empty, it must know whom to wait for.
        if master == Some(ME) {
            self.save = Save::First;
        }
    }

    pub(super) fn set_shard(&mut self, master: NodeKey, shard: Id) {
        if self.view.nodes[master].shard != shard {
            let replicas = Vec::from_iter(self.view.nodes.replicas_of(master).map(|(key, _)| key));
            for key in replicas.into_iter().chain([master]) {
                self.view.nodes[key].shard = shard;
            }
            self.note_change();
        }
    }
}

/// What an operator orders.
impl Rules {
    /// Takes a slot, or gives it up, or with `None` forgets who has it.
    pub fn assign(&mut self, slot: Slot, owner: Option<NodeKey>) {
        self.has_news |= [self.view.owners.of(slot), owner].contains(&Some(ME));
        self.view.owners.set(slot, owner);
        self.set_transfer(slot, None);
    }

    pub fn set_transfer(&mut self, slot: Slot, transfer: Option<Transfer>) {
        match transfer {
            Some(transfer) => self.view.transfers.insert(slot, transfer),
            None => self.view.transfers.remove(&slot),
        };
        self.save = Save::First;
    }

    /// The last step of moving a slot.
    pub fn finish_transfer(&mut self, slot: Slot, owner: NodeKey) {
        let was_mine = self.view.owners.of(slot) == Some(ME);
        let transfer = self.view.transfers.get(&slot).copied();
        let is_importing = matches!(transfer, Some(Transfer::ImportingFrom(_)));
        self.assign(slot, Some(owner));
        match (owner, is_importing) {
            // There is no vote: the operator has spoken.
            (ME, true) => _ = self.bump_epoch(),
            // The keys that have come must stay within reach.
            (_, true) => self.set_transfer(slot, transfer),
            _ if was_mine => self.follow_if_emptied(owner),
            _ => {}
        }
    }

    /// Takes a new epoch without a vote, unless it alone has the highest. Returns whether it did.
    pub fn bump_epoch(&mut self) -> bool {
        let mine = self.view.me().config_epoch;
        let is_rivalled = !self
            .view
            .nodes
            .select(|node| !node.is_replica() && node.config_epoch >= mine)
            .is_empty();
        let is_needed = mine == 0 || mine < self.view.current_epoch || is_rivalled;
        if is_needed {
            self.take_new_epoch();
        }
        is_needed
    }

    pub fn set_epoch(&mut self, epoch: u64) {
        self.view.nodes[ME].config_epoch = epoch;
        self.view.current_epoch = self.view.current_epoch.max(epoch);
        self.note_own_change();
    }

    pub(super) fn take_new_epoch(&mut self) {
        self.set_epoch(self.next_epoch());
    }

    /// It stops at the last that a frame and nodes.conf can hold.
    pub(super) fn next_epoch(&self) -> u64 {
        (self.view.current_epoch + 1).min(i64::MAX as u64)
    }
}
