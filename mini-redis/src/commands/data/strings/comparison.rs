//! Comparing a string before it is set or deleted: with a value, or with the digest of one.

use xxhash_rust::xxh3::xxh3_64;

use crate::commands::keys::{DELETE, KeyFlags, RM, RW};
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::{Entry, Kind, Text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Test {
    wants_equal: bool,
    uses_digest: bool,
}

impl Test {
    const IFEQ: Self = Self::new(true, false);

    const fn new(wants_equal: bool, uses_digest: bool) -> Self {
        Self {
            wants_equal,
            uses_digest,
        }
    }

    pub fn of_option(keyword: &[u8]) -> Option<Self> {
        match keyword {
            b"IFEQ" => Some(Self::IFEQ),
            b"IFNE" => Some(Self::new(false, false)),
            b"IFDEQ" => Some(Self::new(true, true)),
            b"IFDNE" => Some(Self::new(false, true)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub test: Test,
    pub operand: &'a [u8],
}

impl Comparison<'_> {
    /// A missing key is equal to nothing.
    pub fn holds_for(self, entry: Option<&Entry>) -> Outcome<bool> {
        let is_equal = match entry {
            None => false,
            Some(entry) if entry.kind() != Kind::String => return Err(Error::WRONG_TYPE),
            Some(entry) if !self.test.uses_digest => Text::of(entry).bytes() == self.operand,
            Some(entry) if self.operand.len() == 16 => self
                .operand
                .eq_ignore_ascii_case(digest_of(entry).as_bytes()),
            Some(_) => return Err(Error::new("ERR must be exactly 16 hexadecimal characters")),
        };
        Ok(is_equal == self.test.wants_equal)
    }
}

fn digest_of(entry: &Entry) -> String {
    format!("{:016x}", xxh3_64(Text::of(entry).bytes()))
}

pub fn digest(ctx: &mut Context<'_>) -> Outcome {
    let entry = ctx.db.read(ctx.key(1), Kind::String)?;
    ctx.reply.bulk_or_null(entry.map(digest_of));
    Ok(())
}

pub fn delex(ctx: &mut Context<'_>) -> Outcome {
    let condition = match *ctx.args.from(2) {
        [] => None,
        [option, operand] => {
            // A comparison counts as a hit or a miss.
            ctx.db.inspect(ctx.key(1));
            Some((option, operand))
        }
        _ => return Err(Error::wrong_arity("delex")),
    };
    delete_if(ctx, |entry| {
        let Some((option, operand)) = condition else {
            return Ok(true);
        };
        if entry.kind() != Kind::String {
            let text = "ERR Key should be of string type if conditions are specified";
            return Err(Error::new(text));
        }
        let unknown = Error::new("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
        let test = Test::of_option(&parse::keyword(option)).ok_or(unknown)?;
        Comparison { test, operand }.holds_for(Some(entry))
    })
}

pub fn delex_key_flags(args: &[&[u8]]) -> KeyFlags {
    let is_test = |word: &&[u8]| Test::of_option(&parse::keyword(word)).is_some();
    if args.iter().skip(2).any(is_test) {
        RW | DELETE
    } else {
        RM | DELETE
    }
}

pub fn delifeq(ctx: &mut Context<'_>) -> Outcome {
    let (test, operand) = (Test::IFEQ, ctx.args[2]);
    delete_if(ctx, |entry| {
        Comparison { test, operand }.holds_for(Some(entry))
    })
}

fn delete_if(ctx: &mut Context<'_>, passes: impl FnOnce(&Entry) -> Outcome<bool>) -> Outcome {
    let key = ctx.key(1);
    let applies = ctx.db.write_any(key).as_deref().map_or(Ok(false), passes)?;
    if applies
        && ctx
            .db
            .delete_lazily_if(key, ctx.config.lazyfree_lazy_user_del)
    {
        ctx.journal.record([b"DEL", key.bytes]);
    }
    ctx.reply.integer(applies.into());
    Ok(())
}
