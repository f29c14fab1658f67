//! The subcommands on slots: their keys, their owners, and moving one.

use std::ops::RangeInclusive;

use super::super::obey;
use super::super::rules::{ME, NodeKey, Rules, Transfer};
use super::super::wire::{SLOTS, Slot, SlotSet};
use super::{change, find_node, has_keys, is_master, parse_slot, rules};
use crate::commands::{Error, Outcome, Session, parse};
use crate::hooks;
use crate::store::slot_of;

pub fn key_slot(session: &mut Session<'_>) -> Outcome {
    rules(session.server)?;
    session.reply.integer(slot_of(session.args[2]).into());
    Ok(())
}

pub fn count_keys(session: &mut Session<'_>) -> Outcome {
    rules(session.server)?;
    parse::integer(session.args[2])?;
    let slot = parse_slot(session.args[2]).or(Err(Error::new("ERR Invalid slot")))?;
    session
        .reply
        .count(session.server.keyspace.databases()[0].count_in_slot(slot));
    Ok(())
}

pub fn list_keys(session: &mut Session<'_>) -> Outcome {
    rules(session.server)?;
    parse::integer(session.args[2])?;
    let (Ok(slot), Ok(most)) = (
        parse_slot(session.args[2]),
        parse::integer(session.args[3])?.try_into(),
    ) else {
        return Err(Error::new("ERR Invalid slot or number of keys"));
    };
    let database = &session.server.keyspace.databases()[0];
    session.reply.array(database.count_in_slot(slot).min(most));
    database
        .in_slot(slot)
        .take(most)
        .for_each(|entry| session.reply.bulk(entry.key()));
    Ok(())
}

pub fn add(session: &mut Session<'_>, are_ranges: bool) -> Outcome {
    let view = &rules(session.server)?.view;
    let slots = parse_slots(session, are_ranges, |slot| {
        view.owners.of(slot).map(|_| "busy")
    })?;
    if view.me().is_replica() {
        return Err(Error::new("ERR A replica cannot own slots"));
    }
    change(session, |rules| {
        slots.iter().for_each(|slot| rules.assign(slot, Some(ME)))
    })
}

pub fn delete(session: &mut Session<'_>, are_ranges: bool) -> Outcome {
    let owners = &rules(session.server)?.view.owners;
    let slots = parse_slots(session, are_ranges, |slot| {
        owners.of(slot).is_none().then_some("unassigned")
    })?;
    change(session, |rules| {
        slots.iter().for_each(|slot| rules.assign(slot, None))
    })
}

/// `objection` says what a slot is already, if that rules it out.
fn parse_slots(
    session: &Session<'_>,
    are_ranges: bool,
    objection: impl Fn(Slot) -> Option<&'static str>,
) -> Outcome<SlotSet> {
    let words = session.args.from(2);
    if are_ranges && !words.len().is_multiple_of(2) {
        return Err(Error::wrong_arity(&format!(
            "cluster|{}",
            session.args[1].to_ascii_lowercase().escape_ascii()
        )));
    }
    let mut slots = SlotSet::default();
    for slot in parse_ranges(words, 1 + usize::from(are_ranges))?
        .into_iter()
        .flatten()
    {
        if let Some(state) = objection(slot) {
            return Err(format!("ERR Slot {slot} is already {state}").into());
        } else if !slots.insert(slot) {
            return Err(format!("ERR Slot {slot} specified multiple times").into());
        }
    }
    Ok(slots)
}

/// Each range is `width` words: its one slot, or its first and its last.
fn parse_ranges(words: &[&[u8]], width: usize) -> Outcome<Vec<RangeInclusive<Slot>>> {
    let parse = |range: &[&[u8]]| match (parse_slot(range[0])?, parse_slot(range[width - 1])?) {
        (first, last) if first <= last => Ok(first..=last),
        (first, last) => Err(format!(
            "ERR start slot number {first} is greater than end slot number {last}"
        )
        .into()),
    };
    words.chunks_exact(width).map(parse).collect()
}

pub fn flush(session: &mut Session<'_>) -> Outcome {
    let slots = rules(session.server)?.view.owners.slots_of(ME);
    if has_keys(session.server) {
        return Err(Error::new(
            "ERR DB must be empty to perform CLUSTER FLUSHSLOTS.",
        ));
    }
    change(session, |rules| {
        slots.iter().for_each(|slot| rules.assign(slot, None))
    })
}

pub fn set(session: &mut Session<'_>) -> Outcome {
    if session.client().is_replaying {
        return note_masters_transfer(session);
    }
    let rules = rules(session.server)?;
    // A rebalance goes on telling a master that it has just emptied, and so made a replica.
    if rules.view.me().is_replica() && !session.args[3].eq_ignore_ascii_case(b"node") {
        return Err(Error::new("ERR Please use SETSLOT only with masters."));
    }
    let slot = parse_slot(session.args[2])?;
    let is_mine = rules.view.owners.of(slot) == Some(ME);
    // Valkey's tools may add how long to wait for replicas, which we do not tell.
    let words = match session.args.from(4) {
        [words @ .., option, _] if option.eq_ignore_ascii_case(b"timeout") => words,
        words => words,
    };
    let transfer = match (&*parse::keyword(session.args[3]), words) {
        (b"MIGRATING", [_]) if !is_mine => {
            return Err(format!("ERR I'm not the owner of hash slot {slot}").into());
        }
        (b"IMPORTING", [_]) if is_mine => {
            return Err(format!("ERR I'm already the owner of hash slot {slot}").into());
        }
        (b"MIGRATING", [id]) => Some(Transfer::MigratingTo(find_peer(rules, id)?)),
        (b"IMPORTING", [id]) => Some(Transfer::ImportingFrom(find_peer(rules, id)?)),
        (b"STABLE", []) => None,
        (b"NODE", [id]) => {
            find_node(rules, id)?;
            let owner = find_peer(rules, id)?;
            if is_mine
                && owner != ME
                && session.server.keyspace.databases()[0].count_in_slot(slot) > 0
            {
                return Err(format!("ERR Can't assign hashslot {slot} to a different node while I still hold keys for this hash slot.").into());
            }
            return change(session, |rules| rules.finish_transfer(slot, owner));
        }
        _ => {
            return Err(Error::new(
                "ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP",
            ));
        }
    };
    change(session, |rules| rules.set_transfer(slot, transfer))
}

fn find_peer(rules: &Rules, id: &[u8]) -> Outcome<NodeKey> {
    let peer =
        find_node(rules, id).map_err(|_| Error::quoting("ERR I don't know about node ", id, ""))?;
    is_master(rules, peer)
        .then_some(peer)
        .ok_or(Error::new("ERR Target node is not a master"))
}

/// A Valkey master passes SETSLOT on, so that a replica that takes over can finish the move. Who owns
/// the slot is left to gossip.
fn note_masters_transfer(session: &mut Session<'_>) -> Outcome {
    let (Ok(rules), Ok(slot)) = (rules(session.server), parse_slot(session.args[2])) else {
        return Ok(());
    };
    let peer = session.args.get(4).and_then(|id| find_peer(rules, id).ok());
    let transfer = match &*parse::keyword(session.args[3]) {
        b"MIGRATING" => peer.map(Transfer::MigratingTo),
        b"IMPORTING" => peer.map(Transfer::ImportingFrom),
        _ => None,
    };
    change(session, |rules| rules.set_transfer(slot, transfer))
}

/// A Redis master sends it to its replicas after it has moved slots its own way.
pub fn trim(session: &mut Session<'_>) -> Outcome {
    let is_replaying = session.client().is_replaying;
    if !is_replaying {
        rules(session.server)?;
    }
    if !session.args[1].eq_ignore_ascii_case(b"ranges") {
        return Err(Error::new("ERR missing ranges argument"));
    }
    let (count, words) = (parse::integer(session.args[2])?, session.args.from(3));
    if !(1..=SLOTS as i64).contains(&count) || words.len() != 2 * count as usize {
        return Err(Error::new("ERR invalid number of ranges"));
    }
    let mut slots = SlotSet::default();
    for slot in parse_ranges(words, 2)?.into_iter().flatten() {
        if !slots.insert(slot) {
            return Err(format!("ERR Slot {slot} specified multiple times").into());
        } else if !is_replaying && obey::is_held_here(session.server, slot) {
            return Err(format!("ERR the slot {slot} is served by this node").into());
        }
    }
    if session.server.cluster.is_enabled() {
        slots
            .iter()
            .for_each(|slot| obey::drop_slot(session.server, slot));
    } else {
        // A server that stands alone may follow a cluster's master, and has no index of slots.
        session
            .server
            .keyspace
            .drop_where(|key| slots.contains(slot_of(key)));
        hooks::announce_changes(session.server);
    }
    session.reply.ok();
    Ok(())
}
