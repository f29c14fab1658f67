//! Cluster clients, each counting on its own keys through a reshard and a failover.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use redis::Commands;
use redis::cluster::ClusterClient;

use super::reshard;
use crate::apps::{node_program, python};
use crate::programs::{Running, run_tool};
use crate::support::cluster::{ours, settle};
use crate::support::wait_until;

/// Like the two programs: each round adds one to each of 100 keys, and checks the sum.
fn count_with_the_crate(port: u16, rounds: &AtomicU64) {
    let client = ClusterClient::builder([format!("redis://127.0.0.1:{port}")])
        .retries(100)
        .max_retry_wait(100)
        .min_retry_wait(10);
    let mut connection = client.build().unwrap().get_connection().unwrap();
    for round in 1.. {
        for key in 0..100 {
            assert_eq!(connection.incr(format!("crate{key}"), 1), Ok(round));
        }
        if rounds.fetch_add(1, SeqCst) >= STOP {
            break;
        }
        // Not a wait for anything: it leaves the servers some of the processors.
        thread::sleep(Duration::from_millis(100));
    }
}

const STOP: u64 = 1 << 32;

#[test]
#[ignore = "needs redis-py, ioredis and Redis's tools"]
fn redis_py_ioredis_the_crate_and_redis_benchmark_work_through_a_reshard_and_a_failover() {
    let nodes = ours(4, 3, "--cluster-node-timeout 60000");
    let (port, rounds) = (nodes[1].port, Arc::new(AtomicU64::new(0)));
    let start = |mut command: Command| Running::start(command.arg(port.to_string()));
    let programs = [
        python("cluster_counts.py"),
        node_program("cluster_counts.mjs"),
    ]
    .map(start);
    let counting = thread::spawn({
        let rounds = rounds.clone();
        move || count_with_the_crate(port, &rounds)
    });
    let all_go_on = || {
        let done = || {
            let printed = programs.each_ref().map(Running::printed);
            assert!(
                printed
                    .iter()
                    .flat_map(|it| it.lines())
                    .all(|line| "ok".starts_with(line)),
                "{printed:?}"
            );
            assert!(!counting.is_finished());
            [
                printed[0].lines().count(),
                printed[1].lines().count(),
                rounds.load(SeqCst) as usize,
            ]
        };
        let before = done();
        wait_until("each has done two more rounds", || {
            done()
                .iter()
                .zip(before)
                .all(|(&now, then)| now >= then + 2)
        });
    };
    all_go_on();
    let benchmark = || {
        let args = Vec::from_iter("--cluster -t set,get -n 10000 -c 6 -r 1000 -q".split(' '));
        let printed = run_tool("redis-benchmark", nodes[1].server(), &args, b"");
        assert_eq!(printed.matches("requests per second").count(), 2);
    };
    thread::scope(|scope| {
        scope.spawn(benchmark);
        reshard(&nodes, 0, 1, 100);
    });
    // redis-benchmark exits if a slot goes to a node that was no master when it began, so it starts afresh.
    nodes[3].take_over("");
    settle(&nodes);
    benchmark();
    all_go_on();
    rounds.fetch_add(STOP, SeqCst);
    counting.join().unwrap();
}
