//! Finding the places in an area, and replying with them or storing them.

use super::area::Area;
use super::geohash;
use super::query::{Form, Order, Query};
use crate::commands::data::result;
use crate::commands::data::sorted_sets::read;
use crate::commands::{Context, Outcome};
use crate::journal::Journal;
use crate::resp::Reply;
use crate::resp::number::format_float;
use crate::store::sorted_set::{self, Cut, SortedSet};
use crate::store::{Entry, Event, Key};

struct Place<'a> {
    name: &'a [u8],
    score: f64,
    /// From the center.
    meters: f64,
}

pub fn run(ctx: &mut Context<'_>, form: Form) -> Outcome {
    let source = ctx.key(if form == Form::SearchAndStore { 2 } else { 1 });
    let set = read(ctx.db, source)?;
    let query = Query::parse(ctx.args.from(0), form, set)?;
    let places = find(set, &query);
    let Some(destination) = query.destination else {
        reply_with(&places, &query, ctx.reply);
        return Ok(());
    };
    let item = |place: &Place<'_>| match query.stores_distances {
        true => place.meters / query.unit.meters,
        false => place.score,
    };
    let items = places.iter().map(|place| (place.name, item(place)));
    let entry = sorted_set::build(destination.bytes, items.collect(), ctx.config);
    let event = match form {
        Form::SearchAndStore => "geosearchstore",
        _ => "georadiusstore",
    };
    store(ctx, destination, entry, event);
    Ok(())
}

fn find<'a>(set: SortedSet<'a>, query: &Query<'_>) -> Vec<Place<'a>> {
    let (area, count) = (
        Area::new(query.center, query.shape),
        query.count.unwrap_or(usize::MAX),
    );
    let candidates = area.score_ranges().into_iter().flat_map(|scores| {
        let [from, to] = [scores.start, scores.end].map(|score| Cut::BeforeScore(score as f64));
        set.range(set.ranks_between(from, to), false)
    });
    let inside = candidates.filter_map(|(name, score)| {
        let meters = area.meters_to(score)?;
        Some(Place {
            name,
            score,
            meters,
        })
    });
    let mut places: Vec<_> = inside
        .take(if query.takes_any { count } else { usize::MAX })
        .collect();

    // COUNT without ANY asks for the nearest.
    let implied = (query.count.is_some() && !query.takes_any).then_some(Order::NearestFirst);
    if let Some(order) = query.order.or(implied) {
        let compare = |a: &Place<'_>, b: &Place<'_>| {
            let by_distance = match order {
                Order::NearestFirst => a.meters.total_cmp(&b.meters),
                Order::FarthestFirst => b.meters.total_cmp(&a.meters),
            };
            by_distance.then_with(|| a.name.cmp(b.name))
        };
        if count < places.len() {
            places.select_nth_unstable_by(count, compare);
            places.truncate(count);
        }
        places.sort_unstable_by(compare);
    }
    places
}

fn reply_with(places: &[Place<'_>], query: &Query<'_>, reply: &mut Reply) {
    let details = query.details;
    reply.array(places.len());
    for place in places {
        if details.count() > 0 {
            reply.array(1 + details.count());
        }
        reply.bulk(place.name);
        if details.distance {
            query.unit.write(place.meters, reply);
        }
        if details.geohash {
            reply.integer(place.score as i64);
        }
        if details.coordinates {
            geohash::point_of(place.score).write(reply);
        }
    }
}

/// The journal gets the result. Another server might choose or measure the places differently.
fn store(ctx: &mut Context<'_>, destination: Key<'_>, entry: Entry, event: &'static str) {
    let (len, event) = (SortedSet::of(&entry).len(), Event::sorted_set(event));
    result::store(ctx, destination, (entry, len), event, record_zadd);
}

fn record_zadd(journal: &mut Journal, entry: &Entry) {
    let set = SortedSet::of(entry);
    let scores: Vec<_> = set.iter().map(|(_, score)| format_float(score)).collect();
    let pairs = scores.iter().zip(set.iter());
    let words = pairs.flat_map(|(score, (name, _))| [score.as_bytes(), name]);
    journal.record([b"ZADD", entry.key()].into_iter().chain(words));
}
