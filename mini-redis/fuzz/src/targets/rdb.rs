//! The RDB reader. The input is a snapshot, or else a payload for RESTORE. Its checksum is put right,
//! and the bytes that stood there seed commands on whatever loaded. That must survive a snapshot
//! before the commands, and a snapshot and the log after them.

use crc_fast::CrcAlgorithm::Crc64Redis;
use fastrand::Rng;

use super::commands::show;
use crate::generator::{Generator, is_affordable};
use crate::server::{self, Folder};
use crate::{Client, Value, encode};

const MOST_KEYS: usize = 3;
const COMMANDS_PER_KEY: usize = 30;

pub fn run(input: &[u8]) {
    let Some((body, &seed)) = input.split_last_chunk::<8>() else {
        return;
    };
    let sealed = [body, &crc_fast::checksum(Crc64Redis, body).to_le_bytes()].concat();
    let is_snapshot = body.starts_with(b"REDIS") || body.starts_with(b"VALKEY");
    let folder = Folder::with_log(b"");
    let config = server::config(seed[0]);
    let server = if is_snapshot {
        std::fs::write(folder.snapshot(), &sealed).unwrap();
        let Ok(server) = folder.start_without_log(config) else {
            return;
        };
        server
    } else {
        let server = folder.start(config).unwrap();
        let restore = [&b"RESTORE"[..], b"key", b"0", &sealed];
        if server.client().call_words(restore).is_error() {
            return;
        }
        server
    };
    server.check_round_trips(None);

    let mut client = server.client();
    let mut random = Rng::with_seed(u64::from_le_bytes(seed));
    let keys = client.call("KEYS *").sorted(1);
    for key in random.choose_multiple(keys.items(), MOST_KEYS) {
        exercise(&mut client, key.bytes(), &mut random);
    }
    server.check_round_trips((!is_snapshot).then_some(&folder));
}

/// Runs commands of the key's family, with some of their words taken from its value.
fn exercise(client: &mut Client, key: &[u8], random: &mut Rng) {
    let kind = client.call_words([b"TYPE", key]);
    let (family, reader) = match kind.text() {
        "string" => ("strings", "GET key"),
        "list" => ("lists", "LRANGE key 0 -1"),
        "hash" => ("hashes", "HGETALL key"),
        "set" => ("sets", "SMEMBERS key"),
        "zset" => ("zsets", "ZRANGE key 0 -1 WITHSCORES"),
        "stream" => ("streams", "XINFO STREAM key FULL"),
        _ => return,
    };
    client.call_words([b"COPY", key, b"key", b"REPLACE"]);
    let mut known = Vec::new();
    collect_words(&client.call(reader), &mut known);
    known.sort();
    for index in 0..2 {
        client.call(&format!("COPY key {}:{index} REPLACE", kind.text()));
    }

    // In a transaction nothing blocks.
    client.check("MULTI => +OK");
    let mut generator = Generator::new();
    for _ in 0..COMMANDS_PER_KEY {
        let mut command = generator.of_family(family, random.u64(..));
        if let Some(word) = random.choice(&known).filter(|_| random.u8(..3) == 0)
            && let Some(place) = random.choice(2..command.len())
        {
            command[place].clone_from(word);
        }
        if is_affordable(&command) {
            show(0, &command);
            client.send_raw(&[encode(command), encode(["EXEC"]), encode(["MULTI"])].concat());
            client.drain();
        }
    }
    client.check("DISCARD => +OK");
}

fn collect_words(value: &Value, words: &mut Vec<Vec<u8>>) {
    match value {
        Value::Bulk(word) => words.push(word.clone()),
        Value::Aggregate(_, items) => items.iter().for_each(|item| collect_words(item, words)),
        _ => {}
    }
}
