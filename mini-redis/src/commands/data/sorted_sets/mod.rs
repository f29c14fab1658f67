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
use crate::commands::description::Keys::{AllButLast, At, Counted};
use crate::commands::row::{BLOCKING, FAST, GROWS, READONLY, Row, WRITE, data, family};
use crate::commands::{Context, Outcome};
use crate::resp::Reply;
use crate::store::sorted_set::SortedSet;
use crate::store::{Entry, Event, Key, Kind, View};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("sorted-set", Categories::SORTEDSET, [
        data("zadd", -4, GROWS | FAST, |ctx| members::zadd(ctx, false)).writes(At(1)).doc("Adds members to a sorted set, or changes their scores."),
        data("zincrby", 4, GROWS | FAST, |ctx| members::zadd(ctx, true)).updates(At(1)).doc("Adds to a member's score."),
        data("zrem", -3, WRITE | FAST, members::zrem).writes(At(1)).doc("Removes members from a sorted set."),
        data("zcard", 2, READONLY | FAST, members::zcard).inspects(At(1)).doc("Counts a sorted set's members."),
        data("zscore", 3, READONLY | FAST, members::zscore).reads(At(1)).doc("Returns a member's score."),
        data("zmscore", -3, READONLY | FAST, members::zmscore).reads(At(1)).doc("Returns several members' scores."),
        data("zrank", -3, READONLY | FAST, |ctx| members::zrank(ctx, false)).reads(At(1)).doc("Tells a member's rank from the lowest score."),
        data("zrevrank", -3, READONLY | FAST, |ctx| members::zrank(ctx, true)).reads(At(1)).doc("Tells a member's rank from the highest score."),

        data("zrange", -4, READONLY, |ctx| ranges::zrange(ctx, None)).reads(At(1)).doc("Returns a range of members by rank, score or name."),
        data("zrevrange", -4, READONLY, |ctx| ranges::zrange(ctx, Some((By::Rank, true)))).reads(At(1)).doc("The old form of ZRANGE with REV."),
        data("zrangebyscore", -4, READONLY, |ctx| ranges::zrange(ctx, Some((By::Score, false)))).reads(At(1)).doc("The old form of ZRANGE with BYSCORE."),
        data("zrevrangebyscore", -4, READONLY, |ctx| ranges::zrange(ctx, Some((By::Score, true)))).reads(At(1)).doc("The old form of ZRANGE with BYSCORE and REV."),
        data("zrangebylex", -4, READONLY, |ctx| ranges::zrange(ctx, Some((By::Name, false)))).reads(At(1)).doc("The old form of ZRANGE with BYLEX."),
        data("zrevrangebylex", -4, READONLY, |ctx| ranges::zrange(ctx, Some((By::Name, true)))).reads(At(1)).doc("The old form of ZRANGE with BYLEX and REV."),
        data("zrangestore", -5, GROWS, ranges::zrangestore).writes(At(1)).reads(At(2)).doc("Stores a range of members as a sorted set."),
        data("zcount", 4, READONLY | FAST, |ctx| ranges::count(ctx, By::Score)).reads(At(1)).doc("Counts the members in a range of scores."),
        data("zlexcount", 4, READONLY | FAST, |ctx| ranges::count(ctx, By::Name)).reads(At(1)).doc("Counts the members in a range of names."),
        data("zremrangebyrank", 4, WRITE, |ctx| ranges::remove(ctx, By::Rank)).writes(At(1)).doc("Removes the members in a range of ranks."),
        data("zremrangebyscore", 4, WRITE, |ctx| ranges::remove(ctx, By::Score)).writes(At(1)).doc("Removes the members in a range of scores."),
        data("zremrangebylex", 4, WRITE, |ctx| ranges::remove(ctx, By::Name)).writes(At(1)).doc("Removes the members in a range of names."),

        data("zpopmin", -2, WRITE | FAST, |ctx| pop::zpop(ctx, Lowest)).updates(At(1)).doc("Takes the members with the lowest scores."),
        data("zpopmax", -2, WRITE | FAST, |ctx| pop::zpop(ctx, Highest)).updates(At(1)).doc("Takes the members with the highest scores."),
        data("bzpopmin", -3, WRITE | BLOCKING | FAST, |ctx| first_of::blocking_pop(ctx, Lowest)).updates(AllButLast(1)).doc("Takes the member with the lowest score, or waits for one."),
        data("bzpopmax", -3, WRITE | BLOCKING | FAST, |ctx| first_of::blocking_pop(ctx, Highest)).updates(AllButLast(1)).doc("Takes the member with the highest score, or waits for one."),
        data("zmpop", -4, WRITE, first_of::mpop::<pop::End>).updates(Counted(1)).doc("Takes members from the first sorted set that has any."),
        data("bzmpop", -5, WRITE | BLOCKING, first_of::blocking_mpop::<pop::End>).updates(Counted(2)).doc("Takes members from the first sorted set that has any, or waits for some."),

        data("zunion", -3, READONLY, |ctx| algebra::reply(ctx, Union)).reads(Counted(1)).doc("Returns the members that are in any of some sorted sets."),
        data("zinter", -3, READONLY, |ctx| algebra::reply(ctx, Intersection)).reads(Counted(1)).doc("Returns the members that are in all of some sorted sets."),
        data("zdiff", -3, READONLY, |ctx| algebra::reply(ctx, Difference)).reads(Counted(1)).doc("Returns the members that are only in the first of some sorted sets."),
        data("zunionstore", -4, GROWS, |ctx| algebra::store_as(ctx, Union, "zunionstore")).writes(At(1)).reads(Counted(2)).doc("Stores what ZUNION returns."),
        data("zinterstore", -4, GROWS, |ctx| algebra::store_as(ctx, Intersection, "zinterstore")).writes(At(1)).reads(Counted(2)).doc("Stores what ZINTER returns."),
        data("zdiffstore", -4, GROWS, |ctx| algebra::store_as(ctx, Difference, "zdiffstore")).writes(At(1)).reads(Counted(2)).doc("Stores what ZDIFF returns."),
        data("zintercard", -3, READONLY, algebra::zintercard).reads(Counted(1)).doc("Counts what ZINTER returns."),

        data("zrandmember", -2, READONLY, sample::zrandmember).reads(At(1)).doc("Returns members of a sorted set at random."),
        data("zscan", -3, READONLY, sample::zscan).reads(At(1)).doc("Returns a sorted set's members a few at a time."),
    ])
}

/// A missing key is an empty set.
fn read<'a>(db: &'a mut View<'_>, key: Key<'_>) -> Outcome<SortedSet<'a>> {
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
