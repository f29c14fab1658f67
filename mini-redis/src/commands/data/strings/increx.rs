//! INCREX: a counter with bounds and a deadline, as a rate limiter needs it.

use super::counters::{self, digits_of};
use super::lifetime::Lifetime;
use super::set::record_set;
use crate::commands::data::decimal::Decimal;
use crate::commands::data::expire::{self, Time};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::Reply;
use crate::resp::number::parse_integer;
use crate::store::{Event, Kind};

/// What INCREX does differently for integers and for decimal numbers.
trait Number: Clone + Ord {
    const EVENT: Event;
    /// How the error for a bad one ends.
    const INVALID: &str;
    const LEAST: Self;
    const GREATEST: Self;

    fn parse(word: &[u8]) -> Option<Self>;
    fn check_stored(&self) -> Outcome;
    fn plus(&self, other: &Self) -> Self;
    fn minus(&self, other: &Self) -> Self;
    /// Fails if it is out of the type's range.
    fn text(&self) -> Outcome<String>;
    fn reply(text: &str, reply: &mut Reply);
}

/// Wide enough for the sum of any two integers that can be stored.
impl Number for i128 {
    const EVENT: Event = Event::string("incrby");
    const INVALID: &str = "is not an integer or out of range";
    const LEAST: Self = i64::MIN as Self;
    const GREATEST: Self = i64::MAX as Self;

    fn parse(word: &[u8]) -> Option<Self> {
        parse_integer(word).map(Self::from)
    }

    fn check_stored(&self) -> Outcome {
        Ok(())
    }

    fn plus(&self, other: &Self) -> Self {
        self + other
    }

    fn minus(&self, other: &Self) -> Self {
        self - other
    }

    fn text(&self) -> Outcome<String> {
        let overflow = Error::new("ERR applied increment would overflow");
        Ok(i64::try_from(*self).or(Err(overflow))?.to_string())
    }

    fn reply(text: &str, reply: &mut Reply) {
        reply.integer(text.parse().expect("`text` gives an integer"));
    }
}

impl Number for Decimal {
    const EVENT: Event = Event::string("incrbyfloat");
    const INVALID: &str = "is not a valid float";
    const LEAST: Self = Self::NegativeInfinity;
    const GREATEST: Self = Self::Infinity;

    fn parse(word: &[u8]) -> Option<Self> {
        Self::parse(word)
    }

    fn check_stored(&self) -> Outcome {
        if self.is_infinite() {
            return Err(Error::new("ERR value cannot be Infinity"));
        }
        Ok(())
    }

    fn plus(&self, other: &Self) -> Self {
        self.add(other)
    }

    fn minus(&self, other: &Self) -> Self {
        self.add(&other.negated())
    }

    fn text(&self) -> Outcome<String> {
        self.text()
    }

    fn reply(text: &str, reply: &mut Reply) {
        reply.double_as(text);
    }
}

enum Increment {
    Integer(i128),
    Decimal(Decimal),
}

#[derive(Default)]
struct Options<'a> {
    increment: Option<Increment>,
    saturates: bool,
    lower_bound: Option<&'a [u8]>,
    upper_bound: Option<&'a [u8]>,
    timed: Option<(Time, &'a [u8])>,
    persists: bool,
    /// ENX: a deadline that is there already stays.
    keeps_deadline: bool,
}

impl<'a> Options<'a> {
    /// No option may be repeated.
    fn parse(words: &'a [&'a [u8]]) -> Outcome<Self> {
        let (mut options, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            let has_lifetime = options.timed.is_some() || options.persists;
            match &*parse::keyword(word) {
                b"BYINT" if options.increment.is_none() => {
                    let amount = number(parse::value(&mut words)?, "Increment")?;
                    options.increment = Some(Increment::Integer(amount));
                }
                b"BYFLOAT" if options.increment.is_none() => {
                    let amount: Decimal = number(parse::value(&mut words)?, "Increment")?;
                    if amount.is_infinite() {
                        return Err(Error::new("ERR BYFLOAT increment cannot be Infinity"));
                    }
                    options.increment = Some(Increment::Decimal(amount));
                }
                b"SATURATE" if !options.saturates => options.saturates = true,
                b"LBOUND" if options.lower_bound.is_none() => {
                    options.lower_bound = Some(parse::value(&mut words)?);
                }
                b"UBOUND" if options.upper_bound.is_none() => {
                    options.upper_bound = Some(parse::value(&mut words)?);
                }
                b"PERSIST" if !has_lifetime && !options.keeps_deadline => options.persists = true,
                b"ENX" if !options.keeps_deadline && !options.persists => {
                    options.keeps_deadline = true;
                }
                keyword => {
                    let time = Time::of_option(keyword).filter(|_| !has_lifetime);
                    options.timed = Some((time.ok_or(Error::SYNTAX)?, parse::value(&mut words)?));
                }
            }
        }
        Ok(options)
    }

    fn bounds<N: Number>(&self) -> Outcome<(N, N)> {
        let lower = self.lower_bound.map(|word| number(word, "LBOUND"));
        let lower = lower.unwrap_or(Ok(N::LEAST))?;
        let upper = self.upper_bound.map(|word| number(word, "UBOUND"));
        let upper = upper.unwrap_or(Ok(N::GREATEST))?;
        // A bound that is left out stands for the furthest finite number.
        let has_both = self.lower_bound.is_some() && self.upper_bound.is_some();
        if lower > upper || (lower == upper && !has_both && lower.check_stored().is_err()) {
            return Err(Error::new("ERR LBOUND can't be greater than UBOUND"));
        }
        Ok((lower, upper))
    }

    fn lifetime(&self, ctx: &Context<'_>) -> Outcome<Lifetime> {
        match self.timed {
            Some((time, word)) => time.deadline(ctx, word, 1).map(Lifetime::Until),
            None if self.keeps_deadline => Err(Error::new("ERR ENX flag requires an expiration")),
            None if self.persists => Ok(Lifetime::Forever),
            None => Ok(Lifetime::Unchanged),
        }
    }
}

fn number<N: Number>(word: &[u8], name: &str) -> Outcome<N> {
    N::parse(word).ok_or_else(|| format!("ERR {name} {}", N::INVALID).into())
}

pub fn increx(ctx: &mut Context<'_>) -> Outcome {
    let options = Options::parse(ctx.args.from(2))?;
    match &options.increment {
        None => increment(ctx, &1, &options),
        Some(Increment::Integer(amount)) => increment(ctx, amount, &options),
        Some(Increment::Decimal(amount)) => increment(ctx, amount, &options),
    }
}

/// Replies with the number as it is now, and with how much was added.
fn increment<N: Number>(ctx: &mut Context<'_>, amount: &N, options: &Options<'_>) -> Outcome {
    let ((lower, upper), mut lifetime) = (options.bounds::<N>()?, options.lifetime(ctx)?);
    let entry = ctx.db.write(ctx.key(1), Kind::String)?;
    let old: N = number(digits_of(entry.as_deref()), "value")?;
    old.check_stored()?;
    if options.keeps_deadline && entry.is_some_and(|entry| entry.expires_at().is_some()) {
        lifetime = Lifetime::Unchanged;
    }

    let sum = old.plus(amount);
    let bounded = sum.clone().clamp(lower, upper);
    let applies = bounded == sum || options.saturates;
    if applies && bounded != sum && bounded.check_stored().is_err() {
        return Err(Error::new("ERR applied increment would be Infinity"));
    }
    let new = if applies { &bounded } else { &old };
    let (text, added) = (new.text()?, new.minus(&old).text()?);
    if applies {
        store(ctx, text.as_bytes(), lifetime, N::EVENT);
    }
    ctx.reply.array(2);
    N::reply(&text, ctx.reply);
    N::reply(&added, ctx.reply);
    Ok(())
}

fn store(ctx: &mut Context<'_>, value: &[u8], lifetime: Lifetime, event: Event) {
    let key = ctx.key(1);
    if matches!(lifetime, Lifetime::Until(deadline) if ctx.db.is_past(deadline)) {
        return expire::delete_as_expired(ctx, key);
    }
    counters::store(ctx, key, value);
    ctx.db.changed(key, event);
    match lifetime {
        Lifetime::Forever => _ = expire::clear_deadline(ctx, key),
        Lifetime::Unchanged => {}
        Lifetime::Until(deadline) => {
            ctx.db.set_deadline(key, Some(deadline));
            ctx.db.changed(key, Event::EXPIRE);
        }
    }
    record_set(ctx.journal, key, value, lifetime);
}
