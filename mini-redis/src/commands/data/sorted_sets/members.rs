//! Adding, removing and asking about members by name.

use smallvec::SmallVec;

use super::read;
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::sorted_set::{self, SortedSet};
use crate::store::{Event, Kind};

#[derive(Clone, Copy, Default)]
struct AddOptions {
    only_new: bool,
    only_existing: bool,
    only_greater: bool,
    only_less: bool,
    counts_changed: bool,
    increments: bool,
}

impl AddOptions {
    /// Reads the options, and returns the pairs of a score and a name that follow them.
    fn parse<'a>(&mut self, mut words: &'a [&'a [u8]]) -> Outcome<&'a [[&'a [u8]; 2]]> {
        // Most often the first word is a score, and cannot be an option.
        while let [word @ [b'A'..=b'z', ..], rest @ ..] = words {
            match &*parse::keyword(word) {
                b"NX" => self.only_new = true,
                b"XX" => self.only_existing = true,
                b"GT" => self.only_greater = true,
                b"LT" => self.only_less = true,
                b"CH" => self.counts_changed = true,
                b"INCR" => self.increments = true,
                _ => break,
            }
            words = rest;
        }
        let (pairs @ [_, ..], []) = words.as_chunks() else {
            return Err(Error::SYNTAX);
        };
        let exclusive = [self.only_new, self.only_greater, self.only_less];
        Err(Error::new(if self.only_new && self.only_existing {
            "ERR XX and NX options at the same time are not compatible"
        } else if exclusive.into_iter().filter(|&given| given).count() > 1 {
            "ERR GT, LT, and/or NX options at the same time are not compatible"
        } else if self.increments && pairs.len() > 1 {
            "ERR INCR option supports a single increment-element pair"
        } else {
            return Ok(pairs);
        }))
    }

    /// The score that a member should have, unless the options rule it out. It may be NaN.
    fn new_score(self, old: Option<f64>, given: f64) -> Option<f64> {
        let Some(old) = old else {
            return (!self.only_existing).then_some(given);
        };
        let new = if self.increments { old + given } else { given };
        let is_ruled_out =
            self.only_new || (self.only_greater && new <= old) || (self.only_less && new >= old);
        (!is_ruled_out).then_some(new)
    }
}

/// ZINCRBY is ZADD with INCR.
pub fn zadd(ctx: &mut Context<'_>, increments: bool) -> Outcome {
    let mut options = AddOptions {
        increments,
        ..AddOptions::default()
    };
    let pairs = options.parse(ctx.args.from(2))?;
    let mut scores = SmallVec::<[f64; 16]>::new();
    for [score, _] in pairs {
        scores.push(parse::float(score)?);
    }

    let (key, mut added, mut changed, mut last_score) = (ctx.key(1), 0, 0, None);
    let entry = match ctx.db.write(key, Kind::SortedSet)? {
        None if !options.only_existing => Some(ctx.db.write_or_create(key, Kind::SortedSet)?),
        entry => entry,
    };
    if let Some(entry) = entry {
        sorted_set::prepare_for(entry, pairs.len(), ctx.config);
        for ([_, name], &given) in pairs.iter().zip(&scores) {
            sorted_set::update(entry, name, ctx.config, |old| {
                last_score = options.new_score(old, given);
                let new = last_score.filter(|&new| Some(new) != old && !new.is_nan())?;
                added += usize::from(old.is_none());
                changed += 1;
                Some(new)
            });
        }
    }

    if changed > 0 {
        let name = if options.increments { "zincr" } else { "zadd" };
        ctx.db.changed(key, Event::sorted_set(name));
        ctx.db.count_items(changed);
    }
    match last_score {
        _ if !options.increments => {
            (ctx.reply).count(if options.counts_changed {
                changed
            } else {
                added
            });
        }
        Some(sum) if sum.is_nan() => {
            return Err(Error::new("ERR resulting score is not a number (NaN)"));
        }
        Some(sum) => ctx.reply.double(sum),
        None => ctx.reply.null(),
    }
    Ok(())
}

pub fn zrem(ctx: &mut Context<'_>) -> Outcome {
    let (key, mut removed) = (ctx.key(1), 0);
    if let Some(entry) = ctx.db.write(key, Kind::SortedSet)? {
        for name in ctx.args.from(2) {
            removed += usize::from(sorted_set::remove(entry, name));
        }
        if removed > 0 {
            let left = SortedSet::of(entry).len();
            ctx.db.shrank(key, Event::sorted_set("zrem"), left);
            ctx.db.count_items(removed);
        }
    }
    ctx.reply.count(removed);
    Ok(())
}

pub fn zcard(ctx: &mut Context<'_>) -> Outcome {
    let key = ctx.key(1);
    ctx.reply.count(read(ctx.db, key)?.len());
    Ok(())
}

pub fn zscore(ctx: &mut Context<'_>) -> Outcome {
    let key = ctx.key(1);
    let set = read(ctx.db, key)?;
    for name in ctx.args.from(2) {
        match set.score(name) {
            Some(score) => ctx.reply.double(score),
            None => ctx.reply.null(),
        }
    }
    Ok(())
}

pub fn zmscore(ctx: &mut Context<'_>) -> Outcome {
    ctx.reply.array(ctx.args.len() - 2);
    zscore(ctx)
}

pub fn zrank(ctx: &mut Context<'_>, descending: bool) -> Outcome {
    let with_score = match ctx.args[3..] {
        [] => false,
        [word] if word.eq_ignore_ascii_case(b"WITHSCORE") => true,
        [_] => return Err(Error::SYNTAX),
        _ if descending => return Err(Error::wrong_arity("zrevrank")),
        _ => return Err(Error::wrong_arity("zrank")),
    };
    let key = ctx.key(1);
    let set = read(ctx.db, key)?;
    let counted = |rank| {
        if descending {
            set.len() - 1 - rank
        } else {
            rank
        }
    };
    match set.rank(ctx.args[2]) {
        None if with_score => ctx.reply.null_array(),
        None => ctx.reply.null(),
        Some((rank, score)) if with_score => {
            ctx.reply.array(2);
            ctx.reply.count(counted(rank));
            ctx.reply.double(score);
        }
        Some((rank, _)) => ctx.reply.count(counted(rank)),
    }
    Ok(())
}
