//! How a replica takes the place of its failed master.
//!
//! It opens a new epoch and asks the masters for their votes. Each votes once in an epoch, so at most
//! one replica gets a majority. The winner claims the slots at that epoch, which beats every older claim.

use std::collections::BTreeSet;

use super::super::wire::{Body, Flags, Header, Hints, Id};
use super::{LinkId, ME, Millis, Node, NodeKey, Order, Rules, Save, TICK};

/// How long siblings get to tell each other their offsets.
const TIME_TO_COMPARE: Millis = 400;

/// How long each better placed candidate is left to itself, so that the votes are not split.
const HEAD_START_OF_SIBLING: Millis = 1000;
const HEAD_START_OF_OTHER_SHARD: Millis = 500;

pub(super) enum Election {
    /// The master has failed, and better placed candidates go first.
    Waiting { since: Millis },
    Open {
        epoch: u64,
        since: Millis,
        asked_at: Millis,
        votes: BTreeSet<Id>,
    },
}

/// The candidate.
impl Rules {
    /// For how long votes count. A lost election is tried again after twice that.
    pub(super) fn election_length(&self) -> Millis {
        (2 * self.settings.timeout).max(2000)
    }

    pub(super) fn advance_election(&mut self) {
        let Some(master) = self.master_to_replace() else {
            self.election = None;
            return;
        };
        let (length, is_manual) = (self.election_length(), self.is_manual_failover_ready());
        match self.election {
            Some(Election::Open {
                epoch,
                since,
                asked_at,
                ref votes,
            }) if self.now - since <= length => {
                if votes.len() >= self.majority() {
                    log::warn!("Won the election for epoch {epoch}");
                    self.take_over(epoch);
                } else if self.now - asked_at >= TICK.max(asked_at - since) {
                    self.request_votes();
                }
            }
            Some(Election::Open { since, .. }) if self.now - since <= 2 * length => {}
            Some(Election::Waiting { since }) if !is_manual => {
                if self.now - since >= self.delay(master) {
                    self.open_election(master);
                }
            }
            _ if is_manual || self.delay(master) == 0 => self.open_election(master),
            _ => {
                self.election = Some(Election::Waiting { since: self.now });
                self.tell(|_, node| node.master == Some(master));
            }
        }
    }

    /// The master, if this replica may stand for its place now.
    fn master_to_replace(&self) -> Option<NodeKey> {
        let key = self.view.me().master.filter(|&key| self.has_say(key))?;
        let master = &self.view.nodes[key];
        // The time that it took to notice the failure does not count. And any copy is better than
        // the nothing of a master that has resigned.
        let is_fit = match self.data.age {
            _ if self.cannot_save => return None,
            None if !(self.has_remnant && master.has_resigned) => return None,
            Some(age) if !master.has_resigned => (self.settings.oldest_copy)
                .is_none_or(|oldest| age - self.settings.timeout <= oldest),
            _ => true,
        };
        let is_due = master.is(Flags::FAILED) && is_fit && !self.settings.never_fails_over;
        (is_due || self.is_manual_failover_ready()).then_some(key)
    }

    /// The replica that has the most of the data goes first.
    fn delay(&self, master: NodeKey) -> Millis {
        let nodes = &self.view.nodes;
        let may_stand =
            |&(_, node): &(NodeKey, &Node)| !node.is_in_doubt() && !node.is(Flags::NO_FAILOVER);
        let candidates = |master| {
            nodes
                .replicas_of(master)
                .filter(may_stand)
                .map(|(key, _)| key)
        };
        let standing = |key| (self.offset_of(key), std::cmp::Reverse(nodes[key].id));
        let has_siblings = candidates(master).any(|key| key != ME);
        let siblings_ahead = candidates(master).filter(|&key| standing(key) > standing(ME));
        let shards_ahead = self.voters().filter(|&(key, node)| {
            node.is_in_doubt() && node.id < nodes[master].id && candidates(key).next().is_some()
        });
        Millis::from(has_siblings) * TIME_TO_COMPARE
            + siblings_ahead.count() as Millis * HEAD_START_OF_SIBLING
            + shards_ahead.count() as Millis * HEAD_START_OF_OTHER_SHARD
    }

    fn open_election(&mut self, master: NodeKey) {
        self.view.current_epoch = self.next_epoch();
        self.save = Save::First;
        let (epoch, since, votes) = (self.view.current_epoch, self.now, BTreeSet::new());
        log::warn!(
            "Asking for votes to replace {}, in epoch {epoch}",
            self.view.nodes[master].id
        );
        self.election = Some(Election::Open {
            epoch,
            since,
            asked_at: since,
            votes,
        });
        self.request_votes();
    }

    /// A voter refuses until it has heard of the failure, so it is asked again, at doubling intervals.
    /// It must not take our word for that failure, which may be long over.
    fn request_votes(&mut self) {
        let Some(Election::Open {
            epoch,
            asked_at,
            votes,
            ..
        }) = &mut self.election
        else {
            return;
        };
        *asked_at = self.now;
        let (is_current, votes) = (*epoch == self.view.current_epoch, votes.clone());
        for link in
            self.links_to(|key, node| is_current && self.has_say(key) && !votes.contains(&node.id))
        {
            self.send(link, Body::VoteRequest);
        }
    }

    pub(super) fn repeat_vote_request(&mut self, voter: NodeKey, link: LinkId) {
        if let Some(Election::Open { epoch, since, .. }) = self.election
            && epoch == self.view.current_epoch
            && self.now - since <= self.election_length()
            && self.has_say(voter)
        {
            self.send(link, Body::VoteRequest);
        }
    }

    pub(super) fn count_vote(&mut self, voter: NodeKey, in_epoch: u64) {
        if self.has_say(voter)
            && let Some(Election::Open { epoch, votes, .. }) = &mut self.election
            && *epoch == in_epoch
        {
            votes.insert(self.view.nodes[voter].id);
        }
    }

    /// Another shard has got the epoch that we were asking for, so there is no point in waiting it out.
    pub(super) fn note_epoch_taken(&mut self, taken: u64) {
        self.election
            .take_if(|it| matches!(*it, Election::Open { epoch, .. } if epoch == taken));
    }

    pub(super) fn take_over(&mut self, epoch: u64) {
        let slots = self.view.owners.slots_of(self.view.head(ME));
        self.make_master(ME);
        slots
            .iter()
            .for_each(|slot| self.view.owners.set(slot, Some(ME)));
        (self.election, self.manual) = (None, None);
        self.set_epoch(epoch);
    }
}

/// The voter.
impl Rules {
    pub(super) fn consider_vote(&mut self, link: LinkId, candidate: NodeKey, request: &Header) {
        if !self.has_say(ME) {
            return;
        }
        let (id, epoch) = (request.sender, request.current_epoch);
        match self.master_replaced_by(candidate, request) {
            Err(reason) => log::debug!("No vote for {id} in epoch {epoch}: {reason}"),
            Ok(master) => {
                log::info!("Voting for {id} in epoch {epoch}");
                self.view.last_vote_epoch = epoch;
                self.view.nodes[master].voted_at = self.now;
                // After a restart that had forgotten it, this node could vote again in the epoch.
                self.save = Save::First;
                self.sent[usize::from(Body::Vote.type_number())] += 1;
                let frame = self.frame(Body::Vote);
                self.orders.push(Order::SendVote(link, frame));
            }
        }
    }

    /// The error is why the candidate gets no vote.
    fn master_replaced_by(
        &self,
        candidate: NodeKey,
        request: &Header,
    ) -> Result<NodeKey, &'static str> {
        let key = self.view.nodes[candidate]
            .master
            .ok_or("it is no replica of a known master")?;
        let (master, is_forced) = (&self.view.nodes[key], request.hints.contains(Hints::FORCED));
        let has_failed = master.is(Flags::FAILED) || (key == ME && self.has_resigned());
        if request.current_epoch < self.view.current_epoch {
            Err("that epoch is over")
        } else if request.current_epoch <= self.view.last_vote_epoch {
            Err("this node has voted in that epoch")
        } else if !is_forced && !has_failed {
            Err("its master has not failed")
        } else if !is_forced && self.now - master.voted_at < 2 * self.settings.timeout {
            Err("another replica of that master has just had a vote")
        } else if self
            .newer_owner(&request.slots, request.config_epoch)
            .is_some()
        {
            Err("its slots have a newer owner")
        } else {
            Ok(key)
        }
    }
}
