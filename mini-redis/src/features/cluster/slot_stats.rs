//! CLUSTER SLOT-STATS: each slot's keys, and with `cluster-slot-stats-enabled` its share of the work.

use std::cmp::Reverse;
use std::time::Instant;

use super::commands::{parse_slot, rules};
use super::rules::ME;
use super::wire::{SLOTS, Slot};
use crate::commands::{Error, Outcome, Session, parse};
use crate::config::SlotMetrics;
use crate::server::Server;

#[derive(Default)]
pub struct SlotStats {
    /// By slot, once any is counted.
    totals: Vec<Totals>,
    /// The request that is running: its slot, when it began, and how long the reply was then.
    running: Option<(Slot, Instant, usize)>,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    nanos: u64,
    bytes_in: u64,
    bytes_out: u64,
}

pub fn begin(session: &mut Session<'_>, slot: Option<Slot>) {
    let running = slot.map(|slot| (slot, Instant::now(), session.reply.len()));
    session.server.cluster.member().stats.running = running;
}

#[inline]
pub fn end(session: &mut Session<'_>) {
    let stats = &mut session.server.cluster.member().stats;
    if let Some((slot, started, reply_len)) = stats.running.take() {
        stats.totals.resize(SLOTS, Totals::default());
        let header = |count: usize| count.checked_ilog10().unwrap_or(0) as usize + 4;
        let words = session
            .args
            .iter()
            .map(|word| header(word.len()) + word.len() + 2);
        let totals = &mut stats.totals[usize::from(slot)];
        totals.nanos += started.elapsed().as_nanos() as u64;
        totals.bytes_in += (header(session.args.len()) + words.sum::<usize>()) as u64;
        totals.bytes_out += session.reply.len().saturating_sub(reply_len) as u64;
    }
}

/// The figures that are kept, by name.
fn figures(server: &Server, slot: Slot) -> Vec<(&'static str, u64)> {
    let all = server.cluster.member.as_ref().map(|it| &it.stats.totals);
    let totals = all
        .and_then(|all| all.get(usize::from(slot)).copied())
        .unwrap_or_default();
    let kept = server.config.cluster_slot_stats_enabled;
    let mut figures = vec![(
        "key-count",
        server.keyspace.databases()[0].count_in_slot(slot) as u64,
    )];
    if kept.contains(SlotMetrics::CPU) {
        figures.push(("cpu-usec", totals.nanos / 1000));
    }
    if kept.contains(SlotMetrics::NET) {
        figures.extend([
            ("network-bytes-in", totals.bytes_in),
            ("network-bytes-out", totals.bytes_out),
        ]);
    }
    figures
}

pub fn slot_stats(session: &mut Session<'_>) -> Outcome {
    let server = &*session.server;
    let view = &rules(server)?.view;
    let mut slots = Vec::from_iter(view.owners.slots_of(view.head(ME)).iter());
    match (&*parse::keyword(session.args[2]), session.args.from(3)) {
        (b"SLOTSRANGE", &[first, last]) => {
            let (first, last) = (parse_slot(first)?, parse_slot(last)?);
            if first > last {
                return Err(format!(
                    "ERR Start slot number {first} is greater than end slot number {last}"
                )
                .into());
            }
            slots.retain(|slot| (first..=last).contains(slot));
        }
        (b"ORDERBY", [metric, options @ ..]) => {
            let position = figures(server, 0)
                .iter()
                .position(|(name, _)| metric.eq_ignore_ascii_case(name.as_bytes()));
            let position =
                position.ok_or(Error::new("ERR Unrecognized sort metric for ORDERBY."))?;
            let (limit, is_ascending) = parse_order(options)?;
            let figure = |&slot: &Slot| figures(server, slot)[position].1;
            match is_ascending {
                true => slots.sort_by_cached_key(figure),
                false => slots.sort_by_cached_key(|slot| Reverse(figure(slot))),
            }
            slots.truncate(limit);
        }
        _ => return Err(Error::subcommand_syntax(&session.args)),
    }
    session.reply.array(slots.len());
    for slot in slots {
        let figures = figures(server, slot);
        session.reply.array(2);
        session.reply.integer(slot.into());
        session.reply.map(figures.len());
        for (name, value) in figures {
            session.reply.bulk(name);
            session.reply.integer(value as i64);
        }
    }
    Ok(())
}

fn parse_order(options: &[&[u8]]) -> Outcome<(usize, bool)> {
    const BAD_LIMIT: &str =
        "ERR Limit has to lie in between 1 and 16384 (maximum number of slots).";
    let (mut limit, mut is_ascending, mut words) = (None, None, options.iter());
    while let Some(word) = words.next() {
        let is_repeat = match &*parse::keyword(word) {
            b"LIMIT" => match parse::count(parse::value(&mut words)?, 1, BAD_LIMIT)? {
                count @ ..=SLOTS => limit.replace(count).is_some(),
                _ => return Err(Error::new(BAD_LIMIT)),
            },
            order @ (b"ASC" | b"DESC") => is_ascending.replace(order == b"ASC").is_some(),
            _ => return Err(Error::SYNTAX),
        };
        if is_repeat {
            return Err(Error::new(
                "ERR Multiple filters of the same type are disallowed.",
            ));
        }
    }
    Ok((limit.unwrap_or(16), is_ascending.unwrap_or(false)))
}
