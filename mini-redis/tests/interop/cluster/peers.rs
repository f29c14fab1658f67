//! Our nodes in a running cluster of Redis's or Valkey's.

use std::iter;

use super::reshard;
use crate::support::cluster::{Node, Writer, form, settle};
use crate::support::{MINI_REDIS, wait_until};

/// A message from each node reaches all.
fn assert_messages_flow(nodes: &[Node]) {
    let mut subscribers = Vec::from_iter(nodes.iter().map(Node::client));
    subscribers
        .iter_mut()
        .for_each(|it| it.check("SUBSCRIBE news => [..."));
    for node in nodes {
        for subscriber in &mut subscribers {
            // A message is lost if its link is being dialled again, which a busy machine can cause.
            wait_until("the message arrives", || {
                node.client()
                    .check(&format!("PUBLISH news {} => 1", node.id));
                subscriber.send("PING");
                let replies = iter::repeat_with(|| subscriber.read());
                let messages = replies.take_while(|it| it.items()[0].text() == "message");
                messages
                    .filter(|it| it.items()[2].text() == node.id)
                    .count()
                    > 0
            });
        }
    }
}

/// Kills a master, whose replica needs the votes of both other masters.
fn fail_over(nodes: &mut [Node], master: usize, replica: usize) {
    nodes[master].kill();
    nodes[replica].client().wait_for_info("role", "master");
    nodes[master].restart();
    nodes[master].wait_for_copy_of(&nodes[replica]);
    settle(nodes);
}

fn mix_with(peer: &'static str) {
    let mut nodes = form(&[peer, peer, MINI_REDIS, MINI_REDIS, peer], 3, "");
    nodes.push(Node::start(peer, ""));
    nodes[5].meet(&nodes[2]);
    nodes[5].follow(&nodes[2]);
    settle(&nodes);
    assert_messages_flow(&nodes);

    let writer = Writer::start(&nodes);
    reshard(&nodes, 1, 2, 100);
    reshard(&nodes, 2, 0, 200);
    // Each kind pauses for the other, and back.
    for (new, old) in [(5, 2), (2, 5), (3, 0), (0, 3)] {
        nodes[new].take_over("");
        nodes[old].wait_for_copy_of(&nodes[new]);
        settle(&nodes);
    }
    writer.finish();
    fail_over(&mut nodes, 0, 3);
    fail_over(&mut nodes, 2, 5);
    let count = |index: usize| nodes[index].client().call("DBSIZE").integer();
    assert_eq!([1, 3, 5].map(count).iter().sum::<i64>(), 200);
    assert!(
        [2, 3]
            .iter()
            .all(|&index| nodes[index].client().info("unexpected_error_replies") == "0")
    );
}

/// The steps of "Replacing Redis or Valkey" in docs/mini-redis/cluster.md.
fn replace_all_of(peer: &'static str) {
    let mut nodes = form(&[peer; 6], 3, "");
    let writer = Writer::start(&nodes);
    for shard in 0..3 {
        let [master, replica] = [(); 2].map(|()| Node::start(MINI_REDIS, ""));
        master.meet(&nodes[shard]);
        master.follow(&nodes[shard]);
        nodes.push(master);
        settle(&nodes);
        let master = &nodes[nodes.len() - 1];
        master.take_over("");
        replica.meet(master);
        replica.follow(master);
        nodes.push(replica);
        settle(&nodes);
    }
    let new = nodes.split_off(6);
    for old in &mut nodes {
        old.kill();
        new[0]
            .client()
            .check(&format!("CLUSTER FORGET {} => +OK", old.id));
    }
    new.iter()
        .for_each(|node| node.wait_for("CLUSTER INFO", "cluster_known_nodes:6"));
    settle(&new);
    writer.finish();
}

/// One of ours starts on a real node's files and ports, and then the real one on ours.
fn swap_files_with(peer: &'static str) {
    let mut nodes = form(&[peer; 3], 2, "--cluster-node-timeout 60000");
    nodes[0].client().check("SET b 0 => +OK");
    for (count, program) in [(1, MINI_REDIS), (2, peer)] {
        nodes[0].stop();
        nodes[0].program = program;
        nodes[0].restart();
        settle(&nodes);
        nodes[0].client().check(&format!(
            "CLUSTER MYID => \"{}\" \n INCR b => {count} \n WAIT 1 0 => 1",
            nodes[0].id
        ));
    }
}

#[test]
#[ignore = "needs Redis"]
fn slots_messages_replication_votes_and_failover_go_both_ways_with_redis() {
    mix_with("redis-server");
}

#[test]
#[ignore = "needs Valkey"]
fn slots_messages_replication_votes_and_failover_go_both_ways_with_valkey() {
    mix_with("valkey-server");
}

#[test]
#[ignore = "needs Redis"]
fn every_node_of_redis_is_replaced_under_writes() {
    replace_all_of("redis-server");
}

#[test]
#[ignore = "needs Valkey"]
fn every_node_of_valkey_is_replaced_under_writes() {
    replace_all_of("valkey-server");
}

#[test]
#[ignore = "needs Redis and Valkey"]
fn a_node_takes_over_a_real_ones_files_and_gives_them_back() {
    swap_files_with("redis-server");
    swap_files_with("valkey-server");
}

#[test]
#[ignore = "needs Redis and Valkey"]
fn our_replicas_follow_masters_that_move_slots_their_own_way() {
    for peer in ["redis-server", "valkey-server"] {
        let nodes = form(&[peer, peer, MINI_REDIS, MINI_REDIS], 2, "");
        nodes[0]
            .client()
            .check("SET b 1 => +OK \n SET c 2 => +OK \n WAIT 1 0 => 1");
        let reply = match peer {
            "redis-server" => nodes[1].client().call("CLUSTER MIGRATION IMPORT 3300 3300"),
            _ => nodes[0].client().call(&format!(
                "CLUSTER MIGRATESLOTS SLOTSRANGE 3300 3300 NODE {}",
                nodes[1].id
            )),
        };
        assert!(!reply.is_error(), "{reply}");
        nodes[2].wait_for("KEYS *", r#"["c"]"#);
        nodes[3].wait_for("KEYS *", r#"["b"]"#);
        assert!(
            nodes[2..]
                .iter()
                .all(|it| it.client().info("unexpected_error_replies") == "0")
        );
    }
}
