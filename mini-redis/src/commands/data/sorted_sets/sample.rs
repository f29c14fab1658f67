//! Members in no order: at random, or a few at a time.

use super::{read, reply_with_item};
use crate::commands::data::draw::{self, Pool};
use crate::commands::data::scan::{
    ScanOptions, no_other_option, option_words, parse_cursor, reply_with_cursor,
};
use crate::commands::{Context, Outcome};
use crate::resp::Reply;
use crate::resp::number::{format_float, format_float_in_full};

pub fn zrandmember(ctx: &mut Context<'_>) -> Outcome {
    let key = ctx.key(1);
    let [count, options @ ..] = ctx.args.from(2) else {
        let item = read(ctx.db, key)?.random();
        ctx.reply.bulk_or_null(item.map(|(name, _)| name));
        return Ok(());
    };
    let (count, with_scores) = draw::parse_count_with(count, options, b"WITHSCORES")?;
    let set = read(ctx.db, key)?;
    let hashable = |(name, score): (_, f64)| (name, score.to_bits());
    let pool = Pool {
        len: set.len(),
        all: set.iter().map(hashable),
        one: set.table().map(|_| || set.random().map(hashable)),
    };
    if !with_scores {
        return pool.reply(ctx.reply, count, Reply::array, |reply, item| {
            reply.bulk(item.0);
        });
    }
    pool.reply(ctx.reply, count, Reply::pairs, |reply, (name, bits)| {
        reply.pair();
        reply_with_item(reply, (name, f64::from_bits(bits)));
    })
}

pub fn zscan(ctx: &mut Context<'_>) -> Outcome {
    let (key, cursor) = (ctx.key(1), parse_cursor(ctx.args[2])?);
    let set = read(ctx.db, key)?;
    let words = option_words(ctx.args, set.len());
    let options = ScanOptions::parse(words, |keyword, _| no_other_option(keyword))?;
    let (cursor, items, format): (_, Vec<_>, fn(_) -> _) = match set.table() {
        Some(table) => {
            let (cursor, members) = options.scan(table, cursor);
            let items = members.into_iter().map(|member| member.item());
            (cursor, items.collect(), format_float_in_full)
        }
        None => {
            let items = set.iter().filter(|(name, _)| options.matches(name));
            (0, items.collect(), format_float)
        }
    };
    reply_with_cursor(ctx.reply, cursor);
    ctx.reply.array(2 * items.len());
    for (name, score) in items {
        ctx.reply.bulk(name);
        ctx.reply.bulk(format(score).as_bytes());
    }
    Ok(())
}
