//! Places on the earth. They are the members of a sorted set, whose scores are [geohashes](geohash).

mod area;
mod geohash;
mod point;
mod query;
mod search;

use point::{Point, Unit};
use query::Form;

use super::sorted_sets::read;
use crate::commands::description::Categories;
use crate::commands::keys::Keys::{After, At};
use crate::commands::keys::{ACCESS, OW, RO, RW, UPDATE};
use crate::commands::row::{GROWS, READONLY, Row, data, family};
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::{Event, Kind, sorted_set};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("geo", Categories::GEO, [
        data("geoadd", -5, GROWS, geoadd).keys(At(1), RW | UPDATE)
            .syntax("key [NX | XX] [CH] (longitude:float latitude:float member)...").doc("Adds places to a sorted set."),
        data("geopos", -2, READONLY, geopos).keys(At(1), RO | ACCESS)
            .syntax("key [member]...").doc("Returns the coordinates of places."),
        data("geohash", -2, READONLY, geohash).keys(At(1), RO | ACCESS)
            .syntax("key [member]...").doc("Returns places as standard geohash strings."),
        data("geodist", -4, READONLY, geodist).keys(At(1), RO | ACCESS)
            .syntax("key member1 member2 [M | KM | FT | MI]").doc("Returns the distance between two places."),
        data("geosearch", -7, READONLY, |ctx| search::run(ctx, Form::Search)).keys(At(1), RO | ACCESS)
            .syntax("key (FROMMEMBER member | FROMLONLAT longitude:float latitude:float) (BYRADIUS radius:float (M | KM | FT | MI) | BYBOX width:float height:float (M | KM | FT | MI)) [ASC | DESC] [COUNT count:int [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]")
            .doc("Returns the places in a circle or a box."),
        data("geosearchstore", -8, GROWS, |ctx| search::run(ctx, Form::SearchAndStore)).keys(At(1), OW | UPDATE).keys(At(2), RO | ACCESS)
            .syntax("destination:key source:key (FROMMEMBER member | FROMLONLAT longitude:float latitude:float) (BYRADIUS radius:float (M | KM | FT | MI) | BYBOX width:float height:float (M | KM | FT | MI)) [ASC | DESC] [COUNT count:int [ANY]] [STOREDIST]")
            .doc("Stores what GEOSEARCH returns."),
        data("georadius", -6, GROWS, |ctx| search::run(ctx, Form::AroundPoint { may_store: true }))
            .keys(At(1), RO | ACCESS).keys(After("STORE", 6), OW | UPDATE).keys(After("STOREDIST", 6), OW | UPDATE)
            .syntax("key longitude:float latitude:float radius:float (M | KM | FT | MI) [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count:int [ANY]] [ASC | DESC] [STORE key | STOREDIST key]")
            .doc("The old form of GEOSEARCH and GEOSEARCHSTORE, around a point."),
        data("georadius_ro", -6, READONLY, |ctx| search::run(ctx, Form::AroundPoint { may_store: false })).keys(At(1), RO | ACCESS)
            .syntax("key longitude:float latitude:float radius:float (M | KM | FT | MI) [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count:int [ANY]] [ASC | DESC]")
            .doc("GEORADIUS without STORE."),
        data("georadiusbymember", -5, GROWS, |ctx| search::run(ctx, Form::AroundMember { may_store: true }))
            .keys(At(1), RO | ACCESS).keys(After("STORE", 5), OW | UPDATE).keys(After("STOREDIST", 5), OW | UPDATE)
            .syntax("key member radius:float (M | KM | FT | MI) [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count:int [ANY]] [ASC | DESC] [STORE key | STOREDIST key]")
            .doc("The old form of GEOSEARCH and GEOSEARCHSTORE, around a member."),
        data("georadiusbymember_ro", -5, READONLY, |ctx| search::run(ctx, Form::AroundMember { may_store: false })).keys(At(1), RO | ACCESS)
            .syntax("key member radius:float (M | KM | FT | MI) [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count:int [ANY]] [ASC | DESC]")
            .doc("GEORADIUSBYMEMBER without STORE."),
    ])
}

fn geoadd(ctx: &mut Context<'_>) -> Outcome {
    let [mut only_new, mut only_existing, mut counts_changed] = [false; 3];
    let mut words = ctx.args.from(2);
    while let [word, rest @ ..] = words {
        match &*parse::keyword(word) {
            b"NX" => only_new = true,
            b"XX" => only_existing = true,
            b"CH" => counts_changed = true,
            _ => break,
        }
        words = rest;
    }
    let ((places @ [_, ..], []), false) = (words.as_chunks(), only_new && only_existing) else {
        return Err(Error::SYNTAX);
    };
    let mut items = Vec::with_capacity(places.len());
    for &[longitude, latitude, name] in places {
        items.push((name, geohash::score_of(Point::parse(longitude, latitude)?)));
    }

    let (key, mut added, mut changed) = (ctx.key(1), 0, 0);
    if ctx.db.write(key, Kind::SortedSet)?.is_some() || !only_existing {
        let entry = ctx.db.write_or_create(key, Kind::SortedSet)?;
        sorted_set::prepare_for(entry, items.len(), ctx.config);
        for (name, score) in items {
            sorted_set::update(entry, name, ctx.config, |old| {
                let applies = old.map_or(!only_existing, |old| !only_new && old != score);
                added += usize::from(applies && old.is_none());
                changed += usize::from(applies);
                applies.then_some(score)
            });
        }
    }
    if changed > 0 {
        ctx.db.changed(key, Event::sorted_set("zadd"));
        ctx.db.count_items(changed);
    }
    ctx.reply
        .count(if counts_changed { changed } else { added });
    Ok(())
}

fn geopos(ctx: &mut Context<'_>) -> Outcome {
    let (key, names) = (ctx.key(1), ctx.args.from(2));
    let set = read(ctx.db, key)?;
    ctx.reply.array(names.len());
    for name in names {
        match set.score(name) {
            Some(score) => geohash::point_of(score).write(ctx.reply),
            None => ctx.reply.null_array(),
        }
    }
    Ok(())
}

fn geohash(ctx: &mut Context<'_>) -> Outcome {
    let (key, names) = (ctx.key(1), ctx.args.from(2));
    let set = read(ctx.db, key)?;
    ctx.reply.array(names.len());
    for name in names {
        let point = set.score(name).map(geohash::point_of);
        ctx.reply.bulk_or_null(point.map(geohash::standard_text));
    }
    Ok(())
}

fn geodist(ctx: &mut Context<'_>) -> Outcome {
    let unit = match ctx.args[4..] {
        [] => Unit::METER,
        [word] => Unit::parse(word)?,
        _ => return Err(Error::SYNTAX),
    };
    let key = ctx.key(1);
    let set = read(ctx.db, key)?;
    match [2, 3].map(|index| set.score(ctx.args[index]).map(geohash::point_of)) {
        [Some(first), Some(second)] => unit.write(first.meters_to(second), ctx.reply),
        _ => ctx.reply.null(),
    }
    Ok(())
}
