//! DUMP and RESTORE.

use super::*;
use crate::support::{Dataset, Disk, Server};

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

/// The checksum is made right again, so that the damage reaches the readers.
#[test]
fn a_damaged_payload_is_refused_or_gives_a_value_that_works() {
    const USES: &str = "LRANGE k 0 -1; RPOP k; SMEMBERS k; SADD k 5 x; SPOP k 2; HGETALL k;
        HINCRBY k a 1; ZRANGE k 0 -1; ZINCRBY k 1 a; XINFO STREAM k FULL; XINFO CONSUMERS k g;
        XPENDING k g IDLE 5 - + 9; XREADGROUP GROUP g c STREAMS k 0; XAUTOCLAIM k g d 0 0;
        XADD k * f v; XREADGROUP GROUP g c STREAMS k >; XTRIM k MAXLEN 1; MEMORY USAGE k";
    let (disk, mut random) = (Disk::empty(), fastrand::Rng::with_seed(6));
    let server = disk.start(LOGGING);
    let mut client = server.client();
    let setup = "RPUSH l a 1 300; SADD i 1 70000; SADD m a 1; HSET h a 1 b x; ZADD z 1 a inf b;
        XADD s 1 f v; XADD s 2 f w; XADD s 3 g 1; XGROUP CREATE s g 0;
        XREADGROUP GROUP g c COUNT 2 STREAMS s >; XDEL s 2";
    for command in setup.split(';') {
        assert!(!client.call(command).is_error());
    }
    let payloads =
        ["l", "i", "m", "h", "z", "s", "s", "s"].map(|key| client.call_words(["DUMP", key]));
    let mut accepted = 0;
    for _ in 0..1000 {
        let payload = payloads[random.usize(..payloads.len())].bytes();
        let mut bytes = payload[..payload.len() - 10].to_vec();
        let (place, edge) = (
            random.usize(..bytes.len()),
            [u64::MAX, 1 << 63, u64::MAX >> 1][random.usize(..3)],
        );
        let (len, new) = match random.u8(..4) {
            0 => (8, edge.to_le_bytes().to_vec()),
            1 => (1, [&[0x81], &edge.to_be_bytes()[..]].concat()),
            _ => (1, vec![bytes[place] ^ (1 << random.u8(..8))]),
        };
        bytes.splice(place..bytes.len().min(place + len), new);
        bytes.extend(11u16.to_le_bytes());
        bytes.extend(crc_fast::checksum(crc_fast::CrcAlgorithm::Crc64Redis, &bytes).to_le_bytes());
        let reply = client.call_words([b"RESTORE", &b"k"[..], b"0", &bytes, b"REPLACE"]);
        if reply.is_error() {
            assert_contains(reply.text(), "ERR Bad data format");
        } else {
            accepted += 1;
            client.send_raw(&logged(USES));
            USES.split(';').for_each(|_| drop(client.read()));
        }
    }
    assert!(accepted > 100);
    let data = Dataset::read(&mut client);
    drop(server);
    data.assert_same(&Dataset::read(&mut disk.start(LOGGING).client()));
}
