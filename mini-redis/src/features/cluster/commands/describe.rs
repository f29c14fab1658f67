//! The subcommands that tell what this node knows.

use std::collections::BTreeMap;

use super::super::nodes_file::{self, Reader};
use super::super::routing::{endpoint, port_for, wants_second_port};
use super::super::rules::{ME, Node, NodeKey, Rules};
use super::super::wire::{Flags, TYPE_NAMES};
use super::{find_node, rules};
use crate::commands::{Error, Outcome, Report, Session};
use crate::config::{Config, EndpointType};
use crate::resp::Reply;

pub fn my_id(session: &mut Session<'_>) -> Outcome {
    session.reply.bulk(rules(session.server)?.view.me().id);
    Ok(())
}

pub fn my_shard_id(session: &mut Session<'_>) -> Outcome {
    session.reply.bulk(rules(session.server)?.view.me().shard);
    Ok(())
}

pub fn info(session: &mut Session<'_>) -> Outcome {
    let bus = &session
        .server
        .cluster
        .member
        .as_ref()
        .ok_or(Error::NO_CLUSTER)?
        .bus;
    let (rules, view, mut report) = (&bus.rules, &bus.rules.view, Report::default());
    report.field("cluster_state", if rules.is_up() { "ok" } else { "fail" });
    report.field("cluster_slots_assigned", rules.count_slots(|_| true));
    report.field(
        "cluster_slots_ok",
        rules.count_slots(|it| !it.is_in_doubt()),
    );
    report.field(
        "cluster_slots_pfail",
        rules.count_slots(|it| it.is(Flags::SUSPECTED)),
    );
    report.field(
        "cluster_slots_fail",
        rules.count_slots(|it| it.is(Flags::FAILED)),
    );
    report.field("cluster_known_nodes", view.nodes.len());
    report.field("cluster_size", rules.voters().count());
    report.field("cluster_current_epoch", view.current_epoch);
    report.field("cluster_my_epoch", view.nodes[view.head(ME)].config_epoch);
    for (direction, counts) in [("sent", rules.sent), ("received", rules.received)] {
        for (name, count) in TYPE_NAMES
            .iter()
            .zip(counts)
            .filter(|&(_, count)| count > 0)
        {
            report.field(
                format_args!("cluster_stats_messages_{name}_{direction}"),
                count,
            );
        }
        report.field(
            format_args!("cluster_stats_messages_{direction}"),
            counts.iter().sum::<u64>(),
        );
    }
    report.field("total_cluster_links_buffer_limit_exceeded", bus.overflows);
    session.reply.verbatim(report.into_text());
    Ok(())
}

fn lines(session: &Session<'_>, is_wanted: impl Fn(&Node) -> bool) -> Outcome<Vec<String>> {
    let wants_second_port = wants_second_port(session.server, session.id);
    Ok(nodes_file::lines(
        &rules(session.server)?.view,
        Reader::Client { wants_second_port },
        is_wanted,
    ))
}

pub fn nodes(session: &mut Session<'_>) -> Outcome {
    session
        .reply
        .verbatim(lines(session, |_| true)?.join("\n") + "\n");
    Ok(())
}

pub fn replicas(session: &mut Session<'_>) -> Outcome {
    let rules = rules(session.server)?;
    let master = find_node(rules, session.args[2])?;
    if rules.view.nodes[master].is_replica() {
        return Err(Error::new("ERR The specified node is not a master"));
    }
    session
        .reply
        .bulks(lines(session, |node| node.master == Some(master))?);
    Ok(())
}

pub fn failure_reports(session: &mut Session<'_>) -> Outcome {
    let rules = rules(session.server)?;
    session
        .reply
        .count(rules.report_count(find_node(rules, session.args[2])?));
    Ok(())
}

/// Each master, followed by its replicas.
fn shards_of(rules: &Rules) -> BTreeMap<NodeKey, Vec<NodeKey>> {
    let (nodes, mut shards) = (&rules.view.nodes, BTreeMap::<_, Vec<_>>::new());
    for (key, _) in nodes.iter().filter(|(_, node)| !node.is(Flags::HANDSHAKE)) {
        let shard = shards.entry(rules.view.head(key)).or_default();
        shard.insert(
            if nodes[key].master.is_none() {
                0
            } else {
                shard.len()
            },
            key,
        );
    }
    shards
}

/// A replica with no copy of the data has nothing to read from.
fn health(rules: &Rules, key: NodeKey) -> &'static str {
    match &rules.view.nodes[key] {
        node if node.is(Flags::FAILED) => "fail",
        node if node.is_replica() && rules.offset_of(key) == 0 => "loading",
        _ => "online",
    }
}

pub fn slots(session: &mut Session<'_>) -> Outcome {
    let (server, reply) = (&*session.server, &mut *session.reply);
    let rules = rules(server)?;
    let mut entries = BTreeMap::new();
    for (master, mut shard) in shards_of(rules) {
        shard.retain(|&key| key == master || health(rules, key) == "online");
        let mut entry = Reply::new(reply.protocol);
        for node in shard.iter().map(|&key| &rules.view.nodes[key]) {
            describe_briefly(
                &mut entry,
                node,
                port_for(server, session.id, node),
                &server.config,
            );
        }
        entries.insert(master, (shard.len(), entry));
    }
    reply.array(rules.view.owners.runs().count());
    for (run, owner) in rules.view.owners.runs() {
        let (count, entry) = &entries[&owner];
        reply.array(2 + count);
        reply.integer((*run.start()).into());
        reply.integer((*run.end()).into());
        reply.append(entry);
    }
    Ok(())
}

fn describe_briefly(reply: &mut Reply, node: &Node, port: u16, config: &Config) {
    reply.array(4);
    reply.bulk_or_null(endpoint(node, config));
    reply.integer(port.into());
    reply.bulk(node.id);
    let preferred = config.cluster_preferred_endpoint_type;
    let ip = (preferred != EndpointType::Ip).then_some(["ip", &node.address.host]);
    let has_hostname = preferred != EndpointType::Hostname && !node.hostname.is_empty();
    let others = Vec::from_iter(
        ip.into_iter()
            .chain(has_hostname.then_some(["hostname", &node.hostname])),
    );
    reply.map(others.len());
    others
        .as_flattened()
        .iter()
        .for_each(|word| reply.bulk(word));
}

pub fn shards(session: &mut Session<'_>) -> Outcome {
    let (server, reply) = (&*session.server, &mut *session.reply);
    let rules = rules(server)?;
    let mut bounds = BTreeMap::<_, Vec<_>>::new();
    for (run, owner) in rules.view.owners.runs() {
        bounds
            .entry(owner)
            .or_default()
            .extend([*run.start(), *run.end()]);
    }
    // A master that has failed over is listed with its shard, although it has not said so yet.
    let mut shards = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
    for (master, members) in shards_of(rules) {
        let (slots, nodes) = shards.entry(rules.view.nodes[master].shard).or_default();
        let owned = bounds.remove(&master).unwrap_or_default();
        let place = if owned.is_empty() { nodes.len() } else { 0 };
        nodes.splice(place..place, members);
        slots.extend(owned);
    }
    let mut shards = Vec::from_iter(shards.into_values());
    shards.sort_by_key(|(slots, _)| (slots.is_empty(), slots.first().copied()));
    reply.array(shards.len());
    for (slots, nodes) in shards {
        reply.map(2);
        reply.bulk("slots");
        reply.array(slots.len());
        slots
            .into_iter()
            .for_each(|slot| reply.integer(slot.into()));
        reply.bulk("nodes");
        reply.array(nodes.len());
        nodes
            .into_iter()
            .for_each(|key| describe_fully(reply, rules, key, &server.config));
    }
    Ok(())
}

fn describe_fully(reply: &mut Reply, rules: &Rules, key: NodeKey, config: &Config) {
    let node = &rules.view.nodes[key];
    let mut ports = [node.address.port, node.address.second_port];
    ports.rotate_left(config.tls_cluster.into());
    let ports = Vec::from_iter(
        ["port", "tls-port"]
            .into_iter()
            .zip(ports)
            .filter(|&(_, port)| port != 0),
    );
    let mut texts = vec![
        ["ip", &node.address.host],
        ["endpoint", endpoint(node, config).unwrap_or_default()],
    ];
    texts.extend((!node.hostname.is_empty()).then_some(["hostname", &node.hostname]));
    texts.push([
        "role",
        if node.is_replica() {
            "replica"
        } else {
            "master"
        },
    ]);
    reply.map(3 + ports.len() + texts.len());
    reply.bulk("id");
    reply.bulk(node.id);
    for (name, port) in ports {
        reply.bulk(name);
        reply.integer(port.into());
    }
    texts
        .as_flattened()
        .iter()
        .for_each(|word| reply.bulk(word));
    reply.bulk("replication-offset");
    reply.integer(rules.offset_of(key) as i64);
    reply.bulk("health");
    reply.bulk(health(rules, key));
}

pub fn links(session: &mut Session<'_>) -> Outcome {
    let (bus, reply) = (
        &session
            .server
            .cluster
            .member
            .as_ref()
            .ok_or(Error::NO_CLUSTER)?
            .bus,
        &mut *session.reply,
    );
    let links = bus.rules.view.nodes.iter().flat_map(|(_, node)| {
        let both = [("to", node.outbound), ("from", node.inbound)].into_iter();
        both.filter_map(|(direction, id)| {
            Some((direction, node.id, bus.rules.link(id?)?, bus.unsent(id?)))
        })
    });
    reply.array(links.clone().count());
    for (direction, node, link, unsent) in links {
        reply.map(6);
        ["direction", direction, "node"]
            .iter()
            .for_each(|word| reply.bulk(word));
        reply.bulk(node);
        reply.bulk("create-time");
        reply.integer(link.created_at);
        reply.bulk("events");
        reply.bulk(if unsent > 0 { "rw" } else { "r" });
        for name in ["send-buffer-allocated", "send-buffer-used"] {
            reply.bulk(name);
            reply.count(unsent);
        }
    }
    Ok(())
}
