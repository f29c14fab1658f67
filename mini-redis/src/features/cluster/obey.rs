//! Bringing the server into line with the rules: its role, its pause, its keys and its waiting clients.

use std::mem;

use super::rules::{ME, NodeKey, Transfer};
use super::wire::{SLOTS, Slot};
use super::{bus, routing};
use crate::client;
use crate::commands::table;
use crate::config::Master;
use crate::features::pause::{self, Hold};
use crate::features::{pubsub, replication};
use crate::hooks;
use crate::server::{Loop, Server};
use crate::store::slot_of;

/// How many keys are dropped between two announcements, which bounds the record of changes.
const DROPPED_AT_ONCE: usize = 1024;

/// What waiting clients and subscribers were last checked against: the version of the owners, how
/// many slots were moving, this node's master, and whether the cluster was up.
#[derive(Default, PartialEq)]
pub struct Obeyed(u64, usize, Option<NodeKey>, bool);

/// Lets the rules act on what this iteration has brought.
#[inline]
pub fn settle(el: &Loop, server: &mut Server) {
    if server.cluster.is_enabled() && !is_loading(server) && !server.journal.is_in_command() {
        bus::settle(el, server);
    }
}

pub fn is_loading(server: &Server) -> bool {
    server.persistence.is_loading() || server.replication.is_loading()
}

pub fn obey(server: &mut Server) {
    // First, since a master that steps down would close these clients.
    send_clients_on(server);
    take_role(server);
    if !server.cluster.member().bus.rules.wants_pause() {
        pause::release_writes(server, Hold::Failover);
    } else if !server.migration.is_under_way() {
        pause::hold_writes(server, Hold::Failover);
        hooks::propagate(server);
    }
    if server.replication.is_replica() {
        server.cluster.member().bus.rules.lost_slots.clear();
    } else if !server.keyspace.is_frozen() {
        for slot in mem::take(&mut server.cluster.member().bus.rules.lost_slots) {
            if !is_held_here(server, slot) {
                drop_slot(server, slot);
            }
        }
    }
}

fn take_role(server: &mut Server) {
    let rules = &mut server.cluster.member().bus.rules;
    let has_left_shard = mem::take(&mut rules.has_left_shard);
    let address = rules
        .view
        .me()
        .master
        .map(|master| rules.view.nodes[master].address);
    let is_like_bus = server.config.tls_replication == server.config.tls_cluster;
    let master = address.map(|it| Master {
        host: it.host.to_string(),
        port: if is_like_bus { it.port } else { it.second_port },
    });
    replication::follow(server, master, has_left_shard);
}

/// Blocked clients and the subscribers of shard channels would wait for ever once their slot has left.
fn send_clients_on(server: &mut Server) {
    let member = server.cluster.member();
    let (rules, view) = (&member.bus.rules, &member.bus.rules.view);
    let current = Obeyed(
        view.owners.version(),
        view.transfers.len(),
        view.me().master,
        rules.is_up(),
    );
    if member.obeyed == current {
        return;
    }
    member.obeyed = current;
    let by_modules = server
        .modules
        .blocked()
        .filter_map(|(id, key)| Some((id, table::get(server.clients[id].last_command?), key)));
    let blocked = server
        .blocking
        .blocked()
        .chain(by_modules)
        .filter_map(|(id, command, key)| {
            Some((
                id,
                routing::check_blocked(server, id, command, slot_of(key)).err()?,
            ))
        });
    let mut refused = Vec::from_iter(blocked);
    refused.sort_by_key(|&(id, _)| id);
    for (id, error) in refused {
        client::interrupt(server, id, Some(error.text()));
    }
    pubsub::close_shard_channels(server, |server, channel| {
        let view = server.cluster.rules().map(|rules| &rules.view);
        view.is_some_and(|view| view.owners.of(slot_of(channel)) != Some(view.head(ME)))
    });
}

/// Whether this node is to have keys of the slot.
pub fn is_held_here(server: &Server, slot: Slot) -> bool {
    server.cluster.rules().is_some_and(|rules| {
        let is_coming = matches!(
            rules.view.transfers.get(&slot),
            Some(Transfer::ImportingFrom(_))
        );
        is_coming || rules.view.owners.of(slot) == Some(rules.view.head(ME))
    })
}

pub fn drop_slot(server: &mut Server, slot: Slot) {
    let count = server.keyspace.databases()[0].count_in_slot(slot);
    if count > 0 {
        log::info!("Dropping the {count} keys of the slot {slot}, which is another node's");
    }
    while server.keyspace.drop_from_slot(slot, DROPPED_AT_ONCE) > 0 {
        hooks::announce_changes(server);
    }
}

/// The data and nodes.conf are separate files, which a crash may leave at odds.
pub fn check_loaded_keys(server: &mut Server) {
    let (Some(member), database) = (&mut server.cluster.member, &server.keyspace.databases()[0])
    else {
        return;
    };
    let rules = &mut member.bus.rules;
    if rules.view.me().is_replica() {
        let slots = rules.view.owners.slots_of(rules.view.head(ME));
        rules.has_remnant = slots.iter().any(|slot| database.count_in_slot(slot) > 0);
        return;
    }
    if database.table().is_empty() {
        rules.data.offset = server.replication.offset();
        return rules.note_empty_start();
    }
    for slot in (0..SLOTS as Slot).filter(|&slot| database.count_in_slot(slot) > 0) {
        match rules.view.owners.of(slot) {
            None => rules.assign(slot, Some(ME)),
            Some(owner) if owner != ME && !rules.view.transfers.contains_key(&slot) => {
                log::warn!(
                    "The slot {slot} has keys here and is another node's: run `redis-cli --cluster fix`"
                );
                rules.set_transfer(slot, Some(Transfer::ImportingFrom(owner)));
            }
            Some(_) => {}
        }
    }
}
