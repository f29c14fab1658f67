//! Strings and counters.

use crate::support::{Server, Value};

#[test]
fn set_obeys_its_conditions() {
    Server::start(&[]).client().check(
        r#"SET k a XX => nil
        SET k a NX GET => nil
        SET k b NX GET => "a"
        set k c xx get => "a"
        SET k d NX XX => -ERR syntax error
        SET k d EX 100 KEEPTTL => -ERR syntax error
        SET k d EX => -ERR syntax error
        SET k d EX 0 => -ERR invalid expire time in 'set' command
        SETNX k d => 0
        GETSET k e => "c"
        GETDEL k => "e"
        GET k => nil
        MSET a 1 b => -ERR wrong number of arguments for 'mset' command
        MSET a 1 b 2 a 3 => +OK
        MSETNX c 1 b 1 => 0
        MGET a b c => ["3", "2", nil]
        MSETNX c "\x00\r\n" "" "" => 1
        MGET c "" => ["\x00\r\n", ""]"#,
    );
}

#[test]
fn ranges_are_clamped_and_gaps_are_zeros() {
    Server::start(&["--proto-max-bulk-len", "1mb"])
        .client()
        .check(
            r#"SETRANGE k 5 "" => 0
        EXISTS k => 0
        SETRANGE k 2 ab => 4
        APPEND k cd => 6
        GET k => "\x00\x00abcd"
        GETRANGE k -3 -2 => "bc"
        GETRANGE k 4 9223372036854775807 => "cd"
        GETRANGE k -9223372036854775808 0 => "\x00"
        SUBSTR k 3 2 => ""
        GETRANGE missing 0 -1 => ""
        SETRANGE k -1 x => -ERR offset is out of range
        SETRANGE new 9223372036854775807 x => -ERR string exceeds maximum allowed size...
        EXISTS new => 0
        SETRANGE k 1048575 x => 1048576
        APPEND k y => -ERR string exceeds maximum allowed size...
        STRLEN k => 1048576"#,
        );
}

#[test]
fn changing_a_large_string_leaves_its_copies_and_unsent_replies_alone() {
    let server = Server::start(&[]);
    let (mut client, large) = (server.client(), vec![b'a'; 5_000_000]);
    client.call_words([b"SET", &b"k"[..], &large]);
    client.check("COPY k copy => 1 \n GET k \n SETRANGE k 4999999 b");
    assert!(client.read() == Value::Bulk(large));
    client.check(
        r#"=> 5000000
        GETRANGE k -2 -1 => "ab"
        GETRANGE copy -2 -1 => "aa""#,
    );
}

#[test]
fn counters_refuse_overflow_and_what_is_not_a_number() {
    Server::start(&[]).client().check(
        r#"DECR n => -1
        INCRBY n 9223372036854775807 => 9223372036854775806
        INCR n => 9223372036854775807
        INCR n => -ERR increment or decrement would overflow
        DECRBY n -9223372036854775808 => -ERR decrement would overflow
        INCRBY n +1 => -ERR value is not an integer or out of range
        GET n => "9223372036854775807"
        SET n 01 => +OK
        INCR n => -ERR value is not an integer or out of range
        INCRBYFLOAT f 0.1 => "0.1"
        INCRBYFLOAT f 0.2 => "0.3"
        INCRBYFLOAT f -0.3 => "0"
        INCRBYFLOAT f 5e3 => "5000"
        INCRBYFLOAT f inf => -ERR increment would produce NaN or Infinity
        INCRBYFLOAT f nan => -ERR value is not a valid float
        INCRBYFLOAT f " 1" => -ERR value is not a valid float
        INCRBYFLOAT f 1e999999999999 => -ERR value is not a valid float
        INCRBYFLOAT f 1e-999999999999 => -ERR value is not a valid float
        GET f => "5000""#,
    );
}

#[test]
fn lcs_finds_the_subsequence_in_bounded_memory() {
    Server::start(&[]).client().check(
        r#"MSET a railway b mailbag => +OK
        LCS a b => "aila"
        LCS a b LEN => 4
        LCS a b IDX => ["matches", [[[5, 5], [5, 5]], [[1, 3], [1, 3]]], "len", 4]
        LCS a b IDX MINMATCHLEN 2 WITHMATCHLEN => ["matches", [[[1, 3], [1, 3], 3]], "len", 4]
        LCS a missing => ""
        SETRANGE a 100000 x => 100001
        LCS a a => -ERR Insufficient memory..."#,
    );
}

#[test]
fn a_string_is_set_or_deleted_only_if_it_passes_its_comparison() {
    Server::start(&[]).client().check(
        r#"SET k 1 IFEQ 1 => nil
        SET k 1 IFNE 1 => +OK
        DIGEST k => "65cd25028f98f158"
        SET k 2 IFDEQ short GET => -ERR must be exactly 16 hexadecimal characters
        SET k 2 IFDEQ 65CD25028F98F158 GET => "1"
        DELEX k IFNE 2 => 0
        DELIFEQ k 1 => 0
        DELIFEQ k 2 => 1
        RPUSH k 1 => 1
        DELIFEQ k 1 => -WRONGTYPE...
        INCREX n BYINT 7 UBOUND 5 => [0, 0]
        INCREX n BYINT 7 UBOUND 5 SATURATE => [5, 5]"#,
    );
}
