//! XREAD, and the options that XREADGROUP shares.

use std::time::Duration;

use smallvec::SmallVec;

use super::{find, ids, replies};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::{OwnedArgs, number};
use crate::store::stream::Id;
use crate::store::{Key, Kind};

pub struct ReadOptions<'a> {
    pub keys: &'a [&'a [u8]],
    pub ids: &'a [&'a [u8]],
    pub count: usize,
    /// Whether to wait, and for how long if not for ever.
    pub block: Option<Option<Duration>>,
    /// A group and a consumer.
    pub reader: Option<(&'a [u8], &'a [u8])>,
    pub no_ack: bool,
}

impl<'a> ReadOptions<'a> {
    pub fn parse(ctx: &Context<'a>, is_for_group: bool) -> Outcome<Self> {
        let (mut count, mut block, mut reader, mut no_ack) = (0, None, None, false);
        let mut words = ctx.args.from(1);
        let streams = loop {
            let (option, rest) = words.split_first().ok_or(Error::SYNTAX)?;
            words = match (&*parse::keyword(option), rest) {
                (b"STREAMS", [_, ..]) => break rest,
                (b"COUNT", [value, rest @ ..]) => {
                    count = parse::integer(value)?;
                    rest
                }
                (b"BLOCK", [value, rest @ ..]) => {
                    let milliseconds = number::parse_integer(value)
                        .ok_or(Error::new("ERR timeout is not an integer or out of range"))?;
                    block = Some(parse::timeout_in_milliseconds(milliseconds, ctx.db.now)?);
                    rest
                }
                (option @ b"GROUP", [_, _, ..]) | (option @ b"NOACK", _) if !is_for_group => {
                    let after =
                        " option is only supported by XREADGROUP. You called XREAD instead.";
                    return Err(Error::quoting("ERR The ", option, after));
                }
                (b"GROUP", [group, consumer, rest @ ..]) => {
                    reader = Some((*group, *consumer));
                    rest
                }
                (b"NOACK", _) => {
                    no_ack = true;
                    rest
                }
                _ => return Err(Error::SYNTAX),
            };
        };
        let (keys, ids) = streams.split_at(streams.len() / 2);
        if keys.len() != ids.len() {
            return Err(Error::new(if is_for_group {
                "ERR Unbalanced 'xreadgroup' list of streams: for each stream key an ID or '>' must be specified."
            } else {
                "ERR Unbalanced 'xread' list of streams: for each stream key an ID, '+', or '$' must be specified."
            }));
        }
        Ok(Self {
            keys,
            ids,
            count: if count > 0 {
                count as usize
            } else {
                usize::MAX
            },
            block: block.filter(|_| ctx.may_block),
            reader,
            no_ack,
        })
    }
}

pub fn xread(ctx: &mut Context<'_>) -> Outcome {
    let options = ReadOptions::parse(ctx, false)?;
    let mut positions = SmallVec::<[(Key<'_>, Id); 4]>::new();
    for (&key, &word) in options.keys.iter().zip(options.ids) {
        let key = Key::new(key);
        let entries = find::stream(ctx.db, key)?.map(|stream| &stream.entries);
        let after = match word {
            b"$" => entries.map(|entries| entries.counters().last_id),
            b"+" => entries.and_then(|entries| entries.last()?.id.previous()),
            b">" => {
                return Err(Error::new(
                    "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.",
                ));
            }
            _ => Some(ids::exact(word)?),
        };
        positions.push((key, after.unwrap_or(Id::ZERO)));
    }

    let (start, mut served) = (ctx.reply.mark(), 0);
    for &(key, after) in &positions {
        let Some(stream) = find::stream(ctx.db, key)? else {
            continue;
        };
        let mut entries = stream.entries.after(after).take(options.count).peekable();
        if entries.peek().is_some() && !ctx.reply.is_overflowing() {
            ctx.reply.nested_pair();
            ctx.reply.bulk(key.bytes);
            replies::entries(ctx.reply, entries);
            served += 1;
        }
    }
    match options.block {
        _ if served > 0 => ctx.reply.insert_at(start, |reply| reply.nested_map(served)),
        None => ctx.reply.null_array(),
        Some(timeout) => {
            // `$` means the last id as of now, and not as of the retry.
            let before_ids = &ctx.args[..ctx.args.len() - options.ids.len()];
            let mut retry: OwnedArgs = before_ids.iter().collect();
            for (&word, (_, after)) in options.ids.iter().zip(positions) {
                match word {
                    b"$" => retry.push(after.text().as_bytes()),
                    _ => retry.push(word),
                }
            }
            ctx.block(options.keys, Kind::Stream, timeout).retry = retry;
        }
    }
    Ok(())
}
