//! The figures of CLIENT INFO, INFO and MEMORY follow what really happens.

use std::collections::BTreeMap;

use crate::support::replication::{catch_up, follow};
use crate::support::{Client, Disk, Server, Value, encode, wait_until};

fn number(client: &mut Client, field: &str) -> u64 {
    client.info(field).parse().unwrap()
}

fn client_fields(inspector: &mut Client, id: i64) -> BTreeMap<String, String> {
    let line = inspector.call(&format!("CLIENT LIST ID {id}"));
    let pairs = line
        .text()
        .split_whitespace()
        .map(|field| field.split_once('=').unwrap());
    pairs
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

#[test]
fn a_clients_line_counts_its_traffic_and_shows_its_backlog() {
    let server = Server::start(&[]);
    let [mut client, mut inspector] = [(); 2].map(|()| server.client());
    let id = client.call("CLIENT ID").integer();
    client.check("PING => +PONG");
    let sent = encode(["CLIENT", "ID"]).len() + encode(["PING"]).len();
    let received = format!(":{id}\r\n+PONG\r\n").len();
    wait_until("the figures are up to date", || {
        client_fields(&mut inspector, id)["tot-net-out"] == received.to_string()
    });
    let fields = client_fields(&mut inspector, id);
    assert_eq!(fields["tot-net-in"], sent.to_string());
    for (name, value) in [
        ("tot-cmds", "2"),
        ("read-events", "2"),
        ("events", "r"),
        ("oll", "0"),
        ("rbp", "7"),
    ] {
        assert_eq!(fields[name], value, "{name}");
    }

    inspector.check("SETRANGE large 10000000 x => 10000001");
    client.send_raw(&encode(["GET", "large"]).repeat(4));
    wait_until("its replies pile up", || {
        let fields = client_fields(&mut inspector, id);
        fields["events"] == "rw" && fields["oll"] != "0" && fields["omem-shared"].len() == 8
    });
}

#[test]
fn memory_is_told_apart_into_data_and_overhead() {
    let server = Server::start(&["--enable-debug-command", "yes"]);
    let mut client = server.client();
    client.check("SELECT 3 => +OK\nDEBUG POPULATE 10000 key 1000 => +OK\nEXPIRE key:1 1000 => 1");
    let stats = client.call("MEMORY STATS");
    let figure = |name: &str| -> &Value {
        &stats
            .items()
            .chunks(2)
            .find(|pair| pair[0].text() == name)
            .unwrap()[1]
    };
    let [data, overhead, total] =
        ["dataset.bytes", "overhead.total", "total.allocated"].map(|name| figure(name).integer());
    assert!((10_000_000..14_000_000).contains(&data), "{data}");
    assert_eq!(data + overhead, total);
    assert!(
        figure("db.3").items()[1].integer() > 80_000 && figure("db.3").items()[3].integer() == 16
    );
    assert!(client.call("MEMORY MALLOC-STATS").text().contains("peak"));

    client.check("SETRANGE large 100000000 x => 100000001\nFLUSHDB ASYNC => +OK");
    client.wait_for_info("lazyfreed_objects", "10001");
    assert_eq!(client.info("lazyfree_pending_objects"), "0");
}

#[test]
fn the_memory_doctor_names_what_is_out_of_proportion() {
    let server = Server::start(&[]);
    let [mut client, mut hoarder] = [(); 2].map(|()| server.client());
    assert!(!client.call("MEMORY DOCTOR").text().contains("clients"));
    hoarder.check("MULTI => +OK");
    hoarder.call_words(["SET", "key", &"x".repeat(30 << 20)]);
    assert!(
        client
            .call("MEMORY DOCTOR")
            .text()
            .contains("is held for clients")
    );
}

#[test]
fn more_samples_find_a_large_item_among_small_ones() {
    let server = Server::start(&[]);
    let mut client = server.client();
    let members = (0..3000).map(|number| format!("member:{number}"));
    client.call_words(
        ["SADD".into(), "set".into(), "x".repeat(1 << 20)]
            .into_iter()
            .chain(members),
    );
    let bytes = client.call("MEMORY USAGE set SAMPLES 0").integer();
    assert!((1 << 20..(1 << 20) + 200_000).contains(&bytes), "{bytes}");
}

#[test]
fn replication_traffic_is_counted_at_both_ends() {
    let [master, replica] = [(); 2].map(|()| Server::start(&[]));
    follow(&replica, master.port);
    master
        .client()
        .call_words(["SET", "key", &"x".repeat(100_000)]);
    catch_up(&master, &replica);
    for (server, field) in [
        (&master, "total_net_repl_output_bytes"),
        (&replica, "total_net_repl_input_bytes"),
    ] {
        assert!(
            (100_000..101_000).contains(&number(&mut server.client(), field)),
            "{field}"
        );
    }
    let listener = format!("name=tcp,bind=127.0.0.1,port={}", master.port);
    assert_eq!(master.client().info("listener0"), listener);
}

#[test]
fn save_points_count_items_and_flushall_saves_at_once() {
    let disk = Disk::empty();
    let server = disk.start("");
    let mut client = server.client();
    client.check("SADD s a b c => 3\nHSET h a 1 b 2 => 2\nSREM s a b z => 2");
    assert_eq!(client.info("rdb_changes_since_last_save"), "7");
    client.check("SAVE => +OK\nCONFIG SET save '3600 1' => +OK\nFLUSHALL => +OK");
    drop(server);
    disk.start("").client().check("DBSIZE => 0");
}

#[test]
fn under_lrm_only_writes_count_as_use() {
    let server = Server::start(&["--maxmemory-policy", "allkeys-lrm"]);
    let mut client = server.client();
    client.check("SET key 1 => +OK");
    let payload = client.call("DUMP key");
    client.call_words([
        &b"RESTORE"[..],
        b"key",
        b"0",
        payload.bytes(),
        b"REPLACE",
        b"IDLETIME",
        b"1000",
    ]);
    client.check("GET key => \"1\"\nOBJECT IDLETIME key => 10...\nINCR key => 2");
    assert!(client.call("OBJECT IDLETIME key").integer() < 1000);
}

#[test]
fn lolwut_ends_with_the_version_and_a_graph_needs_samples() {
    let server = Server::start(&[
        "--enable-debug-command",
        "yes",
        "--latency-monitor-threshold",
        "1",
    ]);
    let mut client = server.client();
    assert!(
        client
            .call("LOLWUT VERSION 5")
            .text()
            .ends_with("Redis ver. 7.4.0\n")
    );
    client.check(
        "LATENCY GRAPH nope => -ERR No samples available for event 'nope'\nDEBUG SLEEP 0.01 => +OK",
    );
    assert!(
        client
            .call("LATENCY GRAPH command")
            .text()
            .starts_with("command - high ")
    );
}
