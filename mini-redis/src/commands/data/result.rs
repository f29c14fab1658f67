//! Storing a result that another server might not arrive at, so that the journal must get it whole.

use crate::commands::Context;
use crate::journal::Journal;
use crate::store::{Entry, Event, Key};

/// Replaces `destination` by `entry`, which has `len` items, and replies with that count. `record`
/// gives the journal the command that creates it.
pub fn store(
    ctx: &mut Context<'_>,
    destination: Key<'_>,
    (entry, len): (Entry, usize),
    event: Event,
    record: fn(&mut Journal, &Entry),
) {
    ctx.reply.count(len);
    if ctx.db.write_any(destination).is_some() {
        ctx.journal.record([b"DEL", destination.bytes]);
    }
    if len == 0 {
        ctx.db.delete(destination);
        return;
    }
    if ctx.journal.is_enabled() {
        record(ctx.journal, &entry);
    }
    ctx.db.insert(destination, entry);
    ctx.db.changed(destination, event);
}
