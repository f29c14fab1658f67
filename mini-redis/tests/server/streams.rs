//! Streams and consumer groups.

use crate::support::Server;

#[test]
fn entries_are_added_read_and_trimmed() {
    let server = Server::start(&["--stream-node-max-entries", "2"]);
    server.client().check(
        r#"
        XADD s 0 a b => -ERR The ID specified in XADD must be greater than 0-0
        XADD s NOMKSTREAM * a b => nil
        EXISTS s => 0
        XADD s 1-* a 1 => "1-0"
        XADD s 1-* b -2 => "1-1"
        XADD s 1-1 a b => -ERR The ID specified in XADD is equal or smaller...
        XADD s 2 a 3 => "2-0"
        XRANGE s (1-0 1 => [["1-1", ["b", "-2"]]]
        XREVRANGE s + - COUNT 1 => [["2-0", ["a", "3"]]]
        XREAD STREAMS s + => [["s", [["2-0", ["a", "3"]]]]]
        XTRIM s MAXLEN ~ 2 => 0
        XTRIM s MAXLEN ~ 1 LIMIT 1 => 0
        XTRIM s MAXLEN ~ 1 => 2
        XDEL s 2 x => -ERR Invalid stream ID...
        XDEL s 2 2 => 1
        XLEN s => 0
        XSETID s 1 => -ERR The ID specified in XSETID is smaller than current max_deleted_entry_id
        XSETID s 18446744073709551615-18446744073709551615 => +OK
        XADD s * a b => -ERR The stream has exhausted...
        "#,
    );
}

#[test]
fn groups_deliver_claim_and_acknowledge() {
    let server = Server::start(&[]);
    server.client().check(
        r#"
        XGROUP CREATE s g x MKSTREAM => -ERR Invalid stream ID...
        EXISTS s => 0
        XGROUP CREATE s g $ MKSTREAM => +OK
        XADD s 1 a 1 => "1-0"
        XADD s 2 a 2 => "2-0"
        XREADGROUP GROUP g c COUNT 1 STREAMS s > => [["s", [["1-0", ["a", "1"]]]]]
        XINFO GROUPS s => [["name", "g", "consumers", 1, "pending", 1, "last-delivered-id", "1-0", "entries-read", 1, "lag", 1]]
        XCLAIM s g d 0 2 FORCE JUSTID => ["2-0"]
        XCLAIM s g c 9223372036854775807 2 => []
        XPENDING s g => [2, "1-0", "2-0", [["c", "1"], ["d", "1"]]]
        XDEL s 1 => 1
        XREADGROUP GROUP g c STREAMS s 0 => [["s", [["1-0", nil-array]]]]
        XAUTOCLAIM s g c 0 - COUNT 1 => ["2-0", [], ["1-0"]]
        XAUTOCLAIM s g c 0 2 JUSTID => ["0-0", ["2-0"], []]
        XACK s g 1 2 => 1
        XPENDING s g => [0, nil, nil, nil-array]
        "#,
    );
}

#[test]
fn blocked_readers_wake() {
    let server = Server::start(&[]);
    let (mut reader, mut writer) = (server.client(), server.client());
    let (group, entry) = (
        "XREADGROUP GROUP g c BLOCK 0 STREAMS s >",
        r#"=> [["s", [["2-0", ["a", "2"]]]]]"#,
    );
    for (read, change, reply) in [
        ("XREAD BLOCK 0 STREAMS s $", "XADD s 2 a 2", entry),
        (group, "XADD s 2 a 2", entry),
        (group, "DEL s", "=> -NOGROUP No such key..."),
        (group, "XGROUP DESTROY s g", "=> -NOGROUP No such key..."),
        (group, "SET s 1", "=> -WRONGTYPE..."),
    ] {
        writer.check("FLUSHALL => +OK \n XADD s 1 a 1 => \"1-0\" \n XGROUP CREATE s g $ => +OK");
        reader.send(read);
        writer.wait_for_info("blocked_clients", "1");
        writer.call(change);
        reader.check(reply);
    }
    reader.check("XREAD BLOCK 1 STREAMS t $ => nil-array");
}

#[test]
fn an_entry_goes_to_every_reader_but_only_to_the_oldest_of_a_group() {
    let server = Server::start(&[]);
    let mut writer = server.client();
    writer.check("XGROUP CREATE s g $ MKSTREAM => +OK");
    let mut waiting = 0;
    let [mut older, mut younger, mut plain, mut ahead] = [
        "XREADGROUP GROUP g older BLOCK 0 STREAMS s >",
        "XREADGROUP GROUP g younger BLOCK 0 STREAMS s >",
        "XREAD BLOCK 0 STREAMS other s $ $",
        "XREAD BLOCK 0 STREAMS s 1",
    ]
    .map(|read| {
        let mut reader = server.client();
        reader.send(read);
        waiting += 1;
        writer.wait_for_info("blocked_clients", &waiting.to_string());
        reader
    });
    for (id, readers) in [
        (1, [&mut older, &mut plain]),
        (2, [&mut younger, &mut ahead]),
    ] {
        writer.check(&format!(r#"XADD s {id} a b => "{id}-0""#));
        for reader in readers {
            reader.check(&format!(r#"=> [["s", [["{id}-0", ["a", "b"]]]]]"#));
        }
    }
    writer.check(r#"XPENDING s g => [2, "1-0", "2-0", [["older", "1"], ["younger", "1"]]]"#);
}

#[test]
fn a_reader_that_has_gone_is_delivered_nothing() {
    let server = Server::start(&[]);
    let (mut reader, mut writer) = (server.client(), server.client());
    writer.check("XGROUP CREATE s g $ MKSTREAM => +OK");
    reader.send("XREADGROUP GROUP g c BLOCK 0 STREAMS s >");
    writer.wait_for_info("blocked_clients", "1");
    drop(reader);
    writer.wait_for_info("blocked_clients", "0");
    writer.check(
        r#"
        XADD s 1 a b => "1-0"
        XPENDING s g => [0, nil, nil, nil-array]
        "#,
    );
}

#[test]
fn a_read_does_not_wait_in_a_transaction_or_for_a_consumers_history() {
    let server = Server::start(&[]);
    server.client().check(
        r#"
        XGROUP CREATE s g $ MKSTREAM => +OK
        XREADGROUP GROUP g c BLOCK 0 STREAMS s 0 => [["s", []]]
        MULTI => +OK
        XREAD BLOCK 0 STREAMS s $ => +QUEUED
        XREADGROUP GROUP g c BLOCK 0 STREAMS s > => +QUEUED
        EXEC => [nil-array, nil-array]
        "#,
    );
}
