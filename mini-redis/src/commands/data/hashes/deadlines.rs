//! Setting, reading and clearing the deadlines of fields.

use super::arguments::{self, Words};
use super::effects::{Action, Effects};
use crate::commands::data::expire::{Conditions, Time};
use crate::commands::{Context, Error, Outcome, parse};

// The replies for one field.
const NO_FIELD: i64 = -2;
const NO_DEADLINE: i64 = -1;
const CONDITION_NOT_MET: i64 = 0;
const DONE: i64 = 1;
const DELETED: i64 = 2;

/// Reads `[NX | XX | GT | LT] FIELDS numfields field...`, in any order.
fn parse_options<'a>(ctx: &Context<'a>) -> Outcome<(Conditions, Words<'a>)> {
    let (mut conditions, mut names, mut words) = (Conditions::default(), None, ctx.args.from(3));
    while let [word, rest @ ..] = words {
        words = match (&*parse::keyword(word), rest) {
            (b"FIELDS", _) if names.is_some() => return Err(arguments::REPEATED),
            (b"FIELDS", [count, rest @ ..]) if !rest.is_empty() => {
                let bad_count = "ERR Parameter `numFields` should be greater than 0";
                let (given, rest) = arguments::counted(count, 1, rest, bad_count)?;
                names = Some(given);
                rest
            }
            (b"FIELDS", _) => {
                let text = "ERR FIELDS requires at least numfields and one field argument";
                return Err(Error::new(text));
            }
            (keyword, _) if conditions.take(keyword) => rest,
            _ => return Err(arguments::unknown(word)),
        };
    }
    let names = names.ok_or(Error::new("ERR missing FIELDS argument"))?;
    // Valkey takes XX with GT or LT, and passes them on to its replicas.
    if conditions.count() > 1 && !ctx.db.is_replaying {
        return Err(Error::new("ERR Multiple condition flags specified"));
    }
    Ok((conditions, names))
}

pub fn expire(ctx: &mut Context<'_>, time: Time) -> Outcome {
    arguments::check_type(ctx)?;
    let deadline = arguments::deadline(ctx, time, ctx.args[2])?;
    let (conditions, names) = parse_options(ctx)?;
    let action = Action::expire_at(ctx, deadline);
    ctx.reply.array(names.len());
    Effects::of_each(ctx, names, |field, reply| {
        let (result, action) = match (field, action) {
            (None, _) => (NO_FIELD, Action::Nothing),
            (Some(field), _) if !conditions.allow(field.deadline, deadline) => {
                (CONDITION_NOT_MET, Action::Nothing)
            }
            (_, Action::Delete) => (DELETED, action),
            _ => (DONE, action),
        };
        reply.integer(result);
        action
    })
}

pub fn persist(ctx: &mut Context<'_>) -> Outcome {
    arguments::check_type(ctx)?;
    let names = arguments::only_fields(ctx)?;
    ctx.reply.array(names.len());
    Effects::of_each(ctx, names, |field, reply| {
        let (result, action) = match field.map(|field| field.deadline) {
            None => (NO_FIELD, Action::Nothing),
            Some(None) => (NO_DEADLINE, Action::Nothing),
            Some(Some(_)) => (DONE, Action::SetDeadline(None)),
        };
        reply.integer(result);
        action
    })
}

/// Unlike a key's, a field's time is rounded up.
pub fn ttl(ctx: &mut Context<'_>, time: Time) -> Outcome {
    let (names, origin) = (arguments::only_fields(ctx), time.origin(ctx.db.now));
    let hash = ctx
        .db
        .read_hash(ctx.key(1), names.clone().unwrap_or_default())?;
    let (names, unit) = (names?, time.milliseconds_per_unit);
    ctx.reply.array(names.len());
    for name in names {
        ctx.reply
            .integer(match hash.field(name).map(|field| field.deadline) {
                None => NO_FIELD,
                Some(None) => NO_DEADLINE,
                Some(Some(deadline)) => ((deadline - origin).max(0) + unit - 1) / unit,
            });
    }
    Ok(())
}
