//! Reading fields by name, all at once, at random, or a few at a time.

use crate::commands::data::draw::{self, Pool};
use crate::commands::data::foresight::Foresight;
use crate::commands::data::scan::{ScanOptions, option_words, parse_cursor, reply_with_cursor};
use crate::commands::{Context, Error, Outcome};
use crate::resp::Reply;
use crate::store::hash::{Field, Pair};

pub fn hget(ctx: &mut Context<'_>) -> Outcome {
    let hash = ctx.db.read_hash(ctx.key(1), ctx.args.from(2))?;
    ctx.reply.bulk_or_null(hash.get(ctx.args[2]));
    Ok(())
}

pub fn hmget(ctx: &mut Context<'_>) -> Outcome {
    let names = ctx.args.from(2);
    let hash = ctx.db.read_hash(ctx.key(1), names)?;
    ctx.reply.array(names.len());
    let mut foresight = Foresight::default();
    for (index, name) in names.iter().enumerate() {
        let len_of = |name: &&[u8]| hash.get(name).map_or(0, |value| value.len());
        foresight.check(ctx.reply, || names[index..].iter().map(len_of))?;
        ctx.reply.bulk_or_null(hash.get(name));
    }
    Ok(())
}

pub fn hlen(ctx: &mut Context<'_>) -> Outcome {
    let hash = ctx.db.read_hash(ctx.key(1), &[])?;
    ctx.reply.count(hash.len());
    Ok(())
}

pub fn hstrlen(ctx: &mut Context<'_>) -> Outcome {
    let hash = ctx.db.read_hash(ctx.key(1), ctx.args.from(2))?;
    ctx.reply
        .count(hash.get(ctx.args[2]).map_or(0, |value| value.len()));
    Ok(())
}

pub fn hexists(ctx: &mut Context<'_>) -> Outcome {
    let hash = ctx.db.read_hash(ctx.key(1), ctx.args.from(2))?;
    ctx.reply.integer(hash.get(ctx.args[2]).is_some().into());
    Ok(())
}

pub fn hkeys(ctx: &mut Context<'_>) -> Outcome {
    let hash = ctx.db.read_hash(ctx.key(1), &[])?;
    ctx.reply.array(hash.live_len(usize::MAX));
    hash.for_each(|name, _| ctx.reply.bulk(name));
    Ok(())
}

pub fn hvals(ctx: &mut Context<'_>) -> Outcome {
    let hash = ctx.db.read_hash(ctx.key(1), &[])?;
    ctx.reply.array(hash.live_len(usize::MAX));
    hash.for_each(|_, value| ctx.reply.bulk(value));
    Ok(())
}

fn reply_with_both(reply: &mut Reply, field: &Field<'_>) {
    reply.bulk(&field.name);
    reply.bulk(&field.value);
}

pub fn hgetall(ctx: &mut Context<'_>) -> Outcome {
    let hash = ctx.db.read_hash(ctx.key(1), &[])?;
    ctx.reply.map(hash.live_len(usize::MAX));
    hash.for_each(|name, value| {
        ctx.reply.bulk(name);
        ctx.reply.bulk(value);
    });
    Ok(())
}

pub fn hrandfield(ctx: &mut Context<'_>) -> Outcome {
    let [count, options @ ..] = ctx.args.from(2) else {
        let field = ctx.db.read_hash(ctx.key(1), &[])?.random();
        ctx.reply.bulk_or_null(field.map(|field| field.name));
        return Ok(());
    };
    let (count, with_values) = draw::parse_count_with(count, options, b"WITHVALUES")?;
    let hash = ctx.db.read_hash(ctx.key(1), &[])?;
    // Values that are not wanted would only slow down the search for repeats.
    let wanted = |Field { name, value, .. }| (name, with_values.then_some(value));
    let pool = Pool {
        len: hash.live_len(draw::plenty_for(count)),
        all: hash.iter().map(wanted),
        one: hash.table().map(|_| || hash.random_of_large().map(wanted)),
    };
    let header = if with_values {
        Reply::pairs
    } else {
        Reply::array
    };
    pool.reply(ctx.reply, count, header, |reply, item| match item {
        (name, None) => reply.bulk(name),
        (name, Some(value)) => {
            reply.pair();
            reply.bulk(name);
            reply.bulk(value);
        }
    })
}

pub fn hscan(ctx: &mut Context<'_>) -> Outcome {
    let cursor = parse_cursor(ctx.args[2])?;
    let (hash, mut with_values) = (ctx.db.read_hash(ctx.key(1), &[])?, true);
    let words = option_words(ctx.args, hash.len());
    let options = ScanOptions::parse(words, |keyword, _| {
        with_values = false;
        (keyword == b"NOVALUES").then_some(()).ok_or(Error::SYNTAX)
    })?;
    let (cursor, fields): (_, Vec<_>) = match hash.table() {
        Some(table) => {
            let (cursor, pairs) = options.scan(table, cursor);
            let fields = pairs.into_iter().map(Pair::field);
            (cursor, fields.filter(|field| !hash.hides(field)).collect())
        }
        None => (
            0,
            hash.iter()
                .filter(|field| options.matches(&field.name))
                .collect(),
        ),
    };
    reply_with_cursor(ctx.reply, cursor);
    if with_values {
        ctx.reply.array(2 * fields.len());
        fields
            .iter()
            .for_each(|field| reply_with_both(ctx.reply, field));
    } else {
        ctx.reply.bulks(fields.into_iter().map(|field| field.name));
    }
    Ok(())
}
