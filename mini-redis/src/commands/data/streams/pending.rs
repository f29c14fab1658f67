//! XACK and XPENDING.

use std::ops::Bound;

use super::{find, ids, replies};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::Reply;
use crate::store::stream::{Group, Id, Pending};

pub fn xack(ctx: &mut Context<'_>) -> Outcome {
    let (key, name) = (ctx.key(1), ctx.args[2]);
    let mut acknowledged = 0;
    if find::stream(ctx.db, key)?.is_some_and(|stream| stream.groups.contains_key(name)) {
        let (group, _) = find::group_mut(ctx.db, key, name)?;
        for id in ids::all_exact(ctx.args.from(3))? {
            acknowledged += usize::from(group.acknowledge(id));
        }
    }
    if acknowledged > 0 {
        ctx.db.count_write();
        ctx.journal.record(ctx.args.iter());
    }
    ctx.reply.count(acknowledged);
    Ok(())
}

struct Listing<'a> {
    min_idle: i64,
    count: usize,
    start: Id,
    end: Id,
    consumer: Option<&'a [u8]>,
}

impl<'a> Listing<'a> {
    fn parse(words: &[&'a [u8]]) -> Outcome<Self> {
        let (min_idle, words) = match words {
            _ if !(3..=6).contains(&words.len()) => return Err(Error::SYNTAX),
            [option, value, rest @ ..] if option.eq_ignore_ascii_case(b"IDLE") => {
                (parse::integer(value)?, rest)
            }
            _ => (0, words),
        };
        let [start, end, count, rest @ ..] = words else {
            return Err(Error::SYNTAX);
        };
        Ok(Self {
            min_idle,
            count: parse::integer(count)?.max(0) as usize,
            start: ids::start(start)?,
            end: ids::end(end)?,
            consumer: rest.first().copied(),
        })
    }

    fn write<'g>(
        &self,
        reply: &mut Reply,
        from_start: impl Iterator<Item = (&'g Id, &'g Pending)>,
        now: i64,
    ) {
        let listed = (from_start.take_while(|(id, _)| **id <= self.end))
            .filter(|(_, pending)| pending.delivery.idle(now) >= self.min_idle)
            .take(self.count);
        replies::array_of(reply, listed, |reply, (&id, pending)| {
            reply.array(4);
            replies::id(reply, id);
            reply.bulk(&pending.consumer);
            reply.integer(pending.delivery.idle(now));
            reply.integer(pending.delivery.count as i64);
        });
    }
}

pub fn xpending(ctx: &mut Context<'_>) -> Outcome {
    let (key, now) = (ctx.key(1), ctx.db.now);
    let listing = match ctx.args.from(3) {
        [] => None,
        words => Some(Listing::parse(words)?),
    };
    let (group, _) = find::group(ctx.db, key, ctx.args[2])?;
    let Some(listing) = listing else {
        summary(ctx.reply, group);
        return Ok(());
    };
    match listing.consumer {
        Some(name) => {
            let from_start = group.pending_of(name, Bound::Included(listing.start));
            listing.write(ctx.reply, from_start, now);
        }
        None => listing.write(ctx.reply, group.pending().range(listing.start..), now),
    }
    Ok(())
}

fn summary(reply: &mut Reply, group: &Group) {
    let pending = group.pending();
    reply.array(4);
    reply.count(pending.len());
    for end in [pending.first_key_value(), pending.last_key_value()] {
        match end {
            Some((&id, _)) => replies::id(reply, id),
            None => reply.null(),
        }
    }
    if pending.is_empty() {
        return reply.null_array();
    }
    let busy = (group.consumers()).filter(|consumer| !consumer.pending().is_empty());
    replies::array_of(reply, busy, |reply, consumer| {
        reply.array(2);
        reply.bulk(consumer.name());
        reply.bulk_integer(consumer.pending().len());
    });
}
