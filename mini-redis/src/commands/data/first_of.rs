//! A pop from the first of several keys that exists, which lists and sorted sets both have.

use crate::commands::{Context, Error, Outcome, parse};
use crate::store::{Key, Kind};

/// An end of a collection.
pub trait Pop: Copy {
    const KIND: Kind;

    fn parse(word: &[u8]) -> Outcome<Self>;

    /// The plain command that pops from it, for the AOF.
    fn command(self) -> &'static [u8];

    /// Pops from a key that exists, and replies with its name and what was popped.
    fn pop(self, ctx: &mut Context<'_>, key: Key<'_>, count: Option<usize>) -> Outcome;
}

struct FirstOf<'a, End> {
    keys: &'a [&'a [u8]],
    end: End,
    count: Option<usize>,
}

/// LMPOP and ZMPOP.
pub fn mpop<End: Pop>(ctx: &mut Context<'_>) -> Outcome {
    FirstOf::<End>::parse(ctx.args.from(1))?.run(ctx, None)
}

/// BLMPOP and BZMPOP.
pub fn blocking_mpop<End: Pop>(ctx: &mut Context<'_>) -> Outcome {
    FirstOf::<End>::parse(ctx.args.from(2))?.run(ctx, Some(ctx.args[1]))
}

/// BLPOP, BZPOPMIN and their like: `key [key ...] timeout`.
pub fn blocking_pop(ctx: &mut Context<'_>, end: impl Pop) -> Outcome {
    let (keys, timeout) = ctx.args.from(1).split_at(ctx.args.len() - 2);
    let count = None;
    FirstOf { keys, end, count }.run(ctx, Some(timeout[0]))
}

impl<'a, End: Pop> FirstOf<'a, End> {
    /// `numkeys key [key ...] END [COUNT count]`
    fn parse(words: &'a [&'a [u8]]) -> Outcome<Self> {
        let key_count = parse::count(words[0], 1, "ERR numkeys should be greater than 0")?;
        let Some((keys, [end, options @ ..])) = words[1..].split_at_checked(key_count) else {
            return Err(Error::SYNTAX);
        };
        let (end, mut count, mut options) = (End::parse(end)?, None, options.iter());
        while let Some(option) = options.next() {
            if count.is_some() || !option.eq_ignore_ascii_case(b"COUNT") {
                return Err(Error::SYNTAX);
            }
            let word = parse::value(&mut options)?;
            count = Some(parse::count(word, 1, "ERR count should be greater than 0")?);
        }
        let count = count.or(Some(1));
        Ok(Self { keys, end, count })
    }

    /// With no timeout at all, it does not wait.
    fn run(&self, ctx: &mut Context<'_>, timeout: Option<&[u8]>) -> Outcome {
        let timeout = timeout.map(|word| parse::timeout_in_seconds(word, ctx.db.now));
        let timeout = timeout.transpose()?;
        for key in self.keys.iter().map(|name| Key::new(name)) {
            if ctx.db.write(key, End::KIND)?.is_some() {
                self.end.pop(ctx, key, self.count)?;
                let mut digits = itoa::Buffer::new();
                let count = self.count.map(|count| digits.format(count).as_bytes());
                (ctx.journal).record([self.end.command(), key.bytes].into_iter().chain(count));
                return Ok(());
            }
        }
        match timeout {
            Some(timeout) if ctx.may_block => _ = ctx.block(self.keys, End::KIND, timeout),
            _ => ctx.reply.null_array(),
        }
        Ok(())
    }
}
