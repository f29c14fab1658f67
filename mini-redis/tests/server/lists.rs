//! Lists, packed and in nodes.

use crate::support::Server;

/// Runs a script with nodes of one item, of three, and of the default size.
#[track_caller]
fn check(script: &str) {
    for size in ["1", "3", "-2"] {
        Server::start(&["--list-max-listpack-size", size])
            .client()
            .check(script);
    }
}

#[test]
fn items_come_and_go_at_both_ends() {
    check(
        r#"
        LPUSHX l a => 0
        RPUSH l c 007 -5 => 3
        LPUSH l b a => 5
        RPUSHX l "" => 6
        LRANGE l 0 -1 => ["a", "b", "c", "007", "-5", ""]
        LPOP l => "a"
        RPOP l 2 => ["", "-5"]
        LPOP l 0 => []
        LMOVE l l LEFT RIGHT => "b"
        RPOPLPUSH l m => "b"
        LMPOP 3 none m l RIGHT => ["m", ["b"]]
        LPOP l 9223372036854775807 => ["c", "007"]
        DBSIZE => 0
        LPOP l => nil
        LPOP l 1 => nil-array
        LMPOP 1 l LEFT => nil-array
        LMOVE l m LEFT LEFT => nil
    "#,
    );
}

#[test]
fn items_are_found_and_changed_in_the_middle() {
    check(
        r#"
        RPUSH l a b a 1 a c a => 7
        LPOS l a RANK 2 => 2
        LPOS l a RANK -1 COUNT 2 => [6, 4]
        LPOS l a COUNT 0 MAXLEN 3 => [0, 2]
        LPOS l 01 => nil
        LREM l -2 a => 2
        LINSERT l AFTER 1 x => 6
        LINSERT l BEFORE a y => 7
        LINSERT l BEFORE none y => -1
        LSET l -1 z => +OK
        LINDEX l -2 => "x"
        LRANGE l 0 -1 => ["y", "a", "b", "a", "1", "x", "z"]
        LTRIM l 1 -4 => +OK
        LREM l 0 a => 2
        LLEN l => 1
        LREM l 1 b => 1
        EXISTS l => 0
    "#,
    );
}

#[test]
fn extreme_indexes_and_counts_are_harmless() {
    check(
        r#"
        RPUSH l a b c d => 4
        LRANGE l -9223372036854775808 9223372036854775807 => ["a", "b", "c", "d"]
        LRANGE l 9223372036854775807 -9223372036854775808 => []
        LINDEX l -9223372036854775808 => nil
        LSET l 9223372036854775807 x => -ERR index out of range
        LPOS l a RANK -9223372036854775807 => nil
        LPOS l a RANK 0 => -ERR RANK can't be zero...
        LREM l -9223372036854775808 a => -ERR value is out of range...
        LPOP l -1 => -ERR value is out of range, must be positive
        LMPOP 9223372036854775807 l LEFT => -ERR syntax error
        SET text x => +OK
        LMOVE l text LEFT LEFT => -WRONGTYPE...
        LLEN l => 4
        LTRIM l 9223372036854775807 9223372036854775807 => +OK
        EXISTS l => 0
    "#,
    );
}

#[test]
fn a_list_keeps_its_deadline_as_it_changes_form() {
    let server = Server::start(&["--list-max-listpack-size", "4"]);
    server.client().check(
        r#"
        RPUSH l a b c d => 4
        EXPIREAT l 9999999999 => 1
        OBJECT ENCODING l => "listpack"
        RPUSH l e => 5
        OBJECT ENCODING l => "quicklist"
        COPY l copy => 1
        RPOP l 3 => ["e", "d", "c"]
        OBJECT ENCODING l => "listpack"
        EXPIRETIME l => 9999999999
        LLEN copy => 5
    "#,
    );
}

#[test]
fn an_item_may_be_larger_than_any_node() {
    let (server, huge) = (Server::start(&[]), "x".repeat(17 << 20));
    let mut client = server.client();
    assert_eq!(
        client.call_words(["RPUSH", "l", "a", &huge, "b"]).integer(),
        3
    );
    client.check(r#"RPOP l => "b""#);
    assert!(client.call("RPOPLPUSH l m").text() == huge);
    assert!(client.call("LPOP m").text() == huge);
    client.check(r#"LRANGE l 0 -1 => ["a"]"#);
}
