//! Streams and their consumer groups.

mod add;
mod claim;
mod delete;
mod effects;
mod find;
mod groups;
mod ids;
mod info;
mod pending;
mod range;
mod read;
mod read_group;
mod replies;
mod trim;

use crate::commands::description::Categories;
use crate::commands::keys::Keys::{At, Streams};
use crate::commands::keys::{ACCESS, DELETE, INSERT, RO, RW, UPDATE};
use crate::commands::row::{BLOCKING, FAST, GROWS, READONLY, Row, WRITE, data, family};
use crate::commands::tips::NONDETERMINISTIC;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("stream", Categories::STREAM, [
        data("xadd", -5, GROWS | FAST, add::xadd).keys(At(1), RW | UPDATE).tips(&[NONDETERMINISTIC])
            .syntax("key [NOMKSTREAM] [KEEPREF | DELREF | ACKED] [(MAXLEN | MINID) [= | ~] threshold [LIMIT count:int]] (* | id) (field value)...")
            .doc("Appends an entry to a stream."),
        data("xsetid", -3, GROWS | FAST, add::xsetid).keys(At(1), RW | UPDATE)
            .syntax("key last-id [ENTRIESADDED entries-added:int] [MAXDELETEDID max-deleted-id]")
            .doc("Sets a stream's last id and counters."),
        data("xdel", -3, WRITE | FAST, delete::xdel).keys(At(1), RW | DELETE)
            .syntax("key id...").doc("Removes entries by their ids."),
        data("xdelex", -5, WRITE | FAST, delete::xdelex).keys(At(1), RW | DELETE)
            .syntax("key [KEEPREF | DELREF | ACKED] IDS numids:int id...").doc("Removes entries, and minds the groups that refer to them."),
        data("xackdel", -6, WRITE | FAST, delete::xackdel).keys(At(1), RW | UPDATE | DELETE)
            .syntax("key group [KEEPREF | DELREF | ACKED] IDS numids:int id...").doc("Acknowledges pending entries and removes them."),
        data("xtrim", -4, WRITE, trim::xtrim).keys(At(1), RW | DELETE).tips(&[NONDETERMINISTIC])
            .syntax("key (MAXLEN | MINID) [= | ~] threshold [LIMIT count:int] [KEEPREF | DELREF | ACKED]")
            .doc("Removes a stream's oldest entries."),
        data("xlen", 2, READONLY | FAST, range::xlen).keys(At(1), RO).syntax("key").doc("Counts a stream's entries."),
        data("xrange", -4, READONLY, range::xrange).keys(At(1), RO | ACCESS)
            .syntax("key start end [COUNT count:int]").doc("Gets the entries between two ids."),
        data("xrevrange", -4, READONLY, range::xrevrange).keys(At(1), RO | ACCESS)
            .syntax("key end start [COUNT count:int]").doc("Gets the entries between two ids, newest first."),
        data("xread", -4, READONLY | BLOCKING, read::xread).keys(Streams(1), RO | ACCESS)
            .syntax("[COUNT count:int] [BLOCK milliseconds:int] STREAMS key... id...")
            .doc("Gets the entries after an id in each stream, or waits for some."),
        data("xreadgroup", -7, WRITE | BLOCKING, read_group::xreadgroup).keys(Streams(4), RO | ACCESS)
            .syntax("GROUP group consumer [COUNT count:int] [BLOCK milliseconds:int] [NOACK] STREAMS key... id...")
            .doc("Gets a consumer's new or pending entries, or waits for new ones."),
        data("xack", -4, WRITE | FAST, pending::xack).keys(At(1), RW | UPDATE)
            .syntax("key group id...").doc("Acknowledges pending entries."),
        data("xpending", -3, READONLY, pending::xpending).keys(At(1), RO | ACCESS).tips(&[NONDETERMINISTIC])
            .syntax("key group [[IDLE min-idle-time:int] start end count:int [consumer]]")
            .doc("Sums up or lists a group's pending entries."),
        data("xclaim", -6, WRITE | FAST, claim::xclaim).keys(At(1), RW | UPDATE).tips(&[NONDETERMINISTIC])
            .syntax("key group consumer min-idle-time id... [IDLE ms:int] [TIME unix-time-milliseconds:time] [RETRYCOUNT count:int] [FORCE] [JUSTID] [LASTID lastid]")
            .doc("Gives pending entries to a consumer."),
        data("xautoclaim", -6, WRITE | FAST, claim::xautoclaim).keys(At(1), RW | DELETE).tips(&[NONDETERMINISTIC])
            .syntax("key group consumer min-idle-time start [COUNT count:int] [JUSTID]")
            .doc("Finds idle pending entries and gives them to a consumer."),
        data("xgroup|create", -5, GROWS, groups::create).keys(At(2), RW | INSERT)
            .syntax("key group (id | $) [MKSTREAM] [ENTRIESREAD entries-read:int]").doc("Creates a consumer group."),
        data("xgroup|setid", -5, WRITE, groups::setid).keys(At(2), RW | UPDATE)
            .syntax("key group (id | $) [ENTRIESREAD entries-read:int]").doc("Sets the id after which a group reads."),
        data("xgroup|destroy", 4, WRITE, groups::destroy).keys(At(2), RW | DELETE)
            .syntax("key group").doc("Removes a consumer group."),
        data("xgroup|createconsumer", 5, GROWS, groups::createconsumer).keys(At(2), RW | INSERT)
            .syntax("key group consumer").doc("Adds a consumer to a group."),
        data("xgroup|delconsumer", 5, WRITE, groups::delconsumer).keys(At(2), RW | DELETE)
            .syntax("key group consumer").doc("Removes a consumer and its pending entries."),
        data("xinfo|stream", -3, READONLY, info::stream).keys(At(2), RO | ACCESS)
            .syntax("key [FULL [COUNT count:int]]").doc("Describes a stream."),
        data("xinfo|groups", 3, READONLY, info::groups).keys(At(2), RO | ACCESS).syntax("key").doc("Describes a stream's groups."),
        data("xinfo|consumers", 4, READONLY, info::consumers).keys(At(2), RO | ACCESS).tips(&[NONDETERMINISTIC])
            .syntax("key group").doc("Describes a group's consumers."),
    ])
}
