//! The files in `tests/fixtures`, which earlier releases and other servers wrote, must open whole.

use std::fs;
use std::path::Path;

use super::*;
use crate::support::{Dataset, Disk, Server, free_port, wait_until};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// Deadlines on fields, function libraries, and the logged forms of HyperLogLog, geo and SORT.
#[cfg(feature = "scripts")]
const RDB_12_FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures-rdb12");

#[test]
fn every_fixture_holds_the_data_of_its_commands() {
    let this_release = concat!("mini-redis-", env!("CARGO_PKG_VERSION"));
    assert!(
        Path::new(FIXTURES).join(this_release).is_dir(),
        "add {this_release} with tests/fixtures/make"
    );
    assert!(check_fixtures(FIXTURES, read_data) > 20);
}

#[test]
#[cfg(feature = "scripts")]
fn every_fixture_with_deadlines_on_fields_holds_the_data_of_its_commands() {
    assert_eq!(check_fixtures(RDB_12_FIXTURES, Dataset::read), 9);
}

/// Each release's folder under `tests/NAME`.
fn releases(name: &str) -> Vec<Disk> {
    let folders = fs::read_dir(Path::new(FIXTURES).with_file_name(name)).unwrap();
    let disks = Vec::from_iter(folders.map(|entry| Disk::copy_of(&entry.unwrap().path())));
    assert!(!disks.is_empty());
    disks
}

/// Each was given the epoch 7, the slots 0 to 16383, and `MSET {a}1 x {a}2 y`, and then saved.
#[test]
fn a_cluster_node_starts_from_every_releases_files() {
    for disk in releases("fixtures-cluster") {
        let nodes = fs::read_to_string(disk.path("nodes.conf")).unwrap();
        let server = disk.start(&format!(
            "--cluster-enabled yes --cluster-port {}",
            free_port()
        ));
        let mut client = server.client();
        wait_until("it serves", || {
            client.call("CLUSTER INFO").text().contains("state:ok")
        });
        assert!(nodes.starts_with(client.call("CLUSTER MYID").text()));
        assert!(
            client
                .call("CLUSTER INFO")
                .text()
                .contains("cluster_my_epoch:7\r\n")
        );
        client.check("MGET {a}1 {a}2 => [\"x\", \"y\"]\nCLUSTER COUNTKEYSINSLOT 15495 => 2");
    }
}

/// Each was given `PROBE.MARK 5` and `PROBE.PUT before 1`, a rewrite, and `PROBE.PUT after 2`, and then saved.
#[test]
#[cfg(feature = "modules")]
fn a_modules_data_opens_from_every_releases_files() {
    for flags in ["", LOGGING] {
        for disk in releases("fixtures-modules") {
            let server = disk.start(&format!(
                "--loadmodule {} {flags}",
                *crate::support::probe::PROBE
            ));
            server
                .client()
                .check("PROBE.GET before => \"1\"\nPROBE.GET after => \"2\"\nDBSIZE => 2");
            assert_eq!(server.client().info("probe_mark"), "5");
        }
    }
}

/// Returns how many keys each has.
fn check_fixtures(root: &str, read: fn(&mut Client) -> Dataset) -> usize {
    let server = Server::start(&[]);
    let mut client = server.client();
    for name in ["before-rewrite.txt", "after-rewrite.txt"] {
        for line in fs::read_to_string(Path::new(root).join(name))
            .unwrap()
            .lines()
        {
            assert!(!client.call(line).to_string().starts_with("-ERR"), "{line}");
        }
    }
    let expected = read(&mut client);

    let entries = fs::read_dir(root)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let folders: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(folders.len() >= 4);
    for folder in folders {
        for flags in ["", LOGGING] {
            let disk = Disk::copy_of(&folder);
            if flags == LOGGING {
                fs::remove_file(disk.path("dump.rdb")).unwrap();
            }
            println!("{} {flags}", folder.display());
            expected.assert_same(&read(&mut disk.start(flags).client()));
        }
    }
    expected.key_count()
}

/// Redis 6 and earlier save no counters with a stream, so the one with deletions is read apart.
fn read_data(client: &mut Client) -> Dataset {
    client.check(
        r#"SELECT 0 => +OK
        XRANGE stream:worn - + => [["2-1", ["a", "2"]], ["4-1", ["a", "4"]]]
        XPENDING stream:worn readers => [3, "1-1", "3-1", [["ann", "3"]]]
        XADD stream:worn 5-1 a 5 => -ERR The ID specified in XADD is equal or smaller...
        DEL stream:worn => 1"#,
    );
    Dataset::read(client)
}
