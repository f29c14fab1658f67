//! Hashes.

mod arguments;
mod deadlines;
mod effects;
mod read;
mod with_deadlines;
mod write;

use super::expire::Time;
use crate::commands::description::Categories;
use crate::commands::keys::Keys::At;
use crate::commands::keys::{ACCESS, DELETE, INSERT, RO, RW, UPDATE};
use crate::commands::row::{FAST, GROWS, READONLY, Row, WRITE, data, family};
use crate::commands::tips::{NONDETERMINISTIC, UNORDERED};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("hash", Categories::HASH, [
        data("hset", -4, GROWS | FAST, write::hset).keys(At(1), RW | UPDATE).syntax("key (field value)...").doc("Sets fields of a hash."),
        data("hmset", -4, GROWS | FAST, write::hmset).keys(At(1), RW | UPDATE)
            .syntax("key (field value)...").doc("The old form of HSET."),
        data("hsetnx", 4, GROWS | FAST, write::hsetnx).keys(At(1), RW | INSERT)
            .syntax("key field value").doc("Sets a field if it is new."),
        data("hdel", -3, WRITE | FAST, write::hdel).keys(At(1), RW | DELETE).syntax("key field...").doc("Removes fields from a hash."),
        data("hincrby", 4, GROWS | FAST, write::hincrby).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key field increment:int").doc("Adds to an integer in a field."),
        data("hincrbyfloat", 4, GROWS | FAST, write::hincrbyfloat).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key field increment:float").doc("Adds to a decimal number in a field."),
        data("hget", 3, READONLY | FAST, read::hget).keys(At(1), RO | ACCESS).syntax("key field").doc("Returns a field's value."),
        data("hmget", -3, READONLY | FAST, read::hmget).keys(At(1), RO | ACCESS)
            .syntax("key field...").doc("Returns the values of several fields."),
        data("hlen", 2, READONLY | FAST, read::hlen).keys(At(1), RO).syntax("key").doc("Tells how many fields a hash has."),
        data("hstrlen", 3, READONLY | FAST, read::hstrlen).keys(At(1), RO)
            .syntax("key field").doc("Tells the length of a field's value."),
        data("hexists", 3, READONLY | FAST, read::hexists).keys(At(1), RO).syntax("key field").doc("Tells whether a hash has a field."),
        data("hkeys", 2, READONLY, read::hkeys).keys(At(1), RO | ACCESS).tips(&[UNORDERED])
            .syntax("key").doc("Returns all the fields of a hash."),
        data("hvals", 2, READONLY, read::hvals).keys(At(1), RO | ACCESS).tips(&[UNORDERED])
            .syntax("key").doc("Returns all the values of a hash."),
        data("hgetall", 2, READONLY, read::hgetall).keys(At(1), RO | ACCESS).tips(&[UNORDERED])
            .syntax("key").doc("Returns all the fields of a hash, with their values."),
        data("hrandfield", -2, READONLY, read::hrandfield).keys(At(1), RO | ACCESS).tips(&[NONDETERMINISTIC])
            .syntax("key [count:int [WITHVALUES]]").doc("Returns fields at random."),
        data("hscan", -3, READONLY, read::hscan).keys(At(1), RO | ACCESS).tips(&[NONDETERMINISTIC])
            .syntax("key cursor:int [MATCH pattern] [COUNT count:int] [NOVALUES]")
            .doc("Returns the fields of a hash a few at a time."),
        data("hexpire", -6, WRITE | FAST, |ctx| deadlines::expire(ctx, Time::EX)).keys(At(1), RW | UPDATE)
            .syntax("key seconds:int [NX | XX | GT | LT] FIELDS numfields:int field...").doc("Makes fields expire in some seconds."),
        data("hpexpire", -6, WRITE | FAST, |ctx| deadlines::expire(ctx, Time::PX)).keys(At(1), RW | UPDATE)
            .syntax("key milliseconds:int [NX | XX | GT | LT] FIELDS numfields:int field...").doc("Makes fields expire in some milliseconds."),
        data("hexpireat", -6, WRITE | FAST, |ctx| deadlines::expire(ctx, Time::EXAT)).keys(At(1), RW | UPDATE)
            .syntax("key unix-time-seconds:time [NX | XX | GT | LT] FIELDS numfields:int field...").doc("Makes fields expire at a Unix second."),
        data("hpexpireat", -6, WRITE | FAST, |ctx| deadlines::expire(ctx, Time::PXAT)).keys(At(1), RW | UPDATE)
            .syntax("key unix-time-milliseconds:time [NX | XX | GT | LT] FIELDS numfields:int field...").doc("Makes fields expire at a Unix millisecond."),
        data("httl", -5, READONLY | FAST, |ctx| deadlines::ttl(ctx, Time::EX)).keys(At(1), RO | ACCESS).tips(&[NONDETERMINISTIC])
            .syntax("key FIELDS numfields:int field...").doc("Tells how many seconds fields have left."),
        data("hpttl", -5, READONLY | FAST, |ctx| deadlines::ttl(ctx, Time::PX)).keys(At(1), RO | ACCESS).tips(&[NONDETERMINISTIC])
            .syntax("key FIELDS numfields:int field...").doc("Tells how many milliseconds fields have left."),
        data("hexpiretime", -5, READONLY | FAST, |ctx| deadlines::ttl(ctx, Time::EXAT)).keys(At(1), RO | ACCESS)
            .syntax("key FIELDS numfields:int field...").doc("Tells the Unix seconds at which fields expire."),
        data("hpexpiretime", -5, READONLY | FAST, |ctx| deadlines::ttl(ctx, Time::PXAT)).keys(At(1), RO | ACCESS)
            .syntax("key FIELDS numfields:int field...").doc("Tells the Unix milliseconds at which fields expire."),
        data("hpersist", -5, WRITE | FAST, deadlines::persist).keys(At(1), RW | UPDATE)
            .syntax("key FIELDS numfields:int field...").doc("Stops fields from expiring."),
        data("hgetdel", -5, WRITE | FAST, write::hgetdel).keys(At(1), RW | ACCESS | DELETE)
            .syntax("key FIELDS numfields:int field...").doc("Returns the values of fields, and removes them."),
        data("hgetex", -5, WRITE | FAST, with_deadlines::hgetex).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key [EX seconds:int | PX milliseconds:int | EXAT unix-time-seconds:time | PXAT unix-time-milliseconds:time | PERSIST] FIELDS numfields:int field...")
            .doc("Returns the values of fields, and changes when they expire."),
        data("hsetex", -6, GROWS | FAST, with_deadlines::hsetex).keys(At(1), RW | UPDATE)
            .syntax("key [FNX | FXX] [EX seconds:int | PX milliseconds:int | EXAT unix-time-seconds:time | PXAT unix-time-milliseconds:time | KEEPTTL] FIELDS numfields:int (field value)...")
            .doc("Sets fields, and when they expire."),
    ])
}
