//! Hashes.

use super::decimal::Decimal;
use super::draw::{self, Pool};
use super::scan::{ScanOptions, option_words, parse_cursor, reply_with_cursor};
use crate::commands::description::Categories;
use crate::commands::keys::Keys::At;
use crate::commands::keys::{ACCESS, DELETE, INSERT, RO, RW, UPDATE};
use crate::commands::row::{FAST, GROWS, READONLY, Row, WRITE, data, family};
use crate::commands::tips::{NONDETERMINISTIC, UNORDERED};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::Reply;
use crate::resp::number::parse_integer;
use crate::store::hash::{self, Hash, Pair};
use crate::store::packed::Word;
use crate::store::{Event, Key, Kind, View};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("hash", Categories::HASH, [
        data("hset", -4, GROWS | FAST, hset).keys(At(1), RW | UPDATE).syntax("key (field value)...").doc("Sets fields of a hash."),
        data("hmset", -4, GROWS | FAST, hmset).keys(At(1), RW | UPDATE)
            .syntax("key (field value)...").doc("The old form of HSET."),
        data("hsetnx", 4, GROWS | FAST, hsetnx).keys(At(1), RW | INSERT)
            .syntax("key field value").doc("Sets a field if it is new."),
        data("hdel", -3, WRITE | FAST, hdel).keys(At(1), RW | DELETE).syntax("key field...").doc("Removes fields from a hash."),
        data("hincrby", 4, GROWS | FAST, hincrby).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key field increment:int").doc("Adds to an integer in a field."),
        data("hincrbyfloat", 4, GROWS | FAST, hincrbyfloat).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key field increment:float").doc("Adds to a decimal number in a field."),
        data("hget", 3, READONLY | FAST, hget).keys(At(1), RO | ACCESS).syntax("key field").doc("Returns a field's value."),
        data("hmget", -3, READONLY | FAST, hmget).keys(At(1), RO | ACCESS)
            .syntax("key field...").doc("Returns the values of several fields."),
        data("hlen", 2, READONLY | FAST, hlen).keys(At(1), RO).syntax("key").doc("Tells how many fields a hash has."),
        data("hstrlen", 3, READONLY | FAST, hstrlen).keys(At(1), RO)
            .syntax("key field").doc("Tells the length of a field's value."),
        data("hexists", 3, READONLY | FAST, hexists).keys(At(1), RO).syntax("key field").doc("Tells whether a hash has a field."),
        data("hkeys", 2, READONLY, |ctx| list_all(ctx, |pair| pair.0)).keys(At(1), RO | ACCESS).tips(&[UNORDERED])
            .syntax("key").doc("Returns all the fields of a hash."),
        data("hvals", 2, READONLY, |ctx| list_all(ctx, |pair| pair.1)).keys(At(1), RO | ACCESS).tips(&[UNORDERED])
            .syntax("key").doc("Returns all the values of a hash."),
        data("hgetall", 2, READONLY, hgetall).keys(At(1), RO | ACCESS).tips(&[UNORDERED])
            .syntax("key").doc("Returns all the fields of a hash, with their values."),
        data("hrandfield", -2, READONLY, hrandfield).keys(At(1), RO | ACCESS).tips(&[NONDETERMINISTIC])
            .syntax("key [count:int [WITHVALUES]]").doc("Returns fields at random."),
        data("hscan", -3, READONLY, hscan).keys(At(1), RO | ACCESS).tips(&[NONDETERMINISTIC])
            .syntax("key cursor:int [MATCH pattern] [COUNT count:int] [NOVALUES]")
            .doc("Returns the fields of a hash a few at a time."),
    ])
}

#[inline]
fn read<'a>(key: Key<'_>, db: &'a mut View<'_>) -> Outcome<Hash<'a>> {
    Ok(Hash::or_empty(db.read(key, Kind::Hash)?))
}

/// Stores `field value [field value ...]` under the first key, and returns how many are new.
#[inline]
fn store(ctx: &mut Context<'_>, pairs: &[[&[u8]; 2]], event: &'static str) -> Outcome<usize> {
    let (key, mut added) = (ctx.key(1), 0);
    let entry = ctx.db.write_or_create(key, Kind::Hash)?;
    for [field, value] in pairs {
        added += usize::from(hash::insert(entry, field, value, ctx.config));
    }
    ctx.db.changed(key, Event::hash(event));
    Ok(added)
}

fn store_arguments(ctx: &mut Context<'_>, name: &str) -> Outcome<usize> {
    match ctx.args.from(2).as_chunks() {
        (pairs, []) => store(ctx, pairs, "hset"),
        _ => Err(Error::wrong_arity(name)),
    }
}

fn hset(ctx: &mut Context<'_>) -> Outcome {
    store_arguments(ctx, "hset").map(|added| ctx.reply.count(added))
}

fn hmset(ctx: &mut Context<'_>) -> Outcome {
    store_arguments(ctx, "hmset").map(|_| ctx.reply.ok())
}

/// The value of the field in `args[2]`, which is about to be changed.
fn old_value<'a>(ctx: &'a mut Context<'_>) -> Outcome<Option<Word<'a>>> {
    let entry = ctx.db.write(ctx.key(1), Kind::Hash)?;
    Ok(entry.and_then(|entry| Hash::of(entry).get(ctx.args[2])))
}

fn hsetnx(ctx: &mut Context<'_>) -> Outcome {
    if old_value(ctx)?.is_none() {
        return hset(ctx);
    }
    ctx.reply.integer(0);
    Ok(())
}

fn hdel(ctx: &mut Context<'_>) -> Outcome {
    let (key, mut removed) = (ctx.key(1), 0);
    if let Some(entry) = ctx.db.write(key, Kind::Hash)? {
        for field in ctx.args.from(2) {
            removed += usize::from(hash::remove(entry, field));
        }
        let left = Hash::of(entry).len();
        if removed > 0 {
            ctx.db.shrank(key, Event::hash("hdel"), left);
        }
    }
    ctx.reply.count(removed);
    Ok(())
}

fn hincrby(ctx: &mut Context<'_>) -> Outcome {
    let amount = parse::integer(ctx.args[3])?;
    let old = old_value(ctx)?.map_or(Some(0), |old| parse_integer(&old));
    let old = old.ok_or(Error::new("ERR hash value is not an integer"))?;
    let sum = old.checked_add(amount).ok_or(Error::OVERFLOW)?;
    store(ctx, &[[ctx.args[2], &Word::of_integer(sum)]], "hincrby")?;
    ctx.reply.integer(sum);
    Ok(())
}

fn hincrbyfloat(ctx: &mut Context<'_>) -> Outcome {
    let amount = Decimal::parse(ctx.args[3]).ok_or(Error::NOT_A_FLOAT)?;
    if amount.is_infinite() {
        return Err(Error::new("ERR value is NaN or Infinity"));
    }
    let old = old_value(ctx)?.map_or(Some(Decimal::zero()), |old| Decimal::parse(&old));
    let old = old.ok_or(Error::new("ERR hash value is not a float"))?;
    let sum = old.add(amount)?;
    store(ctx, &[[ctx.args[2], sum.as_bytes()]], "hincrbyfloat")?;
    (ctx.journal).record([b"HSET", ctx.args[1], ctx.args[2], sum.as_bytes()]);
    ctx.reply.bulk(sum);
    Ok(())
}

fn hget(ctx: &mut Context<'_>) -> Outcome {
    let value = read(ctx.key(1), ctx.db)?.get(ctx.args[2]);
    ctx.reply.bulk_or_null(value);
    Ok(())
}

fn hmget(ctx: &mut Context<'_>) -> Outcome {
    let (hash, fields) = (read(ctx.key(1), ctx.db)?, ctx.args.from(2));
    ctx.reply.array(fields.len());
    for field in fields {
        ctx.reply.bulk_or_null(hash.get(field));
    }
    Ok(())
}

fn hlen(ctx: &mut Context<'_>) -> Outcome {
    ctx.reply.count(read(ctx.key(1), ctx.db)?.len());
    Ok(())
}

fn hstrlen(ctx: &mut Context<'_>) -> Outcome {
    let value = read(ctx.key(1), ctx.db)?.get(ctx.args[2]);
    ctx.reply.count(value.map_or(0, |value| value.len()));
    Ok(())
}

fn hexists(ctx: &mut Context<'_>) -> Outcome {
    let value = read(ctx.key(1), ctx.db)?.get(ctx.args[2]);
    ctx.reply.integer(value.is_some().into());
    Ok(())
}

fn list_all(ctx: &mut Context<'_>, half: for<'a> fn((Word<'a>, Word<'a>)) -> Word<'a>) -> Outcome {
    let hash = read(ctx.key(1), ctx.db)?;
    ctx.reply.array(hash.len());
    hash.iter().for_each(|pair| ctx.reply.bulk(half(pair)));
    Ok(())
}

fn reply_with_both(reply: &mut Reply, (field, value): (Word<'_>, Word<'_>)) {
    reply.bulk(field);
    reply.bulk(value);
}

fn hgetall(ctx: &mut Context<'_>) -> Outcome {
    let hash = read(ctx.key(1), ctx.db)?;
    ctx.reply.map(hash.len());
    hash.iter()
        .for_each(|pair| reply_with_both(ctx.reply, pair));
    Ok(())
}

fn hrandfield(ctx: &mut Context<'_>) -> Outcome {
    let [count, options @ ..] = ctx.args.from(2) else {
        let pair = read(ctx.key(1), ctx.db)?.random();
        ctx.reply.bulk_or_null(pair.map(|(field, _)| field));
        return Ok(());
    };
    let (count, with_values) = draw::parse_count_with(count, options, b"WITHVALUES")?;
    let hash = read(ctx.key(1), ctx.db)?;
    // Values that are not wanted would only slow down the search for repeats.
    let wanted = |(field, value)| (field, with_values.then_some(value));
    let pool = Pool {
        len: hash.len(),
        all: hash.iter().map(wanted),
        one: matches!(hash, Hash::Table(_)).then_some(|| hash.random().map(wanted)),
    };
    let header = if with_values {
        Reply::pairs
    } else {
        Reply::array
    };
    pool.reply(ctx.reply, count, header, |reply, item| match item {
        (field, None) => reply.bulk(field),
        (field, Some(value)) => {
            reply.pair();
            reply_with_both(reply, (field, value));
        }
    })
}

fn hscan(ctx: &mut Context<'_>) -> Outcome {
    let cursor = parse_cursor(ctx.args[2])?;
    let (hash, mut with_values) = (read(ctx.key(1), ctx.db)?, true);
    let words = option_words(ctx.args, hash.len());
    let options = ScanOptions::parse(words, |keyword, _| {
        with_values = false;
        (keyword == b"NOVALUES").then_some(()).ok_or(Error::SYNTAX)
    })?;
    let (cursor, pairs): (_, Vec<_>) = match hash {
        Hash::Table(table) => {
            let (cursor, pairs) = options.scan(table, cursor);
            (cursor, pairs.into_iter().map(Pair::words).collect())
        }
        _ => (
            0,
            hash.iter()
                .filter(|pair| options.matches(&pair.0))
                .collect(),
        ),
    };
    reply_with_cursor(ctx.reply, cursor);
    if with_values {
        ctx.reply.array(2 * pairs.len());
        (pairs.into_iter()).for_each(|pair| reply_with_both(ctx.reply, pair));
    } else {
        ctx.reply.bulks(pairs.into_iter().map(|(field, _)| field));
    }
    Ok(())
}
