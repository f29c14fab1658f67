//! Unions, intersections and differences, of sorted sets and plain sets alike.

use ahash::AHashMap;
use indexmap::IndexMap;

use super::{reply_with_items, store};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::number::parse_float;
use crate::store::packed::Word;
use crate::store::set::Set;
use crate::store::sorted_set::{self, SortedSet};
use crate::store::{Entry, Key, Kind, View};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Union,
    Intersection,
    Difference,
}

/// What becomes of the result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Output {
    Reply,
    Store,
    Count,
}

type Item<'a> = (Word<'a>, f64);

/// Every member of a plain set has the score 1.
enum Source<'a> {
    Sorted(SortedSet<'a>),
    Plain(Set<'a>),
}

impl<'a> Source<'a> {
    fn of(entry: Option<&'a Entry>) -> Self {
        match entry {
            Some(entry) if entry.kind() == Kind::SortedSet => Self::Sorted(SortedSet::of(entry)),
            entry => Self::Plain(Set::or_empty(entry)),
        }
    }

    fn len(&self) -> usize {
        match self {
            Self::Sorted(set) => set.len(),
            Self::Plain(set) => set.len(),
        }
    }

    fn score(&self, name: &[u8]) -> Option<f64> {
        match self {
            Self::Sorted(set) => set.score(name),
            Self::Plain(set) => set.contains(name).then_some(1.0),
        }
    }

    fn items(&self) -> Box<dyn Iterator<Item = Item<'a>> + 'a> {
        let borrowed = |(name, score)| (Word::Borrowed(name), score);
        match self {
            Self::Sorted(set) => Box::new(set.iter().map(borrowed)),
            Self::Plain(set) => Box::new(set.iter().map(|name| (name, 1.0))),
        }
    }
}

/// Adding opposite infinities, or weighting one by zero, gives 0.
fn zero_if_nan(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score }
}

/// How the scores that a member has in the sources make one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Aggregate {
    Sum,
    Min,
    Max,
    /// The sum, as if every score were 1.
    Count,
}

impl Aggregate {
    fn weigh(self, score: f64, weight: f64) -> f64 {
        if self == Self::Count {
            weight
        } else {
            score * weight
        }
    }

    fn combine(self, so_far: f64, score: f64) -> f64 {
        match self {
            Self::Sum | Self::Count => zero_if_nan(so_far + score),
            Self::Min if score < so_far => score,
            Self::Max if score > so_far => score,
            Self::Min | Self::Max => so_far,
        }
    }
}

struct Request<'a> {
    operation: Operation,
    keys: &'a [&'a [u8]],
    weights: Vec<f64>,
    aggregate: Aggregate,
    with_scores: bool,
    limit: usize,
}

impl<'a> Request<'a> {
    /// Checks the keys' types too, since that error comes before those of the options.
    fn parse(ctx: &mut Context<'a>, operation: Operation, output: Output) -> Outcome<Self> {
        let words = ctx.args.from(if output == Output::Store { 2 } else { 1 });
        let Ok(count @ 1..) = usize::try_from(parse::integer(words[0])?) else {
            let name = ctx.args[0].to_ascii_lowercase();
            let before = "ERR at least 1 input key is needed for '";
            return Err(Error::quoting(before, &name, "' command"));
        };
        let (keys, options) = words[1..].split_at_checked(count).ok_or(Error::SYNTAX)?;
        check_keys(ctx.db, keys)?;
        let mut request = Self {
            operation,
            keys,
            weights: vec![1.0; count],
            aggregate: Aggregate::Sum,
            with_scores: false,
            limit: usize::MAX,
        };
        request.parse_options(options, output)?;
        Ok(request)
    }

    fn parse_options(&mut self, words: &[&[u8]], output: Output) -> Outcome {
        let combines_scores = self.operation != Operation::Difference && output != Output::Count;
        let mut words = words.iter();
        while let Some(word) = words.next() {
            match &*parse::keyword(word) {
                b"WEIGHTS" if combines_scores && words.len() >= self.keys.len() => {
                    for weight in &mut self.weights {
                        *weight = parse_float(parse::value(&mut words)?)
                            .ok_or(Error::new("ERR weight value is not a float"))?;
                    }
                }
                b"AGGREGATE" if combines_scores => {
                    self.aggregate = match &*parse::keyword(parse::value(&mut words)?) {
                        b"SUM" => Aggregate::Sum,
                        b"MIN" => Aggregate::Min,
                        b"MAX" => Aggregate::Max,
                        b"COUNT" => Aggregate::Count,
                        _ => return Err(Error::SYNTAX),
                    };
                }
                b"WITHSCORES" if output == Output::Reply => self.with_scores = true,
                b"LIMIT" if output == Output::Count => {
                    let error = "ERR LIMIT can't be negative";
                    let limit = parse::count(parse::value(&mut words)?, 0, error)?;
                    self.limit = parse::unlimited_if_zero(limit);
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(())
    }

    /// The result, in no order.
    fn evaluate<'d>(&self, db: &'d View<'_>) -> Box<dyn Iterator<Item = Item<'d>> + 'd> {
        let sources = (self.keys.iter()).map(|key| Source::of(db.peek(Key::new(key))));
        let mut sources: Vec<_> = sources.zip(self.weights.iter().copied()).collect();
        if self.operation != Operation::Difference {
            // An intersection walks the smallest. The order also decides how sums are rounded.
            sources.sort_by_key(|(source, _)| source.len());
        }
        match self.operation {
            Operation::Union => Box::new(union(&sources, self.aggregate)),
            Operation::Intersection => Box::new(intersection(sources, self.aggregate)),
            Operation::Difference => Box::new(difference(&sources)),
        }
    }

    fn with_result<R>(&self, db: &View<'_>, use_it: impl FnOnce(Vec<(&[u8], f64)>) -> R) -> R {
        let items: Vec<_> = self.evaluate(db).collect();
        use_it((items.iter().map(|(name, score)| (&**name, *score))).collect())
    }
}

fn check_keys(db: &mut View<'_>, keys: &[&[u8]]) -> Outcome {
    // Each mention has its own weight and is read anew, so repeats multiply the work.
    const MOST_MENTIONS: usize = 100;
    let mut mentions = AHashMap::<&[u8], usize>::new();
    for key in keys {
        match db.read_any(Key::new(key)).map(Entry::kind) {
            None => {}
            Some(Kind::SortedSet | Kind::Set) => *mentions.entry(key).or_default() += 1,
            Some(_) => return Err(Error::WRONG_TYPE),
        }
    }
    if mentions.values().any(|&count| count > MOST_MENTIONS) {
        return Err(Error::new("ERR an input key is named more than 100 times"));
    }
    Ok(())
}

fn union<'a>(
    sources: &[(Source<'a>, f64)],
    aggregate: Aggregate,
) -> impl Iterator<Item = Item<'a>> + use<'a> {
    let largest = sources.last().map_or(0, |(source, _)| source.len());
    // Unlike a plain map, it keeps each hash, so growing reads no name again.
    let mut scores = IndexMap::with_capacity_and_hasher(largest, ahash::RandomState::new());
    for (source, weight) in sources {
        for (name, score) in source.items() {
            let score = zero_if_nan(aggregate.weigh(score, *weight));
            scores
                .entry(name)
                .and_modify(|total| *total = aggregate.combine(*total, score))
                .or_insert(score);
        }
    }
    scores.into_iter()
}

fn intersection<'a>(
    sources: Vec<(Source<'a>, f64)>,
    aggregate: Aggregate,
) -> impl Iterator<Item = Item<'a>> {
    sources[0].0.items().filter_map(move |(name, score)| {
        let first = zero_if_nan(aggregate.weigh(score, sources[0].1));
        let total = (sources[1..].iter()).try_fold(first, |total, (source, weight)| {
            let score = aggregate.weigh(source.score(&name)?, *weight);
            Some(aggregate.combine(total, score))
        })?;
        Some((name, total))
    })
}

fn difference<'a>(sources: &[(Source<'a>, f64)]) -> impl Iterator<Item = Item<'a>> + use<'a> {
    let mut scores: AHashMap<_, _> = sources[0].0.items().collect();
    for (source, _) in &sources[1..] {
        // Walking the smaller side keeps the work within the sum of the sizes.
        if source.len() < scores.len() {
            (source.items()).for_each(|(name, _)| _ = scores.remove(&name));
        } else {
            scores.retain(|name, _| source.score(name).is_none());
        }
        // `retain` visits the vacant places too.
        let left = scores.len();
        scores.shrink_to(2 * left);
    }
    scores.into_iter()
}

pub fn reply(ctx: &mut Context<'_>, operation: Operation) -> Outcome {
    let request = Request::parse(ctx, operation, Output::Reply)?;
    request.with_result(ctx.db, |mut items| {
        sorted_set::sort(&mut items);
        reply_with_items(ctx.reply, items.into_iter(), request.with_scores);
    });
    Ok(())
}

pub fn store_as(ctx: &mut Context<'_>, operation: Operation, event: &'static str) -> Outcome {
    let request = Request::parse(ctx, operation, Output::Store)?;
    let entry = request.with_result(ctx.db, |items| {
        sorted_set::build(ctx.args[1], items, ctx.config)
    });
    store(ctx, entry, event);
    Ok(())
}

pub fn zintercard(ctx: &mut Context<'_>) -> Outcome {
    let request = Request::parse(ctx, Operation::Intersection, Output::Count)?;
    (ctx.reply).count(request.evaluate(ctx.db).take(request.limit).count());
    Ok(())
}
