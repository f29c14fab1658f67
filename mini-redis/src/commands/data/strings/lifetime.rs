//! The options that say when a string expires, and GETEX, which has no others.

use super::reply_with_first_key;
use crate::commands::data::expire::{self, Time};
use crate::commands::{Context, Error, Outcome, parse};

/// What becomes of a key's deadline.
#[derive(Clone, Copy)]
pub enum Lifetime {
    Forever,
    Unchanged,
    Until(i64),
}

/// Each option may be repeated, but not mixed with another.
pub struct LifetimeOptions<'a> {
    timed: Option<(Time, &'a [u8])>,
    /// KEEPTTL for SET, or PERSIST for GETEX.
    has_flag: bool,
    /// Valkey logs a repeated option in two units, of which the last counts.
    may_mix_units: bool,
}

impl<'a> LifetimeOptions<'a> {
    #[inline]
    pub fn new(ctx: &Context<'_>) -> Self {
        Self {
            timed: None,
            has_flag: false,
            may_mix_units: ctx.db.is_replaying,
        }
    }

    pub fn parse(
        &mut self,
        keyword: &[u8],
        flag: &[u8],
        rest: &mut impl Iterator<Item = &'a &'a [u8]>,
    ) -> Outcome {
        match Time::of_option(keyword) {
            Some(time)
                if !self.has_flag
                    && self
                        .timed
                        .is_none_or(|(earlier, _)| earlier == time || self.may_mix_units) =>
            {
                self.timed = Some((time, parse::value(rest)?));
            }
            None if keyword == flag && self.timed.is_none() => self.has_flag = true,
            _ => return Err(Error::SYNTAX),
        }
        Ok(())
    }

    /// What they mean to a command that stores a string, and whose flag is KEEPTTL.
    #[inline]
    pub fn lifetime(&self, ctx: &Context<'_>) -> Outcome<Lifetime> {
        Ok(match self.timed {
            Some((time, word)) => Lifetime::Until(time.deadline(ctx, word, 1)?),
            None if self.has_flag => Lifetime::Unchanged,
            None => Lifetime::Forever,
        })
    }
}

pub fn getex(ctx: &mut Context<'_>) -> Outcome {
    let (mut options, mut words) = (LifetimeOptions::new(ctx), ctx.args.from(2).iter());
    while let Some(word) = words.next() {
        options.parse(&parse::keyword(word), b"PERSIST", &mut words)?;
    }
    if !reply_with_first_key(ctx)? {
        return Ok(());
    }
    let key = ctx.key(1);
    if let Some((time, word)) = options.timed {
        expire::expire_at(ctx, key, time.deadline(ctx, word, 1)?);
    } else if options.has_flag && expire::clear_deadline(ctx, key) {
        ctx.journal.record([b"PERSIST", key.bytes]);
    }
    Ok(())
}
