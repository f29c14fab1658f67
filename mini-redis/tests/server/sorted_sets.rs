//! Sorted sets.

use std::collections::BTreeSet;

use crate::support::{Client, Server};

/// Runs a test once with packed sorted sets, and once with none packed.
fn in_both_forms(test: impl Fn(&mut Client)) {
    for entries in ["128", "0"] {
        test(&mut Server::start(&["--zset-max-listpack-entries", entries]).client());
    }
}

#[track_caller]
fn check_in_both_forms(script: &str) {
    in_both_forms(|client| client.check(script));
}

/// Adds the members `m0`, `m1` and so on, each with its number as its score.
fn fill(client: &mut Client, key: &str, count: usize) {
    let pairs: String = (0..count).map(|n| format!(" {n} m{n}")).collect();
    client.check(&format!("ZADD {key}{pairs} => {count}"));
}

#[test]
fn zadd_follows_its_options() {
    check_in_both_forms(
        r#"
        ZADD z XX 1 a => 0
        ZADD z XX INCR 1 a => nil
        EXISTS z => 0
        ZADD z 1 a 2 b 5 a => 2
        ZADD z NX 9 a 3 c => 1
        ZADD z xx ch 4 a 2 b 1 new => 1
        ZADD z GT CH 1 a 6 b 0 d => 2
        ZADD z LT INCR 1 a => nil
        ZADD z LT INCR -0.5 a => "3.5"
        ZINCRBY z 2 e => "2"
        ZRANGE z 0 -1 WITHSCORES => ["d", "0", "e", "2", "c", "3", "a", "3.5", "b", "6"]
        ZMSCORE z a none => ["3.5", nil]
        ZRANK z c => 2
        ZREVRANK z a WITHSCORE => [1, "3.5"]
        ZRANK z none => nil
        ZRANK z none WITHSCORE => nil-array
        ZREM z a a none b => 2
        ZCARD z => 3
        ZREM z c d e => 3
        EXISTS z => 0
        "#,
    );
}

#[test]
fn a_command_that_fails_changes_nothing() {
    check_in_both_forms(
        r#"
        ZADD z 1 a nan b => -ERR value is not a valid float
        ZADD z 1 a 2 => -ERR syntax error
        ZADD z NX XX 1 a => -ERR XX and NX options at the same time are not compatible
        ZADD z GT LT 1 a => -ERR GT, LT, and/or NX options at the same time are not compatible
        ZADD z INCR 1 a 2 b => -ERR INCR option supports a single increment-element pair
        EXISTS z => 0
        ZADD z inf a => 1
        SET s text => +OK
        ZINCRBY z -inf a => -ERR resulting score is not a number (NaN)
        ZADD s 1 a => -WRONGTYPE...
        ZRANGESTORE z s 0 -1 => -WRONGTYPE...
        ZUNIONSTORE z 1 s BAD => -WRONGTYPE...
        ZUNIONSTORE z 0 z => -ERR at least 1 input key is needed for 'zunionstore' command
        ZINTERSTORE z 9223372036854775807 z => -ERR syntax error
        ZINTERSTORE z 1 z WEIGHTS x => -ERR weight value is not a float
        ZDIFFSTORE z 1 z WEIGHTS 1 => -ERR syntax error
        ZINTERCARD 1 z LIMIT -1 => -ERR LIMIT can't be negative
        ZREMRANGEBYSCORE z nan inf => -ERR min or max is not a float
        ZREMRANGEBYLEX z a + => -ERR min or max not valid string range item
        ZRANGE z 0 1 LIMIT 0 1 => -ERR syntax error, LIMIT is only supported...
        ZRANGE z - + BYLEX WITHSCORES => -ERR syntax error, WITHSCORES not supported...
        ZREVRANGE z 0 1 REV => -ERR syntax error
        ZPOPMIN z -1 => -ERR value is out of range, must be positive
        ZMPOP 0 z MIN => -ERR numkeys should be greater than 0
        ZMPOP 1 z MIN COUNT 0 => -ERR count should be greater than 0
        ZMPOP 2 s z MIN => -WRONGTYPE...
        BZPOPMIN z 1e400 => -ERR timeout is out of range
        BZPOPMIN z -1 => -ERR timeout is negative
        ZRANGE z 0 -1 WITHSCORES => ["a", "inf"]
        "#,
    );
}

#[test]
fn ranges_go_by_rank_score_or_name() {
    check_in_both_forms(
        r#"
        ZADD z -inf low 1 a 2 c 2 b 3 d => 5
        ZRANGE z 1 -3 => ["a", "b"]
        ZREVRANGE z 0 1 WITHSCORES => ["d", "3", "c", "2"]
        ZRANGE z (1 3 BYSCORE => ["b", "c", "d"]
        ZRANGE z (3 -inf BYSCORE REV LIMIT 1 2 => ["b", "a"]
        ZRANGEBYSCORE z (-inf +inf LIMIT 2 -1 => ["c", "d"]
        ZREVRANGEBYSCORE z 1 2 => []
        ZCOUNT z 2 2 => 2
        ZCOUNT z (2 2 => 0
        ZCOUNT z "" 1e400 => 4
        ZADD l 0 a 0 b 0 bb 0 c 0 "" => 5
        ZRANGEBYLEX l - (b => ["", "a"]
        ZREVRANGEBYLEX l + (b LIMIT 1 5 => ["bb"]
        ZLEXCOUNT l [b [c => 3
        ZLEXCOUNT l + - => 0
        SET d old EX 100 => +OK
        ZRANGESTORE d z 0 1 REV => 2
        ZRANGE d 0 -1 => ["c", "d"]
        TTL d => -1
        ZRANGESTORE d d 5 6 BYSCORE => 0
        ZREMRANGEBYRANK z -2 -2 => 1
        ZREMRANGEBYSCORE z -inf (2 => 2
        ZRANGE z 0 -1 => ["b", "d"]
        ZREMRANGEBYLEX l - + => 5
        EXISTS d l => 0
        "#,
    );
}

#[test]
fn extreme_indexes_and_counts_are_bounded() {
    let (least, most) = (i64::MIN, i64::MAX);
    check_in_both_forms(&format!(
        r#"
        ZADD z 1 a 2 b => 2
        ZRANGE z {least} {most} REV => ["b", "a"]
        ZRANGE z {most} {most} => []
        ZRANGE z {least} {least} => []
        ZRANGEBYSCORE z 0 9 LIMIT 1 {most} => ["b"]
        ZREVRANGEBYSCORE z 9 0 LIMIT {most} {most} => []
        ZRANGEBYSCORE z 0 9 LIMIT {least} {least} => []
        ZREMRANGEBYRANK z {most} {least} => 0
        ZRANDMEMBER z {least} => -ERR value is out of range...
        ZRANDMEMBER z {most} WITHSCORES => -ERR value is out of range
        ZRANDMEMBER z -{most} => -ERR ...
        ZMPOP {most} z MIN => -ERR syntax error
        ZPOPMAX z {most} => ["b", "2", "a", "1"]
        "#
    ));
}

#[test]
fn sets_and_sorted_sets_combine() {
    check_in_both_forms(
        r#"
        ZADD y 1 a 2 b 3 7 => 3
        ZADD z 10 b 20 7 inf d => 3
        SADD s 7 8 => 2
        ZUNION 3 y z none WITHSCORES => ["a", "1", "b", "12", "7", "23", "d", "inf"]
        ZUNION 2 z z WEIGHTS 1 -1 WITHSCORES => ["7", "0", "b", "0", "d", "0"]
        ZINTER 2 y z WEIGHTS 6 1 AGGREGATE MAX WITHSCORES => ["b", "12", "7", "20"]
        ZINTER 3 y z s AGGREGATE MIN WITHSCORES => ["7", "1"]
        ZINTERCARD 2 y z => 2
        ZINTERCARD 2 y z LIMIT 1 => 1
        ZDIFF 2 y s => ["a", "b"]
        ZDIFF 2 s y WITHSCORES => ["8", "1"]
        ZUNIONSTORE s 2 s y => 4
        ZRANGE s 0 -1 WITHSCORES => ["8", "1", "a", "1", "b", "2", "7", "4"]
        ZDIFFSTORE s 2 s z => 2
        ZINTERSTORE s 2 s z => 0
        EXISTS s => 0
        "#,
    );
}

#[test]
fn pops_and_scores_have_each_protocols_shape() {
    in_both_forms(|client| {
        fill(client, "z", 10);
        client.check(
            r#"
            ZPOPMIN z => ["m0", "0"]
            ZPOPMAX z 2 => ["m9", "9", "m8", "8"]
            ZPOPMIN z 0 => []
            ZPOPMIN none => []
            ZMPOP 2 none z MIN => ["z", [["m1", "1"]]]
            ZMPOP 1 none MAX => nil-array
            HELLO 3 => {...
            ZPOPMIN z => ["m2", ,2]
            ZPOPMIN z 1 => [["m3", ,3]]
            BZPOPMAX none z 0 => ["z", "m7", ,7]
            BZMPOP 0 1 z MAX COUNT 2 => ["z", [["m6", ,6], ["m5", ,5]]]
            ZSCORE z m4 => ,4
            ZRANGE z 0 0 WITHSCORES => [["m4", ,4]]
            ZRANDMEMBER z -2 WITHSCORES => [["m4", ,4], ["m4", ,4]]
            ZSCAN z 0 => ["0", ["m4", "4"]]
            "#,
        );
    });
}

#[test]
fn blocked_clients_are_served_in_order() {
    let server = Server::start(&[]);
    let (mut first, mut second, mut other) = (server.client(), server.client(), server.client());
    first.check("BZPOPMAX y z 0\n PING");
    other.wait_for_info("blocked_clients", "1");
    second.check("BZMPOP 0 1 z MIN COUNT 5");
    other.wait_for_info("blocked_clients", "2");
    other.check(
        r#"
        SET z text => +OK
        DEL z => 1
        ZADD source 1 a 2 b 3 c => 3
        ZUNIONSTORE z 1 source => 3
        EXISTS z => 0
        BZPOPMIN z 0.01 => nil-array
        MULTI => +OK
        BZPOPMIN z 0 => +QUEUED
        BZMPOP 0 1 z MIN => +QUEUED
        EXEC => [nil-array, nil-array]
        "#,
    );
    first.check("=> [\"z\", \"c\", \"3\"]\n => +PONG");
    second.check(r#"=> ["z", [["a", "1"], ["b", "2"]]]"#);
}

#[test]
fn a_set_stops_being_packed_past_either_threshold() {
    let server = Server::start(&[]);
    let mut client = server.client();
    fill(&mut client, "z", 128);
    let name = "n".repeat(64);
    client.check(&format!(
        r#"
        EXPIRE z 1000 => 1
        ZADD z 0.5 m127 => 0
        OBJECT ENCODING z => "listpack"
        ZADD z -1 more => 1
        OBJECT ENCODING z => "skiplist"
        ZRANGE z 0 3 => ["more", "m0", "m127", "m1"]
        PERSIST z => 1
        COPY z copy => 1
        ZINCRBY z 1 m0 => "1"
        ZSCORE copy m0 => "0"
        ZRANGESTORE small z 1 -1 => 128
        OBJECT ENCODING small => "listpack"
        ZADD y 1 {name} => 1
        OBJECT ENCODING y => "listpack"
        ZADD y 1 {name}n => 1
        OBJECT ENCODING y => "skiplist"
        ZCARD y => 2
        "#
    ));
}

#[test]
fn samples_and_scans_reach_every_member() {
    in_both_forms(|client| {
        fill(client, "z", 50);
        let mut distinct = |command: &str, len| {
            let reply = client.call(command);
            assert_eq!(reply.items().len(), len, "{command}");
            reply.items().iter().collect::<BTreeSet<_>>().len()
        };
        assert_eq!(distinct("ZRANDMEMBER z 5", 5), 5);
        assert_eq!(distinct("ZRANDMEMBER z 49", 49), 49);
        assert_eq!(distinct("ZRANDMEMBER z 9223372036854775807", 50), 50);
        assert_eq!(distinct("ZRANDMEMBER z -5000", 5000), 50);
        client.check("ZRANDMEMBER none => nil\n ZRANDMEMBER none -3 => []");

        let (mut cursor, mut seen) = ("0".to_owned(), BTreeSet::new());
        while cursor != "0" || seen.is_empty() {
            let reply = client.call(&format!("ZSCAN z {cursor} MATCH m?? COUNT 7"));
            cursor = reply.items()[0].text().to_owned();
            for pair in reply.items()[1].items().chunks(2) {
                assert_eq!(&pair[0].text()[1..], pair[1].text());
                seen.insert(pair[0].clone());
            }
        }
        assert_eq!(seen.len(), 40);
    });
}

#[test]
fn changes_and_only_changes_are_announced() {
    let server = Server::start(&["--notify-keyspace-events", "KA"]);
    let (mut client, mut listener) = (server.client(), server.client());
    listener.call("SUBSCRIBE __keyspace@0__:z");
    for (command, events) in [
        ("ZADD z 1 a 2 b 3 c 4 d 5 e 6 f", "zadd"),
        ("ZADD z 1 a", ""),
        ("ZINCRBY z 0 a", ""),
        ("ZREM z none", ""),
        ("ZPOPMIN z 0", ""),
        ("ZREMRANGEBYSCORE z 8 9", ""),
        ("ZADD z INCR 0.5 a", "zincr"),
        ("ZREM z a", "zrem"),
        ("BZPOPMIN z 0", "zpopmin"),
        ("ZMPOP 1 z MAX", "zpopmax"),
        ("ZINTERSTORE z 1 z", "zinterstore"),
        ("ZRANGESTORE z z 0 -1", "zrangestore"),
        ("ZREMRANGEBYRANK z 0 -1", "zremrangebyrank del"),
    ] {
        client.call(command);
        client.call("PUBLISH __keyspace@0__:z end");
        for event in events.split_whitespace().chain(["end"]) {
            assert_eq!(listener.read().items()[2].text(), event, "{command}");
        }
    }
}

#[test]
fn a_stored_range_of_scores_loses_the_sign_of_zero_as_far_as_it_could_be_packed() {
    let server = Server::start(&["--zset-max-listpack-entries", "1"]);
    server.client().check(
        r#"
        ZADD z -0 a -0 b => 2
        ZRANGESTORE d z 0 -1 => 2
        ZMSCORE d a b => ["-0", "-0"]
        ZRANGESTORE d z 1 -1 BYSCORE REV => 2
        ZMSCORE d a b => ["-0", "0"]
        "#,
    );
}
