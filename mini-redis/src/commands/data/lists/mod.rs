//! Lists.

mod pop;

use super::first_of;
use crate::commands::description::Categories;
use crate::commands::keys::Keys::{AllButLast, At, Counted};
use crate::commands::keys::{ACCESS, DELETE, INSERT, RO, RW, UPDATE};
use crate::commands::row::{BLOCKING, FAST, GROWS, READONLY, Row, WRITE, data, family};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::Reply;
use crate::store::list::End::{self, Head, Tail};
use crate::store::list::{self, List};
use crate::store::packed::Element;
use crate::store::{Event, Kind};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("list", Categories::LIST, [
        data("lpush", -3, GROWS | FAST, |ctx| push(ctx, Head)).keys(At(1), RW | INSERT)
            .syntax("key element...").doc("Adds items at the head of a list."),
        data("rpush", -3, GROWS | FAST, |ctx| push(ctx, Tail)).keys(At(1), RW | INSERT)
            .syntax("key element...").doc("Adds items at the tail of a list."),
        data("lpushx", -3, GROWS | FAST, |ctx| push_if_exists(ctx, Head)).keys(At(1), RW | INSERT)
            .syntax("key element...").doc("Adds items at the head of a list that exists."),
        data("rpushx", -3, GROWS | FAST, |ctx| push_if_exists(ctx, Tail)).keys(At(1), RW | INSERT)
            .syntax("key element...").doc("Adds items at the tail of a list that exists."),
        data("llen", 2, READONLY | FAST, llen).keys(At(1), RO).syntax("key").doc("Tells a list's length."),
        data("lindex", 3, READONLY, lindex).keys(At(1), RO | ACCESS).syntax("key index:int").doc("Returns the item at an index."),
        data("lrange", 4, READONLY, lrange).keys(At(1), RO | ACCESS)
            .syntax("key start:int stop:int").doc("Returns the items between two indexes."),
        data("lpos", -3, READONLY, lpos).keys(At(1), RO | ACCESS)
            .syntax("key element [RANK rank:int] [COUNT num-matches:int] [MAXLEN len:int]")
            .doc("Tells at which indexes an item is."),
        data("lset", 4, GROWS, lset).keys(At(1), RW | UPDATE)
            .syntax("key index:int element").doc("Overwrites the item at an index."),
        data("linsert", 5, GROWS, linsert).keys(At(1), RW | INSERT)
            .syntax("key (BEFORE | AFTER) pivot element").doc("Adds an item next to another."),
        data("lrem", 4, WRITE, lrem).keys(At(1), RW | DELETE)
            .syntax("key count:int element").doc("Removes items that equal a given one."),
        data("ltrim", 4, WRITE, ltrim).keys(At(1), RW | DELETE)
            .syntax("key start:int stop:int").doc("Keeps only the items between two indexes."),
        data("lpop", -2, WRITE | FAST, |ctx| pop::pop(ctx, Head)).keys(At(1), RW | ACCESS | DELETE)
            .syntax("key [count:int]").doc("Takes items from the head of a list."),
        data("rpop", -2, WRITE | FAST, |ctx| pop::pop(ctx, Tail)).keys(At(1), RW | ACCESS | DELETE)
            .syntax("key [count:int]").doc("Takes items from the tail of a list."),
        data("lmpop", -4, WRITE, first_of::mpop::<End>).keys(Counted(1), RW | ACCESS | DELETE)
            .syntax("numkeys:int key... (LEFT | RIGHT) [COUNT count:int]").doc("Takes items from the first list that has any."),
        data("lmove", 5, GROWS, pop::lmove).keys(At(1), RW | ACCESS | DELETE).keys(At(2), RW | INSERT)
            .syntax("source:key destination:key (LEFT | RIGHT) (LEFT | RIGHT)").doc("Moves an item from one list to another."),
        data("rpoplpush", 3, GROWS, pop::rpoplpush).keys(At(1), RW | ACCESS | DELETE).keys(At(2), RW | INSERT)
            .syntax("source:key destination:key").doc("Moves an item from one list's tail to another's head."),
        data("blpop", -3, WRITE | BLOCKING, |ctx| first_of::blocking_pop(ctx, Head)).keys(AllButLast(1), RW | ACCESS | DELETE)
            .syntax("key... timeout:float").doc("Takes the head of one of several lists, waiting if need be."),
        data("brpop", -3, WRITE | BLOCKING, |ctx| first_of::blocking_pop(ctx, Tail)).keys(AllButLast(1), RW | ACCESS | DELETE)
            .syntax("key... timeout:float").doc("Takes the tail of one of several lists, waiting if need be."),
        data("blmpop", -5, WRITE | BLOCKING, first_of::blocking_mpop::<End>).keys(Counted(2), RW | ACCESS | DELETE)
            .syntax("timeout:float numkeys:int key... (LEFT | RIGHT) [COUNT count:int]").doc("LMPOP, waiting if need be."),
        data("blmove", 6, GROWS | BLOCKING, pop::blmove).keys(At(1), RW | ACCESS | DELETE).keys(At(2), RW | INSERT)
            .syntax("source:key destination:key (LEFT | RIGHT) (LEFT | RIGHT) timeout:float").doc("LMOVE, waiting if need be."),
        data("brpoplpush", 4, GROWS | BLOCKING, pop::brpoplpush).keys(At(1), RW | ACCESS | DELETE).keys(At(2), RW | INSERT)
            .syntax("source:key destination:key timeout:float").doc("RPOPLPUSH, waiting if need be."),
    ])
}

/// Whichever of the two belongs to this end.
fn by_end<T>(end: End, head: T, tail: T) -> T {
    if end == Head { head } else { tail }
}

fn push_event(end: End) -> Event {
    Event::list(by_end(end, "lpush", "rpush"))
}

/// A negative index counts from the tail.
fn resolve_index(index: i64, len: usize) -> Option<usize> {
    let index = if index < 0 { index + len as i64 } else { index };
    usize::try_from(index).ok().filter(|&index| index < len)
}

#[inline(always)]
fn reply_with(reply: &mut Reply, item: Element<'_>) {
    match item {
        Element::Bytes(bytes) => reply.bulk(bytes),
        Element::Integer(value) => reply.bulk_integer(value),
    }
}

fn push(ctx: &mut Context<'_>, end: End) -> Outcome {
    let key = ctx.key(1);
    let entry = ctx.db.write_or_create(key, Kind::List)?;
    for item in ctx.args.from(2) {
        list::push(entry, end, item, ctx.config);
    }
    ctx.reply.count(List::of(entry).len());
    ctx.db.changed(key, push_event(end));
    ctx.db.count_items(ctx.args.len() - 2);
    Ok(())
}

fn push_if_exists(ctx: &mut Context<'_>, end: End) -> Outcome {
    if ctx.db.write(ctx.key(1), Kind::List)?.is_some() {
        return push(ctx, end);
    }
    ctx.reply.integer(0);
    Ok(())
}

fn llen(ctx: &mut Context<'_>) -> Outcome {
    let list = List::or_empty(ctx.db.read(ctx.key(1), Kind::List)?);
    ctx.reply.count(list.len());
    Ok(())
}

fn lindex(ctx: &mut Context<'_>) -> Outcome {
    let Some(list) = ctx.db.read(ctx.key(1), Kind::List)?.map(List::of) else {
        ctx.reply.null();
        return Ok(());
    };
    let index = resolve_index(parse::integer(ctx.args[2])?, list.len());
    let item = index.and_then(|index| list.runs_from(index).flatten().next());
    ctx.reply.bulk_or_null(item.map(Element::word));
    Ok(())
}

fn lrange(ctx: &mut Context<'_>) -> Outcome {
    let (first, last) = (parse::integer(ctx.args[2])?, parse::integer(ctx.args[3])?);
    let list = List::or_empty(ctx.db.read(ctx.key(1), Kind::List)?);
    let range = parse::index_range(first, last, list.len());
    ctx.reply.array(range.len());
    let (mut runs, mut wanted) = (list.runs_from(range.start), range.len());
    while wanted > 0
        && let Some(run) = runs.next()
    {
        let count = wanted.min(run.len());
        for item in run.take(count) {
            reply_with(ctx.reply, item);
        }
        wanted -= count;
    }
    Ok(())
}

fn lpos(ctx: &mut Context<'_>) -> Outcome {
    const ZERO_RANK: Error = Error::new(
        "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... \
         or use negative to start from the end of the list",
    );
    let (mut rank, mut count, mut most_read) = (1, None, 0);
    let mut words = ctx.args.from(3).iter();
    while let Some(word) = words.next() {
        let value = parse::value(&mut words)?;
        match &*parse::keyword(word) {
            b"RANK" => match parse::integer_in(value, -i64::MAX..=i64::MAX)? {
                0 => return Err(ZERO_RANK),
                given => rank = given,
            },
            b"COUNT" => count = Some(parse::count(value, 0, "ERR COUNT can't be negative")?),
            b"MAXLEN" => most_read = parse::count(value, 0, "ERR MAXLEN can't be negative")?,
            _ => return Err(Error::SYNTAX),
        }
    }

    let list = List::or_empty(ctx.db.read(ctx.key(1), Kind::List)?);
    let (wanted, len) = (Element::new(ctx.args[2]), list.len());
    let (mut forwards, mut backwards) = (
        (0..len).zip(list.iter()),
        (0..len).rev().zip(list.iter().rev()),
    );
    let items: &mut dyn Iterator<Item = _> = if rank > 0 {
        &mut forwards
    } else {
        &mut backwards
    };
    let mut indexes = (items.take(parse::unlimited_if_zero(most_read)))
        .filter_map(|(index, item)| (item == wanted).then_some(index))
        .skip(rank.unsigned_abs() as usize - 1);
    if let Some(count) = count {
        let indexes: Vec<_> = indexes.take(parse::unlimited_if_zero(count)).collect();
        ctx.reply.array(indexes.len());
        indexes.into_iter().for_each(|index| ctx.reply.count(index));
    } else if let Some(index) = indexes.next() {
        ctx.reply.count(index);
    } else {
        ctx.reply.null();
    }
    Ok(())
}

fn lset(ctx: &mut Context<'_>) -> Outcome {
    let key = ctx.key(1);
    let entry = ctx.db.write(key, Kind::List)?.ok_or(Error::NO_SUCH_KEY)?;
    let index = resolve_index(parse::integer(ctx.args[2])?, List::of(entry).len());
    let index = index.ok_or(Error::new("ERR index out of range"))?;
    list::replace(entry, index, ctx.args[3], ctx.config);
    ctx.db.changed(key, Event::list("lset"));
    ctx.reply.ok();
    Ok(())
}

fn linsert(ctx: &mut Context<'_>) -> Outcome {
    let offset = match &*parse::keyword(ctx.args[2]) {
        b"BEFORE" => 0,
        b"AFTER" => 1,
        _ => return Err(Error::SYNTAX),
    };
    let (key, pivot) = (ctx.key(1), Element::new(ctx.args[3]));
    let Some(entry) = ctx.db.write(key, Kind::List)? else {
        ctx.reply.integer(0);
        return Ok(());
    };
    let Some(index) = List::of(entry).iter().position(|item| item == pivot) else {
        ctx.reply.integer(-1);
        return Ok(());
    };
    list::insert(entry, index + offset, ctx.args[4], ctx.config);
    ctx.reply.count(List::of(entry).len());
    ctx.db.changed(key, Event::list("linsert"));
    Ok(())
}

fn lrem(ctx: &mut Context<'_>) -> Outcome {
    let count = parse::integer_in(ctx.args[2], -i64::MAX..=i64::MAX)?;
    let from = if count < 0 { Tail } else { Head };
    let most = parse::unlimited_if_zero(count.unsigned_abs() as usize);
    let (key, mut removed) = (ctx.key(1), 0);
    if let Some(entry) = ctx.db.write(key, Kind::List)? {
        removed = list::remove_equal(entry, from, ctx.args[3], most, ctx.config);
        let left = List::of(entry).len();
        if removed > 0 {
            ctx.db.shrank(key, Event::list("lrem"), left);
            ctx.db.count_items(removed);
        }
    }
    ctx.reply.count(removed);
    Ok(())
}

fn ltrim(ctx: &mut Context<'_>) -> Outcome {
    let (first, last) = (parse::integer(ctx.args[2])?, parse::integer(ctx.args[3])?);
    let key = ctx.key(1);
    if let Some(entry) = ctx.db.write(key, Kind::List)? {
        let len = List::of(entry).len();
        let kept = parse::index_range(first, last, len);
        list::remove_end(entry, Tail, len - kept.end, ctx.config);
        list::remove_end(entry, Head, kept.start, ctx.config);
        // Redis tells watchers and subscribers even if nothing was cut off.
        ctx.db.shrank(key, Event::list("ltrim"), kept.len());
        ctx.db.count_items(len - kept.len());
    }
    ctx.reply.ok();
    Ok(())
}
