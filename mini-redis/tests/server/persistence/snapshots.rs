//! Saving, on request, at save points and at the end.

use nix::sys::signal::Signal;

use super::*;
use crate::support::{Disk, wait_until};

#[test]
fn a_save_point_needs_both_its_time_and_its_writes() {
    let disk = Disk::empty();
    let server = disk.start("--save 1 3 --save 3600 1");
    let mut client = server.client();
    let started = client.call("LASTSAVE").integer();
    client.check("INCR n => 1\nINCR n => 2");
    wait_until("two seconds have begun", || {
        client.call("TIME").items()[0]
            .text()
            .parse::<i64>()
            .unwrap()
            > started + 2
    });
    assert_eq!(client.info("rdb_saves"), "0");
    client.check("INCR n => 3");
    client.wait_for_info("rdb_changes_since_last_save", "0");
    assert!(client.call("LASTSAVE").integer() > started);
    disk.start("").client().check("GET n => \"3\"");
}

#[test]
fn save_points_add_up_and_are_checked() {
    let disk = Disk::empty();
    disk.start("--save 1 2 --save 3 4 5 6").client().check(
        r#"CONFIG GET save => ["save", "1 2 3 4 5 6"]
        CONFIG SET save "7 8" => +OK
        CONFIG SET save 1 => -ERR CONFIG SET failed (possibly related to argument 'save') - Invalid save parameters
        CONFIG SET save "0 1" => -ERR CONFIG SET failed...
        CONFIG GET save => ["save", "7 8"]
        CONFIG SET save "" => +OK
        CONFIG GET save => ["save", ""]
        SHUTDOWN SAVE NOSAVE => -ERR syntax error"#,
    );
}

#[test]
fn stopping_saves_if_there_are_save_points_or_it_is_asked_to() {
    for (flags, command, saves) in [
        ("--save 3600 1", "SHUTDOWN", true),
        ("--save 3600 1", "SHUTDOWN NOSAVE", false),
        ("--save 3600 1", "", true),
        ("--save 3600 1 --shutdown-on-sigterm nosave now", "", false),
        ("", "SHUTDOWN", false),
        ("", "SHUTDOWN SAVE", true),
        ("", "", false),
    ] {
        let disk = Disk::empty();
        let mut server = disk.start(flags);
        let mut client = server.client();
        client.check("INCR n => 1");
        match command {
            "" => server.signal(Signal::SIGTERM),
            _ => client.send(command),
        }
        assert!(server.wait_for_exit().success());
        assert_eq!(
            disk.start("").client().call("EXISTS n").integer(),
            saves.into(),
            "{flags} {command}"
        );
    }
}

#[test]
fn no_write_is_acknowledged_after_the_last_snapshot() {
    for _ in 0..5 {
        let disk = Disk::empty();
        let mut server = disk.start("--save 3600 1");
        let mut writer = server.client();
        let mut acknowledged = 0;
        let writing = std::thread::spawn(move || {
            while super::crashes::try_call(&mut writer, &logged("INCR n"), 1)
                .is_some_and(|reply| reply.starts_with(':'))
            {
                acknowledged += 1;
            }
            acknowledged
        });
        let mut client = server.client();
        wait_until("writes have begun", || {
            client.call("EXISTS n").integer() == 1
        });
        client.send("SHUTDOWN");
        assert!(server.wait_for_exit().success());
        let acknowledged: i64 = writing.join().unwrap();
        assert_eq!(
            disk.start("").client().call("INCRBY n 0").integer(),
            acknowledged
        );
    }
}

#[test]
fn expired_keys_are_left_out_of_a_load() {
    let disk = Disk::empty();
    disk.write(
        "dump.rdb",
        b"REDIS0011\xfc\x05\0\0\0\0\0\0\0\0\x01a\x01v\0\x01b\x01v\xff\0\0\0\0\0\0\0\0",
    );
    let server = disk.start("");
    let mut client = server.client();
    client.check("KEYS * => [\"b\"]");
    assert_eq!(
        ["expired", "loaded"].map(|what| client.info(&format!("rdb_last_load_keys_{what}"))),
        ["1", "1"]
    );
    assert_eq!(client.info("rdb_changes_since_last_save"), "0");
}

#[test]
fn forks_succeed_while_another_thread_is_freeing() {
    let disk = Disk::empty();
    let server = disk.start("--hz 500");
    let mut client = server.client();
    let members: Vec<_> = (0..20_000).map(|number| format!("m{number}")).collect();
    client.call_words(
        ["SADD", "set"]
            .into_iter()
            .chain(members.iter().map(String::as_str)),
    );
    for _ in 0..20 {
        client.check(
            "COPY set doomed => 1\nUNLINK doomed => 1\nBGSAVE => +Background saving started",
        );
        client.wait_for_info("rdb_bgsave_in_progress", "0");
        assert_eq!(client.info("rdb_last_bgsave_status"), "ok");
    }
    assert_eq!(client.info("total_forks"), "20");
    assert_contains(&server.log(), "Saved ");
}
