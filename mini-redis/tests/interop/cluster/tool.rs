//! A cluster's life under `redis-cli --cluster`.

use super::{manage, reshard};
use crate::support::MINI_REDIS;
use crate::support::cluster::{Node, Writer, settle};

#[test]
#[ignore = "needs redis-cli"]
fn redis_cli_creates_grows_reshards_mends_and_shrinks_a_cluster_under_writes() {
    let mut nodes = Vec::from_iter((0..6).map(|_| Node::start(MINI_REDIS, "")));
    let (all, entry) = (
        Vec::from_iter(nodes.iter().map(Node::address)).join(" "),
        nodes[0].address(),
    );
    manage(&nodes[0], &format!("create {all} --cluster-replicas 1"));
    settle(&nodes);
    let writer = Writer::start(&nodes);
    let library = r##"FUNCTION LOAD "#!lua name=l\nredis.register_function('f',function() return 1 end)" => "l""##;
    nodes[0].client().check(library);

    nodes.push(Node::start(MINI_REDIS, ""));
    manage(
        &nodes[0],
        &format!("add-node {} {entry}", nodes[6].address()),
    );
    nodes[6].client().check("FCALL f 0 => 1");
    reshard(&nodes, 0, 6, 150);
    assert!(nodes[6].client().call("DBSIZE").integer() > 0);

    // A move that was cut short.
    let key = nodes[1].client().call("RANDOMKEY");
    let slot = nodes[1]
        .client()
        .call(&format!("CLUSTER KEYSLOT {}", key.text()))
        .integer();
    nodes[2].client().check(&format!(
        "CLUSTER SETSLOT {slot} IMPORTING {} => +OK",
        nodes[1].id
    ));
    nodes[1].client().check(&format!(
        "CLUSTER SETSLOT {slot} MIGRATING {} => +OK",
        nodes[2].id
    ));
    manage(&nodes[0], &format!("fix {entry}"));
    nodes[2]
        .client()
        .check(&format!("EXISTS {} => 1", key.text()));
    settle(&nodes);

    manage(
        &nodes[0],
        &format!(
            "rebalance {entry} --cluster-weight {}=0 --cluster-threshold 0.1",
            nodes[6].id
        ),
    );
    settle(&nodes);
    manage(&nodes[0], &format!("del-node {entry} {}", nodes[6].id));
    nodes.pop();
    settle(&nodes);
    writer.finish();
    let report = manage(&nodes[0], &format!("check {entry}"));
    assert!(
        report.contains("200 keys in 3 masters") && report.contains("All 16384 slots covered"),
        "{report}"
    );
}
