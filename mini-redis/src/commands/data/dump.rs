//! DUMP and RESTORE.

use super::expire::{self, Time};
use crate::commands::description::{Categories, Flags};
use crate::commands::keys::Keys::At;
use crate::commands::keys::{ACCESS, OW, RO, UPDATE};
use crate::commands::row::{GROWS, READONLY, Row, data, family};
use crate::commands::tips::NONDETERMINISTIC;
use crate::commands::{Context, Error, Outcome, parse};
use crate::formats::rdb::{self, Payload, Unsupported};
use crate::store::{Event, Use};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("generic", Categories::KEYSPACE, [
        data("dump", 2, READONLY, dump).keys(At(1), RO | ACCESS).tips(&[NONDETERMINISTIC])
            .syntax("key").doc("Returns a key's value in the form that RESTORE takes."),
        data("restore", -4, GROWS, restore).keys(At(1), OW | UPDATE).category(Categories::DANGEROUS)
            .syntax("key ttl:int serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds:int] [FREQ frequency:int]")
            .doc("Creates a key from what DUMP returned."),
        data("restore-asking", -4, GROWS | Flags::ASKING, restore).keys(At(1), OW | UPDATE).category(Categories::DANGEROUS)
            .syntax("key ttl:int serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds:int] [FREQ frequency:int]")
            .doc("RESTORE, into a slot that is being imported."),
    ])
}

fn dump(ctx: &mut Context<'_>) -> Outcome {
    let entry = ctx.db.read_any(ctx.key(1));
    (ctx.reply).bulk_or_null(entry.map(|entry| rdb::dump(entry, ctx.config.rdbcompression)));
    Ok(())
}

struct Options {
    may_replace: bool,
    time: Time,
    used: Option<Use>,
}

impl Options {
    fn parse(words: &[&[u8]]) -> Outcome<Self> {
        let (mut may_replace, mut time, mut used) = (false, Time::PX, None);
        let mut words = words.iter();
        while let Some(word) = words.next() {
            match (&*parse::keyword(word), used) {
                (b"REPLACE", _) => may_replace = true,
                (b"ABSTTL", _) => time = Time::PXAT,
                (b"IDLETIME", None | Some(Use::IdleSeconds(_))) => {
                    let seconds = parse::integer(parse::value(&mut words)?)?.try_into();
                    let error = Error::new("ERR Invalid IDLETIME value, must be >= 0");
                    used = Some(Use::IdleSeconds(seconds.or(Err(error))?));
                }
                (b"FREQ", None | Some(Use::Frequency(_))) => {
                    let count = parse::integer(parse::value(&mut words)?)?.try_into();
                    let error = Error::new("ERR Invalid FREQ value, must be >= 0 and <= 255");
                    used = Some(Use::Frequency(count.or(Err(error))?));
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(Self {
            may_replace,
            time,
            used,
        })
    }
}

fn restore(ctx: &mut Context<'_>) -> Outcome {
    let (key, options) = (ctx.key(1), Options::parse(ctx.args.from(4))?);
    if ctx.db.write_any(key).is_some() && !options.may_replace {
        return Err(Error::new("BUSYKEY Target key name already exists."));
    }
    let deadline = match parse::integer(ctx.args[2])? {
        ..0 => return Err(Error::new("ERR Invalid TTL value, must be >= 0")),
        0 => None,
        _ => Some(options.time.deadline(ctx, ctx.args[2], 1)?),
    };
    let payload = Payload::check(ctx.args[3]);
    let payload = payload.ok_or(Error::new("ERR DUMP payload version or checksum are wrong"))?;
    let entry = payload.to_entry(key.bytes, ctx.longest_string(), ctx.config);
    let entry = entry.map_err(|error| {
        let reason = error
            .downcast_ref::<Unsupported>()
            .map(|what| format!(": {what}"));
        format!("ERR Bad data format{}", reason.unwrap_or_default())
    })?;
    ctx.reply.ok();
    if deadline.is_some_and(|at| ctx.db.is_past(at)) {
        expire::delete_as_expired(ctx, key);
        return Ok(());
    }
    let (old, kind) = (ctx.db.remove(key), entry.kind());
    ctx.db.insert(key, entry);
    ctx.db.set_deadline(key, deadline);
    ctx.db.set_use(key, options.used);
    ctx.db.changed(key, Event::generic("restore"));
    if let Some(old) = old {
        ctx.db.overwritten(key, old.kind(), kind);
        ctx.db.discard(old);
    }
    if let Some(deadline) = deadline {
        let mut digits = itoa::Buffer::new();
        let start = [b"RESTORE", key.bytes, digits.format(deadline).as_bytes()];
        (ctx.journal).record(
            start
                .iter()
                .chain(ctx.args.from(3))
                .chain([&&b"ABSTTL"[..]]),
        );
    }
    Ok(())
}
