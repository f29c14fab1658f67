//! Sets.

mod algebra;

use algebra::Operation::{Difference, Intersection, Union};

use super::draw::{self, Pool};
use super::scan::{ScanOptions, no_other_option, option_words, parse_cursor, reply_with_cursor};
use crate::commands::description::Categories;
use crate::commands::keys::Keys::{At, Counted, Rest};
use crate::commands::keys::{ACCESS, DELETE, INSERT, OW, RO, RW, UPDATE};
use crate::commands::row::{FAST, GROWS, READONLY, Row, WRITE, data, family};
use crate::commands::tips::{NONDETERMINISTIC, UNORDERED};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::Reply;
use crate::store::packed::Word;
use crate::store::set::{self, Set};
use crate::store::{Event, Key, Kind, Record, View};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("set", Categories::SET, [
        data("sadd", -3, GROWS | FAST, sadd).keys(At(1), RW | INSERT).syntax("key member...").doc("Adds members to a set."),
        data("srem", -3, WRITE | FAST, srem).keys(At(1), RW | DELETE).syntax("key member...").doc("Removes members from a set."),
        data("smove", 4, WRITE | FAST, smove).keys(At(1), RW | ACCESS | DELETE).keys(At(2), RW | INSERT)
            .syntax("source:key destination:key member").doc("Moves a member from one set to another."),
        data("spop", -2, WRITE | FAST, spop).keys(At(1), RW | ACCESS | DELETE).tips(&[NONDETERMINISTIC])
            .syntax("key [count:int]").doc("Takes members at random."),
        data("scard", 2, READONLY | FAST, scard).keys(At(1), RO).syntax("key").doc("Tells how many members a set has."),
        data("sismember", 3, READONLY | FAST, sismember).keys(At(1), RO)
            .syntax("key member").doc("Tells whether a set has a member."),
        data("smismember", -3, READONLY | FAST, smismember).keys(At(1), RO | ACCESS)
            .syntax("key member...").doc("Tells which of several members a set has."),
        data("smembers", 2, READONLY, smembers).keys(At(1), RO | ACCESS).tips(&[UNORDERED])
            .syntax("key").doc("Returns all the members of a set."),
        data("srandmember", -2, READONLY, srandmember).keys(At(1), RO | ACCESS).tips(&[NONDETERMINISTIC])
            .syntax("key [count:int]").doc("Returns members at random."),
        data("sscan", -3, READONLY, sscan).keys(At(1), RO | ACCESS).tips(&[NONDETERMINISTIC])
            .syntax("key cursor:int [MATCH pattern] [COUNT count:int]").doc("Returns the members of a set a few at a time."),
        data("sinter", -2, READONLY, |ctx| Intersection.reply(ctx)).keys(Rest(1), RO | ACCESS).tips(&[UNORDERED])
            .syntax("key...").doc("Returns the members that all of several sets have."),
        data("sunion", -2, READONLY, |ctx| Union.reply(ctx)).keys(Rest(1), RO | ACCESS).tips(&[UNORDERED])
            .syntax("key...").doc("Returns the members that any of several sets has."),
        data("sdiff", -2, READONLY, |ctx| Difference.reply(ctx)).keys(Rest(1), RO | ACCESS).tips(&[UNORDERED])
            .syntax("key...").doc("Returns the members that only the first of several sets has."),
        data("sinterstore", -3, GROWS, |ctx| Intersection.store(ctx)).keys(At(1), OW | UPDATE).keys(Rest(2), RO | ACCESS)
            .syntax("destination:key key...").doc("Stores what SINTER returns."),
        data("sunionstore", -3, GROWS, |ctx| Union.store(ctx)).keys(At(1), OW | UPDATE).keys(Rest(2), RO | ACCESS)
            .syntax("destination:key key...").doc("Stores what SUNION returns."),
        data("sdiffstore", -3, GROWS, |ctx| Difference.store(ctx)).keys(At(1), OW | UPDATE).keys(Rest(2), RO | ACCESS)
            .syntax("destination:key key...").doc("Stores what SDIFF returns."),
        data("sintercard", -3, READONLY, algebra::sintercard).keys(Counted(1), RO | ACCESS)
            .syntax("numkeys:int key... [LIMIT limit:int]").doc("Counts what SINTER returns."),
    ])
}

#[inline]
fn read<'a>(key: Key<'_>, db: &'a mut View<'_>) -> Outcome<Set<'a>> {
    Ok(Set::or_empty(db.read(key, Kind::Set)?))
}

/// Returns how many were new.
#[inline]
fn add(ctx: &mut Context<'_>, key: Key<'_>, members: &[&[u8]]) -> Outcome<usize> {
    let (entry, mut added) = (ctx.db.write_or_create(key, Kind::Set)?, 0);
    for member in members {
        added += usize::from(set::insert(entry, member, ctx.config));
    }
    if added > 0 {
        ctx.db.changed(key, Event::set("sadd"));
        ctx.db.count_items(added);
    }
    Ok(added)
}

/// Removes members from the first key, and returns how many were there.
#[inline]
fn remove(ctx: &mut Context<'_>, members: &[&[u8]], event: &'static str) -> Outcome<usize> {
    let (key, mut removed) = (ctx.key(1), 0);
    if let Some(entry) = ctx.db.write(key, Kind::Set)? {
        for member in members {
            removed += usize::from(set::remove(entry, member));
        }
        let left = Set::of(entry).len();
        if removed > 0 {
            ctx.db.shrank(key, Event::set(event), left);
            ctx.db.count_items(removed);
        }
    }
    Ok(removed)
}

fn sadd(ctx: &mut Context<'_>) -> Outcome {
    add(ctx, ctx.key(1), ctx.args.from(2)).map(|added| ctx.reply.count(added))
}

fn srem(ctx: &mut Context<'_>) -> Outcome {
    remove(ctx, ctx.args.from(2), "srem").map(|removed| ctx.reply.count(removed))
}

fn smove(ctx: &mut Context<'_>) -> Outcome {
    let (source, target, member) = (ctx.key(1), ctx.key(2), ctx.args[3]);
    let Some(entry) = ctx.db.write(source, Kind::Set)? else {
        ctx.reply.integer(0);
        return Ok(());
    };
    let is_member = Set::of(entry).contains(member);
    ctx.db.write(target, Kind::Set)?;
    if is_member && source.bytes != target.bytes {
        remove(ctx, &[member], "srem")?;
        add(ctx, target, &[member])?;
    }
    ctx.reply.integer(is_member.into());
    Ok(())
}

fn pool<'a>(set: &Set<'a>) -> Pool<impl Iterator<Item = Word<'a>>, impl Fn() -> Option<Word<'a>>> {
    Pool {
        len: set.len(),
        all: set.iter(),
        one: (!matches!(set, Set::Packed(_))).then_some(|| set.random()),
    }
}

fn spop(ctx: &mut Context<'_>) -> Outcome {
    let count = match ctx.args.from(2) {
        [] => None,
        [count] => Some(parse::count(count, 0, parse::NOT_POSITIVE)?),
        _ => return Err(Error::SYNTAX),
    };
    let entry = ctx.db.write(ctx.key(1), Kind::Set)?;
    let set = Set::or_empty(entry.as_deref());
    let copy = |member: Word<'_>| Record::new(&[&member]);
    if let Some(count) = count {
        let members: Vec<_> = pool(&set).distinct(count).into_iter().map(copy).collect();
        ctx.reply.set(members.len());
        take(
            ctx,
            &members.iter().map(|member| &**member).collect::<Vec<_>>(),
        )
    } else if let Some(member) = set.random().map(copy) {
        take(ctx, &[&member])
    } else {
        ctx.reply.null();
        Ok(())
    }
}

/// Replies with the members that SPOP has drawn, and removes them.
#[inline]
fn take(ctx: &mut Context<'_>, members: &[&[u8]]) -> Outcome {
    // So that a replay never meets a limit on the size of a request.
    const MOST_IN_ONE_EFFECT: usize = 1024;
    members.iter().for_each(|member| ctx.reply.bulk(member));
    Error::if_overflowing(ctx.reply)?;
    remove(ctx, members, "spop")?;
    // Each effect repeats the key, which must not outweigh the members.
    for members in members.chunks(MOST_IN_ONE_EFFECT.max(ctx.args[1].len())) {
        (ctx.journal).record([b"SREM", ctx.args[1]].iter().chain(members));
    }
    Ok(())
}

fn scard(ctx: &mut Context<'_>) -> Outcome {
    ctx.reply.count(read(ctx.key(1), ctx.db)?.len());
    Ok(())
}

fn sismember(ctx: &mut Context<'_>) -> Outcome {
    let is_member = read(ctx.key(1), ctx.db)?.contains(ctx.args[2]);
    ctx.reply.integer(is_member.into());
    Ok(())
}

fn smismember(ctx: &mut Context<'_>) -> Outcome {
    let (set, members) = (read(ctx.key(1), ctx.db)?, ctx.args.from(2));
    ctx.reply.array(members.len());
    for member in members {
        ctx.reply.integer(set.contains(member).into());
    }
    Ok(())
}

fn smembers(ctx: &mut Context<'_>) -> Outcome {
    let set = read(ctx.key(1), ctx.db)?;
    ctx.reply.set(set.len());
    set.iter().for_each(|member| ctx.reply.bulk(member));
    Ok(())
}

fn srandmember(ctx: &mut Context<'_>) -> Outcome {
    match ctx.args.from(2) {
        [] => {
            ctx.reply.bulk_or_null(read(ctx.key(1), ctx.db)?.random());
            Ok(())
        }
        [count] => {
            let count = draw::parse_count(count)?;
            pool(&read(ctx.key(1), ctx.db)?).reply(ctx.reply, count, Reply::array, Reply::bulk)
        }
        _ => Err(Error::SYNTAX),
    }
}

fn sscan(ctx: &mut Context<'_>) -> Outcome {
    let cursor = parse_cursor(ctx.args[2])?;
    let set = read(ctx.key(1), ctx.db)?;
    let words = option_words(ctx.args, set.len());
    let options = ScanOptions::parse(words, |keyword, _| no_other_option(keyword))?;
    let (cursor, members): (_, Vec<_>) = match set {
        Set::Table(table) => {
            let (cursor, members) = options.scan(table, cursor);
            let members = members.into_iter().map(|member| Word::Borrowed(member));
            (cursor, members.collect())
        }
        _ => (
            0,
            set.iter()
                .filter(|member| options.matches(member))
                .collect(),
        ),
    };
    reply_with_cursor(ctx.reply, cursor);
    ctx.reply.bulks(members);
    Ok(())
}
