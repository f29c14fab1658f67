//! Deleting entries by their ids: XDEL, XDELEX and XACKDEL.

use std::collections::BTreeSet;

use super::find;
use super::ids::{self, Ids};
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::Event;
use crate::store::stream::{Id, Stream};

const DELETED: Event = Event::stream("xdel");

/// What a removal does about the groups that still refer to an entry.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum References {
    /// The entry goes, and stays pending.
    #[default]
    Keep,
    /// The entry goes, and is no longer pending.
    Delete,
    /// The entry stays.
    Respect,
}

impl References {
    pub fn of_option(keyword: &[u8]) -> Option<Self> {
        match keyword {
            b"KEEPREF" => Some(Self::Keep),
            b"DELREF" => Some(Self::Delete),
            b"ACKED" => Some(Self::Respect),
            _ => None,
        }
    }
}

/// The reply for one id.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    NotFound = -1,
    Deleted = 1,
    StillReferenced = 2,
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
        ctx.db.changed(key, DELETED);
        ctx.db.count_items(removed);
    }
    ctx.reply.count(removed);
    Ok(())
}

/// Reads `[KEEPREF | DELREF | ACKED] IDS numids id...`, in any order.
fn parse_options<'a>(mut words: &'a [&'a [u8]]) -> Outcome<(References, &'a [&'a [u8]])> {
    let (mut references, mut ids) = (None, None);
    while let [option, rest @ ..] = words {
        words = match (&*parse::keyword(option), rest) {
            (b"IDS", [count, rest @ ..]) => {
                let count = parse::count(count, 1, "ERR Number of IDs must be a positive integer")?;
                let too_few = "ERR The `numids` parameter must match the number of arguments";
                let (given, rest) = rest.split_at_checked(count).ok_or(Error::new(too_few))?;
                ids = Some(given);
                rest
            }
            (keyword, _) if references.is_none() => {
                references = Some(References::of_option(keyword).ok_or(Error::SYNTAX)?);
                rest
            }
            _ => return Err(Error::SYNTAX),
        };
    }
    let ids = ids.ok_or(Error::new("ERR IDS option is required"))?;
    Ok((references.unwrap_or_default(), ids))
}

/// Returns each id's fate, and whether any group has changed.
fn delete(stream: &mut Stream, ids: &[Id], references: References) -> (Vec<Fate>, bool) {
    let distinct: BTreeSet<Id> = ids.iter().copied().collect();
    let has_dropped = references == References::Delete && stream.drop_references(&distinct);
    let kept = match references {
        References::Respect => stream.referenced(&distinct),
        _ => BTreeSet::new(),
    };
    let fate = |&id| match kept.contains(&id) {
        true => Fate::StillReferenced,
        false if stream.entries.remove(id) => Fate::Deleted,
        false => Fate::NotFound,
    };
    (ids.iter().map(fate).collect(), has_dropped)
}

fn note_changes(ctx: &mut Context<'_>, fates: &[Fate], has_changed_groups: bool) {
    if fates.contains(&Fate::Deleted) {
        ctx.db.changed(ctx.key(1), DELETED);
    } else if has_changed_groups {
        ctx.db.count_write();
    }
}

fn reply_with(ctx: &mut Context<'_>, fates: impl ExactSizeIterator<Item = Fate>) -> Outcome {
    ctx.reply.array(fates.len());
    fates.for_each(|fate| ctx.reply.integer(fate as i64));
    Ok(())
}

pub fn xdelex(ctx: &mut Context<'_>) -> Outcome {
    let key = ctx.key(1);
    let stream = find::stream_mut(ctx.db, key)?;
    let (references, words) = parse_options(ctx.args.from(2))?;
    let Some(stream) = stream else {
        return reply_with(ctx, words.iter().map(|_| Fate::NotFound));
    };
    let (fates, has_dropped) = delete(stream, &ids::all_exact(words)?, references);
    note_changes(ctx, &fates, has_dropped);
    reply_with(ctx, fates.into_iter())
}

/// Acknowledges entries in one group, and deletes those that were pending there.
pub fn xackdel(ctx: &mut Context<'_>) -> Outcome {
    let (key, name) = (ctx.key(1), ctx.args[2]);
    // Like XACK, it counts as a hit or a miss.
    ctx.db.inspect(key);
    let stream = find::stream_mut(ctx.db, key)?;
    let (references, words) = parse_options(ctx.args.from(3))?;
    let Some(stream) = stream.filter(|stream| stream.groups.contains_key(name)) else {
        return reply_with(ctx, words.iter().map(|_| Fate::NotFound));
    };
    let ids = ids::all_exact(words)?;
    let group = stream.groups.get_mut(name).expect("the group exists");
    let was_pending: Vec<bool> = ids.iter().map(|&id| group.acknowledge(id)).collect();
    let pairs = ids.iter().zip(&was_pending);
    let acknowledged: Ids = pairs.filter_map(|(&id, &was)| was.then_some(id)).collect();

    let (fates, _) = delete(stream, &acknowledged, references);
    note_changes(ctx, &fates, !acknowledged.is_empty());
    let mut fates = fates.into_iter();
    // An entry that was pending, but had left the stream already, counts as deleted.
    let fate = |&was_pending: &bool| match was_pending.then(|| fates.next()).flatten() {
        None => Fate::NotFound,
        Some(Fate::NotFound) => Fate::Deleted,
        Some(fate) => fate,
    };
    reply_with(ctx, was_pending.iter().map(fate))
}
