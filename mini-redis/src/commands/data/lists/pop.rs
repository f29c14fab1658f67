//! Taking items from the ends of lists, at once or after a wait.

use std::time::Duration;

use smallvec::SmallVec;

use super::{by_end, push_event, reply_with};
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::list::End::{self, Head, Tail};
use crate::store::list::{self, List};
use crate::store::{Event, Key, Kind};

fn parse_end(word: &[u8]) -> Outcome<End> {
    match &*parse::keyword(word) {
        b"LEFT" => Ok(Head),
        b"RIGHT" => Ok(Tail),
        _ => Err(Error::SYNTAX),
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

/// A pop from the first of several lists that exists.
struct FirstOf<'a> {
    keys: &'a [&'a [u8]],
    end: End,
    count: Option<usize>,
}

impl<'a> FirstOf<'a> {
    /// `numkeys key [key ...] LEFT|RIGHT [COUNT count]`
    fn parse(words: &'a [&'a [u8]]) -> Outcome<Self> {
        let (keys, end, count) = parse::multi_pop(words, parse_end)?;
        let count = Some(count);
        Ok(Self { keys, end, count })
    }

    /// Returns whether there was a list; if not, it has not replied.
    fn take(&self, ctx: &mut Context<'_>) -> Outcome<bool> {
        for key in self.keys.iter().map(|name| Key::new(name)) {
            if ctx.db.write(key, Kind::List)?.is_some() {
                ctx.reply.array(2);
                ctx.reply.bulk(key.bytes);
                take(ctx, key, self.end, self.count)?;
                let mut digits = itoa::Buffer::new();
                let count = self.count.map(|count| digits.format(count).as_bytes());
                let command = [by_end(self.end, b"LPOP", b"RPOP"), key.bytes];
                ctx.journal.record(command.into_iter().chain(count));
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn take_or_wait(&self, ctx: &mut Context<'_>, timeout: &[u8]) -> Outcome {
        let timeout = parse::timeout_in_seconds(timeout, ctx.db.now)?;
        match self.take(ctx)? {
            true => {}
            false if ctx.may_block => _ = ctx.block(self.keys, Kind::List, timeout),
            false => ctx.reply.null_array(),
        }
        Ok(())
    }
}

pub fn lmpop(ctx: &mut Context<'_>) -> Outcome {
    if !FirstOf::parse(ctx.args.from(1))?.take(ctx)? {
        ctx.reply.null_array();
    }
    Ok(())
}

pub fn blmpop(ctx: &mut Context<'_>) -> Outcome {
    FirstOf::parse(ctx.args.from(2))?.take_or_wait(ctx, ctx.args[1])
}

pub fn blocking_pop(ctx: &mut Context<'_>, end: End) -> Outcome {
    let (keys, timeout) = ctx.args.from(1).split_at(ctx.args.len() - 2);
    let count = None;
    FirstOf { keys, end, count }.take_or_wait(ctx, timeout[0])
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
    move_now(ctx, parse_end(ctx.args[3])?, parse_end(ctx.args[4])?)
}

pub fn rpoplpush(ctx: &mut Context<'_>) -> Outcome {
    move_now(ctx, Tail, Head)
}

pub fn blmove(ctx: &mut Context<'_>) -> Outcome {
    let (from, to) = (parse_end(ctx.args[3])?, parse_end(ctx.args[4])?);
    let timeout = parse::timeout_in_seconds(ctx.args[5], ctx.db.now)?;
    move_or_wait(ctx, from, to, timeout)
}

pub fn brpoplpush(ctx: &mut Context<'_>) -> Outcome {
    let timeout = parse::timeout_in_seconds(ctx.args[3], ctx.db.now)?;
    move_or_wait(ctx, Tail, Head, timeout)
}
