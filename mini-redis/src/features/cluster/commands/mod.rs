//! CLUSTER, and the commands with which a client steers its routing.

mod describe;
mod membership;
mod slots;

use super::rules::{NodeKey, Rules};
use super::wire::{Flags as NodeFlags, Id, SLOTS, Slot};
use super::{obey, slot_stats};
use crate::commands::description::{Categories, Flags};
use crate::commands::row::{ADMIN, ANY_TIME, FAST, NOSCRIPT, Row, WRITE, family, server};
use crate::commands::tips::{ALL_SHARDS, NONDETERMINISTIC};
use crate::commands::{Error, Origin, Outcome, Session};
use crate::resp::number::parse_integer;
use crate::server::Server;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let (admin, varying) = (ADMIN | Flags::STALE, &[NONDETERMINISTIC]);
    let mut rows = family("cluster", Categories::empty(), [
        server("cluster|info", 2, ANY_TIME, describe::info).tips(varying).doc("Tells the state of the cluster, as this node sees it."),
        server("cluster|myid", 2, ANY_TIME, describe::my_id).doc("Returns this node's id."),
        server("cluster|myshardid", 2, ANY_TIME, describe::my_shard_id).tips(varying).doc("Returns the id that this node shares with its master or replicas."),
        server("cluster|nodes", 2, ANY_TIME, describe::nodes).tips(varying).doc("Lists the nodes, with their roles and slots."),
        server("cluster|slots", 2, ANY_TIME, describe::slots).tips(varying).doc("Lists the runs of slots, with the nodes that serve each."),
        server("cluster|shards", 2, ANY_TIME, describe::shards).tips(varying).doc("Lists the shards, with their slots and nodes."),
        server("cluster|links", 2, ANY_TIME, describe::links).tips(varying).doc("Lists the connections to and from other nodes."),
        server("cluster|replicas", 3, ADMIN | ANY_TIME, describe::replicas).tips(varying).syntax("node-id").doc("Lists a master's replicas."),
        server("cluster|slaves", 3, ADMIN | ANY_TIME, describe::replicas).tips(varying).syntax("node-id").doc("The older name of CLUSTER REPLICAS."),
        server("cluster|count-failure-reports", 3, ADMIN | ANY_TIME, describe::failure_reports).tips(varying)
            .syntax("node-id").doc("Counts the other masters that suspect a node."),
        server("cluster|slot-stats", -4, ANY_TIME, slot_stats::slot_stats).tips(&[NONDETERMINISTIC, ALL_SHARDS])
            .syntax("(SLOTSRANGE start-slot:int end-slot:int | ORDERBY metric [LIMIT limit:int] [ASC | DESC])").doc("Tells the keys and the load of this shard's slots."),

        server("cluster|keyslot", 3, ANY_TIME, slots::key_slot).syntax("name").doc("Returns the slot of a key."),
        server("cluster|countkeysinslot", 3, Flags::STALE, slots::count_keys).syntax("slot:int").doc("Counts this node's keys in a slot."),
        server("cluster|getkeysinslot", 4, Flags::STALE, slots::list_keys).tips(varying).syntax("slot:int count:int").doc("Lists some of this node's keys in a slot."),
        server("cluster|addslots", -3, admin, |session| slots::add(session, false)).syntax("slot:int...").doc("Takes slots that nobody owns."),
        server("cluster|addslotsrange", -4, admin, |session| slots::add(session, true)).syntax("(start-slot:int end-slot:int)...").doc("Takes runs of slots that nobody owns."),
        server("cluster|delslots", -3, admin, |session| slots::delete(session, false)).syntax("slot:int...").doc("Forgets who owns slots."),
        server("cluster|delslotsrange", -4, admin, |session| slots::delete(session, true)).syntax("(start-slot:int end-slot:int)...").doc("Forgets who owns runs of slots."),
        server("cluster|flushslots", 2, admin, slots::flush).doc("Gives up all of this node's slots."),
        server("cluster|setslot", -4, admin | Flags::FROM_MASTER, slots::set)
            .syntax("slot:int (IMPORTING source-id | MIGRATING target-id | NODE node-id | STABLE)").doc("Begins, finishes or calls off the move of a slot."),

        server("cluster|meet", -4, admin, membership::meet).syntax("ip port:int [cluster-bus-port:int]").doc("Joins this node and another into one cluster."),
        server("cluster|forget", 3, admin, membership::forget).syntax("node-id").doc("Removes a node from the cluster."),
        server("cluster|replicate", 3, admin, membership::replicate).syntax("node-id").doc("Makes this node the replica of a master."),
        server("cluster|failover", -2, admin, membership::failover).syntax("[FORCE | TAKEOVER]").doc("Has this replica take its master's place."),
        server("cluster|reset", -2, admin | NOSCRIPT, membership::reset).syntax("[HARD | SOFT]").doc("Leaves the cluster."),
        server("cluster|bumpepoch", 2, admin, membership::bump_epoch).tips(varying).doc("Takes the highest config epoch, without a vote."),
        server("cluster|set-config-epoch", 3, admin, membership::set_epoch).syntax("config-epoch:int").doc("Gives a new node its config epoch."),
        server("cluster|saveconfig", 2, admin, membership::save).doc("Writes nodes.conf."),
    ]);
    rows.extend(family("cluster", Categories::CONNECTION, [
        server("asking", 1, FAST, asking).doc("Lets the next request into a slot that is being imported."),
        server("readonly", 1, ANY_TIME | FAST, |session| read_from_replica(session, true)).doc("Lets this client read from a replica."),
        server("readwrite", 1, ANY_TIME | FAST, |session| read_from_replica(session, false)).doc("Undoes READONLY."),
    ]));
    rows.extend(family("server", Categories::KEYSPACE | Categories::DANGEROUS, [
        server("trimslots", -5, WRITE | Flags::FROM_AOF | Flags::FROM_MASTER, slots::trim)
            .syntax("RANGES numranges:int (startslot:int endslot:int)...").doc("Drops the keys of slots that are not this node's."),
    ]));
    rows
}

fn asking(session: &mut Session<'_>) -> Outcome {
    rules(session.server)?;
    session.client().is_asking = true;
    session.reply.ok();
    Ok(())
}

fn read_from_replica(session: &mut Session<'_>, is_allowed: bool) -> Outcome {
    rules(session.server)?;
    session.client().reads_from_replica = is_allowed;
    session.reply.ok();
    Ok(())
}

pub(super) fn rules(server: &Server) -> Outcome<&Rules> {
    server.cluster.rules().ok_or(Error::NO_CLUSTER)
}

/// Changes the rules, has the server follow suit, and replies with OK.
fn change(session: &mut Session<'_>, change: impl FnOnce(&mut Rules)) -> Outcome {
    let bus = &mut session
        .server
        .cluster
        .member
        .as_mut()
        .ok_or(Error::NO_CLUSTER)?
        .bus;
    change(&mut bus.rules);
    bus.is_stirred = true;
    // A script must find the server as it left it, and a master's stream must not be cut from within.
    if session.origin != Origin::Script
        && !session.client().is_replaying
        && !obey::is_loading(session.server)
    {
        obey::obey(session.server);
    }
    session.reply.ok();
    Ok(())
}

fn find_node(rules: &Rules, word: &[u8]) -> Outcome<NodeKey> {
    let found = Id::parse(word).and_then(|id| rules.view.nodes.find(id));
    found.ok_or_else(|| Error::quoting("ERR Unknown node ", word, ""))
}

/// One that is still in its handshake has no real id yet, so it may own nothing and lead nobody.
fn is_master(rules: &Rules, key: NodeKey) -> bool {
    !rules.view.nodes[key].is(NodeFlags::REPLICA | NodeFlags::HANDSHAKE)
}

pub(super) fn parse_slot(word: &[u8]) -> Outcome<Slot> {
    let slot = parse_integer(word).filter(|slot| (0..SLOTS as i64).contains(slot));
    Ok(slot.ok_or(Error::new("ERR Invalid or out of range slot"))? as Slot)
}

fn has_keys(server: &Server) -> bool {
    !server.keyspace.databases()[0].table().is_empty()
}
