//! HGETEX and HSETEX, which get or set fields and change their deadlines in one step.

use super::arguments::{self, Words};
use super::effects::{Action, Effects};
use crate::commands::data::expire::Time;
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::hash::{self, Hash};
use crate::store::{Entry, Event};

/// What the two commands read differently.
struct Syntax {
    command: &'static str,
    /// The option that stands in place of a time.
    flag: &'static str,
    has_values: bool,
}

#[derive(Default)]
struct Options<'a> {
    /// Names, or names and values in turn.
    fields: Words<'a>,
    deadline: Option<i64>,
    has_flag: bool,
    /// FXX or FNX: whether all of the fields must exist, or none.
    must_exist: Option<bool>,
}

impl<'a> Options<'a> {
    fn parse(ctx: &Context<'a>, syntax: &Syntax) -> Outcome<Self> {
        let (mut options, mut words) = (Self::default(), ctx.args.from(2));
        while let [word, rest @ ..] = words {
            words = options.take(ctx, syntax, word, rest)?;
        }
        if options.fields.is_empty() {
            return Err(Error::new("ERR missing FIELDS argument"));
        }
        Ok(options)
    }

    /// Reads one option, and returns the words after it.
    fn take(
        &mut self,
        ctx: &Context<'_>,
        syntax: &Syntax,
        word: &[u8],
        rest: Words<'a>,
    ) -> Outcome<Words<'a>> {
        let keyword = parse::keyword(word);
        let (time, is_flag) = (
            Time::of_option(&keyword),
            *keyword == *syntax.flag.as_bytes(),
        );
        if (time.is_some() || is_flag) && (self.deadline.is_some() || self.has_flag) {
            let flag = syntax.flag;
            return Err(format!(
                "ERR Only one of EX, PX, EXAT, PXAT or {flag} arguments can be specified"
            )
            .into());
        }
        match (&*keyword, time, rest) {
            (b"FIELDS", ..) if !self.fields.is_empty() => return Err(arguments::REPEATED),
            (b"FIELDS", _, []) => return Err(Error::wrong_arity(syntax.command)),
            (b"FIELDS", _, [count, words @ ..]) => {
                let (width, bad_count) = (
                    1 + usize::from(syntax.has_values),
                    "ERR invalid number of fields",
                );
                let (fields, rest) = arguments::counted(count, width, words, bad_count)?;
                self.fields = fields;
                return Ok(rest);
            }
            (_, Some(_), []) => return Err(Error::new("ERR missing expire time")),
            (_, Some(time), [amount, rest @ ..]) => {
                self.deadline = Some(arguments::deadline(ctx, time, amount)?);
                return Ok(rest);
            }
            (b"FXX" | b"FNX", ..) if syntax.has_values => {
                if self.must_exist.replace(*keyword == *b"FXX").is_some() {
                    return Err(Error::new(
                        "ERR Only one of FXX or FNX arguments can be specified",
                    ));
                }
            }
            _ if is_flag => self.has_flag = true,
            _ => return Err(arguments::unknown(word)),
        }
        Ok(rest)
    }
}

pub fn hgetex(ctx: &mut Context<'_>) -> Outcome {
    const SYNTAX: Syntax = Syntax {
        command: "hgetex",
        flag: "PERSIST",
        has_values: false,
    };
    arguments::check_type(ctx)?;
    let options = Options::parse(ctx, &SYNTAX)?;
    let expiry = options
        .deadline
        .map(|deadline| Action::expire_at(ctx, deadline));
    ctx.reply.array(options.fields.len());
    Effects::of_each(ctx, options.fields, |field, reply| {
        reply.bulk_or_null(field.map(|field| &field.value));
        if options.has_flag && field.is_some_and(|field| field.deadline.is_some()) {
            return Action::SetDeadline(None);
        }
        expiry.unwrap_or(Action::Nothing)
    })
}

pub fn hsetex(ctx: &mut Context<'_>) -> Outcome {
    const SYNTAX: Syntax = Syntax {
        command: "hsetex",
        flag: "KEEPTTL",
        has_values: true,
    };
    let (key, options) = (ctx.key(1), Options::parse(ctx, &SYNTAX)?);
    let pairs = options.fields.as_chunks().0;
    let names = pairs.iter().map(|&[name, _]| name);
    if let Some(must_exist) = options.must_exist {
        let is_met = |entry: &mut Entry| {
            names
                .clone()
                .all(|name| Hash::of(entry).get(name).is_some() == must_exist)
        };
        if !ctx
            .db
            .edit_hash(key, names.clone(), is_met)?
            .unwrap_or(!must_exist)
        {
            ctx.reply.integer(0);
            return Ok(());
        }
    }

    let expiry = options
        .deadline
        .map_or(Action::Nothing, |at| Action::expire_at(ctx, at));
    let (keeps_deadlines, mut effects) = (options.has_flag, Effects::new());
    ctx.db.edit_or_create_hash(key, names, |entry| {
        for [name, value] in pairs {
            let kept = keeps_deadlines.then(|| Hash::of(entry).field(name)?.deadline);
            hash::insert(
                entry,
                name,
                value,
                options.deadline.or(kept.flatten()),
                ctx.config,
            );
            effects.apply(entry, name, expiry);
        }
    })?;
    ctx.db.changed(key, Event::hash("hset"));
    record(ctx, options.fields, keeps_deadlines);
    effects.announce(ctx);
    ctx.reply.integer(1);
    Ok(())
}

/// Only KEEPTTL has no older spelling.
fn record(ctx: &mut Context<'_>, fields: Words<'_>, keeps_deadlines: bool) {
    let key = ctx.key(1);
    if !keeps_deadlines {
        return ctx
            .journal
            .record([b"HSET", key.bytes].iter().chain(fields));
    }
    let mut digits = itoa::Buffer::new();
    let count = digits.format(fields.len() / 2).as_bytes();
    let start = [b"HSETEX", key.bytes, b"KEEPTTL", b"FIELDS", count];
    ctx.journal.record(start.iter().chain(fields));
}
