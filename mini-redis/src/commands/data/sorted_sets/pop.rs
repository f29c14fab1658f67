//! Taking members from the ends of sorted sets, at once or after a wait.

use super::{reply_with_item, reply_with_items};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::Reply;
use crate::store::sorted_set::{self, Items, SortedSet};
use crate::store::{Event, Key, Kind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Lowest,
    Highest,
}

impl End {
    fn parse(word: &[u8]) -> Outcome<Self> {
        match &*parse::keyword(word) {
            b"MIN" => Ok(Self::Lowest),
            b"MAX" => Ok(Self::Highest),
            _ => Err(Error::SYNTAX),
        }
    }

    /// The command that pops from it, and that command's event.
    fn names(self) -> (&'static [u8], Event) {
        match self {
            Self::Lowest => (b"ZPOPMIN", Event::sorted_set("zpopmin")),
            Self::Highest => (b"ZPOPMAX", Event::sorted_set("zpopmax")),
        }
    }
}

/// Replies with up to `count` members, and removes them. Returns whether the set exists; if not, it
/// has not replied.
#[inline]
fn take(
    ctx: &mut Context<'_>,
    key: Key<'_>,
    (end, count): (End, usize),
    write: impl FnOnce(&mut Reply, Items<'_>),
) -> Outcome<bool> {
    let Some(entry) = ctx.db.write(key, Kind::SortedSet)? else {
        return Ok(false);
    };
    let set = SortedSet::of(entry);
    let (len, count) = (set.len(), count.min(set.len()));
    let ranks = match end {
        End::Lowest => 0..count,
        End::Highest => len - count..len,
    };
    write(ctx.reply, set.range(ranks.clone(), end == End::Highest));
    Error::if_overflowing(ctx.reply)?;
    if count > 0 {
        sorted_set::remove_ranks(entry, ranks);
        ctx.db.shrank(key, end.names().1, len - count);
    }
    Ok(true)
}

pub fn zpop(ctx: &mut Context<'_>, end: End) -> Outcome {
    let key = ctx.key(1);
    let exists = match ctx.args.from(2) {
        [] => take(ctx, key, (end, 1), |reply, items| {
            reply.array(2);
            items.for_each(|item| reply_with_item(reply, item));
        }),
        [count] => {
            let count = parse::count(count, 0, parse::NOT_POSITIVE)?;
            take(ctx, key, (end, count), |reply, items| {
                reply_with_items(reply, items, true);
            })
        }
        _ => Err(Error::SYNTAX),
    }?;
    if !exists {
        ctx.reply.array(0);
    }
    Ok(())
}

/// A pop from the first of several sorted sets that exists.
struct FirstOf<'a> {
    keys: &'a [&'a [u8]],
    end: End,
    /// With none, the reply is one flat array.
    count: Option<usize>,
}

impl<'a> FirstOf<'a> {
    fn parse(words: &'a [&'a [u8]]) -> Outcome<Self> {
        let (keys, end, count) = parse::multi_pop(words, End::parse)?;
        let count = Some(count);
        Ok(Self { keys, end, count })
    }

    fn write(&self, reply: &mut Reply, key: &[u8], items: Items<'_>) {
        let is_nested = self.count.is_some();
        reply.array(if is_nested { 2 } else { 3 });
        reply.bulk(key);
        if is_nested {
            reply.array(items.len());
        }
        for item in items {
            if is_nested {
                reply.array(2);
            }
            reply_with_item(reply, item);
        }
    }

    /// With no timeout at all, it does not wait.
    fn run(&self, ctx: &mut Context<'_>, timeout: Option<&[u8]>) -> Outcome {
        let timeout = timeout.map(|word| parse::timeout_in_seconds(word, ctx.db.now));
        let timeout = timeout.transpose()?;
        for &name in self.keys {
            let wanted = (self.end, self.count.unwrap_or(1));
            let write = |reply: &mut Reply, items: Items<'_>| self.write(reply, name, items);
            if take(ctx, Key::new(name), wanted, write)? {
                let mut digits = itoa::Buffer::new();
                let count = self.count.map(|count| digits.format(count).as_bytes());
                (ctx.journal).record([self.end.names().0, name].into_iter().chain(count));
                return Ok(());
            }
        }
        match timeout {
            Some(timeout) if ctx.may_block => _ = ctx.block(self.keys, Kind::SortedSet, timeout),
            _ => ctx.reply.null_array(),
        }
        Ok(())
    }
}

pub fn zmpop(ctx: &mut Context<'_>) -> Outcome {
    FirstOf::parse(ctx.args.from(1))?.run(ctx, None)
}

pub fn bzmpop(ctx: &mut Context<'_>) -> Outcome {
    FirstOf::parse(ctx.args.from(2))?.run(ctx, Some(ctx.args[1]))
}

pub fn bzpop(ctx: &mut Context<'_>, end: End) -> Outcome {
    let (keys, timeout) = ctx.args.from(1).split_at(ctx.args.len() - 2);
    let count = None;
    FirstOf { keys, end, count }.run(ctx, Some(timeout[0]))
}
