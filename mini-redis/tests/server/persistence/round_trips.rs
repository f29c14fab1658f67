//! The differential test's data is unchanged by each way of saving and loading it.

use super::*;
use crate::support::workload::Workload;
use crate::support::{Dataset, Disk, Server, restore_every_key, seeds, wait_until};

/// Much of the data is soon overwritten, so it is compared after each of several short runs.
#[test]
fn the_log_a_rewrite_a_snapshot_and_dump_all_keep_the_data() {
    let mut compared = 0;
    for seed in seeds() {
        let (disk, mut workload) = (Disk::empty(), Workload::new(seed));
        let flags = Workload::flags(seed).join(" ");
        let logging = format!("{LOGGING} {flags}");
        let mut server = disk.start(&logging);
        for round in 0..12 {
            let mut client = server.client();
            workload.run(&mut client, 500);
            if round % 3 == 2 {
                client.check("BGREWRITEAOF => +Background...");
                workload.run(&mut client, 100);
                finish_rewrite(&mut client);
            }
            client.check("SAVE => +OK");
            let data = Dataset::read(&mut client);
            compared += data.key_count();
            data.assert_same(&Dataset::read(&mut disk.start(&flags).client()));
            let copy = disk.start(&flags);
            restore_every_key(&mut client, &mut copy.client());
            data.assert_same(&Dataset::read(&mut copy.client()));
            drop(server);
            server = disk.start(&logging);
            data.assert_same(&Dataset::read(&mut server.client()));
        }
    }
    println!("{compared} keys compared");
    assert!(compared > 100);
}

/// A command that finds a key expired, and does not log that, has another effect in the replay.
#[test]
fn the_log_keeps_the_data_while_keys_expire_under_the_commands() {
    for seed in seeds() {
        let (disk, mut workload) = (Disk::empty(), Workload::new(seed));
        let flags = format!("{LOGGING} --hz 1 {}", Workload::flags(seed).join(" "));
        let mut server = disk.start(&flags);
        for _ in 0..12 {
            let mut client = server.client();
            for _ in 0..15 {
                expire_some_keys(&server, &mut client);
                workload.run(&mut client, 20);
            }
            let data = Dataset::read(&mut client);
            drop(server);
            server = disk.start(&flags);
            data.assert_same(&Dataset::read(&mut server.client()));
        }
    }
}

fn expire_some_keys(server: &Server, client: &mut Client) {
    let keys = client.call("KEYS *").sorted(1);
    for key in keys.items().iter().step_by(5) {
        client.call_words([b"PEXPIRE", key.bytes(), b"1"]);
    }
    let mut clock = server.client();
    let mut now = || clock.info("server_time_usec").parse::<u64>().unwrap();
    let then = now();
    wait_until("their time is up", || now() > then + 2000);
}

#[test]
fn large_values_survive_both_ways() {
    let (disk, mut random) = (Disk::empty(), fastrand::Rng::with_seed(1));
    let server = disk.start(LOGGING);
    let mut client = server.client();
    for len in [63, 64, 4095, 4096, 16_378, 16_383, 16_384, 32_768, 700_000] {
        let noise: Vec<u8> = (0..len).map(|_| random.u8(..)).collect();
        for value in [&noise[..], &vec![b'a'; len]] {
            client.call_words([b"SET", value, value]);
            client.call_words([b"RPUSH", &b"list"[..], value]);
            client.call_words([b"HSET", &b"hash"[..], value, value]);
            client.call_words([b"ZADD", &b"zset"[..], b"-inf", value]);
            client.call_words([b"XADD", &b"stream"[..], b"*", value, value]);
        }
    }
    let numbers = (0..3000).map(|number| number.to_string());
    for command in ["HSET", "ZADD", "SADD"] {
        client.call_words(
            [command.to_owned(), command.to_owned()]
                .into_iter()
                .chain(numbers.clone()),
        );
    }
    client.check("SAVE => +OK");
    let data = Dataset::read(&mut client);
    drop(server);
    for flags in ["", LOGGING] {
        data.assert_same(&Dataset::read(&mut disk.start(flags).client()));
    }
}
