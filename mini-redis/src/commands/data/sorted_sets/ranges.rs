//! Ranges by rank, score or name. Each becomes a range of ranks, to return, count, store or remove.

use std::ops::Range;

use super::{read, reply_with_items, store};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::number::parse_float_leniently;
use crate::store::sorted_set::{self, Cut, SortedSet};
use crate::store::{Event, Kind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum By {
    Rank,
    Score,
    Name,
}

#[derive(Clone, Copy)]
enum Bounds<'a> {
    Indexes(i64, i64),
    Cuts(Cut<'a>, Cut<'a>),
}

impl<'a> Bounds<'a> {
    fn parse(by: By, min: &'a [u8], max: &'a [u8]) -> Outcome<Self> {
        let cut = match by {
            By::Rank => return Ok(Self::Indexes(parse::integer(min)?, parse::integer(max)?)),
            By::Score => score_cut,
            By::Name => name_cut,
        };
        Ok(Self::Cuts(cut(min, false)?, cut(max, true)?))
    }

    fn ranks(self, set: SortedSet<'_>) -> Range<usize> {
        match self {
            Self::Indexes(first, last) => parse::index_range(first, last, set.len()),
            Self::Cuts(from, to) => set.ranks_between(from, to),
        }
    }
}

fn score_cut(word: &[u8], is_max: bool) -> Outcome<Cut<'_>> {
    let excluded = word.strip_prefix(b"(");
    let score = parse_float_leniently(excluded.unwrap_or(word));
    let score = score.ok_or(Error::new("ERR min or max is not a float"))?;
    Ok(if excluded.is_some() == is_max {
        Cut::BeforeScore(score)
    } else {
        Cut::AfterScore(score)
    })
}

fn name_cut(word: &[u8], is_max: bool) -> Outcome<Cut<'_>> {
    match (word, is_max) {
        ([b'-'] | [b'-', 0, ..], _) => Ok(Cut::Start),
        ([b'+'] | [b'+', 0, ..], _) => Ok(Cut::End),
        ([b'[', name @ ..], false) | ([b'(', name @ ..], true) => Ok(Cut::BeforeName(name)),
        ([b'(', name @ ..], false) | ([b'[', name @ ..], true) => Ok(Cut::AfterName(name)),
        _ => Err(Error::new("ERR min or max not valid string range item")),
    }
}

/// What ZRANGE and its relatives ask for.
struct Query<'a> {
    bounds: Bounds<'a>,
    descending: bool,
    with_scores: bool,
    offset: i64,
    /// Negative for no limit.
    count: i64,
}

impl<'a> Query<'a> {
    /// `words` start with the two bounds. The older commands' names fix `by` and `descending`.
    fn parse(words: &'a [&'a [u8]], fixed: Option<(By, bool)>, stores: bool) -> Outcome<Self> {
        let (mut by, mut descending) = fixed.unzip();
        let (mut with_scores, mut offset, mut count) = (false, 0, -1);
        let mut options = words[2..].iter();
        while let Some(word) = options.next() {
            match &*parse::keyword(word) {
                b"WITHSCORES" if !stores => with_scores = true,
                b"LIMIT" if options.len() >= 2 => {
                    offset = parse::integer(parse::value(&mut options)?)?;
                    count = parse::integer(parse::value(&mut options)?)?;
                }
                b"REV" if descending.is_none() => descending = Some(true),
                b"BYSCORE" if by.is_none() => by = Some(By::Score),
                b"BYLEX" if by.is_none() => by = Some(By::Name),
                _ => return Err(Error::SYNTAX),
            }
        }
        let (by, descending) = (by.unwrap_or(By::Rank), descending.unwrap_or(false));
        let bounds = match by {
            By::Rank if count != -1 => Err(Error::new(
                "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX",
            )),
            By::Name if with_scores => Err(Error::new(
                "ERR syntax error, WITHSCORES not supported in combination with BYLEX",
            )),
            By::Score | By::Name if descending => Bounds::parse(by, words[1], words[0]),
            _ => Bounds::parse(by, words[0], words[1]),
        }?;
        Ok(Self {
            bounds,
            descending,
            with_scores,
            offset,
            count,
        })
    }

    fn ranks(&self, set: SortedSet<'_>) -> Range<usize> {
        let found = self.bounds.ranks(set);
        // Indexes and LIMIT both pick from some ranks, counting in the query's direction.
        let (all, picked) = match self.bounds {
            Bounds::Indexes(..) => (0..set.len(), found),
            Bounds::Cuts(..) => {
                let at_most = |most, given| usize::try_from(given).unwrap_or(most).min(most);
                let start = at_most(found.len(), self.offset);
                let end = start + at_most(found.len() - start, self.count);
                (found, start..end)
            }
        };
        if self.descending {
            all.end - picked.end..all.end - picked.start
        } else {
            all.start + picked.start..all.start + picked.end
        }
    }
}

pub fn zrange(ctx: &mut Context<'_>, fixed: Option<(By, bool)>) -> Outcome {
    let (key, query) = (ctx.key(1), Query::parse(ctx.args.from(2), fixed, false)?);
    let set = read(ctx.db, key)?;
    let items = set.range(query.ranks(set), query.descending);
    reply_with_items(ctx.reply, items, query.with_scores);
    Ok(())
}

pub fn zrangestore(ctx: &mut Context<'_>) -> Outcome {
    let (source, query) = (ctx.key(2), Query::parse(ctx.args.from(3), None, true)?);
    let set = read(ctx.db, source)?;
    let mut items: Vec<_> = set.range(query.ranks(set), query.descending).collect();
    if let Bounds::Cuts(..) = query.bounds {
        // Redis packs such a result until it outgrows that, and packing turns -0 into 0.
        (items.iter_mut().take(ctx.config.zset_max_listpack_entries))
            .take_while(|(name, _)| name.len() <= ctx.config.zset_max_listpack_value)
            .for_each(|(_, score)| *score += 0.0);
    }
    let entry = sorted_set::build(ctx.args[1], items, ctx.config);
    store(ctx, entry, "zrangestore");
    Ok(())
}

pub fn count(ctx: &mut Context<'_>, by: By) -> Outcome {
    let (key, bounds) = (ctx.key(1), Bounds::parse(by, ctx.args[2], ctx.args[3])?);
    ctx.reply.count(bounds.ranks(read(ctx.db, key)?).len());
    Ok(())
}

pub fn remove(ctx: &mut Context<'_>, by: By) -> Outcome {
    let (key, bounds) = (ctx.key(1), Bounds::parse(by, ctx.args[2], ctx.args[3])?);
    let entry = ctx.db.write(key, Kind::SortedSet)?;
    let set = entry.as_deref().map(SortedSet::of).unwrap_or_default();
    let ranks = bounds.ranks(set);
    let (removed, left) = (ranks.len(), set.len() - ranks.len());
    ctx.reply.count(removed);
    if let Some(entry) = entry.filter(|_| !ranks.is_empty()) {
        sorted_set::remove_ranks(entry, ranks);
        let event = match by {
            By::Rank => "zremrangebyrank",
            By::Score => "zremrangebyscore",
            By::Name => "zremrangebylex",
        };
        ctx.db.shrank(key, Event::sorted_set(event), left);
        ctx.db.count_items(removed);
    }
    Ok(())
}
