//! CLUSTER FAILOVER. The master pauses writes and tells its offset. The replica catches up, and
//! then holds an election in which the master need not have failed. So no write is lost.

use super::super::wire::{Body, Hints};
use super::{ME, Millis, NodeKey, Rules};

/// How long the replica tries. The master pauses for twice that, so that it outlasts the election.
const PATIENCE: Millis = 5000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    /// With the master's help.
    Orderly,
    /// Without it.
    Force,
    /// Without votes either.
    Takeover,
}

pub(super) struct Manual {
    until: Millis,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    // A replica's.
    Asked,
    CatchingUpTo(u64),
    Ready,
    // A master's.
    Pausing,
    Paused,
}

impl Rules {
    pub fn start_manual_failover(&mut self, urgency: Urgency) {
        let (until, master) = (self.now + PATIENCE, self.view.head(ME));
        self.election = None;
        match urgency {
            Urgency::Orderly => {
                self.manual = Some(Manual {
                    until,
                    stage: Stage::Asked,
                });
                self.broadcast(Body::StartManualFailover, |key, _| key == master);
            }
            Urgency::Force => {
                self.manual = Some(Manual {
                    until,
                    stage: Stage::Ready,
                })
            }
            Urgency::Takeover => self.take_over(self.next_epoch()),
        }
    }

    /// Whether [`Self::advance`] is waiting for the data, and not just for messages.
    pub fn is_failing_over(&self) -> bool {
        self.manual.is_some()
    }

    pub fn wants_pause(&self) -> bool {
        matches!(self.stage(), Some(Stage::Pausing | Stage::Paused))
    }

    pub(super) fn is_manual_failover_ready(&self) -> bool {
        self.stage() == Some(Stage::Ready)
    }

    fn stage(&self) -> Option<Stage> {
        self.manual.as_ref().map(|manual| manual.stage)
    }

    pub(super) fn pause_for(&mut self, replica: NodeKey) {
        let replica = &self.view.nodes[replica];
        if !self.view.transfers.is_empty() {
            // The replica knows nothing of the move, and would create the moved keys anew.
            log::warn!(
                "The replica {} may not take over while a slot is moving",
                replica.id
            );
        } else if replica.master == Some(ME) && !self.view.me().is_replica() {
            log::warn!("Pausing writes for the replica {} to take over", replica.id);
            self.manual = Some(Manual {
                until: self.now + 2 * PATIENCE,
                stage: Stage::Pausing,
            });
        }
    }

    pub(super) fn hear_pause(&mut self, sender: NodeKey, offset: u64) {
        if self.view.me().master == Some(sender)
            && let Some(Manual {
                stage: stage @ Stage::Asked,
                ..
            }) = &mut self.manual
        {
            *stage = Stage::CatchingUpTo(offset);
        }
    }

    pub(super) fn advance_manual_failover(&mut self) {
        let Some(Manual { stage, .. }) = &mut self.manual else {
            return;
        };
        match *stage {
            Stage::CatchingUpTo(offset)
                if self.data.age == Some(0) && self.data.offset >= offset =>
            {
                *stage = Stage::Ready;
            }
            Stage::Pausing if self.data.is_paused => {
                *stage = Stage::Paused;
                self.tell(|_, node| node.master == Some(ME));
            }
            _ => {}
        }
    }

    pub(super) fn tend_manual_failover(&mut self) {
        if self
            .manual
            .take_if(|manual| manual.until < self.now)
            .is_some()
        {
            log::warn!("The manual failover has timed out");
        }
    }

    pub(super) fn manual_hints(&self, body: &Body<'_>) -> Hints {
        match self.stage() {
            Some(Stage::Paused) => Hints::PAUSED,
            Some(Stage::Ready) if *body == Body::VoteRequest => Hints::FORCED,
            _ => Hints::empty(),
        }
    }
}
