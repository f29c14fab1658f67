//! Commands on keys of any type.

use crate::commands::description::Categories;
use crate::commands::keys::Keys::{At, Rest};
use crate::commands::keys::{ACCESS, DELETE, INSERT, OW, RM, RO, RW, UPDATE};
use crate::commands::row::{FAST, GROWS, READONLY, Row, WRITE, data, family};
use crate::commands::tips::{AGG_SUM, ALL_SHARDS, MULTI_SHARD, NONDETERMINISTIC, SPECIAL_RESPONSE};
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::{Entry, Event, Key, Kind, View};

const SAME_KEY: Error = Error::new("ERR source and destination objects are the same");

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("generic", Categories::KEYSPACE, [
        data("del", -2, WRITE, |ctx| delete(ctx, ctx.config.lazyfree_lazy_user_del)).keys(Rest(1), RM | DELETE).tips(&[MULTI_SHARD, AGG_SUM])
            .syntax("key...").doc("Deletes keys."),
        data("unlink", -2, WRITE | FAST, |ctx| delete(ctx, true)).keys(Rest(1), RM | DELETE).tips(&[MULTI_SHARD, AGG_SUM])
            .syntax("key...").doc("Deletes keys, and frees large values in the background."),
        data("exists", -2, READONLY | FAST, |ctx| count_found(ctx, View::inspect)).keys(Rest(1), RO).tips(&[MULTI_SHARD, AGG_SUM])
            .syntax("key...").doc("Counts the keys that exist."),
        data("touch", -2, READONLY | FAST, touch).keys(Rest(1), RO).tips(&[MULTI_SHARD, AGG_SUM])
            .syntax("key...").doc("Marks keys as just used."),
        data("type", 2, READONLY | FAST, type_of).keys(At(1), RO).syntax("key").doc("Tells the type of a key's value."),
        data("rename", 3, WRITE, rename).keys(At(1), RW | ACCESS | DELETE).keys(At(2), OW | UPDATE)
            .syntax("key newkey:key").doc("Renames a key."),
        data("renamenx", 3, WRITE | FAST, renamenx).keys(At(1), RW | ACCESS | DELETE).keys(At(2), OW | INSERT)
            .syntax("key newkey:key").doc("Renames a key if the new name is free."),
        data("copy", -3, GROWS, copy).keys(At(1), RO | ACCESS).keys(At(2), OW | UPDATE)
            .syntax("source:key destination:key [DB destination-db:int] [REPLACE]").doc("Copies a value to another key."),
        data("move", 3, WRITE | FAST, move_key).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key db:int").doc("Moves a key to another database."),
        data("randomkey", 1, READONLY, randomkey).tips(&[ALL_SHARDS, SPECIAL_RESPONSE, NONDETERMINISTIC])
            .doc("Returns a key chosen at random."),
    ])
}

fn delete(ctx: &mut Context<'_>, is_lazy: bool) -> Outcome {
    let mut deleted = 0;
    for index in 1..ctx.args.len() {
        ctx.fetch_keys_ahead(index, 1);
        deleted += usize::from(ctx.db.delete_lazily_if(ctx.key(index), is_lazy));
    }
    ctx.reply.count(deleted);
    Ok(())
}

fn count_found<'a>(
    ctx: &mut Context<'a>,
    find: for<'v> fn(&'v mut View<'a>, Key<'_>) -> Option<&'v Entry>,
) -> Outcome {
    let mut found = 0;
    for index in 1..ctx.args.len() {
        ctx.fetch_keys_ahead(index, 1);
        found += usize::from(find(ctx.db, ctx.key(index)).is_some());
    }
    ctx.reply.count(found);
    Ok(())
}

fn type_of(ctx: &mut Context<'_>) -> Outcome {
    let entry = ctx.db.inspect(ctx.key(1));
    ctx.reply
        .simple(entry.map_or("none", |entry| entry.type_name()));
    Ok(())
}

fn rename(ctx: &mut Context<'_>) -> Outcome {
    rename_if(ctx, true)?;
    ctx.reply.ok();
    Ok(())
}

fn renamenx(ctx: &mut Context<'_>) -> Outcome {
    let renamed = rename_if(ctx, false)?;
    ctx.reply.integer(renamed.into());
    Ok(())
}

fn rename_if(ctx: &mut Context<'_>, may_replace: bool) -> Outcome<bool> {
    let (from, to) = (ctx.key(1), ctx.key(2));
    let deadline = ctx
        .db
        .write_any(from)
        .ok_or(Error::NO_SUCH_KEY)?
        .expires_at();
    if from.bytes == to.bytes || (ctx.db.write_any(to).is_some() && !may_replace) {
        return Ok(false);
    }
    let entry = ctx.db.remove(from).ok_or(Error::NO_SUCH_KEY)?;
    let replaced = place(ctx.db, to, entry.rename(to.bytes), deadline);
    ctx.db.changed(from, Event::generic("rename_from"));
    ctx.db.changed(to, Event::generic("rename_to"));
    if let Some((old, new)) = replaced {
        ctx.db.overwritten(to, old, new);
    }
    Ok(true)
}

/// Returns the type of the value that it has replaced, and that of the new one.
fn place(
    db: &mut View<'_>,
    key: Key<'_>,
    entry: Entry,
    deadline: Option<i64>,
) -> Option<(Kind, Kind)> {
    let mut kinds = None;
    if let Some(old) = db.remove(key) {
        kinds = Some((old.kind(), entry.kind()));
        db.discard(old);
    }
    db.insert(key, entry);
    db.set_deadline(key, deadline);
    kinds
}

fn copy(ctx: &mut Context<'_>) -> Outcome {
    let (from, to, source_db) = (ctx.key(1), ctx.key(2), ctx.db.selected());
    let (mut target_db, mut may_replace) = (source_db, false);
    let mut words = ctx.args.from(3).iter();
    while let Some(word) = words.next() {
        match &*parse::keyword(word) {
            b"REPLACE" => may_replace = true,
            b"DB" => target_db = parse::db_index(parse::value(&mut words)?, ctx.config.databases)?,
            _ => return Err(Error::SYNTAX),
        }
    }
    if source_db == target_db && from.bytes == to.bytes {
        return Err(SAME_KEY);
    }
    let has_room = may_replace || !exists_in(ctx.db, target_db, to);
    let source = ctx.db.read_any(from).filter(|_| has_room);
    ctx.reply.integer(source.is_some().into());
    if let Some((entry, deadline)) =
        source.map(|found| (found.duplicate_as(to.bytes), found.expires_at()))
    {
        let entry = entry.map_err(Error::new)?;
        ctx.db.select(target_db);
        let replaced = place(ctx.db, to, entry, deadline);
        ctx.db.changed(to, Event::generic("copy_to"));
        if let Some((old, new)) = replaced {
            ctx.db.overwritten(to, old, new);
        }
    }
    Ok(())
}

fn move_key(ctx: &mut Context<'_>) -> Outcome {
    if ctx.config.cluster_enabled {
        return Err(Error::not_in_cluster("MOVE"));
    }
    let (key, target_db) = (
        ctx.key(1),
        parse::db_index(ctx.args[2], ctx.config.databases)?,
    );
    if target_db == ctx.db.selected() {
        return Err(SAME_KEY);
    }
    let deadline = ctx.db.write_any(key).and_then(|entry| entry.expires_at());
    let has_room = !exists_in(ctx.db, target_db, key);
    let moving = has_room.then(|| ctx.db.remove(key)).flatten();
    ctx.reply.integer(moving.is_some().into());
    if let Some(entry) = moving {
        let source_db = ctx.db.selected();
        ctx.db.select(target_db);
        place(ctx.db, key, entry, deadline);
        for (db, event) in [(source_db, "move_from"), (target_db, "move_to")] {
            ctx.db.select(db);
            ctx.db.changed(key, Event::generic(event));
        }
    }
    Ok(())
}

fn exists_in(view: &mut View<'_>, db: usize, key: Key<'_>) -> bool {
    let selected = view.selected();
    view.select(db);
    let exists = view.write_any(key).is_some();
    view.select(selected);
    exists
}

/// The one command that CLIENT NO-TOUCH does not hold for.
fn touch(ctx: &mut Context<'_>) -> Outcome {
    ctx.db.no_touch = false;
    count_found(ctx, View::read_any)
}

fn randomkey(ctx: &mut Context<'_>) -> Outcome {
    const MOST_DRAWS: usize = 100;
    // The search is for when nearly every key has expired. While they cannot be removed, it would be
    // repeated without end. So it is short then, and may name one as if it had expired a moment later.
    let most_searched = if ctx.db.is_frozen() { 500 } else { usize::MAX };
    let table = ctx.db.database().table();
    let draws = std::iter::from_fn(|| table.random()).take(MOST_DRAWS);
    let mut candidates = draws.chain(table.iter().take(most_searched));
    let found = candidates.find(|entry| !ctx.db.has_expired(entry));
    let found = found.or_else(|| table.random().filter(|_| table.len() > most_searched));
    ctx.reply.bulk_or_null(found.map(Entry::key));
    Ok(())
}
