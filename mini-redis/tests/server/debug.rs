//! DEBUG's subcommands. The interop tests compare its digests with Redis's.

use crate::support::replication::{catch_up, follow, syncs};
use crate::support::workload::Workload;
use crate::support::{Dataset, Disk, Server, wait_until};

fn start() -> Server {
    Server::start(&["--enable-debug-command", "yes"])
}

#[test]
fn a_digest_goes_by_the_data_and_not_by_its_order_or_encoding() {
    let server = start();
    let mut client = server.client();
    client.check(
        "DEBUG DIGEST => +0000000000000000000000000000000000000000
        SET a 1 => +OK
        DEBUG DIGEST-VALUE a => [+b4fc66738120fba0b5aa500ab5c2bf89cea1c5da]
        SADD packed x y z => 3
        CONFIG SET set-max-listpack-entries 0 => +OK
        SADD table z y x => 3
        RPUSH forth x y => 2
        RPUSH back y x => 2",
    );
    let digests = client.call("DEBUG DIGEST-VALUE packed table forth back");
    assert_eq!(digests.items()[0], digests.items()[1]);
    assert_ne!(digests.items()[2], digests.items()[3]);
    for change in ["EXPIRE a 1000", "RENAME a b", "MOVE b 1"] {
        let before = client.call("DEBUG DIGEST");
        client.call(change);
        assert_ne!(client.call("DEBUG DIGEST"), before, "{change}");
    }
}

#[test]
fn populate_adds_missing_keys_within_limits() {
    start().client().check(
        r#"SET key:1 mine => +OK
        DEBUG POPULATE 3000 => +OK
        DEBUG POPULATE 1 short 3 => +OK
        MGET key:1 key:2999 short:0 => ["mine", "value:2999", "val"]
        DEBUG POPULATE 100000001 => -ERR DEBUG POPULATE would add too much data
        DEBUG POPULATE 1000000 big 1000000 => -ERR DEBUG POPULATE would add too much data
        DEBUG POPULATE 1 big 9223372036854775807 => -ERR DEBUG POPULATE would add too much data
        DBSIZE => 3001"#,
    );
}

#[test]
fn object_describes_a_value() {
    let server = start();
    let mut client = server.client();
    client.check("SET k hello => +OK \n DEBUG OBJECT nope => -ERR no such key");
    let text = client.call("DEBUG OBJECT k").text().to_owned();
    assert!(
        text.starts_with("Value at:0x") && text.contains(" lru_seconds_idle:"),
        "{text}"
    );
    assert!(
        text.contains(" refcount:1 encoding:embstr serializedlength:6 lru:"),
        "{text}"
    );
}

#[test]
fn without_active_expiry_a_key_stays_until_it_is_looked_up() {
    let server = start();
    let mut client = server.client();
    client.check(
        "DEBUG SET-ACTIVE-EXPIRE 0 => +OK
        SET a 1 PX 1 => +OK
        SET b 1 PX 1 => +OK
        DEBUG SLEEP 0.005 => +OK",
    );
    client.wait_for_cron();
    client.check("DBSIZE => 2 \n GET a => nil \n DBSIZE => 1 \n DEBUG SET-ACTIVE-EXPIRE 1 => +OK");
    wait_until("the sweep finds the other", || {
        client.call("DBSIZE").integer() == 0
    });
}

#[test]
fn a_new_replication_id_makes_the_next_sync_a_full_one() {
    let (master, replica) = (start(), start());
    follow(&replica, master.port);
    catch_up(&master, &replica);
    let [full, partial] = syncs(&master);
    master
        .client()
        .check("DEBUG CHANGE-REPL-ID => +OK \n CLIENT KILL TYPE replica => 1");
    wait_until("it syncs again", || syncs(&master) == [full + 1, partial]);
}

#[test]
fn a_clients_text_stays_one_line() {
    let server = start();
    server.client().check(
        r#"DEBUG ERROR "NO\r\n+way" => -NO  +way
        DEBUG LOG "first\nsecond" => +OK"#,
    );
    assert!(server.log().contains(r"DEBUG LOG: first\nsecond"));
}

#[test]
fn reload_and_loadaof_keep_the_data_and_the_aof_goes_on() {
    let (disk, mut workload) = (Disk::empty(), Workload::new(1));
    let flags = format!(
        "--enable-debug-command yes --appendonly yes {}",
        Workload::flags(1).join(" ")
    );
    let server = disk.start(&flags);
    let mut client = server.client();
    for command in ["RELOAD", "LOADAOF", "RELOAD", "LOADAOF"] {
        workload.run(&mut client, 800);
        let data = Dataset::read(&mut client);
        client.check(&format!("DEBUG {command} => +OK"));
        data.assert_same(&Dataset::read(&mut client));
    }
}

#[test]
fn a_reload_of_other_data_reaches_the_aof_and_replicas_and_a_failed_one_changes_nothing() {
    let disk = Disk::empty();
    let (master, replica) = (
        disk.start("--enable-debug-command yes --appendonly yes"),
        start(),
    );
    follow(&replica, master.port);
    let mut client = master.client();
    client.check(
        r#"SET a old => +OK
        DEBUG RELOAD NOSAVE => -ERR Error trying to load the RDB dump, check server logs.
        SAVE => +OK
        MSET a new b new => +OK
        DEBUG RELOAD NOSAVE NOFLUSH => -ERR Error trying...
        MGET a b => ["new", "new"]
        DEBUG RELOAD NOSAVE NOFLUSH MERGE => +OK
        MGET a b => ["old", "new"]
        DEBUG RELOAD NOSAVE => +OK
        DEBUG LOADAOF => +OK
        MGET a b => ["old", nil]"#,
    );
    catch_up(&master, &replica);
    replica
        .client()
        .check("MGET a b => [\"old\", nil]\nDEBUG LOADAOF => -ERR Error trying to load the AOF...");
}
