//! Taking members from the ends of sorted sets, at once or after a wait.

use super::{reply_with_item, reply_with_items};
use crate::commands::data::first_of::Pop;
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::Reply;
use crate::store::sorted_set::{self, Items, SortedSet};
use crate::store::{Event, Key, Kind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Lowest,
    Highest,
}

impl Pop for End {
    const KIND: Kind = Kind::SortedSet;

    fn parse(word: &[u8]) -> Outcome<Self> {
        match &*parse::keyword(word) {
            b"MIN" => Ok(Self::Lowest),
            b"MAX" => Ok(Self::Highest),
            _ => Err(Error::SYNTAX),
        }
    }

    fn command(self) -> &'static [u8] {
        match self {
            Self::Lowest => b"ZPOPMIN",
            Self::Highest => b"ZPOPMAX",
        }
    }

    /// With no count, the reply is one flat array.
    fn pop(self, ctx: &mut Context<'_>, key: Key<'_>, count: Option<usize>) -> Outcome {
        let is_nested = count.is_some();
        let write = |reply: &mut Reply, items: Items<'_>| {
            reply.array(if is_nested { 2 } else { 3 });
            reply.bulk(key.bytes);
            if is_nested {
                reply.array(items.len());
            }
            for item in items {
                if is_nested {
                    reply.array(2);
                }
                reply_with_item(reply, item);
            }
        };
        take(ctx, key, (self, count.unwrap_or(1)), write).map(drop)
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
    let (ranks, event) = match end {
        End::Lowest => (0..count, "zpopmin"),
        End::Highest => (len - count..len, "zpopmax"),
    };
    write(ctx.reply, set.range(ranks.clone(), end == End::Highest));
    Error::if_overflowing(ctx.reply)?;
    if count > 0 {
        sorted_set::remove_ranks(entry, ranks);
        ctx.db.shrank(key, Event::sorted_set(event), len - count);
        ctx.db.count_items(count);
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
