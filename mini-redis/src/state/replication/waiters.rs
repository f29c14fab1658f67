//! Clients that WAIT until enough replicas have their writes.

use std::time::Duration;

use super::{Replica, Replication};
use crate::resp::{OwnedArgs, Reply};
use crate::state::blocking::Wait;
use crate::state::description::CommandId;
use crate::state::{ClientId, Server};
use crate::store::Kind;

pub(super) struct Waiter {
    offset: u64,
    wanted: usize,
}

impl Replication {
    pub fn count_reaching(&self, offset: u64) -> usize {
        let has_it =
            |replica: &&Replica| replica.is_online() && replica.acknowledged >= Some(offset);
        self.replicas.iter().filter(has_it).count()
    }

    /// What WAIT would answer now, if that is what the client is blocked in.
    pub(in crate::state) fn count_for(&self, client: ClientId) -> Option<usize> {
        Some(self.count_reaching(self.waiters.get(&client)?.offset))
    }

    pub(in crate::state) fn forget_waiter(&mut self, client: ClientId) {
        self.waiters.remove(&client);
    }
}

impl Server {
    /// Where the stream will end once the journal has handed over what it has.
    #[inline]
    pub fn coming_offset(&self) -> u64 {
        self.replication.offset + self.journal.feed_len() as u64
    }

    /// Notes that a client's command has just added to the journal.
    #[inline]
    pub fn note_write(&mut self, client: ClientId) {
        if self.replication.is_source() {
            self.clients[client].written_to = self.coming_offset();
        }
    }

    /// Blocks a client until `wanted` replicas have acknowledged `offset`.
    pub fn wait_for_replicas(
        &mut self,
        client: ClientId,
        command: CommandId,
        (offset, wanted): (u64, usize),
        timeout: Option<Duration>,
    ) {
        let for_no_key = Wait {
            keys: OwnedArgs::default(),
            kind: Kind::String,
            wakes_on_any_change: false,
            timeout,
            retry: OwnedArgs::default(),
        };
        self.block(client, command, for_no_key, false);
        let state = &mut self.replication;
        state.waiters.insert(client, Waiter { offset, wanted });
        state.wants_acknowledgements = true;
    }

    /// A replica says that it has run the stream up to `offset`.
    pub fn acknowledge(&mut self, client: ClientId, offset: u64) {
        let state = &mut self.replication;
        let Some(replica) = state.replicas.iter_mut().find(|it| it.client == client) else {
            return;
        };
        replica.acknowledged = replica.acknowledged.max(Some(offset.min(state.offset)));
        replica.acknowledged_at = self.keyspace.now;
        let satisfied = state.waiters.iter().filter_map(|(&client, waiter)| {
            let count = state.count_reaching(waiter.offset);
            (count >= waiter.wanted).then_some((client, count))
        });
        for (client, count) in Vec::from_iter(satisfied) {
            let mut reply = Reply::default();
            reply.count(count);
            self.release(client, &mut reply);
        }
    }
}
