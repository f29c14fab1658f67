//! SIGKILL at random moments. `KILLS=200` makes it a long run.

use std::io::{Read, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{env, thread};

use super::*;
use crate::support::{Disk, wait_until};

const WRITERS: usize = 4;

/// The reply, which has `lines` lines, or `None` if the server has gone.
pub fn try_call(client: &mut Client, request: &[u8], lines: usize) -> Option<String> {
    client.stream().write_all(request).ok()?;
    let (mut reply, mut buffer) = (String::new(), [0; 512]);
    while reply.matches('\n').count() < lines {
        let count = client
            .stream()
            .read(&mut buffer)
            .ok()
            .filter(|&count| count > 0)?;
        reply += str::from_utf8(&buffer[..count]).unwrap();
    }
    Some(reply)
}

/// Each writer's transaction adds one to a counter, a list and a hash field.
#[test]
fn kills_lose_no_acknowledged_write_and_split_no_transaction() {
    let kills = env::var("KILLS").map_or(8, |count| count.parse().unwrap());
    let (disk, mut random) = (Disk::empty(), fastrand::Rng::with_seed(6));
    let acknowledged: [AtomicU64; WRITERS] = Default::default();
    let mut during_rewrites = 0;
    for round in 0..=kills {
        let server = disk.start(&format!("{ALWAYS} --hz 200"));
        let mut client = server.client();
        for (writer, acknowledged) in acknowledged.iter().enumerate() {
            let reads = [
                format!("INCRBY count{writer} 0"),
                format!("LLEN list{writer}"),
                format!("HINCRBY hash {writer} 0"),
            ];
            let [count, items, field] = reads.map(|read| client.call(&read).integer() as u64);
            assert_eq!((items, field), (count, count), "a transaction is split");
            let least = acknowledged.swap(count, Relaxed);
            assert!(
                (least..=least + 1).contains(&count),
                "{count} of {least} writes are there"
            );
        }
        if round == kills {
            break;
        }
        // With ever more data no rewrite would finish before its kill, and a long run would crawl.
        if acknowledged[0].load(Relaxed) > 2000 {
            client.check("FLUSHALL => +OK");
            acknowledged
                .iter()
                .for_each(|count| count.store(0, Relaxed));
        }
        thread::scope(|scope| {
            for (writer, acknowledged) in acknowledged.iter().enumerate() {
                let mut client = server.client();
                let request = logged(&format!(
                    "MULTI; INCR count{writer}; RPUSH list{writer} x; HINCRBY hash {writer} 1; EXEC"
                ));
                scope.spawn(move || {
                    while let Some(reply) = try_call(&mut client, &request, 8) {
                        assert_contains(&reply, "*3\r\n:");
                        acknowledged.fetch_add(1, Relaxed);
                    }
                });
            }
            let goal = acknowledged[0].load(Relaxed) + random.u64(1..20);
            wait_until("there are new writes", || {
                acknowledged[0].load(Relaxed) >= goal
            });
            let is_rewriting = round % 4 > 0;
            if is_rewriting {
                client.send("BGREWRITEAOF");
            }
            // Not a wait for anything: it chooses the moment.
            thread::sleep(Duration::from_micros(
                random.u64(..30_000) >> random.u32(..3),
            ));
            drop(server);
        });
        during_rewrites += usize::from(
            disk.names().len() > 3 && disk.path("appendonlydir/temp-appendonly.aof.base").exists(),
        );
        let _ = std::fs::remove_file(disk.path("appendonlydir/temp-appendonly.aof.base"));
    }
    let writes: u64 = acknowledged.iter().map(|count| count.load(Relaxed)).sum();
    println!("{kills} kills, {during_rewrites} of them during a rewrite, {writes} transactions");
}
