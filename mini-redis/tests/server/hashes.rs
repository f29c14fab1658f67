//! Hashes, packed and in tables.

use std::collections::BTreeSet;

use crate::support::Server;

/// Runs a script on tables, on hashes that convert on the way, and on packed ones.
#[track_caller]
fn check(script: &str) {
    for entries in ["0", "2", "512"] {
        Server::start(&["--hash-max-listpack-entries", entries])
            .client()
            .check(script);
    }
}

#[test]
fn fields_are_set_read_and_removed() {
    check(
        r#"
        HSET h a 1 1 a a two => 2
        HMSET h 01 "" => +OK
        HSETNX h a three => 0
        HMGET h a 1 01 two => ["two", "a", "", nil]
        HSTRLEN h a => 3
        HEXISTS h two => 0
        HLEN h => 3
        HSET h a b c => -ERR wrong number of arguments for 'hset' command
        HDEL h 1 01 1 none => 2
        HKEYS h => ["a"]
        HVALS h => ["two"]
        HRANDFIELD h -2 WITHVALUES => ["a", "two", "a", "two"]
        HSCAN h 0 NOVALUES => ["0", ["a"]]
        HELLO 3 => {...
        HGETALL h => {"a": "two"}
        HRANDFIELD h 9 WITHVALUES => [["a", "two"]]
        HRANDFIELD h -9223372036854775807 => -ERR value is out of range
        HDEL h a => 1
        EXISTS h => 0
    "#,
    );
}

#[test]
fn a_failed_increment_changes_nothing() {
    check(
        r#"
        HINCRBYFLOAT h f inf => -ERR value is NaN or Infinity
        HINCRBY h n x => -ERR value is not an integer or out of range
        EXISTS h => 0
        HINCRBY h n 9223372036854775807 => 9223372036854775807
        HINCRBY h n 1 => -ERR increment or decrement would overflow
        HINCRBYFLOAT h f 0.1 => "0.1"
        HINCRBYFLOAT h f 0.2 => "0.3"
        HINCRBY h f 1 => -ERR hash value is not an integer
        HSETNX h text x => 1
        HINCRBYFLOAT h text 1 => -ERR hash value is not a float
        HMGET h n f text => ["9223372036854775807", "0.3", "x"]
    "#,
    );
}

#[test]
fn a_hash_stops_being_packed_whatever_the_config_says() {
    let server = Server::start(&["--hash-max-listpack-value", "1gb"]);
    let (mut client, huge) = (server.client(), "x".repeat(17 << 20));
    client.check("HSET h a b => 1 \n OBJECT ENCODING h => \"listpack\"");
    assert_eq!(client.call_words(["HSET", "h", "a", &huge]).integer(), 0);
    client.check("OBJECT ENCODING h => \"hashtable\" \n HSTRLEN h a => 17825792");
}

#[test]
fn a_scan_returns_every_field_with_its_value() {
    let server = Server::start(&[]);
    let mut client = server.client();
    let pairs: String = (0..2_000).map(|n| format!(" f{n} {n}")).collect();
    client.check(&format!("HSET h{pairs} => 2000"));
    let (mut cursor, mut seen) = ("0".to_owned(), BTreeSet::new());
    while cursor != "0" || seen.is_empty() {
        let reply = client.call(&format!("HSCAN h {cursor} MATCH f1* COUNT 100"));
        for pair in reply.items()[1].items().chunks(2) {
            assert_eq!(&pair[0].text()[1..], pair[1].text());
            seen.insert(pair[0].clone());
        }
        cursor = reply.items()[0].text().to_owned();
    }
    assert_eq!(seen.len(), 1_111);
}

#[test]
fn a_record_that_is_stored_at_once_keeps_the_last_value_of_a_repeated_field() {
    let server = Server::start(&[]);
    let mut client = server.client();
    for count in [3, 12, 13, 100] {
        let fields = String::from_iter((0..count).map(|number| format!(" {number} old")));
        client.check(&format!(
            r#"HSET plain{count}{fields} => {count}
            HSET twice{count}{fields} 1 new => {count}
            HMGET plain{count} 0 1 01 => ["old", "old", nil]
            HMGET twice{count} 0 1 => ["old", "new"]
            HLEN twice{count} => {count}"#
        ));
    }
}
