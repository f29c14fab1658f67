//! The bit commands.

use crate::support::Server;

#[test]
fn single_bits_are_counted_from_the_top_of_the_first_byte() {
    Server::start(&[]).client().check(
        r#"
        GETBIT b 7 => 0
        SETBIT b 1 1 => 0
        SETBIT b 7 1 => 0
        SETBIT b 7 1 => 1
        GET b => "A"
        GETBIT b 7 => 1
        GETBIT b 4294967295 => 0
        EXPIRE b 1000 => 1
        SETBIT b 7 0 => 1
        SETBIT b 800000 0 => 0
        STRLEN b => 100001
        BITCOUNT b => 1
        PERSIST b => 1
        "#,
    );
}

#[test]
fn bad_arguments_create_nothing() {
    let server = Server::start(&["--proto-max-bulk-len", "1mb"]);
    server.client().check(
        r#"
        SETBIT b -1 1 => -ERR bit offset is not an integer or out of range
        SETBIT b 8388608 1 => -ERR bit offset is not...
        SETBIT b 9223372036854775807 1 => -ERR bit offset is not...
        SETBIT b 0 2 => -ERR bit is not an integer or out of range
        BITCOUNT b 1 => -ERR syntax error
        BITCOUNT b 0 1 WORD => -ERR syntax error
        BITPOS b 2 => -ERR The bit argument must be 1 or 0.
        BITPOS b 0 x => -ERR value is not an integer or out of range
        BITOP NAND b c => -ERR syntax error
        BITOP NOT b c d => -ERR BITOP NOT must be called with a single source key.
        BITFIELD b SET u8 0 1 GET u64 0 => -ERR Invalid bitfield type...
        BITFIELD b SET i0 0 1 => -ERR Invalid bitfield type...
        BITFIELD b SET u8 #1048576 1 => -ERR bit offset is not...
        BITFIELD b SET i64 #288230376151711744 1 => -ERR bit offset is not...
        BITFIELD b SET u8 0 1 OVERFLOW no => -ERR Invalid OVERFLOW type specified
        BITFIELD b SET u8 0 1 GET u8 => -ERR syntax error
        BITFIELD_RO b SET u8 0 1 => -ERR BITFIELD_RO only supports the GET subcommand
        BITFIELD b GET u8 0 => [0]
        EXISTS b => 0
        ZADD z 1 a => 1
        SETBIT z 0 1 => -WRONGTYPE...
        BITOP OR b z => -WRONGTYPE...
        BITFIELD z => -WRONGTYPE...
        "#,
    );
}

#[test]
fn ranges_take_bytes_or_bits_and_any_index() {
    Server::start(&[]).client().check(
        r#"
        SET b "\xff\xf0\x01" => +OK
        BITCOUNT b => 13
        BITCOUNT b 1 -1 => 5
        BITCOUNT b 5 9 BIT => 5
        BITCOUNT b -5 -6 => 0
        BITCOUNT b -6 -5 => 8
        BITCOUNT b -9223372036854775808 9223372036854775807 => 13
        BITCOUNT b 9223372036854775807 9223372036854775807 => 0
        BITPOS b 0 => 12
        BITPOS b 1 2 => 23
        BITPOS b 1 12 22 BIT => -1
        BITPOS b 1 9223372036854775807 => -1
        SET ones "\xff\xff" => +OK
        BITPOS ones 0 => 16
        BITPOS ones 0 0 -1 => -1
        BITPOS ones 0 2 => -1
        BITPOS missing 0 => 0
        BITPOS missing 1 => -1
        "#,
    );
}

#[test]
fn counts_and_positions_agree_with_a_list_of_bits() {
    let server = Server::start(&[]);
    let (mut client, mut random) = (server.client(), fastrand::Rng::with_seed(1));
    for background in [0, 0xff] {
        let mut bytes = vec![background; 100];
        (0..3).for_each(|_| bytes[random.usize(..100)] = random.u8(..));
        client.call_words([&b"SET"[..], b"b", &bytes]);
        let bit = |offset: usize| bytes[offset / 8] >> (7 - offset % 8) & 1;
        for _ in 0..200 {
            let (first, last, wanted) = (random.usize(..800), random.usize(..800), random.u8(..2));
            let ones = (first..=last).filter(|&offset| bit(offset) == 1).count();
            let found = (first..=last).find(|&offset| bit(offset) == wanted);
            let found = found.map_or(-1, |offset| offset as i64);
            client.check(&format!(
                "BITCOUNT b {first} {last} BIT => {ones}
                 BITPOS b {wanted} {first} {last} BIT => {found}"
            ));
        }
    }
}

#[test]
fn bitop_pads_short_strings_with_zeros() {
    Server::start(&[]).client().check(
        r#"
        MSET long "\x0f\xf0" short "\x3c" => +OK
        SET d old EX 100 => +OK
        BITOP AND d short long => 2
        GET d => "\x0c\x00"
        TTL d => -1
        BITOP OR d long short missing => 2
        GET d => "?\xf0"
        BITOP XOR d d short => 2
        GET d => "\x03\xf0"
        BITOP NOT d d => 2
        GET d => "\xfc\x0f"
        BITOP NOT d missing => 0
        EXISTS d => 0
        "#,
    );
}

#[test]
fn fields_wrap_saturate_or_fail() {
    Server::start(&[]).client().check(
        r#"
        BITFIELD f SET u8 #1 65 GET u4 8 GET i3 9 => [0, 4, -4]
        GET f => "\x00A"
        BITFIELD f INCRBY u8 8 200 INCRBY i8 8 120 => [9, -127]
        BITFIELD f OVERFLOW SAT INCRBY i8 8 -9 SET u8 8 -1 INCRBY u8 8 -300 => [-128, 128, 0]
        BITFIELD f OVERFLOW FAIL INCRBY u8 8 256 INCRBY u8 8 255 SET i8 8 128 => [nil, 255, nil]
        BITFIELD w SET i64 3 9223372036854775807 INCRBY i64 3 1 => [0, -9223372036854775808]
        BITFIELD w OVERFLOW SAT INCRBY i64 3 -9223372036854775808 => [-9223372036854775808]
        GET w => "\x10\x00\x00\x00\x00\x00\x00\x00\x00"
        BITFIELD w OVERFLOW SAT SET u63 0 -1 GET u63 0 => [576460752303423488, 9223372036854775807]
        BITFIELD_RO w GET i1 0 GET u8 4294967295 => [-1, 0]
        "#,
    );
}

#[test]
fn only_a_real_change_breaks_a_watch() {
    let server = Server::start(&[]);
    let mut client = server.client();
    for (command, exec) in [
        ("SETBIT b 1 1 => 1", "[]"),
        ("BITFIELD b INCRBY u8 0 0 => [65]", "[]"),
        ("SETBIT b 1 0 => 1", "nil-array"),
        ("SETBIT b 8 0 => 0", "nil-array"),
        ("BITFIELD b OVERFLOW FAIL SET u1 8 2 => [nil]", "nil-array"),
    ] {
        client.check(&format!(
            "SET b A => +OK\n WATCH b => +OK\n {command}\n MULTI => +OK\n EXEC => {exec}"
        ));
    }
}
