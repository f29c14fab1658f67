//! Streams and their consumer groups.

mod add;
mod claim;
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
use crate::commands::description::Keys::{At, Streams};
use crate::commands::row::{BLOCKING, FAST, GROWS, READONLY, Row, WRITE, data, family};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("stream", Categories::STREAM, [
        data("xadd", -5, GROWS | FAST, add::xadd).writes(At(1)).doc("Appends an entry to a stream."),
        data("xsetid", -3, GROWS | FAST, add::xsetid).writes(At(1)).doc("Sets a stream's last id and counters."),
        data("xdel", -3, WRITE | FAST, trim::xdel).writes(At(1)).doc("Removes entries by their ids."),
        data("xtrim", -4, WRITE, trim::xtrim).writes(At(1)).doc("Removes a stream's oldest entries."),
        data("xlen", 2, READONLY | FAST, range::xlen).inspects(At(1)).doc("Counts a stream's entries."),
        data("xrange", -4, READONLY, range::xrange).reads(At(1)).doc("Gets the entries between two ids."),
        data("xrevrange", -4, READONLY, range::xrevrange).reads(At(1)).doc("Gets the entries between two ids, newest first."),
        data("xread", -4, READONLY | BLOCKING, read::xread).reads(Streams(1)).doc("Gets the entries after an id in each stream, or waits for some."),
        data("xreadgroup", -7, WRITE | BLOCKING, read_group::xreadgroup).reads(Streams(4)).doc("Gets a consumer's new or pending entries, or waits for new ones."),
        data("xack", -4, WRITE | FAST, pending::xack).writes(At(1)).doc("Acknowledges pending entries."),
        data("xpending", -3, READONLY, pending::xpending).reads(At(1)).doc("Sums up or lists a group's pending entries."),
        data("xclaim", -6, WRITE | FAST, claim::xclaim).writes(At(1)).doc("Gives pending entries to a consumer."),
        data("xautoclaim", -6, WRITE | FAST, claim::xautoclaim).writes(At(1)).doc("Finds idle pending entries and gives them to a consumer."),
        data("xgroup|create", -5, GROWS, groups::create).writes(At(2)).doc("Creates a consumer group."),
        data("xgroup|setid", -5, WRITE, groups::setid).writes(At(2)).doc("Sets the id after which a group reads."),
        data("xgroup|destroy", 4, WRITE, groups::destroy).writes(At(2)).doc("Removes a consumer group."),
        data("xgroup|createconsumer", 5, GROWS, groups::createconsumer).writes(At(2)).doc("Adds a consumer to a group."),
        data("xgroup|delconsumer", 5, WRITE, groups::delconsumer).writes(At(2)).doc("Removes a consumer and its pending entries."),
        data("xinfo|stream", -3, READONLY, info::stream).reads(At(2)).doc("Describes a stream."),
        data("xinfo|groups", 3, READONLY, info::groups).reads(At(2)).doc("Describes a stream's groups."),
        data("xinfo|consumers", 4, READONLY, info::consumers).reads(At(2)).doc("Describes a group's consumers."),
    ])
}
