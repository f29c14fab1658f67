//! Taking items from the ends of lists, at once or after a wait.

use std::time::Duration;

use smallvec::SmallVec;

use super::{by_end, push_event, reply_with};
use crate::commands::data::first_of::Pop;
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::list::End::{self, Head, Tail};
use crate::store::list::{self, List};
use crate::store::{Event, Key, Kind};

impl Pop for End {
    const KIND: Kind = Kind::List;

    fn parse(word: &[u8]) -> Outcome<Self> {
        match &*parse::keyword(word) {
            b"LEFT" => Ok(Head),
            b"RIGHT" => Ok(Tail),
            _ => Err(Error::SYNTAX),
        }
    }

    fn command(self) -> &'static [u8] {
        by_end(self, b"LPOP", b"RPOP")
    }

    fn pop(self, ctx: &mut Context<'_>, key: Key<'_>, count: Option<usize>) -> Outcome {
        ctx.reply.array(2);
        ctx.reply.bulk(key.bytes);
        take(ctx, key, self, count).map(drop)
    }
}

fn pop_name(end: End) -> &'static str {
    by_end(end, "lpop", "rpop")
}

/// Replies with one item, or with an array of up to `count`, and removes them. Returns whether the
/// list exists; if not, it has not replied.
#[inline]
fn take(ctx: &mut Context<'_>, key: Key<'_>, end: End, count: Option<usize>) -> Outcome<bool> {
    let Some(entry) = ctx.db.write(key, Kind::List)? else {
        return Ok(false);
    };
    let list = List::of(entry);
    let (len, taken) = (list.len(), count.unwrap_or(1).min(list.len()));
    if count.is_some() {
        ctx.reply.array(taken);
    }
    let reply = |item| reply_with(ctx.reply, item);
    match end {
        _ if taken == 1 => list.peek(end).into_iter().for_each(reply),
        Head => list.iter().take(taken).for_each(reply),
        Tail => list.iter().rev().take(taken).for_each(reply),
    }
    Error::if_overflowing(ctx.reply)?;
    if taken > 0 {
        list::remove_end(entry, end, taken, ctx.config);
        ctx.db.shrank(key, Event::list(pop_name(end)), len - taken);
        ctx.db.count_items(taken);
    }
    Ok(true)
}

pub fn pop(ctx: &mut Context<'_>, end: End) -> Outcome {
    let count = match ctx.args.from(2) {
        [] => None,
        [count] => Some(parse::count(count, 0, parse::NOT_POSITIVE)?),
        _ => return Err(Error::wrong_arity(pop_name(end))),
    };
    match (take(ctx, ctx.key(1), end, count)?, count) {
        (true, _) => {}
        (false, Some(_)) => ctx.reply.null_array(),
        (false, None) => ctx.reply.null(),
    }
    Ok(())
}

/// Moves an item from the first key to the second. Returns whether there was one; if not, it has
/// not replied.
fn move_item(ctx: &mut Context<'_>, from: End, to: End) -> Outcome<bool> {
    let (source, target) = (ctx.key(1), ctx.key(2));
    let entry = ctx.db.write(source, Kind::List)?;
    let list = List::or_empty(entry.as_deref());
    let Some(item) = list.peek(from) else {
        return Ok(false);
    };
    let item = SmallVec::<[u8; 64]>::from_slice(&item.word());
    let left = list.len() - usize::from(source.bytes != target.bytes);
    ctx.db.write(target, Kind::List)?;
    ctx.reply.bulk(&item);
    Error::if_overflowing(ctx.reply)?;

    let entry = ctx.db.write_or_create(source, Kind::List)?;
    list::remove_end(entry, from, 1, ctx.config);
    let entry = ctx.db.write_or_create(target, Kind::List)?;
    list::push(entry, to, &item, ctx.config);
    ctx.db.changed(target, push_event(to));
    ctx.db.shrank(source, Event::list(pop_name(from)), left);
    Ok(true)
}

fn move_now(ctx: &mut Context<'_>, from: End, to: End) -> Outcome {
    if !move_item(ctx, from, to)? {
        ctx.reply.null();
    }
    Ok(())
}

fn move_or_wait(ctx: &mut Context<'_>, from: End, to: End, timeout: Option<Duration>) -> Outcome {
    if move_item(ctx, from, to)? {
        let [from, to] = [from, to].map(|end| by_end(end, "LEFT", "RIGHT").as_bytes());
        (ctx.journal).record([b"LMOVE", ctx.args[1], ctx.args[2], from, to]);
    } else if ctx.may_block {
        ctx.block(&[ctx.args[1]], Kind::List, timeout);
    } else {
        ctx.reply.null();
    }
    Ok(())
}

pub fn lmove(ctx: &mut Context<'_>) -> Outcome {
    move_now(ctx, End::parse(ctx.args[3])?, End::parse(ctx.args[4])?)
}

pub fn rpoplpush(ctx: &mut Context<'_>) -> Outcome {
    move_now(ctx, Tail, Head)
}

pub fn blmove(ctx: &mut Context<'_>) -> Outcome {
    let (from, to) = (End::parse(ctx.args[3])?, End::parse(ctx.args[4])?);
    let timeout = parse::timeout_in_seconds(ctx.args[5], ctx.db.now)?;
    move_or_wait(ctx, from, to, timeout)
}

pub fn brpoplpush(ctx: &mut Context<'_>) -> Outcome {
    let timeout = parse::timeout_in_seconds(ctx.args[3], ctx.db.now)?;
    move_or_wait(ctx, Tail, Head, timeout)
}
