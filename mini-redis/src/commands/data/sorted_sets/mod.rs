//! Sorted sets.

mod algebra;
mod members;
mod pop;
mod ranges;
mod sample;

use algebra::Operation::{Difference, Intersection, Union};
use pop::End::{Highest, Lowest};
use ranges::By;

use super::first_of;
use crate::commands::description::Categories;
use crate::commands::keys::Keys::{AllButLast, At, Counted};
use crate::commands::keys::{ACCESS, DELETE, OW, RO, RW, UPDATE};
use crate::commands::row::{BLOCKING, FAST, GROWS, READONLY, Row, WRITE, data, family};
use crate::commands::tips::NONDETERMINISTIC;
use crate::commands::{Context, Outcome};
use crate::resp::Reply;
use crate::store::sorted_set::SortedSet;
use crate::store::{Entry, Event, Key, Kind, View};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("sorted-set", Categories::SORTEDSET, [
        data("zadd", -4, GROWS | FAST, |ctx| members::zadd(ctx, false)).keys(At(1), RW | UPDATE)
            .syntax("key [NX | XX] [GT | LT] [CH] [INCR] (score:float member)...")
            .doc("Adds members to a sorted set, or changes their scores."),
        data("zincrby", 4, GROWS | FAST, |ctx| members::zadd(ctx, true)).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key increment:int member").doc("Adds to a member's score."),
        data("zrem", -3, WRITE | FAST, members::zrem).keys(At(1), RW | DELETE)
            .syntax("key member...").doc("Removes members from a sorted set."),
        data("zcard", 2, READONLY | FAST, members::zcard).keys(At(1), RO).syntax("key").doc("Counts a sorted set's members."),
        data("zscore", 3, READONLY | FAST, members::zscore).keys(At(1), RO | ACCESS)
            .syntax("key member").doc("Returns a member's score."),
        data("zmscore", -3, READONLY | FAST, members::zmscore).keys(At(1), RO | ACCESS)
            .syntax("key member...").doc("Returns several members' scores."),
        data("zrank", -3, READONLY | FAST, |ctx| members::zrank(ctx, false)).keys(At(1), RO | ACCESS)
            .syntax("key member [WITHSCORE]").doc("Tells a member's rank from the lowest score."),
        data("zrevrank", -3, READONLY | FAST, |ctx| members::zrank(ctx, true)).keys(At(1), RO | ACCESS)
            .syntax("key member [WITHSCORE]").doc("Tells a member's rank from the highest score."),

        data("zrange", -4, READONLY, |ctx| ranges::zrange(ctx, None)).keys(At(1), RO | ACCESS)
            .syntax("key start stop [BYSCORE | BYLEX] [REV] [LIMIT offset:int count:int] [WITHSCORES]")
            .doc("Returns a range of members by rank, score or name."),
        data("zrevrange", -4, READONLY, |ctx| ranges::zrange(ctx, Some((By::Rank, true)))).keys(At(1), RO | ACCESS)
            .syntax("key start:int stop:int [WITHSCORES]").doc("The old form of ZRANGE with REV."),
        data("zrangebyscore", -4, READONLY, |ctx| ranges::zrange(ctx, Some((By::Score, false)))).keys(At(1), RO | ACCESS)
            .syntax("key min:float max:float [WITHSCORES] [LIMIT offset:int count:int]")
            .doc("The old form of ZRANGE with BYSCORE."),
        data("zrevrangebyscore", -4, READONLY, |ctx| ranges::zrange(ctx, Some((By::Score, true)))).keys(At(1), RO | ACCESS)
            .syntax("key max:float min:float [WITHSCORES] [LIMIT offset:int count:int]")
            .doc("The old form of ZRANGE with BYSCORE and REV."),
        data("zrangebylex", -4, READONLY, |ctx| ranges::zrange(ctx, Some((By::Name, false)))).keys(At(1), RO | ACCESS)
            .syntax("key min max [LIMIT offset:int count:int]").doc("The old form of ZRANGE with BYLEX."),
        data("zrevrangebylex", -4, READONLY, |ctx| ranges::zrange(ctx, Some((By::Name, true)))).keys(At(1), RO | ACCESS)
            .syntax("key max min [LIMIT offset:int count:int]").doc("The old form of ZRANGE with BYLEX and REV."),
        data("zrangestore", -5, GROWS, ranges::zrangestore).keys(At(1), OW | UPDATE).keys(At(2), RO | ACCESS)
            .syntax("dst:key src:key min max [BYSCORE | BYLEX] [REV] [LIMIT offset:int count:int]")
            .doc("Stores a range of members as a sorted set."),
        data("zcount", 4, READONLY | FAST, |ctx| ranges::count(ctx, By::Score)).keys(At(1), RO | ACCESS)
            .syntax("key min:float max:float").doc("Counts the members in a range of scores."),
        data("zlexcount", 4, READONLY | FAST, |ctx| ranges::count(ctx, By::Name)).keys(At(1), RO | ACCESS)
            .syntax("key min max").doc("Counts the members in a range of names."),
        data("zremrangebyrank", 4, WRITE, |ctx| ranges::remove(ctx, By::Rank)).keys(At(1), RW | DELETE)
            .syntax("key start:int stop:int").doc("Removes the members in a range of ranks."),
        data("zremrangebyscore", 4, WRITE, |ctx| ranges::remove(ctx, By::Score)).keys(At(1), RW | DELETE)
            .syntax("key min:float max:float").doc("Removes the members in a range of scores."),
        data("zremrangebylex", 4, WRITE, |ctx| ranges::remove(ctx, By::Name)).keys(At(1), RW | DELETE)
            .syntax("key min max").doc("Removes the members in a range of names."),

        data("zpopmin", -2, WRITE | FAST, |ctx| pop::zpop(ctx, Lowest)).keys(At(1), RW | ACCESS | DELETE)
            .syntax("key [count:int]").doc("Takes the members with the lowest scores."),
        data("zpopmax", -2, WRITE | FAST, |ctx| pop::zpop(ctx, Highest)).keys(At(1), RW | ACCESS | DELETE)
            .syntax("key [count:int]").doc("Takes the members with the highest scores."),
        data("bzpopmin", -3, WRITE | BLOCKING | FAST, |ctx| first_of::blocking_pop(ctx, Lowest)).keys(AllButLast(1), RW | ACCESS | DELETE)
            .syntax("key... timeout:float").doc("Takes the member with the lowest score, or waits for one."),
        data("bzpopmax", -3, WRITE | BLOCKING | FAST, |ctx| first_of::blocking_pop(ctx, Highest)).keys(AllButLast(1), RW | ACCESS | DELETE)
            .syntax("key... timeout:float").doc("Takes the member with the highest score, or waits for one."),
        data("zmpop", -4, WRITE, first_of::mpop::<pop::End>).keys(Counted(1), RW | ACCESS | DELETE)
            .syntax("numkeys:int key... (MIN | MAX) [COUNT count:int]")
            .doc("Takes members from the first sorted set that has any."),
        data("bzmpop", -5, WRITE | BLOCKING, first_of::blocking_mpop::<pop::End>).keys(Counted(2), RW | ACCESS | DELETE)
            .syntax("timeout:float numkeys:int key... (MIN | MAX) [COUNT count:int]")
            .doc("Takes members from the first sorted set that has any, or waits for some."),

        data("zunion", -3, READONLY, |ctx| algebra::reply(ctx, Union)).keys(Counted(1), RO | ACCESS)
            .syntax("numkeys:int key... [WEIGHTS weight:int...] [AGGREGATE (SUM | MIN | MAX | COUNT)] [WITHSCORES]")
            .doc("Returns the members that are in any of some sorted sets."),
        data("zinter", -3, READONLY, |ctx| algebra::reply(ctx, Intersection)).keys(Counted(1), RO | ACCESS)
            .syntax("numkeys:int key... [WEIGHTS weight:int...] [AGGREGATE (SUM | MIN | MAX | COUNT)] [WITHSCORES]")
            .doc("Returns the members that are in all of some sorted sets."),
        data("zdiff", -3, READONLY, |ctx| algebra::reply(ctx, Difference)).keys(Counted(1), RO | ACCESS)
            .syntax("numkeys:int key... [WITHSCORES]").doc("Returns the members that are only in the first of some sorted sets."),
        data("zunionstore", -4, GROWS, |ctx| algebra::store_as(ctx, Union, "zunionstore")).keys(At(1), OW | UPDATE).keys(Counted(2), RO | ACCESS)
            .syntax("destination:key numkeys:int key... [WEIGHTS weight:int...] [AGGREGATE (SUM | MIN | MAX | COUNT)]")
            .doc("Stores what ZUNION returns."),
        data("zinterstore", -4, GROWS, |ctx| algebra::store_as(ctx, Intersection, "zinterstore")).keys(At(1), OW | UPDATE).keys(Counted(2), RO | ACCESS)
            .syntax("destination:key numkeys:int key... [WEIGHTS weight:int...] [AGGREGATE (SUM | MIN | MAX | COUNT)]")
            .doc("Stores what ZINTER returns."),
        data("zdiffstore", -4, GROWS, |ctx| algebra::store_as(ctx, Difference, "zdiffstore")).keys(At(1), OW | UPDATE).keys(Counted(2), RO | ACCESS)
            .syntax("destination:key numkeys:int key...").doc("Stores what ZDIFF returns."),
        data("zintercard", -3, READONLY, algebra::zintercard).keys(Counted(1), RO | ACCESS)
            .syntax("numkeys:int key... [LIMIT limit:int]").doc("Counts what ZINTER returns."),

        data("zrandmember", -2, READONLY, sample::zrandmember).keys(At(1), RO | ACCESS).tips(&[NONDETERMINISTIC])
            .syntax("key [count:int [WITHSCORES]]").doc("Returns members of a sorted set at random."),
        data("zscan", -3, READONLY, sample::zscan).keys(At(1), RO | ACCESS).tips(&[NONDETERMINISTIC])
            .syntax("key cursor:int [MATCH pattern] [COUNT count:int]").doc("Returns a sorted set's members a few at a time."),
    ])
}

/// A missing key is an empty set.
pub fn read<'a>(db: &'a mut View<'_>, key: Key<'_>) -> Outcome<SortedSet<'a>> {
    let entry = db.read(key, Kind::SortedSet)?;
    Ok(entry.map(SortedSet::of).unwrap_or_default())
}

fn reply_with_items<'a>(
    reply: &mut Reply,
    items: impl ExactSizeIterator<Item = (&'a [u8], f64)>,
    with_scores: bool,
) {
    if !with_scores {
        return reply.bulks(items.map(|(name, _)| name));
    }
    reply.pairs(items.len());
    for item in items {
        reply.pair();
        reply_with_item(reply, item);
    }
}

fn reply_with_item(reply: &mut Reply, (name, score): (&[u8], f64)) {
    reply.bulk(name);
    reply.double(score);
}

/// Puts a result in the first key, or deletes that key if it is empty, and replies with its size.
fn store(ctx: &mut Context<'_>, entry: Entry, event: &'static str) {
    let (key, set) = (ctx.key(1), SortedSet::of(&entry));
    ctx.reply.count(set.len());
    if set.is_empty() {
        ctx.db.delete(key);
    } else {
        ctx.db.insert(key, entry);
        ctx.db.changed(key, Event::sorted_set(event));
    }
}
