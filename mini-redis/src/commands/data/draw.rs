//! Drawing items of a collection at random, for SRANDMEMBER, HRANDFIELD, ZRANDMEMBER and SPOP.

use std::hash::Hash;

use ahash::AHashSet;

use super::foresight::Foresight;
use crate::commands::{Error, Outcome, parse};
use crate::resp::Reply;

/// Draws that may repeat are bounded by no collection, and the server waits for all of them.
const MOST_REPEATING: usize = 10_000_000;

pub const OUT_OF_RANGE: Error = Error::new("ERR value is out of range");

/// A collection to draw from.
pub struct Pool<All, One> {
    pub len: usize,
    pub all: All,
    /// Draws one item, if that takes constant time. It is not called while `len` is 0.
    pub one: Option<One>,
}

/// A positive count asks for different items, and a negative one lets them repeat.
pub fn parse_count(word: &[u8]) -> Outcome<i64> {
    parse::integer_in(word, -i64::MAX..=i64::MAX)
}

/// A pool's `len` need only be exact up to this. Any more makes no difference to how it draws.
pub fn plenty_for(count: i64) -> usize {
    (count.unsigned_abs() as usize)
        .saturating_add(1)
        .saturating_mul(3)
}

/// A [count](parse_count), and whether `flag` follows it to ask for two replies an item.
pub fn parse_count_with(count: &[u8], options: &[&[u8]], flag: &[u8]) -> Outcome<(i64, bool)> {
    let count = parse_count(count)?;
    match options {
        [] => Ok((count, false)),
        [option] if option.eq_ignore_ascii_case(flag) => (count.abs() <= i64::MAX / 2)
            .then_some((count, true))
            .ok_or(OUT_OF_RANGE),
        _ => Err(Error::SYNTAX),
    }
}

impl<T, All, One> Pool<All, One>
where
    T: Clone + Eq + Hash,
    All: Iterator<Item = T>,
    One: Fn() -> Option<T>,
{
    /// Up to `count` different items.
    pub fn distinct(self, count: usize) -> Vec<T> {
        match self.one {
            _ if count >= self.len => self.all.collect(),
            // Few enough that most draws are new.
            Some(one) if count < self.len / 3 => {
                let mut seen = AHashSet::with_capacity(count);
                let draws = std::iter::from_fn(one).filter(|item| seen.insert(item.clone()));
                draws.take(count).collect()
            }
            _ => {
                let mut items = fastrand::choose_multiple(self.all, count);
                fastrand::shuffle(&mut items);
                items
            }
        }
    }

    /// Replies with as many items as a [count](parse_count) asks for.
    pub fn reply(
        self,
        reply: &mut Reply,
        count: i64,
        write_header: impl FnOnce(&mut Reply, usize),
        write_item: impl Fn(&mut Reply, T),
    ) -> Outcome {
        let (may_repeat, count) = (count < 0 && self.len > 0, count.unsigned_abs() as usize);
        if !may_repeat {
            let items = self.distinct(count);
            write_header(reply, items.len());
            items.into_iter().for_each(|item| write_item(reply, item));
            return Ok(());
        }
        if count > MOST_REPEATING {
            return Err(OUT_OF_RANGE);
        }
        let (one, all): (_, Vec<T>) = match self.one {
            Some(one) if count < self.len => (Some(one), Vec::new()),
            _ => (None, self.all.collect()),
        };
        let draw = || (one.as_ref()).map_or_else(|| fastrand::choice(&all).cloned(), |one| one());
        write_header(reply, count);
        let (mut foresight, mut scratch) = (Foresight::default(), Reply::new(reply.protocol));
        for drawn in 0..count {
            // The look ahead makes the very draws that follow.
            let seed = fastrand::get_seed();
            let len_of = |item| {
                scratch.clear();
                write_item(&mut scratch, item);
                scratch.copied_len()
            };
            foresight.check(reply, || {
                std::iter::from_fn(draw).take(count - drawn).map(len_of)
            })?;
            fastrand::seed(seed);
            write_item(reply, draw().expect("the pool is not empty"));
            Error::if_overflowing(reply)?;
        }
        Ok(())
    }
}
