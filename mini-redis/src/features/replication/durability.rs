//! How far into the stream our own AOF is on the disk, for WAITAOF here and on our master.

use super::{link, wait};
use crate::server::Server;

#[derive(Default)]
pub struct Durability {
    /// `None` without a whole AOF.
    pub synced: Option<u64>,
    /// The offset that the sync on the other thread will have covered.
    syncing: Option<u64>,
}

/// Call it just after the AOF is written.
#[inline]
pub fn note_aof_progress(server: &mut Server) {
    let state = &mut server.replication;
    if !server.persistence.is_aof_whole() {
        state.durability = Durability::default();
    } else if server.persistence.is_aof_synced() && state.durability.synced != Some(state.offset) {
        state.durability.synced = Some(state.offset);
        wait::release_satisfied(server);
    }
}

pub fn note_sync_started(server: &mut Server) {
    let state = &mut server.replication;
    state.durability.syncing = server.persistence.is_aof_whole().then_some(state.offset);
}

pub fn note_sync_finished(server: &mut Server) {
    let durability = &mut server.replication.durability;
    durability.synced = durability.synced.max(durability.syncing.take());
    wait::release_satisfied(server);
    link::owe_ack(server);
}
