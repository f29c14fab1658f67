//! The files of a new cluster whose nodes know each other from the start.

use std::net::SocketAddr;

use super::nodes_file;
use super::rules::{ME, Node, View};
use super::wire::{self, Address, Flags, Id, SLOTS, Slot};

/// A nodes.conf for each of the nodes with these addresses and bus ports. The first `masters` share
/// the slots, and the rest are their replicas in turn.
pub fn plan_nodes_files(
    nodes: &[(SocketAddr, u16)],
    masters: usize,
    is_tls: bool,
    random: &mut fastrand::Rng,
) -> Vec<String> {
    let ids = Vec::from_iter(nodes.iter().map(|_| [(); 2].map(|()| Id::random(random))));
    let node = |index: usize, flags| {
        let role = if index < masters {
            Flags::MASTER
        } else {
            Flags::REPLICA
        };
        let (mut node, (address, bus_port)) = (
            Node::new(ids[index][0], ids[index % masters][1], role | flags),
            nodes[index],
        );
        let host = wire::parse_host(address.ip().to_string().as_bytes()).unwrap_or_default();
        node.address = Address {
            host,
            port: address.port(),
            second_port: 0,
            bus_port,
        };
        node.config_epoch = (index % masters + 1) as u64;
        node
    };
    let plan = |me: usize| {
        let mut view = View::of(node(me, Flags::MYSELF));
        let add = |index| view.nodes.add(node(index, Flags::empty())).unwrap_or(ME);
        let keys = Vec::from_iter((0..nodes.len()).map(add));
        for index in masters..nodes.len() {
            view.nodes[keys[index]].master = Some(keys[index % masters]);
        }
        for slot in 0..SLOTS {
            view.owners
                .set(slot as Slot, Some(keys[slot * masters / SLOTS]));
        }
        view.current_epoch = masters as u64;
        nodes_file::write(&view, is_tls)
    };
    (0..nodes.len()).map(plan).collect()
}
