//! Reading `FIELDS numfields field...` and a field's deadline, with Redis's errors.

use crate::commands::data::expire::Time;
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::Kind;
use crate::store::hash::LATEST_DEADLINE;

pub type Words<'a> = &'a [&'a [u8]];

pub const REPEATED: Error = Error::new("ERR FIELDS keyword specified multiple times");

/// Redis looks at the key's type before it looks at the arguments.
pub fn check_type(ctx: &Context<'_>) -> Outcome {
    match ctx.db.peek(ctx.key(1)) {
        Some(entry) if entry.kind() != Kind::Hash => Err(Error::WRONG_TYPE),
        _ => Ok(()),
    }
}

/// For a command that has nothing else after its key.
pub fn only_fields<'a>(ctx: &Context<'a>) -> Outcome<Words<'a>> {
    // Valkey takes any word there, and passes it on to its replicas.
    if !ctx.args[2].eq_ignore_ascii_case(b"FIELDS") && !ctx.db.is_replaying {
        let text = "ERR Mandatory argument FIELDS is missing or not at the right position";
        return Err(Error::new(text));
    }
    let count = parse::count(
        ctx.args[3],
        1,
        "ERR Number of fields must be a positive integer",
    )?;
    if count != ctx.args.len() - 4 {
        let text = "ERR The `numfields` parameter must match the number of arguments";
        return Err(Error::new(text));
    }
    Ok(ctx.args.from(4))
}

/// Splits `count` groups of `width` words off the front, and returns them and the rest.
pub fn counted<'a>(
    count: &[u8],
    width: usize,
    words: Words<'a>,
    bad_count: &'static str,
) -> Outcome<(Words<'a>, Words<'a>)> {
    let count = parse::count(count, 1, bad_count)?;
    if count > i32::MAX as usize {
        return Err(Error::new(bad_count));
    }
    let too_few = Error::new("ERR wrong number of arguments");
    words.split_at_checked(count * width).ok_or(too_few)
}

pub fn unknown(word: &[u8]) -> Error {
    Error::quoting("ERR unknown argument: ", word, "")
}

pub fn deadline(ctx: &Context<'_>, time: Time, word: &[u8]) -> Outcome<i64> {
    if parse::integer(word)? < 0 {
        return Err(Error::new("ERR invalid expire time, must be >= 0"));
    }
    match time.deadline(ctx, word, 0)? {
        deadline @ ..=LATEST_DEADLINE => Ok(deadline),
        // Valkey has later ones.
        _ if ctx.db.is_replaying => Ok(LATEST_DEADLINE),
        _ => Err(Time::invalid(ctx)),
    }
}
