//! `--check`.

use std::process::Command;

use super::*;
use crate::support::{Disk, MINI_REDIS};

/// Whether it succeeds, and what it prints.
fn check(disk: &Disk, name: &str) -> (bool, String) {
    let before = disk.files();
    let output = Command::new(MINI_REDIS)
        .arg("--check")
        .arg(disk.path(name))
        .output()
        .unwrap();
    assert!(disk.files() == before);
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.success(), printed)
}

#[test]
fn it_counts_the_keys_of_a_running_servers_files() {
    let disk = Disk::empty();
    let server = disk.start(ALWAYS);
    server
        .client()
        .check("MSET a 1 b 2 => +OK\nSELECT 3 => +OK\nRPUSH l x => 1\nSAVE => +OK");
    let expected = "keys: 3\n  list: 1\n  string: 2\nfunction libraries: 0\n";
    for name in [
        "dump.rdb",
        "appendonlydir",
        "appendonlydir/appendonly.aof.manifest",
    ] {
        assert_eq!(check(&disk, name), (true, expected.into()));
    }
    for (name, cause) in [("", "it has no manifest"), ("missing", "No such file")] {
        let (is_ok, printed) = check(&disk, name);
        assert!(!is_ok && printed.contains(cause), "{printed}");
    }
}

#[test]
fn it_lists_every_command_that_we_lack_and_trims_nothing() {
    let disk = Disk::empty();
    let commands = logged("ARSET a 0 x; SET k v; VADD v VALUES 1 1 e; SADD s x");
    disk.write("lone.aof", [&commands[..], b"*2\r\n$3\r\nDE"].concat());
    let (is_ok, printed) = check(&disk, "lone.aof");
    assert!(!is_ok);
    for part in [
        "cannot apply ARSET",
        "cannot apply VADD",
        "keys: 2",
        "would trim",
        "2 of the things",
    ] {
        assert_contains(&printed, part);
    }
}

#[test]
fn opcode_243_is_named_in_each_dialect() {
    for (header, what) in [
        ("REDIS0013", "metadata on a key"),
        ("VALKEY080", "slot import"),
    ] {
        let disk = Disk::empty();
        disk.write("dump.rdb", [header.as_bytes(), &[243, 1]].concat());
        let (is_ok, printed) = check(&disk, "dump.rdb");
        assert!(!is_ok && printed.contains(what), "{printed}");
        assert_contains(&disk.refusal(""), what);
    }
}

#[test]
fn an_empty_or_zeroed_snapshot_fails_as_it_would_at_the_start() {
    let disk = Disk::empty();
    for len in [0, 300] {
        disk.write("backup", vec![0; len]);
        assert!(!check(&disk, "backup").0);
    }
}
