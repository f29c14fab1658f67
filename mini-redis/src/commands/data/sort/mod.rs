//! SORT and SORT_RO: the items of a list, set or sorted set, in order.

mod order;
mod pattern;

use order::{Order, Window};
use pattern::{Lookups, Pattern};

use crate::commands::data::result;
use crate::commands::description::Categories;
use crate::commands::keys::Keys::{After, At, Patterns};
use crate::commands::keys::{ACCESS, OW, RO, UPDATE};
use crate::commands::row::{GROWS, READONLY, Row, data, family};
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::list::{self, End, List};
use crate::store::packed::Word;
use crate::store::set::Set;
use crate::store::sorted_set::SortedSet;
use crate::store::{Entry, Event, Key, Kind};

/// A stored list is copied for the journal too, so what GET adds to it has a limit.
const MOST_GROWTH: usize = 512 << 20;
/// What a stored item counts for, besides its bytes.
const ITEM_COST: usize = 32;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("generic", Categories::SET | Categories::SORTEDSET | Categories::LIST | Categories::DANGEROUS, [
        data("sort", -2, GROWS, |ctx| sort(ctx, true)).keys(At(1), RO | ACCESS).keys(Patterns, RO | ACCESS).keys(After("STORE", 2), OW | UPDATE)
            .syntax("key [BY pattern] [LIMIT offset:int count:int] [GET pattern]... [ASC | DESC] [ALPHA] [STORE destination:key]")
            .doc("Returns or stores the items of a list, set or sorted set in order."),
        data("sort_ro", -2, READONLY, |ctx| sort(ctx, false)).keys(At(1), RO | ACCESS).keys(Patterns, RO | ACCESS)
            .syntax("key [BY pattern] [LIMIT offset:int count:int] [GET pattern]... [ASC | DESC] [ALPHA]")
            .doc("SORT without STORE."),
    ])
}

#[derive(Default)]
struct Options<'a> {
    order: Order<'a>,
    window: Window,
    /// What to give for each item. With none, it is the item itself.
    outputs: Vec<Pattern<'a>>,
    destination: Option<Key<'a>>,
}

impl<'a> Options<'a> {
    fn parse(ctx: &Context<'a>, may_store: bool) -> Outcome<Self> {
        // Which keys a pattern will name is not known to the gate.
        let check = |option: &str, pattern: &Pattern<'_>| {
            if ctx.config.cluster_enabled
                && !ctx.db.is_replaying
                && !pattern.stays_in_slot_of(ctx.args[1])
            {
                Err(format!(
                    "ERR {option} option of SORT denied in Cluster mode when keys formed by the pattern may be in different slots."
                ))
            } else if !ctx.may_read_any_key {
                Err(format!(
                    "ERR {option} option of SORT denied due to insufficient ACL permissions."
                ))
            } else {
                Ok(())
            }
        };
        let (mut options, mut words) = (Self::default(), ctx.args.from(2).iter());
        while let Some(word) = words.next() {
            match &*parse::keyword(word) {
                b"ASC" => options.order.is_descending = false,
                b"DESC" => options.order.is_descending = true,
                b"ALPHA" => options.order.is_by_bytes = true,
                b"LIMIT" if words.len() >= 2 => {
                    let offset = parse::integer(parse::value(&mut words)?)?;
                    let count = parse::integer(parse::value(&mut words)?)?;
                    options.window = Window::new(offset, count);
                }
                b"STORE" if may_store => {
                    options.destination = Some(Key::new(parse::value(&mut words)?));
                }
                b"BY" => match Pattern::parse(parse::value(&mut words)?)? {
                    pattern @ Pattern::Key { .. } => {
                        check("BY", &pattern)?;
                        options.order.weight = pattern;
                    }
                    _ => options.order.is_kept = true,
                },
                b"GET" => {
                    let pattern = Pattern::parse(parse::value(&mut words)?)?;
                    check("GET", &pattern)?;
                    options.outputs.push(pattern);
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        if options.outputs.is_empty() {
            options.outputs.push(Pattern::Item);
        }
        Ok(options)
    }
}

fn sort(ctx: &mut Context<'_>, may_store: bool) -> Outcome {
    let (key, mut options) = (ctx.key(1), Options::parse(ctx, may_store)?);
    let kind = ctx.db.read_any(key).map(Entry::kind);
    // A set's own order differs from server to server, which a stored list or a script must not.
    let must_be_repeatable = options.destination.is_some() || !ctx.may_block;
    if kind == Some(Kind::Set) && options.order.is_kept && must_be_repeatable {
        options.order = Order::by_bytes(options.order.is_descending);
    }
    // They are copied, because looking other keys up may change the keyspace.
    let mut bytes = Vec::new();
    let items = match ctx.db.peek(key) {
        Some(entry) => copy_items(entry, &options, &mut bytes)?,
        None => Vec::new(),
    };
    let mut lookups = Lookups::new(ctx.db);
    let items = options.order.apply(items, options.window, &mut lookups)?;
    let outputs = |item| options.outputs.iter().map(move |pattern| (item, pattern));
    let outputs = items.iter().copied().flat_map(outputs);

    let Some(destination) = options.destination else {
        ctx.reply.array(items.len() * options.outputs.len());
        for (item, pattern) in outputs {
            ctx.reply.bulk_or_null(lookups.fetch(pattern, item)?);
            Error::if_overflowing(ctx.reply)?;
        }
        return Ok(());
    };
    let mut list = Entry::new(destination.bytes, Kind::List, &[]);
    let cost = |item: &[u8]| ITEM_COST + item.len();
    let mut room = MOST_GROWTH + items.iter().copied().map(cost).sum::<usize>();
    for (item, pattern) in outputs {
        let value = lookups.fetch(pattern, item)?;
        let value = value.as_deref().unwrap_or_default();
        let too_much = Error::new("ERR SORT would store over 512 MiB more than it sorts");
        room = room.checked_sub(cost(value)).ok_or(too_much)?;
        list::push(&mut list, End::Tail, value, ctx.config);
    }
    store(ctx, destination, list);
    Ok(())
}

/// If their order is kept, only those in the window are taken.
fn copy_items<'b>(
    entry: &Entry,
    options: &Options<'_>,
    bytes: &'b mut Vec<u8>,
) -> Outcome<Vec<&'b [u8]>> {
    let is_backwards = options.order.is_kept && options.order.is_descending;
    let all: Box<dyn Iterator<Item = Word<'_>>> = match entry.kind() {
        Kind::List if is_backwards => Box::new(List::of(entry).iter().rev().map(|it| it.word())),
        Kind::List => Box::new(List::of(entry).iter().map(|item| item.word())),
        Kind::Set => Set::of(entry).iter(),
        Kind::SortedSet => {
            let set = SortedSet::of(entry);
            let items = set.range(0..set.len(), is_backwards);
            Box::new(items.map(|(name, _)| Word::Borrowed(name)))
        }
        _ => return Err(Error::WRONG_TYPE),
    };
    let window = match options.order.is_kept {
        true => options.window,
        false => Window::default(),
    };
    let mut ranges = Vec::new();
    for item in all.skip(window.offset).take(window.count) {
        ranges.push(bytes.len()..bytes.len() + item.len());
        bytes.extend_from_slice(&item);
    }
    Ok(ranges.into_iter().map(|range| &bytes[range]).collect())
}

/// The journal gets the result. Ties, and keys that expire, might give another server another one.
fn store(ctx: &mut Context<'_>, destination: Key<'_>, entry: Entry) {
    let (len, event) = (List::of(&entry).len(), Event::list("sortstore"));
    result::store(ctx, destination, (entry, len), event, |journal, entry| {
        let start = [b"RPUSH", entry.key()].map(Word::Borrowed);
        let items = List::of(entry).iter().map(|item| item.word());
        journal.record(start.into_iter().chain(items));
    });
}
