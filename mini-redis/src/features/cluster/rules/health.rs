//! Whether this node may serve keys.
//!
//! It must not while the others could be giving its slots away: when it is cut off from most masters,
//! and for a moment after it has started or rejoined. Nor must a master that has come back without
//! its data, while a replica may still have that.

use super::super::wire::{Body, Flags, SLOTS};
use super::{LinkId, ME, Millis, Node, Rules, TICK};

/// How long a master that has started waits for news, unless every node has answered.
const WAIT_AT_START: Millis = 2000;

pub(super) struct Health {
    is_up: bool,
    /// Until then, a master that is down stays down.
    wary_until: Millis,
    has_been_up: bool,
    recovery: Option<Recovery>,
}

/// This master has started with no keys.
struct Recovery {
    until: Millis,
    /// A replica has the data, so this node has announced its own failure.
    has_resigned: bool,
}

impl Health {
    pub fn starting_at(now: Millis) -> Self {
        Self {
            is_up: false,
            wary_until: now + WAIT_AT_START,
            has_been_up: false,
            recovery: None,
        }
    }
}

impl Rules {
    #[inline]
    pub fn is_up(&self) -> bool {
        self.health.is_up
    }

    /// How many slots have an owner that is wanted.
    pub fn count_slots(&self, is_wanted: impl Fn(&Node) -> bool) -> usize {
        let owners = self.voters().filter(|(_, node)| is_wanted(node));
        owners.map(|(key, _)| self.view.owners.count(key)).sum()
    }

    pub(super) fn update_health(&mut self) {
        let is_covered = self.count_slots(|node| !node.is(Flags::FAILED)) == SLOTS;
        let reachable = self
            .voters()
            .filter(|&(key, node)| key == ME || (node.heard_at != 0 && !node.is_in_doubt()));
        let has_majority = reachable.count() >= self.majority();
        if !has_majority && self.health.has_been_up {
            self.health.wary_until = self.now + self.settings.timeout.clamp(500, 5000);
        }
        let is_unanswered =
            |(key, node): (_, &Node)| key != ME && (node.pong_received == 0 || node.is_in_doubt());
        let is_wary = !self.health.is_up
            && self.has_say(ME)
            && self.now < self.health.wary_until
            && self.view.nodes.iter().any(is_unanswered);
        let is_up = (is_covered || !self.settings.needs_full_coverage)
            && has_majority
            && !is_wary
            && !self.is_recovering();
        if is_up != self.health.is_up {
            log::warn!("The cluster is {}", if is_up { "up" } else { "down" });
        }
        self.health.is_up = is_up;
        if is_up {
            (self.health.has_been_up, self.health.wary_until) = (true, 0);
        }
    }

    /// The node has started with no keys. If it were to serve, or to let its replicas sync, all that
    /// they have would be lost.
    pub fn note_empty_start(&mut self) {
        let until = self.now + 3 * self.election_length();
        self.health.recovery = Some(Recovery {
            until,
            has_resigned: false,
        });
        self.tend_recovery();
    }

    pub fn is_recovering(&self) -> bool {
        self.health.recovery.is_some()
    }

    pub(super) fn has_resigned(&self) -> bool {
        self.health
            .recovery
            .as_ref()
            .is_some_and(|it| it.has_resigned)
    }

    pub(super) fn tend_recovery(&mut self) {
        let Some(Recovery {
            until,
            has_resigned,
        }) = self.health.recovery
        else {
            return;
        };
        let heirs = || {
            let replicas = self.view.nodes.replicas_of(ME).map(|(_, node)| node);
            replicas.filter(|node| !node.is_in_doubt() && !node.is(Flags::NO_FAILOVER))
        };
        let has_heir = heirs().any(|node| node.offset > self.data.offset);
        let has_heard_all = heirs().all(|node| node.heard_at != 0);
        if !self.has_say(ME) || (has_heard_all && !has_heir) {
            self.health.recovery = None;
        } else if until < self.now {
            log::warn!("No replica has taken over, so this master serves without its data");
            self.health.recovery = None;
        } else if has_heir && (!has_resigned || self.ticks.is_multiple_of((1000 / TICK) as u64)) {
            if !has_resigned {
                log::warn!("This master has no data and a replica has, so it lets that take over");
            }
            self.health.recovery = Some(Recovery {
                until,
                has_resigned: true,
            });
            self.broadcast(Body::Fail(self.view.me().id), |_, _| true);
        }
    }

    pub(super) fn repeat_resignation(&mut self, link: LinkId) {
        if self.has_resigned() {
            self.send(link, Body::Fail(self.view.me().id));
        }
    }
}
