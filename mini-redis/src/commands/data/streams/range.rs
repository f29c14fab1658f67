//! XLEN, XRANGE and XREVRANGE.

use super::{find, ids, replies};
use crate::commands::{Context, Error, Outcome, parse};

pub fn xlen(ctx: &mut Context<'_>) -> Outcome {
    let key = ctx.key(1);
    let stream = find::stream(ctx.db, key)?;
    (ctx.reply).count(stream.map_or(0, |stream| stream.entries.len()));
    Ok(())
}

pub fn xrange(ctx: &mut Context<'_>) -> Outcome {
    range(ctx, false)
}

pub fn xrevrange(ctx: &mut Context<'_>) -> Outcome {
    range(ctx, true)
}

fn range(ctx: &mut Context<'_>, is_reversed: bool) -> Outcome {
    let (start, end) = if is_reversed { (3, 2) } else { (2, 3) };
    let ids = ids::start(ctx.args[start])?..=ids::end(ctx.args[end])?;
    let mut count = usize::MAX;
    for option in ctx.args.from(4).chunks(2) {
        match (&*parse::keyword(option[0]), option.get(1)) {
            (b"COUNT", Some(value)) => count = parse::integer(value)?.max(0) as usize,
            _ => return Err(Error::SYNTAX),
        }
    }
    let key = ctx.key(1);
    match find::stream(ctx.db, key)?.map(|stream| &stream.entries) {
        None => ctx.reply.array(0),
        Some(_) if count == 0 => ctx.reply.null_array(),
        Some(entries) if is_reversed => {
            replies::entries(ctx.reply, entries.reverse_range(ids).take(count));
        }
        Some(entries) => _ = replies::entries(ctx.reply, entries.range(ids).take(count)),
    }
    Ok(())
}
