//! Commands on whole databases.

use crate::commands::description::Categories;
use crate::commands::row::{FAST, READONLY, Row, WRITE, data, family};
use crate::commands::tips::{AGG_SUM, ALL_SHARDS, ALL_SUCCEEDED};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::number::parse_integer;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("server", Categories::KEYSPACE, [
        data("dbsize", 1, READONLY | FAST, dbsize).tips(&[ALL_SHARDS, AGG_SUM]).doc("Counts the keys of the database."),
        data("flushdb", -1, WRITE, |ctx| flush(ctx, [ctx.db.selected()])).category(Categories::DANGEROUS).tips(&[ALL_SHARDS, ALL_SUCCEEDED])
            .syntax("[ASYNC | SYNC]").doc("Empties the database."),
        data("flushall", -1, WRITE, flushall).category(Categories::DANGEROUS).tips(&[ALL_SHARDS, ALL_SUCCEEDED])
            .syntax("[ASYNC | SYNC]").doc("Empties every database."),
        data("swapdb", 3, WRITE | FAST, swapdb).category(Categories::DANGEROUS)
            .syntax("index1:int index2:int").doc("Exchanges the contents of two databases."),
    ])
}

fn dbsize(ctx: &mut Context<'_>) -> Outcome {
    ctx.reply.count(ctx.db.database().table().len());
    Ok(())
}

fn flush(ctx: &mut Context<'_>, databases: impl IntoIterator<Item = usize>) -> Outcome {
    let in_background = match ctx.args.from(1) {
        [] => ctx.config.lazyfree_lazy_user_flush,
        [word] if word.eq_ignore_ascii_case(b"sync") => false,
        [word] if word.eq_ignore_ascii_case(b"async") => true,
        _ => return Err(Error::SYNTAX),
    };
    for db in databases {
        let old = ctx.db.take_database(db);
        if in_background {
            ctx.db.discard_database(old);
        }
    }
    ctx.reply.ok();
    Ok(())
}

fn flushall(ctx: &mut Context<'_>) -> Outcome {
    flush(ctx, 0..ctx.config.databases)?;
    ctx.db.note_emptied();
    Ok(())
}

fn swapdb(ctx: &mut Context<'_>) -> Outcome {
    if ctx.config.cluster_enabled {
        return Err(Error::not_in_cluster("SWAPDB"));
    }
    for (index, error) in [
        (1, "ERR invalid first DB index"),
        (2, "ERR invalid second DB index"),
    ] {
        let number = parse_integer(ctx.args[index]).and_then(|number| i32::try_from(number).ok());
        number.ok_or(Error::new(error))?;
    }
    let index = |word| parse::db_index(word, ctx.config.databases);
    ctx.db
        .swap_databases(index(ctx.args[1])?, index(ctx.args[2])?);
    ctx.reply.ok();
    Ok(())
}
