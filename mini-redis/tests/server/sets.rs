//! Sets: of integers, packed, and in tables.

use std::collections::BTreeSet;

use crate::support::Server;

/// Runs a script on tables, on sets that convert on the way, and on packed ones.
#[track_caller]
fn check(script: &str) {
    for most in ["0", "2", "128"] {
        let flags = [
            "--set-max-intset-entries",
            most,
            "--set-max-listpack-entries",
            most,
        ];
        Server::start(&flags).client().check(script);
    }
}

#[test]
fn members_are_added_moved_and_removed() {
    check(
        r#"
        SADD s 1 -70000 1 => 2
        SADD s 01 word => 2
        SMISMEMBER s 1 01 +1 -70000 => [1, 1, 0, 1]
        SET text x => +OK
        SMOVE s text word => -WRONGTYPE...
        SMOVE s s word => 1
        SMOVE s t word => 1
        SISMEMBER s word => 0
        SREM s 1 01 none => 2
        SSCAN s 0 => ["0", ["-70000"]]
        SRANDMEMBER s -2 => ["-70000", "-70000"]
        SRANDMEMBER s 9223372036854775807 => ["-70000"]
        SRANDMEMBER s -9223372036854775807 => -ERR value is out of range
        SPOP s => "-70000"
        HELLO 3 => {...
        SPOP t 9223372036854775807 => ~["word"]
        SMEMBERS t => ~[]
        EXISTS s t => 0
    "#,
    );
}

#[test]
fn sets_are_combined() {
    check(
        r#"
        SADD a 1 2 3 x => 4
        SADD b 2 3 x y => 4
        SADD c 3 => 1
        SINTER a b c a => ["3"]
        SINTER a none => []
        SDIFF a c b => ["1"]
        SDIFF a a => []
        SUNION c none c => ["3"]
        SINTERCARD 2 a b => 3
        SINTERCARD 2 a b LIMIT 2 => 2
        SET text x EX 1000 => +OK
        SINTER none text => -WRONGTYPE...
        SUNIONSTORE text a b => 5
        TTL text => -1
        SDIFFSTORE a a c => 3
        SINTERSTORE a a c => 0
        EXISTS a => 0
    "#,
    );
}

#[test]
fn a_set_converts_at_its_thresholds() {
    let server = Server::start(&["--set-max-listpack-entries", "4"]);
    server.client().check(
        r#"
        SADD s 300 -1 9223372036854775807 => 3
        OBJECT ENCODING s => "intset"
        SMEMBERS s => ["-1", "300", "9223372036854775807"]
        SADD s a => 1
        OBJECT ENCODING s => "listpack"
        SADD s b => 1
        OBJECT ENCODING s => "hashtable"
        SCARD s => 5
    "#,
    );
}

#[test]
fn a_positive_count_draws_different_members() {
    let server = Server::start(&[]);
    let mut client = server.client();
    for (prefix, len) in [("", 100), ("m", 100), ("m", 1_000)] {
        let members: String = (0..len).map(|n| format!(" {prefix}{n}")).collect();
        client.check(&format!("SADD s{members} => {len}"));
        let mut popped = BTreeSet::new();
        for count in [len / 10, len / 2, len * 4 / 10] {
            let drawn = client.call(&format!("SRANDMEMBER s {count}"));
            let drawn: BTreeSet<_> = drawn.items().iter().cloned().collect();
            assert!(drawn.len() == count && drawn.is_disjoint(&popped));
            popped.extend(client.call(&format!("SPOP s {count}")).items().to_vec());
        }
        assert_eq!(popped.len(), len);
        client.check("EXISTS s => 0");
    }
}
