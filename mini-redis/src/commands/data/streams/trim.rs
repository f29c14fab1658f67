//! XTRIM, and the trimming options that XADD shares.

use super::delete::References;
use super::{find, ids};
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::Event;
use crate::store::stream::{Keep, Stream};

pub const TRIMMED: Event = Event::stream("xtrim");

#[derive(Clone, Copy)]
pub struct Trim {
    keep: Keep,
    /// An approximate trim has one. It may stop at the end of a node, and removes no more than this.
    limit: Option<usize>,
    references: References,
}

impl Trim {
    /// Returns how many entries it has removed.
    pub fn apply(self, stream: &mut Stream) -> usize {
        let most = self.limit.unwrap_or(usize::MAX);
        match (self.references, self.limit) {
            (References::Keep, None) => stream.entries.trim(self.keep),
            (References::Keep, Some(limit)) => stream.entries.trim_nodes(self.keep, limit),
            (References::Delete, _) => stream.trim_with_references(self.keep, most),
            (References::Respect, _) => stream.trim_unreferenced(self.keep, most),
        }
    }

    /// The options that repeat a trim which left this length. Whoever replays it may have other
    /// nodes, so they are exact.
    pub fn replay(self, length: &[u8]) -> impl Iterator<Item = &[u8]> {
        let references: Option<&[u8]> = match self.references {
            References::Keep => None,
            References::Delete => Some(b"DELREF"),
            References::Respect => Some(b"ACKED"),
        };
        [b"MAXLEN", length].into_iter().chain(references)
    }
}

#[derive(Default)]
pub struct TrimOptions {
    keep: Option<Keep>,
    is_approximate: bool,
    limit: Option<usize>,
    references: Option<References>,
}

impl TrimOptions {
    /// Takes one option off the front of `words`, if they start with one.
    pub fn take(&mut self, words: &mut &[&[u8]]) -> Outcome<bool> {
        if let [option @ [b'A'..=b'z', ..], rest @ ..] = *words
            && self.references.is_none()
            && let Some(references) = References::of_option(&parse::keyword(option))
        {
            (self.references, *words) = (Some(references), rest);
            return Ok(true);
        }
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
        let trim = |keep, limit| Trim {
            keep,
            limit,
            references: self.references.unwrap_or_default(),
        };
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
                Ok(Some(trim(keep, Some(limit))))
            }
            (keep, _) => Ok(keep.map(|keep| trim(keep, None))),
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
        Some(stream) => (trim.apply(stream), stream.entries.len()),
        None => (0, 0),
    };
    if removed > 0 {
        ctx.db.changed(key, TRIMMED);
        ctx.db.count_items(removed);
        let mut digits = itoa::Buffer::new();
        let options = trim.replay(digits.format(left).as_bytes());
        ctx.journal
            .record([b"XTRIM", key.bytes].into_iter().chain(options));
    }
    ctx.reply.count(removed);
    Ok(())
}
