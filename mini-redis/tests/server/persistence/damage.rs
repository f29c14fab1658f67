//! Files that are torn, damaged, or hold what this server cannot.

use super::*;
use crate::support::Disk;

/// A log with just an increment.
fn disk_with(increment: &[u8]) -> Disk {
    let disk = Disk::empty();
    disk.write(MANIFEST, "file appendonly.aof.1.incr.aof seq 1 type i\n");
    disk.write(FIRST_INCREMENT, increment);
    disk
}

#[test]
fn a_log_cut_at_any_byte_loads_whole_transactions_and_takes_more() {
    let resp_inside = encode(["APPEND", "s", "\r\n*1\r\n$4\r\nEXEC\r\n"]);
    let units = [
        (logged("SELECT 0"), 0),
        (logged("SET s a"), 1),
        (logged("MULTI; APPEND s b; APPEND s c; EXEC"), 3),
        (resp_inside, 19),
        (logged("MULTI; APPEND s d; EXEC"), 20),
    ];
    let log: Vec<u8> = units.iter().flat_map(|unit| unit.0.clone()).collect();
    for cut in 0..=log.len() {
        let (mut end, mut length) = (0, 0);
        for (bytes, length_after) in &units {
            if end + bytes.len() > cut {
                break;
            }
            (end, length) = (end + bytes.len(), *length_after);
        }
        // Every other time, the rest of the block was never written.
        let zeros = vec![0; cut % 2 * 4096];
        let disk = disk_with(&[&log[..cut], &zeros].concat());
        let server = disk.start(LOGGING);
        assert_eq!(disk.read(FIRST_INCREMENT), log[..end], "cut at {cut}");
        assert_eq!(server.log().contains("Trimming"), end < cut + zeros.len());
        server.client().check(&format!(
            "STRLEN s => {length}\nAPPEND s + => {}",
            length + 1
        ));
        drop(server);
        disk.start(LOGGING)
            .client()
            .check(&format!("STRLEN s => {}", length + 1));
    }
}

#[test]
fn damage_stops_the_start_and_names_the_file_and_offset() {
    let (before, after) = (logged("SET a 1"), logged("SET b 2; SET c 3; SET d 4"));
    for (middle, error) in [
        (
            &b"garbage\r\n"[..],
            "expected '*' and a number, but found \"garbage",
        ),
        (b"\0\0\0\0", "expected '*' and a number"),
        (b"*0\r\n", "a command has no words"),
        (b"*2000000000\r\n$3\r\nDEL\r\n", "expected '$' and a number"),
        (b"*2\r\n$3\r\nDEL\r\n$-1\r\n", "expected '$' and a number"),
        (
            b"*2\r\n$3\r\nDEL\r\n$2\r\na\r\n",
            "an argument does not end where its length says",
        ),
        (
            b"*2\r\n$3\r\nDEL\r\n$2000000000\r\na\r\n",
            "an argument's length runs over the commands",
        ),
        (
            b"*2\r\n$3\r\nDEL\r\n$99999999999\r\na\r\n",
            "a length is out of range",
        ),
        (&logged("EXEC"), "EXEC has no MULTI"),
        (
            &logged("ARSET a 0 x"),
            "cannot apply ARSET: ERR unknown command",
        ),
        (&logged("LPUSH a x"), "cannot apply LPUSH: WRONGTYPE"),
        (&logged("SET a"), "cannot apply SET: ERR wrong number"),
        (
            &logged("SELECT 16"),
            "cannot apply SELECT: ERR DB index is out of range",
        ),
        (
            &logged("SHUTDOWN"),
            "cannot apply SHUTDOWN: ERR 'SHUTDOWN' is not a command on data",
        ),
    ] {
        let refusal = disk_with(&[&before, middle, &after].concat()).refusal(LOGGING);
        assert_contains(
            &refusal,
            &format!("{FIRST_INCREMENT}: at offset {}: {error}", before.len()),
        );
    }
}

#[test]
fn a_damaged_exec_does_not_pass_for_a_torn_transaction() {
    for word in ["EXEX", "PING"] {
        let disk = disk_with(&logged(&format!("MULTI; SET a 1; {word}; SET b 2")));
        let error = format!("at offset 42: cannot apply {word}");
        assert_contains(&disk.refusal(LOGGING), &error);
    }
}

#[test]
fn a_cut_base_of_commands_stops_the_start_though_nothing_follows_it() {
    let disk = disk_with(b"");
    let base = b"file appendonly.aof.1.base.aof seq 1 type b\n";
    disk.write(MANIFEST, [base, &disk.read(MANIFEST)[..]].concat());
    let commands = logged("SET a 1; SET b 2");
    disk.write("appendonlydir/appendonly.aof.1.base.aof", &commands[..40]);
    assert_contains(&disk.refusal(LOGGING), "base.aof: at offset 27");
}

#[test]
fn only_the_last_file_may_be_torn_and_only_if_that_is_allowed() {
    let disk = disk_with(&logged("SET a 1; MULTI"));
    let strict = format!("{LOGGING} --aof-load-truncated no");
    assert_contains(
        &disk.refusal(&strict),
        "at offset 27: the file ends in an unfinished",
    );
    disk.write(
        MANIFEST,
        [&disk.read(MANIFEST)[..], b"file next seq 2 type i"].concat(),
    );
    assert_contains(&disk.refusal(LOGGING), "next: No such file");
    disk.write("appendonlydir/next", logged("SET b 2"));
    assert_contains(&disk.refusal(LOGGING), "and is not the last");
}

#[test]
fn a_missing_or_damaged_manifest_stops_the_start() {
    let disk = disk_with(&logged("SET a 1"));
    disk.write(MANIFEST, "file");
    assert_contains(
        &disk.refusal(LOGGING),
        "aof.manifest: line 1: a key has no value",
    );
    std::fs::remove_file(disk.path(MANIFEST)).unwrap();
    assert_contains(
        &disk.refusal(LOGGING),
        "it is missing, although appendonly.aof.1.incr.aof is there",
    );
}

#[test]
fn a_draft_of_a_later_manifest_does_not_make_the_folder_pass_for_new() {
    let disk = disk_with(&logged("SET a 1"));
    let draft = disk.path("appendonlydir/temp-appendonly.aof.manifest");
    std::fs::rename(disk.path(MANIFEST), draft).unwrap();
    assert_contains(&disk.refusal(LOGGING), "it is missing, although");
    let before = disk.files();
    disk.start("").client().check(
        "CONFIG SET appendonly yes => -ERR CONFIG SET failed...
        BGREWRITEAOF => -ERR Can't execute an AOF background rewriting...",
    );
    assert!(disk.files() == before);
}

#[test]
fn a_draft_of_the_first_manifest_does_not_outlast_a_real_one() {
    let disk = disk_with(&logged("SET a 1"));
    disk.write("appendonlydir/temp-appendonly.aof.first-manifest", "");
    disk.start(LOGGING).client().check(r#"GET a => "1""#);
    std::fs::remove_file(disk.path(MANIFEST)).unwrap();
    assert_contains(&disk.refusal(LOGGING), "it is missing, although");
}

#[test]
fn a_damaged_snapshot_or_base_stops_the_start() {
    let disk = Disk::empty();
    disk.start("")
        .client()
        .check("SELECT 9 => +OK\nSET key value => +OK\nSAVE => +OK");
    assert_contains(
        &disk.refusal("--databases 4"),
        "it has database 9, and `databases` is 4",
    );
    drop(disk.start(LOGGING));
    for (file, flags) in [("dump.rdb", ""), (FIRST_BASE, LOGGING)] {
        let mut bytes = disk.read(file);
        let len = bytes.len();
        disk.write(file, &bytes[..len - 1]);
        assert_contains(
            &disk.refusal(flags),
            &format!("{file}: at offset {}: the data is cut short", len - 1),
        );
        bytes[len - 10] ^= 1;
        disk.write(file, &bytes);
        assert_contains(
            &disk.refusal(flags),
            &format!("{file}: at offset {len}: the checksum is wrong"),
        );
        disk.write(file, "");
        assert_contains(
            &disk.refusal(flags),
            &format!("{file}: at offset 0: the data is cut short"),
        );
    }
}
