//! A snapshot says where in the stream it was taken, so that a restart needs no full sync.

use super::link::is_id;
use super::{begin_history, branch_history};
use crate::config::PropagationError;
use crate::formats::rdb::{Auxiliary, HISTORY_ID, HISTORY_OFFSET, STREAM_DB};
use crate::hooks;
use crate::server::{Server, random_id};

/// The auxiliary fields for a snapshot that is about to be taken. There are none unless the offset
/// tells exactly what the data is.
pub fn position(server: &mut Server) -> Vec<(&'static str, String)> {
    let state = &server.replication;
    if state.backlog.is_none() || state.may_have_local_writes || server.journal.is_nested() {
        return Vec::new();
    }
    hooks::propagate(server);
    // So a master's stream goes on with a SELECT.
    server.journal.forget_database();
    let state = &server.replication;
    vec![
        (HISTORY_ID, state.id.clone()),
        (HISTORY_OFFSET, state.offset.to_string()),
        (STREAM_DB, state.stream_db.to_string()),
    ]
}

/// The server has started from a snapshot with these auxiliary fields.
pub fn resume(server: &mut Server, fields: &Auxiliary) {
    // It may have exited at a command that would now come again.
    let may_panic = server.config.propagation_error_behavior != PropagationError::Ignore;
    if may_panic && server.replication.is_replica() {
        return;
    }
    let text = |name: &str| str::from_utf8(fields.get(name.as_bytes())?).ok();
    let number = |name| u64::try_from(text(name)?.parse::<i64>().ok()?).ok();
    if let Some(id) = text(HISTORY_ID).filter(|id| is_id(id))
        && let Some(offset) = number(HISTORY_OFFSET)
        && let Some(db) = number(STREAM_DB).filter(|&db| db < server.config.databases as u64)
    {
        begin_history(server, id.into(), offset);
        server.replication.stream_db = db as usize;
        // Before it stopped, a master may have written more under that id.
        if !server.replication.is_replica() {
            branch_history(server, random_id());
        }
    }
}
