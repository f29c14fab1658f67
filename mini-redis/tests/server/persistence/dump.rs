//! DUMP and RESTORE.

use super::*;
use crate::support::{Disk, Server};

/// From Redis 8.8, for the string `1`.
const ONE: &str = r#""\x00\xc0\x01\x0e\x00T#?\xc9\x822\x05\x8d""#;

#[test]
fn restore_checks_its_arguments_in_the_order_of_redis() {
    Server::start(&[]).client().check(&format!(
        r#"DUMP none => nil
        RESTORE a 0 {ONE} => +OK
        GET a => "1"
        RESTORE a -1 junk => -BUSYKEY Target key name already exists.
        RESTORE a 0 {ONE} junk => -ERR syntax error
        RESTORE b -1 junk => -ERR Invalid TTL value, must be >= 0
        RESTORE b x junk => -ERR value is not an integer or out of range
        RESTORE b 9223372036854775807 {ONE} => -ERR invalid expire time in 'restore' command
        RESTORE a 0 junk REPLACE => -ERR DUMP payload version or checksum are wrong
        RESTORE b 0 {ONE} IDLETIME -1 => -ERR Invalid IDLETIME value, must be >= 0
        RESTORE b 0 {ONE} FREQ 256 => -ERR Invalid FREQ value, must be >= 0 and <= 255
        RESTORE b 0 {ONE} FREQ 1 IDLETIME 1 => -ERR syntax error
        KEYS * => ["a"]
        RESTORE a 4102444800000 {ONE} REPLACE ABSTTL => +OK
        PEXPIRETIME a => 4102444800000
        RESTORE a 0 {ONE} REPLACE => +OK
        TTL a => -1
        RESTORE a 1 {ONE} REPLACE ABSTTL => +OK
        DBSIZE => 0
        RESTORE idle 0 {ONE} IDLETIME 100000 => +OK
        OBJECT IDLETIME idle => 1000...
        CONFIG SET maxmemory-policy allkeys-lfu lfu-decay-time 0 => +OK
        RESTORE often 0 {ONE} FREQ 100 => +OK
        OBJECT FREQ often => 100"#
    ));
}

#[test]
fn a_restored_key_keeps_its_deadline_across_a_restart_and_wakes_clients() {
    let disk = Disk::empty();
    let server = disk.start(LOGGING);
    let [mut client, mut blocked] = [(); 2].map(|()| server.client());
    blocked.send("BLPOP copy 0");
    client.wait_for_info("blocked_clients", "1");
    client.check("RPUSH list a b => 2");
    let payload = client.call("DUMP list");
    client.call_words([b"RESTORE", &b"copy"[..], b"1000000", payload.bytes()]);
    blocked.check(r#"=> ["copy", "a"]"#);
    let deadline = client.call("PEXPIRETIME copy");
    drop(server);
    disk.start(LOGGING)
        .client()
        .check(&format!("PEXPIRETIME copy => {deadline}\nLLEN copy => 1"));
}

#[test]
fn restore_names_what_it_cannot_hold() {
    let array = r#""\x1c\x01\x00\x00\x03\x01x\x0e\x00\xadV\x8e\x03\x97b\x8e\x9c""#;
    let reply = Server::start(&[])
        .client()
        .call(&format!("RESTORE key 0 {array}"));
    assert_contains(
        reply.text(),
        "ERR Bad data format: mini-redis cannot hold an array",
    );
}
