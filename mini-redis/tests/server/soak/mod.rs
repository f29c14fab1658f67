//! Clients come and go in every way at once, while saves, rewrites, eviction and defragmenting run. When they have
//! left, the server holds no more descriptors or memory than at its start.
//!
//! `SOAK_VISITS` is how many connections each thread makes, and `SOAK_SEED` what they do.

mod visitor;

use std::time::{Duration, Instant};
use std::{env, fs, thread};

use crate::support::{Client, PATIENCE, Server, free_port, wait_until};
use visitor::Visitor;

const VISITORS: u64 = 6;

/// For tables that keep the room that they once needed. It is the same however long the run is.
const MEMORY_SLACK: u64 = 384 << 10;

const FLAGS: &str = "--appendonly yes --auto-aof-rewrite-min-size 4mb --proto-max-bulk-len 1mb
    --maxmemory 4mb --maxmemory-policy allkeys-lru --notify-keyspace-events KEA --repl-backlog-ttl 1
    --activedefrag yes --active-defrag-ignore-bytes 1mb --maxmemory-clients 500mb --repl-diskless-sync-delay 0
    --lazyfree-lazy-eviction yes --lazyfree-lazy-expire yes --lazyfree-lazy-server-del yes --lazyfree-lazy-user-del yes
    --client-output-buffer-limit normal 8mb 0 0 pubsub 256kb 0 0 replica 1mb 0 0";

/// Fields of INFO that count what clients have left behind, and work that is under way.
const LEFTOVERS: &str = "blocked_clients tracking_clients pubsub_clients watching_clients
    total_watched_keys total_blocking_keys pubsub_channels pubsub_patterns pubsubshard_channels
    tracking_total_keys tracking_total_prefixes connected_slaves rdb_bgsave_in_progress
    aof_rewrite_in_progress aof_rewrite_scheduled migrate_cached_sockets";

#[test]
fn all_comes_back_with_one_thread() {
    soak("1");
}

#[test]
fn all_comes_back_with_four_threads() {
    soak("4");
}

fn soak(io_threads: &str) {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let (visits, seed) = (setting("SOAK_VISITS", 40), setting("SOAK_SEED", 0));
    let flags = FLAGS.split_whitespace().chain(["--io-threads", io_threads]);
    #[cfg(feature = "modules")]
    let flags = flags.chain(["--loadmodule", &crate::support::probe::PROBE]);
    let (server, target) = (Server::start(&Vec::from_iter(flags)), Server::start(&[]));
    let mut admin = server.client();
    start_the_pools(&mut admin);
    clear(&mut admin);
    let start = Holdings::of(&mut admin);

    thread::scope(|scope| {
        let visitors = Vec::from_iter((0..VISITORS).map(|index| {
            let (port, target) = (server.port, target.port);
            scope.spawn(move || Visitor::new(port, target, seed * VISITORS + index).run(visits))
        }));
        loop {
            run_job(&mut admin, "BGSAVE");
            run_job(&mut admin, "BGREWRITEAOF");
            if visitors.iter().all(|visitor| visitor.is_finished()) {
                break;
            }
        }
    });
    admin.wait_for_info("aof_rewrite_in_progress", "0");

    for field in ["rdb_saves", "aof_rewrites", "evicted_keys"] {
        println!("{field}: {}", admin.info(field));
        assert_ne!(admin.info(field), "0", "{field}");
    }
    println!("connections: {}", admin.info("total_connections_received"));
    println!("commands: {}", admin.info("total_commands_processed"));
    for field in ["rdb_last_bgsave_status", "aof_last_bgrewrite_status"] {
        assert_eq!(admin.info(field), "ok", "{field}");
    }

    admin.wait_for_info("connected_clients", "1");
    clear(&mut admin);
    for field in LEFTOVERS.split_whitespace() {
        admin.wait_for_info(field, "0");
    }
    let end = wait_for_holdings(&mut admin, &start);
    println!("{start:?} at the start\n{end:?} at the end");
}

/// Each keeps a descriptor. The first write starts the one that syncs, and the first MIGRATE its own. The
/// third frees large values.
fn start_the_pools(admin: &mut Client) {
    admin.check("SET first write => +OK");
    admin.check(&format!(
        "MIGRATE 127.0.0.1 {} first 0 60000 => -IOERR...",
        free_port()
    ));
    let names = format!("/proc/{}/task/*/comm", admin.info("process_id"));
    wait_until("all three pools have started", || {
        let names = glob::glob(&names).unwrap().flatten().flat_map(fs::read);
        names.filter(|name| name == b"ae-pool\n").count() == 3
    });
}

/// Starts it as soon as no other child is running.
fn run_job(admin: &mut Client, job: &str) {
    wait_until(job, || !admin.call(job).is_error());
    admin.wait_for_info("aof_rewrite_scheduled", "0");
}

/// Drops what the server is meant to keep.
fn clear(admin: &mut Client) {
    admin.check("FLUSHALL ASYNC => +OK\nSLOWLOG RESET => +OK\nCONFIG RESETSTAT => +OK");
    #[cfg(feature = "scripts")]
    admin.check("SCRIPT FLUSH => +OK\nFUNCTION FLUSH => +OK");
}

#[derive(Debug)]
struct Holdings {
    descriptors: usize,
    memory: u64,
}

impl Holdings {
    fn of(admin: &mut Client) -> Self {
        let folder = format!("/proc/{}/fd", admin.info("process_id"));
        Self {
            descriptors: fs::read_dir(folder).unwrap().count(),
            memory: admin.info("used_memory").parse().unwrap(),
        }
    }
}

/// Cron gives buffers back, and a thread frees the keys.
fn wait_for_holdings(admin: &mut Client, start: &Holdings) -> Holdings {
    let began = Instant::now();
    loop {
        let now = Holdings::of(admin);
        if now.descriptors == start.descriptors && now.memory <= start.memory + MEMORY_SLACK {
            return now;
        }
        assert!(began.elapsed() < PATIENCE, "{start:?} became {now:?}");
        thread::sleep(Duration::from_millis(20));
    }
}
