//! Intersections, unions and differences of sets.

use ahash::AHashSet;
use arrayvec::ArrayVec;

use crate::commands::{Context, Error, Outcome, parse};
use crate::store::packed::Word;
use crate::store::set::{self, Set};
use crate::store::{Event, Key, Kind, MOST_PREFETCHED, View};

#[derive(Clone, Copy)]
pub enum Operation {
    Intersection,
    Union,
    Difference,
}

type Members<'a> = Box<dyn Iterator<Item = Word<'a>> + 'a>;

impl Operation {
    pub fn reply(self, ctx: &mut Context<'_>) -> Outcome {
        let (start, mut count) = (ctx.reply.mark(), 0);
        for member in self.apply(ctx.db, ctx.args.from(1))? {
            ctx.reply.bulk(member);
            count += 1;
        }
        ctx.reply.insert_at(start, |reply| reply.set(count));
        Ok(())
    }

    pub fn store(self, ctx: &mut Context<'_>) -> Outcome {
        let target = ctx.key(1);
        let members = self.apply(ctx.db, ctx.args.from(2))?;
        let entry = set::build(target.bytes, members, ctx.config);
        ctx.reply.count(Set::of(&entry).len());
        if Set::of(&entry).is_empty() {
            ctx.db.delete(target);
            return Ok(());
        }
        ctx.db.insert(target, entry);
        let event = match self {
            Self::Intersection => "sinterstore",
            Self::Union => "sunionstore",
            Self::Difference => "sdiffstore",
        };
        ctx.db.changed(target, Event::set(event));
        Ok(())
    }

    /// The result's members, each once. There must be a name.
    fn apply<'a>(self, db: &'a mut View<'_>, names: &[&[u8]]) -> Outcome<Members<'a>> {
        for name in names {
            db.read(Key::new(name), Kind::Set)?;
        }
        let db = &*db;
        let named = |name: &&[u8]| Set::or_empty(db.peek(Key::new(name)));
        // Naming a large set many times must not multiply the work.
        let mut seen = AHashSet::new();
        let others = names[1..].iter().filter(|name| seen.insert(**name));
        let (first, others) = (named(&names[0]), others.map(named).collect());
        Ok(match self {
            Self::Intersection => intersection(first, others),
            Self::Union => union(first, others),
            Self::Difference => difference(first, others),
        })
    }
}

fn intersection<'a>(first: Set<'a>, mut sets: Vec<Set<'a>>) -> Members<'a> {
    sets.insert(0, first);
    sets.sort_by_key(Set::len);
    let mut smallest = sets.remove(0).iter();
    let next_batch = move || {
        let mut batch = ArrayVec::from_iter(smallest.by_ref().take(MOST_PREFETCHED));
        batch.first()?;
        sets.iter().for_each(|set| set.keep_members(&mut batch));
        Some(batch)
    };
    Box::new(std::iter::from_fn(next_batch).flatten())
}

fn union<'a>(first: Set<'a>, others: Vec<Set<'a>>) -> Members<'a> {
    let mut seen = AHashSet::with_capacity(first.len());
    let members = (first.iter()).chain(others.into_iter().flat_map(|set| set.iter()));
    Box::new(members.filter(move |member| seen.insert(member.clone())))
}

fn difference<'a>(first: Set<'a>, others: Vec<Set<'a>>) -> Members<'a> {
    // Each of the others costs the lesser of its own length and the first's.
    let (asked, read): (Vec<_>, Vec<_>) =
        (others.into_iter()).partition(|set| set.len() >= first.len() / 2);
    let unwanted: AHashSet<_> = read.iter().flat_map(Set::iter).collect();
    Box::new(first.iter().filter(move |member| {
        !unwanted.contains(member) && !asked.iter().any(|set| set.contains(member))
    }))
}

pub fn sintercard(ctx: &mut Context<'_>) -> Outcome {
    let count = parse::count(ctx.args[1], 1, "ERR numkeys should be greater than 0")?;
    let (names, options) = (ctx.args.from(2).split_at_checked(count)).ok_or(Error::new(
        "ERR Number of keys can't be greater than number of args",
    ))?;
    let (mut limit, mut options) = (0, options.iter());
    while let Some(option) = options.next() {
        if !option.eq_ignore_ascii_case(b"LIMIT") {
            return Err(Error::SYNTAX);
        }
        let value = parse::value(&mut options)?;
        limit = parse::count(value, 0, "ERR LIMIT can't be negative")?;
    }
    let members = Operation::Intersection.apply(ctx.db, names)?;
    ctx.reply
        .count(members.take(parse::unlimited_if_zero(limit)).count());
    Ok(())
}
