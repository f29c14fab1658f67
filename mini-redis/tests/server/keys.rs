//! Commands on keys of any type, and on databases.

use std::collections::BTreeSet;

use crate::support::{Client, Server, wait_until};

fn fill(client: &mut Client, prefix: &str, count: usize) {
    let pairs = (0..count).flat_map(|index| [format!("{prefix}{index}"), "v".into()]);
    let reply = client.call_words(["MSET".into()].into_iter().chain(pairs));
    assert_eq!(reply.text(), "OK");
}

#[test]
fn renaming_copying_and_moving_carry_the_deadline() {
    Server::start(&[]).client().check(
        r#"RENAME a b => -ERR no such key
        SET a 1 EXAT 4000000000 => +OK
        SET b 2 => +OK
        RENAME a a => +OK
        RENAMENX a b => 0
        COPY a b => 0
        COPY a a => -ERR source and destination objects are the same
        COPY a c => 1
        EXPIRETIME c => 4000000000
        COPY b c REPLACE => 1
        EXPIRETIME c => -1
        RENAME a b => +OK
        EXISTS a b b c => 3
        COPY c c DB 1 => 1
        MOVE c 1 => 0
        MOVE b 16 => -ERR DB index is out of range
        MOVE b 1 => 1
        TYPE b => +none
        SELECT 1 => +OK
        MGET b c => ["1", "2"]
        EXPIRETIME b => 4000000000
        TOUCH a b => 1
        DEL a b b => 1
        RANDOMKEY => "c"
        UNLINK c => 1
        RANDOMKEY => nil"#,
    );
}

#[test]
fn databases_are_separate_until_they_are_swapped() {
    let server = Server::start(&["--databases", "3"]);
    let (mut client, mut other) = (server.client(), server.client());
    client.check("SET k zero => +OK");
    other.check(
        r#"SELECT 3 => -ERR DB index is out of range
        SELECT 2 => +OK
        MSET k two j two => +OK
        SWAPDB 0 x => -ERR invalid second DB index
        SWAPDB 0 3 => -ERR DB index is out of range
        SWAPDB 0 2 => +OK
        GET k => "zero"
        FLUSHDB now => -ERR syntax error
        FLUSHDB => +OK
        DBSIZE => 0"#,
    );
    client.check("DBSIZE => 2");
    other.check("FLUSHALL SYNC => +OK");
    client.check("DBSIZE => 0");
}

#[test]
fn keys_and_scan_filter() {
    Server::start(&[]).client().check(
        r#"MSET ab 1 b* 2 => +OK
        KEYS a? => ["ab"]
        KEYS '*\*' => ["b*"]
        SCAN 0 MATCH [^b]* COUNT 9223372036854775807 TYPE string => ["0", ["ab"]]
        SCAN 0 COUNT 1000 TYPE list => ["0", []]
        SCAN 0 COUNT 0 => -ERR syntax error
        SCAN x => -ERR invalid cursor"#,
    );
}

#[test]
fn scan_returns_every_lasting_key_while_the_table_grows_and_shrinks() {
    let server = Server::start(&[]);
    let mut client = server.client();
    fill(&mut client, "lasting:", 1_000);
    let (mut cursor, mut seen) = (0, BTreeSet::new());
    for call in 0.. {
        let reply = client.call(&format!("SCAN {cursor} MATCH lasting:* COUNT 20"));
        seen.extend(reply.items()[1].items().iter().cloned());
        cursor = reply.items()[0].text().parse::<u64>().unwrap();
        assert!(cursor < 1 << 53, "JavaScript would round {cursor}");
        match call {
            _ if cursor == 0 => {
                assert!(call > 20, "the scan ended before the table shrank");
                break;
            }
            5 => fill(&mut client, "passing:", 20_000),
            20 => {
                let keys = (0..20_000).map(|index| format!("passing:{index}"));
                let deleted = client.call_words(["DEL".into()].into_iter().chain(keys));
                assert_eq!(deleted.integer(), 20_000);
            }
            _ => {}
        }
    }
    assert_eq!(seen.len(), 1_000);
}

#[test]
fn what_is_freed_in_the_background_is_gone_at_once_and_its_memory_follows() {
    const LARGE: u64 = 32 << 20;
    let server = Server::start(&[]);
    let mut client = server.client();
    let used = |client: &mut Client| client.info("used_memory").parse::<u64>().unwrap();
    for command in ["UNLINK k", "FLUSHDB ASYNC", "FLUSHALL ASYNC"] {
        client.call(&format!("SETRANGE k {LARGE} x")).integer();
        assert!(used(&mut client) > LARGE);
        client.check(&format!("{command} \n EXISTS k"));
        assert!(!client.read().is_error());
        client.check("=> 0");
        wait_until("the memory is free", || used(&mut client) < LARGE / 2);
    }
}

#[test]
fn object_names_the_encodings_of_strings() {
    Server::start(&[]).client().check(
        r#"MSET number 12 text abc => +OK
        OBJECT ENCODING number => "int"
        OBJECT ENCODING text => "embstr"
        APPEND text d => 4
        OBJECT ENCODING text => "raw"
        OBJECT REFCOUNT text => 1
        OBJECT ENCODING missing => nil
        OBJECT IDLETIME missing => nil"#,
    );
}
