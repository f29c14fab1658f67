//! A replica takes its master's place.

use nix::sys::signal::Signal;

use crate::support::MINI_REDIS;
use crate::support::cluster::{Node, Writer, ours, settle};

#[test]
fn a_killed_master_is_replaced_and_returns_as_a_replica() {
    let mut nodes = ours(4, 3, "");
    nodes[0].client().check("SET b 1 => +OK \n WAIT 1 0 => 1");
    nodes[0].kill();
    nodes[3].client().wait_for_info("role", "master");
    nodes[3].wait_for("SET b 2 XX", "+OK");
    nodes[0].restart();
    nodes[0].wait_for_copy_of(&nodes[3]);
    nodes[0].client().check("READONLY => +OK \n GET b => \"2\"");
    settle(&nodes);
}

#[test]
fn manual_failovers_under_writes_lose_nothing_and_need_no_full_sync() {
    let nodes = ours(3, 2, "");
    let writer = Writer::start(&nodes);
    for (new, old) in [(2, 0), (0, 2)] {
        let mut blocked = nodes[old].client();
        blocked.send("BLPOP b 0");
        nodes[old].client().wait_for_info("blocked_clients", "1");
        nodes[new].take_over("");
        blocked.check(&format!("=> -MOVED 3300 {}", nodes[new].address()));
        nodes[old].wait_for_copy_of(&nodes[new]);
        settle(&nodes);
        writer.wait_for_more();
    }
    writer.finish();
    assert_eq!(
        [0, 2].map(|index| nodes[index].client().info("sync_full")),
        ["1", "0"]
    );
}

#[test]
fn force_needs_no_master_and_takeover_no_majority() {
    let mut nodes = ours(5, 3, "--cluster-replica-no-failover yes");
    nodes[0].kill();
    nodes[3].wait_for("CLUSTER NODES", "master,fail,");
    nodes[3].client().check(
        "CLUSTER FAILOVER => -ERR Master is down or failed, please use CLUSTER FAILOVER FORCE",
    );
    nodes[3].take_over("FORCE");
    nodes[1].kill();
    nodes[2].kill();
    nodes[4].take_over("TAKEOVER");
    nodes[3].wait_for(
        "CLUSTER SLOTS",
        &format!("[5461, 10921, [\"127.0.0.1\", {}", nodes[4].port),
    );
}

#[test]
fn a_master_in_the_minority_refuses_writes_until_the_others_are_back() {
    let nodes = ours(3, 3, "");
    nodes[1..]
        .iter()
        .for_each(|node| node.server().signal(Signal::SIGSTOP));
    nodes[0].wait_for("SET b 1", "-CLUSTERDOWN The cluster is down");
    nodes[1..]
        .iter()
        .for_each(|node| node.server().signal(Signal::SIGCONT));
    nodes[0].wait_for("SET b 1", "+OK");
}

#[test]
fn a_master_that_comes_back_empty_gets_its_data_from_its_replica() {
    let mut nodes = ours(4, 3, "--cluster-node-timeout 60000");
    nodes[0].client().check("SET b 1 => +OK \n WAIT 1 0 => 1");
    nodes[0].restart();
    assert!(nodes[0].client().call("GET b").is_error());
    nodes[0].wait_for_copy_of(&nodes[3]);
    nodes[0].client().check("READONLY => +OK \n GET b => \"1\"");
}

#[test]
fn a_replica_that_has_never_synced_does_not_stand() {
    let mut nodes = ours(3, 3, "--cluster-replica-validity-factor 0");
    let replica = Node::start(
        MINI_REDIS,
        "--masterauth wrong --masteruser nobody --cluster-replica-validity-factor 0",
    );
    replica.meet(&nodes[0]);
    replica
        .client()
        .check(&format!("CLUSTER REPLICATE {} => +OK", nodes[0].id));
    nodes.push(replica);
    settle(&nodes);
    nodes[0].kill();
    nodes[3].wait_for("CLUSTER NODES", "master,fail ");
    let mut client = nodes[3].client();
    client.wait_for_cron();
    client.check("CLUSTER FAILOVER FORCE => -ERR This replica has no whole copy...");
    assert!(!client.call("CLUSTER INFO").text().contains("auth-req"));
}

#[test]
fn a_node_that_cannot_write_its_file_does_not_vote() {
    let nodes = ours(3, 2, "");
    // A folder is in the way of the draft.
    nodes[1].disk.write("nodes.conf.tmp/file", "");
    nodes[2].client().check("CLUSTER FAILOVER FORCE => +OK");
    nodes[1].wait_for("CLUSTER INFO", "auth-req_received:");
    nodes[2].client().wait_for_cron();
    nodes[2].wait_for("CLUSTER INFO", "auth-ack_received:1");
    assert!(!nodes[2].is_master());
    assert!(
        nodes[1]
            .server()
            .log()
            .contains("so this node neither votes")
    );
}

#[test]
fn a_replica_that_is_reset_leaves_with_no_data() {
    let nodes = ours(2, 1, "");
    nodes[0]
        .client()
        .check("SET b 1 => +OK \n WAIT 1 0 => 1 \n CLUSTER RESET => -ERR CLUSTER RESET can't...");
    nodes[0]
        .client()
        .check(&format!("CLUSTER FORGET {} => +OK", nodes[1].id));
    let mut client = nodes[1].client();
    client.check("CLUSTER RESET HARD => +OK \n DBSIZE => 0 \n CLUSTER SLOTS => []");
    assert!(nodes[1].is_master() && client.call("CLUSTER MYID").text() != nodes[1].id);
    assert_eq!(
        nodes[0]
            .client()
            .call("CLUSTER NODES")
            .text()
            .lines()
            .count(),
        1
    );
}

#[test]
fn a_replica_that_cannot_write_its_file_does_not_take_over() {
    let nodes = ours(2, 1, "");
    nodes[1].disk.write("nodes.conf.tmp/file", "");
    nodes[1].client().check("CLUSTER FAILOVER FORCE => +OK");
    nodes[1].wait_for("CLUSTER INFO", "auth-ack_received:1");
    nodes[1].client().wait_for_cron();
    assert!(!nodes[1].is_master());
}

#[test]
fn a_snapshot_from_an_earlier_shard_is_no_copy_of_this_one() {
    let mut nodes = ours(3, 2, "--cluster-node-timeout 60000");
    nodes[0].client().check("SET b 1 => +OK \n WAIT 1 0 => 1");
    nodes[1].kill();
    nodes[2].client().check(&format!(
        "SAVE => +OK \n CLUSTER REPLICATE {} => +OK",
        nodes[1].id
    ));
    nodes[2].restart();
    nodes[2]
        .client()
        .check("CLUSTER FAILOVER FORCE => -ERR This replica has no whole copy...");
}

#[test]
fn a_replica_that_has_restarted_from_its_log_is_worth_more_than_an_empty_master() {
    let mut nodes = ours(2, 1, "--cluster-node-timeout 60000 --appendonly yes");
    nodes[0]
        .client()
        .check("SET b 1 => +OK \n WAITAOF 0 1 0 => [...");
    nodes[1].stop();
    nodes[0].kill();
    std::fs::remove_dir_all(nodes[0].disk.path("appendonlydir")).unwrap();
    nodes[1].restart();
    nodes[0].restart();
    nodes[1].wait_for("GET b", "\"1\"");
}

#[test]
fn a_node_that_has_joined_nothing_gives_no_sync() {
    Node::start(MINI_REDIS, "")
        .client()
        .check("PSYNC ? -1 => -NOMASTERLINK...");
}
