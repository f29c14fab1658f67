//! Which node runs a request, while slots stand still and while they move.

use crate::support::cluster::{Node, Writer, move_slot, ours, settle};
use crate::support::{MINI_REDIS, Server};

#[test]
fn with_cluster_mode_off_its_commands_say_so() {
    let server = Server::start(&[]);
    for command in [
        "CLUSTER INFO",
        "CLUSTER HELP",
        "CLUSTER KEYSLOT a",
        "CLUSTER RESET",
        "ASKING",
        "READONLY",
        "READWRITE",
        "TRIMSLOTS RANGES 1 0 0",
    ] {
        server.client().check(&format!(
            "{command} => -ERR This instance has cluster support disabled"
        ));
    }
}

#[test]
fn a_request_runs_where_its_one_slot_is() {
    let nodes = ours(3, 2, "");
    let [first, second] = [0, 1].map(|index| nodes[index].address());
    let mut client = nodes[0].client();
    client.check(&format!(
        r#"MSET b 1 {{b}}2 2 => +OK
        GET a => -MOVED 15495 {second}
        MGET b c => -CROSSSLOT Keys in request don't hash to the same slot
        WATCH b c => -CROSSSLOT...
        MULTI => +OK
        GET b => +QUEUED
        GET c => +QUEUED
        EXEC => -CROSSSLOT...
        MULTI => +OK
        GET a => -MOVED...
        EXEC => -EXECABORT...
        SELECT 1 => -ERR SELECT is not allowed in cluster mode
        MOVE b 0 => -ERR MOVE is not allowed in cluster mode
        SWAPDB 0 0 => -ERR SWAPDB is not allowed in cluster mode
        REPLICAOF NO ONE => -ERR REPLICAOF not allowed in cluster mode.
        SORT c BY w* => -ERR BY option of SORT denied in Cluster mode...
        SORT c GET *{{c}} => -ERR GET option of SORT denied in Cluster mode...
        SORT c BY {{c}}* GET # => []
        CLUSTER COUNTKEYSINSLOT 3300 => 2
        CONFIG SET cluster-slot-stats-enabled net => +OK
        GET b => "1"
        CLUSTER SLOT-STATS ORDERBY key-count LIMIT 1 => [[3300, ["key-count", 2, "network-bytes-in", 20, "network-bytes-out", 7]]]
        CONFIG SET cluster-preferred-endpoint-type unknown-endpoint => +OK
        GET a => -MOVED 15495 :{}
        CONFIG SET cluster-preferred-endpoint-type hostname => +OK
        WAIT 1 0 => 1"#,
        nodes[1].port
    ));
    assert_eq!(client.info("redis_mode"), "cluster");
    nodes[1]
        .client()
        .check("CONFIG SET cluster-announce-hostname two.example => +OK");
    nodes[0].wait_for("GET a", "MOVED 15495 two.example:");
    nodes[2].client().check(&format!(
        r#"GET b => -MOVED 3300 {first}
        READONLY => +OK
        GET b => "1"
        SET b 2 => -MOVED 3300 {first}
        GET a => -MOVED 15495 {second}
        READWRITE => +OK
        GET b => -MOVED..."#
    ));
}

#[test]
#[cfg(feature = "scripts")]
fn a_script_reaches_only_this_nodes_keys() {
    let nodes = ours(2, 2, "");
    nodes[0].client().check(
        r##"EVAL "return 1" 1 a => -MOVED...
        EVAL "redis.call('set','b',1) return redis.call('incr','c')" 0 => 1
        EVAL "redis.call('get','a')" 0 => -ERR Script attempted to access a non local key in a cluster node...
        EVAL "redis.call('mget','b','c')" 0 => -ERR Command 'mget' in script attempted to access keys that don't hash...
        EVAL "#!lua\nredis.call('get','c')" 1 b => -ERR Script attempted to access keys that do not hash to the same slot...
        EVAL "#!lua flags=allow-cross-slot-keys\nreturn redis.call('get','c')" 1 b => "1"
        EVAL "#!lua flags=no-cluster\nreturn 1" 0 => -ERR Can not run script on cluster, 'no-cluster' flag is set.
        FUNCTION LOAD "#!lua name=l\nredis.register_function('f',function() return redis.call('get','c') end)" => "l"
        FCALL f 1 a => -MOVED...
        FCALL f 1 b => -ERR Script attempted to access keys that do not hash...
        FCALL f 1 c => "1""##,
    );
}

#[test]
fn while_a_slot_moves_each_key_is_served_where_it_is() {
    let nodes = ours(2, 2, "");
    let (mut source, mut target) = (nodes[0].client(), nodes[1].client());
    let (mut queued, mut blocked, mut subscriber) =
        (nodes[0].client(), nodes[0].client(), nodes[0].client());
    queued.check("MULTI => +OK \n GET b => +QUEUED");
    blocked.send("BLPOP {b}list 0");
    subscriber.check(r#"SSUBSCRIBE b => ["ssubscribe", "b", 1]"#);
    source.wait_for_info("blocked_clients", "1");
    target.check(&format!(
        "CLUSTER SETSLOT 3300 IMPORTING {} => +OK",
        nodes[0].id
    ));
    let (ask, port) = (format!("3300 {}", nodes[1].address()), nodes[1].port);
    source.check(&format!(
        r#"MSET b 1 {{b}}2 2 => +OK
        CLUSTER SETSLOT 3300 MIGRATING {0} => +OK
        MIGRATE 127.0.0.1 {port} {{b}}2 0 60000 => +OK
        GET b => "1"
        GET {{b}}2 => -ASK {ask}
        MGET b {{b}}2 => -TRYAGAIN Multiple keys request during rehashing of slot
        CLUSTER SETSLOT 3300 NODE {0} => -ERR Can't assign hashslot 3300..."#,
        nodes[1].id
    ));
    target.check(
        r#"GET {b}2 => -MOVED...
        ASKING => +OK
        GET {b}2 => "2"
        GET {b}2 => -MOVED...
        ASKING => +OK
        MGET b {b}2 => -TRYAGAIN...
        ASKING => +OK
        MULTI => +OK
        INCR {b}2 => +QUEUED
        INCR {b}2 => +QUEUED
        EXEC => [3, 4]"#,
    );
    move_slot(3300, &nodes[0], &nodes[1]);
    queued.check(&format!(
        "EXEC => -MOVED {ask} \n EXEC => -ERR EXEC without MULTI"
    ));
    blocked.check(&format!("=> -MOVED {ask}"));
    subscriber.check("=> [\"sunsubscribe\", \"b\", 0] \n DBSIZE => 0");
    target.check(r#"MGET b {b}2 => ["1", "4"]"#);
}

#[test]
fn slots_that_move_under_writes_lose_and_double_nothing() {
    let nodes = ours(2, 2, "");
    let writer = Writer::start(&nodes);
    let keys = nodes[0].client().call("KEYS *");
    for key in &keys.items()[..30] {
        let slot = nodes[0]
            .client()
            .call(&format!("CLUSTER KEYSLOT {}", key.text()))
            .integer();
        move_slot(slot as u16, &nodes[0], &nodes[1]);
    }
    writer.finish();
    settle(&nodes);
}

#[test]
fn a_master_drops_the_keys_of_a_slot_that_is_taken_from_it_and_so_does_its_replica() {
    let nodes = ours(3, 2, "");
    nodes[0]
        .client()
        .check("MSET b 1 {b}2 2 => +OK \n SET c 3 => +OK \n WAIT 1 0 => 1");
    nodes[1].client().check(&format!(
        "CLUSTER SETSLOT 3300 NODE {} => +OK \n CLUSTER BUMPEPOCH => +...",
        nodes[1].id
    ));
    nodes[2].wait_for("KEYS *", r#"["c"]"#);
    nodes[0].client().check("DBSIZE => 1 \n GET b => -MOVED...");
}

#[test]
fn a_message_reaches_every_node_once_and_a_sharded_one_only_its_shard() {
    let nodes = ours(3, 2, "");
    let mut subscribers = Vec::from_iter(nodes.iter().map(Node::client));
    subscribers
        .iter_mut()
        .for_each(|it| it.check("SUBSCRIBE news => [..."));
    subscribers[1].check("SSUBSCRIBE b => -MOVED...");
    subscribers[2].check("SSUBSCRIBE b => [...");
    let long = "x".repeat(3 << 20);
    nodes[0].client().check(&format!(
        "PUBLISH news {long} => 1 \n SPUBLISH b own => 0 \n PUBLISH news last => 1"
    ));
    for (index, subscriber) in subscribers.iter_mut().enumerate() {
        assert!(subscriber.read().items()[2].text() == long);
        if index == 2 {
            subscriber.check(r#"=> ["smessage", "b", "own"]"#);
        }
        subscriber.check(r#"=> ["message", "news", "last"]"#);
    }
}

#[test]
fn a_node_with_uncovered_slots_serves_what_its_settings_allow() {
    let node = Node::start(MINI_REDIS, "");
    let mut client = node.client();
    client.check(
        "GET b => -CLUSTERDOWN Hash slot not served
        CLUSTER ADDSLOTS 3300 => +OK
        GET b => -CLUSTERDOWN The cluster is down
        SPUBLISH b x => 0
        CONFIG SET cluster-allow-reads-when-down yes => +OK
        GET b => nil
        SET b 1 => -CLUSTERDOWN The cluster is down and only accepts read commands
        CONFIG SET cluster-require-full-coverage no => +OK",
    );
    node.wait_for("SET b 1", "+OK");
    client.check(
        "TRIMSLOTS RANGES 1 3300 3300 => -ERR the slot 3300 is served by this node
        CLUSTER DELSLOTS 3300 => +OK
        TRIMSLOTS RANGES 2 0 5 3000 4000 => +OK
        DBSIZE => 0",
    );
}

#[test]
fn a_blocked_client_is_sent_after_its_key_and_away_from_a_move_that_is_called_off() {
    let nodes = ours(2, 2, "");
    let [mut source, mut reader, mut target, mut asker] = [0, 0, 1, 1].map(|it| nodes[it].client());
    source.check("XGROUP CREATE b g 0 MKSTREAM => +OK");
    reader.send("XREADGROUP GROUP g c BLOCK 0 STREAMS b >");
    source.wait_for_info("blocked_clients", "1");
    target.check(&format!(
        "CLUSTER SETSLOT 3300 IMPORTING {} => +OK",
        nodes[0].id
    ));
    source.check(&format!(
        "CLUSTER SETSLOT 3300 MIGRATING {} => +OK
        MIGRATE 127.0.0.1 {} b 0 60000 => +OK",
        nodes[1].id, nodes[1].port
    ));
    reader.check("=> -ASK 3300...");

    asker.check("ASKING => +OK \n BLPOP {b}list 0");
    target.wait_for_info("blocked_clients", "1");
    target.check("ASKING => +OK \n RPUSH {b}list x => 1");
    asker.check(r#"=> ["{b}list", "x"]"#);
    asker.check("ASKING => +OK \n BLPOP {b}list 0");
    target.wait_for_info("blocked_clients", "1");
    target.check("CLUSTER SETSLOT 3300 STABLE => +OK");
    asker.check("=> -MOVED 3300...");
}
