//! XREADGROUP: a group's new entries, or those that a consumer has already been given.

use std::ops::Bound;

use super::effects::{Effects, Reader};
use super::ids::{self, Ids};
use super::read::ReadOptions;
use super::{find, groups, replies};
use crate::commands::{Context, Error, Outcome};
use crate::resp::Reply;
use crate::store::stream::{Delivery, Entries, Group, Id};
use crate::store::{Key, Kind};

/// What `>` stands for.
const NEW_ENTRIES: Id = Id::MAX;
/// The group's and the consumer's names are looked up, and propagated, once for each stream.
const MOST_REPEATED_BYTES: usize = 64 << 20;

pub fn xreadgroup(ctx: &mut Context<'_>) -> Outcome {
    let options = ReadOptions::parse(ctx, true)?;
    let (group, consumer) =
        (options.reader).ok_or(Error::new("ERR Missing GROUP option for XREADGROUP"))?;
    let consumer = groups::consumer_name(ctx.db, consumer)?;
    let repeats = options.keys.len() - 1;
    if repeats.saturating_mul(group.len() + consumer.len()) > MOST_REPEATED_BYTES {
        return Err(Error::new(
            "ERR The group and consumer names are too long for so many streams",
        ));
    }
    let positions = (options.keys.iter().zip(options.ids))
        .map(|(key, word)| position(ctx, Key::new(key), group, word))
        .collect::<Outcome<Ids>>()?;

    let (start, mut served) = (ctx.reply.mark(), 0);
    for (key, after) in options.keys.iter().zip(positions) {
        let reader = Reader {
            key: Key::new(key),
            group,
            consumer,
        };
        match serve(ctx, reader, after, &options) {
            Ok(has_replied) => served += usize::from(has_replied),
            // What was delivered must be sent. The other streams are left for the next read.
            Err(_) if served > 0 => break,
            Err(error) => return Err(error),
        }
    }
    match options.block {
        _ if served > 0 => ctx.reply.insert_at(start, |reply| reply.nested_map(served)),
        None => ctx.reply.null_array(),
        Some(timeout) => {
            let wait = ctx.block(options.keys, Kind::Stream, timeout);
            wait.wakes_on_any_change = true;
        }
    }
    Ok(())
}

/// Checks one stream's arguments, and returns the id to read after.
fn position(ctx: &mut Context<'_>, key: Key<'_>, group: &[u8], word: &[u8]) -> Outcome<Id> {
    if !find::stream(ctx.db, key)?.is_some_and(|stream| stream.groups.contains_key(group)) {
        let ending = " in XREADGROUP with GROUP option";
        return Err(find::no_key_or_group(key.bytes, group, ending));
    }
    match word {
        b">" => Ok(NEW_ENTRIES),
        [sign @ (b'$' | b'+')] => {
            let sign = char::from(*sign);
            Err(Error::from(format!(
                "ERR The {sign} ID is meaningless in the context of XREADGROUP: you want to read \
                 the history of this consumer by specifying a proper ID, or use the > ID to get \
                 new messages. The {sign} ID would just return an empty result set."
            )))
        }
        _ => ids::exact(word),
    }
}

/// Reads one stream. Returns whether it has a part in the reply.
fn serve(
    ctx: &mut Context<'_>,
    reader: Reader<'_>,
    after: Id,
    options: &ReadOptions<'_>,
) -> Outcome<bool> {
    let now = ctx.db.now;
    let (group, entries) = find::group_mut(ctx.db, reader.key, reader.group)?;
    let last_delivered = group.progress.last_delivered;
    let has_part =
        after != NEW_ENTRIES || entries.last().is_some_and(|last| last.id > last_delivered);
    let mut reading = Reading {
        group,
        entries,
        now,
        effects: Effects::default(),
    };
    if has_part {
        let (start, reply) = (ctx.reply.mark(), &mut *ctx.reply);
        let has_room = replies::if_room(reply, 0, |reply| {
            reply.nested_pair();
            reply.bulk(reader.key.bytes);
        });
        let list = reply.mark();
        let len = match after {
            _ if !has_room => None,
            NEW_ENTRIES => reading.new_entries(reply, options),
            _ => reading.history(reply, reader.consumer, after, options.count),
        };
        let Some(len) = len else {
            reply.rewind(start);
            return Err(Error::REPLY_TOO_LARGE);
        };
        reply.insert_at(list, |reply| reply.array(len));
    }
    let effects = reading.effects;
    effects.apply(ctx, reader)?;
    Ok(has_part)
}

/// Its methods return how many entries they wrote, or `None` if not even the first fitted.
struct Reading<'a> {
    group: &'a Group,
    entries: &'a Entries,
    now: i64,
    effects: Effects,
}

impl Reading<'_> {
    fn new_entries(&mut self, reply: &mut Reply, options: &ReadOptions<'_>) -> Option<usize> {
        let (mut progress, mut len) = (self.group.progress, 0);
        for entry in (self.entries.after(progress.last_delivered)).take(options.count) {
            if !replies::if_room(reply, 0, |reply| replies::entry(reply, entry)) {
                break;
            }
            len += 1;
            progress.advance(entry.id, self.entries);
            if !options.no_ack {
                self.deliver(entry.id, 1);
                self.effects.is_active = true;
            }
        }
        self.effects.progress = Some(progress);
        (len > 0).then_some(len)
    }

    fn history(
        &mut self,
        reply: &mut Reply,
        consumer: &[u8],
        after: Id,
        count: usize,
    ) -> Option<usize> {
        let mut len = 0;
        for (&id, pending) in (self.group.pending_of(consumer, Bound::Excluded(after))).take(count)
        {
            let entry = self.entries.get(id);
            let has_room = replies::if_room(reply, 0, |reply| match entry {
                Some(entry) => replies::entry(reply, entry),
                None => {
                    reply.array(2);
                    replies::id(reply, id);
                    reply.null_array();
                }
            });
            if !has_room {
                return (len > 0).then_some(len);
            }
            len += 1;
            if entry.is_some() {
                self.deliver(id, pending.delivery.next_count());
            }
        }
        Some(len)
    }

    fn deliver(&mut self, id: Id, count: u64) {
        let at = self.now;
        self.effects.delivered.push((id, Delivery { at, count }));
    }
}
