//! XCLAIM and XAUTOCLAIM: taking over entries that other consumers have left pending.

use std::collections::BTreeMap;

use super::effects::{Effects, Reader};
use super::ids::{self, Ids};
use super::{find, groups, replies};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::{Reply, number};
use crate::store::stream::{Delivery, Id, Progress, StreamEntry};

/// XAUTOCLAIM looks at this many pending entries for each that it may claim.
const ATTEMPTS_PER_CLAIM: usize = 10;
const MOST_AUTO_COUNT: usize = i64::MAX as usize / 16;

/// How an entry is claimed.
struct Terms {
    /// The delivery time to give it.
    at: i64,
    retry_count: Option<u64>,
    just_id: bool,
}

impl Terms {
    /// Replies with the entry, and returns its new delivery. Returns `None` if the reply is full.
    fn claim(
        &self,
        reply: &mut Reply,
        effects: &mut Effects,
        entry: StreamEntry<'_>,
        old: Delivery,
    ) -> Option<Delivery> {
        let has_room = replies::if_room(reply, 1 + effects.dropped.len(), |reply| {
            match self.just_id {
                true => replies::id(reply, entry.id),
                false => replies::entry(reply, entry),
            }
        });
        if !has_room {
            return None;
        }
        let count = match self.retry_count {
            Some(count) => count,
            None if self.just_id => old.count,
            None => old.next_count(),
        };
        let delivery = Delivery { at: self.at, count };
        effects.delivered.push((entry.id, delivery));
        effects.is_active = true;
        effects.keeps_counts = self.just_id;
        Some(delivery)
    }
}

struct ClaimOptions {
    ids: Ids,
    terms: Terms,
    force: bool,
    last_id: Id,
}

impl ClaimOptions {
    fn parse(words: &[&[u8]], now: i64) -> Outcome<Self> {
        let ids: Ids = words.iter().map_while(|id| ids::exact(id).ok()).collect();
        let (mut at, mut retry_count, mut last_id) = (now, None, Id::ZERO);
        let (mut force, mut just_id) = (false, false);
        let mut words = words[ids.len()..].iter();
        while let Some(option) = words.next() {
            let unknown = || Error::quoting("ERR Unrecognized XCLAIM option '", option, "'");
            let mut value = || words.next().ok_or_else(unknown);
            match &*parse::keyword(option) {
                b"FORCE" => force = true,
                b"JUSTID" => just_id = true,
                b"LASTID" => last_id = ids::exact(value()?)?,
                b"TIME" => at = integer(value()?, "TIME option", "XCLAIM")?,
                b"IDLE" => at = now.saturating_sub(integer(value()?, "IDLE option", "XCLAIM")?),
                b"RETRYCOUNT" => {
                    let count = integer(value()?, "RETRYCOUNT option", "XCLAIM")?;
                    retry_count = count.try_into().ok();
                }
                _ => return Err(unknown()),
            }
        }
        let terms = Terms {
            // The client's clock may be ahead of ours, which is no reason to fail.
            at: if (0..=now).contains(&at) { at } else { now },
            retry_count,
            just_id,
        };
        Ok(Self {
            ids,
            terms,
            force,
            last_id,
        })
    }
}

fn integer(word: &[u8], what: &str, command: &str) -> Outcome<i64> {
    number::parse_integer(word)
        .ok_or_else(|| format!("ERR Invalid {what} argument for {command}").into())
}

fn reader<'a>(ctx: &Context<'a>) -> Outcome<Reader<'a>> {
    Ok(Reader {
        key: ctx.key(1),
        group: ctx.args[2],
        consumer: groups::consumer_name(ctx.db, ctx.args[3])?,
    })
}

pub fn xclaim(ctx: &mut Context<'_>) -> Outcome {
    let (reader, now) = (reader(ctx)?, ctx.db.now);
    let (group, entries) = find::group(ctx.db, reader.key, reader.group)?;
    let min_idle = integer(ctx.args[4], "min-idle-time", "XCLAIM")?;
    let options = ClaimOptions::parse(ctx.args.from(5), now)?;

    let mut effects = Effects::default();
    if options.last_id > group.progress.last_delivered {
        effects.progress = Some(Progress {
            last_delivered: options.last_id,
            ..group.progress
        });
    }
    // An id may be given twice, and its second turn sees what the first did.
    let mut claimed = BTreeMap::new();
    let start = ctx.reply.mark();
    for &id in &options.ids {
        let pending = group.pending().get(&id).map(|pending| pending.delivery);
        let Some(entry) = entries.get(id) else {
            effects.dropped.extend(pending.map(|_| id));
            continue;
        };
        let old = match claimed.get(&id).copied().or(pending) {
            Some(old) if old.idle(now) >= min_idle => old,
            None if options.force => Delivery { at: now, count: 1 },
            _ => continue,
        };
        match options.terms.claim(ctx.reply, &mut effects, entry, old) {
            Some(delivery) => claimed.insert(id, delivery),
            None if claimed.is_empty() => return Err(Error::REPLY_TOO_LARGE),
            None => break,
        };
    }
    (ctx.reply).insert_at(start, |reply| reply.array(effects.delivered.len()));
    effects.apply(ctx, reader)
}

pub fn xautoclaim(ctx: &mut Context<'_>) -> Outcome {
    const BAD_COUNT: &str = "ERR COUNT must be > 0";
    let (reader, now) = (reader(ctx)?, ctx.db.now);
    // A miss is counted at once, but a bad argument is reported before it.
    let found = find::group(ctx.db, reader.key, reader.group);
    let min_idle = integer(ctx.args[4], "min-idle-time", "XAUTOCLAIM")?;
    let first = ids::start(ctx.args[5])?;
    let (mut count, mut just_id) = (100, false);
    let mut words = ctx.args.from(6).iter();
    while let Some(option) = words.next() {
        match &*parse::keyword(option) {
            b"COUNT" => count = parse::count(parse::value(&mut words)?, 1, BAD_COUNT)?,
            b"JUSTID" => just_id = true,
            _ => return Err(Error::SYNTAX),
        }
        if count > MOST_AUTO_COUNT {
            return Err(Error::new(BAD_COUNT));
        }
    }
    let terms = Terms {
        at: now,
        retry_count: None,
        just_id,
    };

    let (group, entries) = found?;
    let (mut effects, mut cursor) = (Effects::default(), Id::ZERO);
    let start = ctx.reply.mark();
    for (attempt, (&id, pending)) in group.pending().range(first..).enumerate() {
        let found = effects.delivered.len() + effects.dropped.len();
        if found == count || attempt == count * ATTEMPTS_PER_CLAIM {
            cursor = id;
            break;
        }
        let has_room = match entries.get(id) {
            Some(_) if pending.delivery.idle(now) < min_idle => true,
            Some(entry) => {
                (terms.claim(ctx.reply, &mut effects, entry, pending.delivery)).is_some()
            }
            None => {
                let has_room = replies::if_room(ctx.reply, 2 + effects.dropped.len(), |_| {});
                effects.dropped.extend(has_room.then_some(id));
                has_room
            }
        };
        if !has_room {
            if found == 0 {
                return Err(Error::REPLY_TOO_LARGE);
            }
            cursor = id;
            break;
        }
    }
    ctx.reply.insert_at(start, |reply| {
        reply.array(3);
        replies::id(reply, cursor);
        reply.array(effects.delivered.len());
    });
    replies::array_of(ctx.reply, effects.dropped.iter().copied(), replies::id);
    effects.apply(ctx, reader)
}
