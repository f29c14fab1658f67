//! Deadlines on the fields of hashes. The differential test has the commands, but no field expires there.

use crate::support::replication::{catch_up, follow};
use crate::support::{Client, Dataset, Disk, Server, wait_until};

const DEBUGGING: &str = "--enable-debug-command yes";

/// Runs `test` on packed hashes and on tables.
fn in_both_forms(flags: &str, test: impl Fn(&Disk, Server)) {
    for entries in [512, 0] {
        let disk = Disk::empty();
        test(
            &disk,
            disk.start(&format!(
                "{DEBUGGING} --hash-max-listpack-entries {entries} {flags}"
            )),
        );
    }
}

/// Gives the fields a millisecond to live, and waits until that is over.
fn let_expire(client: &mut Client, key: &str, fields: &[&str]) {
    let count = fields.len().to_string();
    client.call_words([&["HPEXPIRE", key, "1", "FIELDS", &count], fields].concat());
    let mut now = || client.info("server_time_usec").parse::<u64>().unwrap();
    let then = now();
    wait_until("their time is up", || now() > then + 2000);
}

#[test]
fn an_expired_field_is_hidden_from_every_read_and_removed_when_it_is_named() {
    in_both_forms("", |_, server| {
        let mut client = server.client();
        client.check("DEBUG SET-ACTIVE-EXPIRE 0 => +OK\nHSET h a 1 b 2 c 3 d 4 e 5 kept 6 => 6");
        let_expire(&mut client, "h", &["a", "b", "c", "d", "e"]);
        client.check(
            r#"HGETALL h => ["kept", "6"]
            HKEYS h => ["kept"]
            HSCAN h 0 => ["0", ["kept", "6"]]
            HRANDFIELD h => "kept"
            HRANDFIELD h 3 => ["kept"]
            HRANDFIELD h -2 => ["kept", "kept"]
            HLEN h => 6
            HGET h a => nil
            HTTL h FIELDS 2 b kept => [-2, -1]
            HINCRBY h c 10 => 10
            HSETNX h d new => 1
            HTTL h FIELDS 2 c d => [-1, -1]
            HDEL h e => 0
            HLEN h => 3"#,
        );
        assert_eq!(client.info("expired_subkeys"), "5");
    });
}

#[test]
fn the_sweep_removes_fields_and_then_the_key_and_says_so() {
    in_both_forms("--notify-keyspace-events Khg", |_, server| {
        let [mut client, mut listener, mut watcher] = [(); 3].map(|()| server.client());
        client.check("HSET h a 1 b 2 => 2\nHEXPIRE h 1000 FIELDS 1 b => [1]");
        assert!(client.info("db0").ends_with(",subexpiry=1"));
        listener.call("SUBSCRIBE __keyspace@0__:h");
        let_expire(&mut client, "h", &["a"]);
        watcher.check("WATCH h => +OK");
        let_expire(&mut client, "h", &["b"]);
        let mut events = Vec::new();
        while events.last().is_none_or(|event| event != "del") {
            events.push(listener.read().items()[2].text().to_owned());
        }
        assert_eq!(
            (&*events[0], &*events[events.len() - 2]),
            ("hexpire", "hexpired")
        );
        watcher.check("MULTI => +OK\nEXEC => nil-array\nDBSIZE => 0");
        assert_eq!(client.info("expired_subkeys"), "2");
    });
}

#[test]
fn deadlines_go_wherever_their_hash_goes() {
    in_both_forms("", |_, server| {
        let mut client = server.client();
        let with_deadline = |key| format!("HSETEX {key} EX 1000 FIELDS 1 f v => 1\n");
        client.check(&["a", "b", "c", "d", "e"].map(with_deadline).concat());
        client.check(
            "SET a 1 => +OK\nSADD s x => 1\nSUNIONSTORE b s => 1\nHSET c f w => 0\nDEL d => 1",
        );
        assert!(client.info("db0").ends_with(",subexpiry=1"));
        client.check(
            "DEBUG SET-ACTIVE-EXPIRE 0 => +OK
            HSET e g v => 1",
        );
        let_expire(&mut client, "e", &["f", "g"]);
        client.check(
            "COPY e copy => 1
            RENAME e renamed => +OK
            MOVE copy 1 => 1
            SWAPDB 1 2 => +OK
            DEBUG SET-ACTIVE-EXPIRE 1 => +OK",
        );
        client.wait_for_info("expired_subkeys", "4");
        assert!(client.info("db0").starts_with("keys=4,") && client.info("db0").ends_with("=0"));
    });
}

#[test]
fn a_replica_hides_a_field_and_waits_for_its_master_to_remove_it() {
    in_both_forms("", |_, master| {
        let replica = Server::start(&[]);
        follow(&replica, master.port);
        let (mut writer, mut reader) = (master.client(), replica.client());
        writer.check("DEBUG SET-ACTIVE-EXPIRE 0 => +OK\nHSET h a 1 b 2 => 2");
        let_expire(&mut writer, "h", &["a"]);
        catch_up(&master, &replica);
        reader.wait_for_cron();
        reader.check("HGET h a => nil\nHKEYS h => [\"b\"]\nHLEN h => 2");
        writer.check("HEXISTS h a => 0");
        catch_up(&master, &replica);
        reader.check("HLEN h => 1");
    });
}

#[test]
fn the_aof_replays_writes_that_met_expired_fields() {
    in_both_forms("--appendonly yes", |disk, server| {
        let mut client = server.client();
        client.check("DEBUG SET-ACTIVE-EXPIRE 0 => +OK\nHSET h a 5 b 5 c 5 => 3\nHSET gone a 1 => 1\nEXPIRE gone 1000 => 1");
        let_expire(&mut client, "h", &["a", "b"]);
        let_expire(&mut client, "gone", &["a"]);
        client.check(
            r#"HINCRBY h a 1 => 1
            HSETEX h FNX FIELDS 1 b 2 => 1
            HEXPIRE h 1000 FIELDS 1 c => [1]
            HINCRBYFLOAT h c 0.5 => "5.5"
            HSET gone a 2 => 1
            TTL gone => -1"#,
        );
        let data = Dataset::read(&mut client);
        drop(server);
        data.assert_same(&Dataset::read(&mut disk.start("--appendonly yes").client()));
    });
}

#[test]
fn a_snapshot_has_version_12_only_while_a_field_has_a_deadline() {
    in_both_forms("", |disk, server| {
        let mut client = server.client();
        client.check("HSET h a 1 b 2 => 2");
        for (change, version) in [("HEXPIRE h 1000", 12), ("HPERSIST h", 11)] {
            client.check(&format!("{change} FIELDS 1 a => [1]\nSAVE => +OK"));
            assert!(
                disk.read("dump.rdb")
                    .starts_with(format!("REDIS00{version}").as_bytes())
            );
            let payload = client.call("DUMP h");
            assert_eq!(payload.bytes()[payload.bytes().len() - 10], version);
        }
        client.check("DEBUG SET-ACTIVE-EXPIRE 0 => +OK\nHSET gone a 1 => 1");
        let_expire(&mut client, "h", &["a"]);
        let_expire(&mut client, "gone", &["a"]);
        client.check("SAVE => +OK");
        drop(server);
        disk.start("--hz 1")
            .client()
            .check("DBSIZE => 1\nHLEN h => 1");
    });
}
