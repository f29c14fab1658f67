//! XDEL, XTRIM, and the trimming options that XADD shares.

use super::{find, ids};
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::Event;
use crate::store::stream::{Entries, Keep};

pub const TRIMMED: Event = Event::stream("xtrim");

#[derive(Clone, Copy)]
pub enum Trim {
    Exact(Keep),
    /// Whole nodes only, and at most this many entries.
    Approximate(Keep, usize),
}

impl Trim {
    pub fn apply(self, entries: &mut Entries) -> usize {
        match self {
            Self::Exact(keep) => entries.trim(keep),
            Self::Approximate(keep, limit) => entries.trim_nodes(keep, limit),
        }
    }
}

#[derive(Default)]
pub struct TrimOptions {
    keep: Option<Keep>,
    is_approximate: bool,
    limit: Option<usize>,
}

impl TrimOptions {
    /// Takes one option off the front of `words`, if they start with one.
    pub fn take(&mut self, words: &mut &[&[u8]]) -> Outcome<bool> {
        let [option, value, rest @ ..] = *words else {
            return Ok(false);
        };
        *words = match &*parse::keyword(option) {
            b"LIMIT" => {
                self.limit = Some(non_negative(value, "ERR The LIMIT argument must be >= 0.")?);
                rest
            }
            b"MAXLEN" | b"MINID" if self.keep.is_some() => {
                return Err(Error::new(
                    "ERR syntax error, MAXLEN and MINID options at the same time are not compatible",
                ));
            }
            option @ (b"MAXLEN" | b"MINID") => {
                self.is_approximate = *value == b"~";
                let (threshold, rest) = match (*value, rest) {
                    (b"~" | b"=", [threshold, rest @ ..]) => (threshold, rest),
                    _ => (value, rest),
                };
                let negative = "ERR The MAXLEN argument must be >= 0.";
                self.keep = Some(match option {
                    b"MAXLEN" => Keep::Newest(non_negative(threshold, negative)?),
                    _ => Keep::From(ids::exact(threshold)?),
                });
                rest
            }
            _ => return Ok(false),
        };
        Ok(true)
    }

    #[inline]
    pub fn finish(self, ctx: &Context<'_>) -> Outcome<Option<Trim>> {
        match (self.keep, self.limit) {
            (None, Some(1..)) => Err(Error::new(
                "ERR syntax error, LIMIT cannot be used without specifying a trimming strategy",
            )),
            // Redis propagates an approximate trim as an exact one, and leaves the LIMIT in.
            (_, Some(_)) if !self.is_approximate && !ctx.db.is_replaying => Err(Error::new(
                "ERR syntax error, LIMIT cannot be used without the special ~ option",
            )),
            (Some(keep), limit) if self.is_approximate => {
                let limit = match (limit, ctx.config.stream_node_max_entries) {
                    (Some(0), _) => usize::MAX,
                    (Some(limit), _) => limit,
                    (None, 0) => 10_000,
                    (None, per_node) => 100 * per_node.min(10_000),
                };
                Ok(Some(Trim::Approximate(keep, limit)))
            }
            (keep, _) => Ok(keep.map(Trim::Exact)),
        }
    }
}

fn non_negative(word: &[u8], error: &'static str) -> Outcome<usize> {
    usize::try_from(parse::integer(word)?).map_err(|_| Error::new(error))
}

pub fn xtrim(ctx: &mut Context<'_>) -> Outcome {
    const NO_STRATEGY: Error =
        Error::new("ERR syntax error, XTRIM must be called with a trimming strategy");
    let (mut options, mut words) = (TrimOptions::default(), ctx.args.from(2));
    while !words.is_empty() {
        if !options.take(&mut words)? {
            return Err(Error::SYNTAX);
        }
    }
    if options.keep.is_none() && options.limit == Some(0) {
        return Err(NO_STRATEGY);
    }
    let (trim, key) = (options.finish(ctx)?.ok_or(NO_STRATEGY)?, ctx.key(1));
    let (removed, left) = match find::stream_mut(ctx.db, key)? {
        Some(stream) => (trim.apply(&mut stream.entries), stream.entries.len()),
        None => (0, 0),
    };
    if removed > 0 {
        ctx.db.changed(key, TRIMMED);
        // Whoever replays it may have other nodes, so it is told the length that came of it.
        let mut digits = itoa::Buffer::new();
        let left = digits.format(left).as_bytes();
        (ctx.journal).record([b"XTRIM", key.bytes, b"MAXLEN", left]);
    }
    ctx.reply.count(removed);
    Ok(())
}

pub fn xdel(ctx: &mut Context<'_>) -> Outcome {
    let key = ctx.key(1);
    let mut removed = 0;
    if let Some(stream) = find::stream_mut(ctx.db, key)? {
        for id in ids::all_exact(ctx.args.from(2))? {
            removed += usize::from(stream.entries.remove(id));
        }
    }
    if removed > 0 {
        ctx.db.changed(key, Event::stream("xdel"));
    }
    ctx.reply.count(removed);
    Ok(())
}
