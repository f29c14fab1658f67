//! Redis and Valkey as masters and as replicas.

use std::env;
use std::process::Command;

use crate::programs::{Running, run_tool};
use crate::support::replication::{
    FALSE_COUNTS, assert_same_data, catch_up, follow, run_through_cuts, syncs,
};
use crate::support::workload::Workload;
use crate::support::{Dataset, Disk, Server, rolling, wait_until};

const PEERS: [&str; 2] = ["redis-server", "valkey-server"];

fn seeds() -> std::ops::Range<u64> {
    0..env::var("SEEDS").map_or(2, |count| count.parse().unwrap())
}

fn workload_for(program: &str, seed: u64) -> Workload {
    match program {
        "valkey-server" => Workload::new(seed).unpipelined().replayable_by(program),
        _ => Workload::new(seed),
    }
}

/// The seed also chooses between the two framings of a snapshot.
fn peer(program: &str, seed: u64) -> Server {
    let is_diskless = ["yes", "no"][seed as usize % 2];
    let own = format!(
        "--repl-diskless-sync {is_diskless} --repl-diskless-sync-delay 0 \
         --repl-ping-replica-period 3600 --sanitize-dump-payload yes"
    );
    let flags = Workload::flags(seed)
        .into_iter()
        .chain(own.split_whitespace());
    Server::launch(&[program], &Vec::from_iter(flags))
}

#[test]
#[ignore = "needs Redis and Valkey"]
fn they_follow_us_through_cuts() {
    // Redis asks for a snapshot if its link is cut while it is flushing.
    const AVOIDED: &[&str] = &[FALSE_COUNTS[0], FALSE_COUNTS[1], "FLUSHALL", "FLUSHDB"];
    for program in PEERS {
        for seed in seeds() {
            let (master, replica) = (Server::start(&Workload::flags(seed)), peer(program, seed));
            let workload = Workload::new(seed).replayable_by(program).avoiding(AVOIDED);
            run_through_cuts(&master, &replica, seed, workload, || {
                assert_same_data(&master, &replica)
            });
            assert_eq!(replica.client().info("unexpected_error_replies"), "0");
        }
    }
}

#[test]
#[ignore = "needs Redis and Valkey"]
fn we_follow_them_through_cuts() {
    // They tell no replica of a BITFIELD that only grows its string, of a consumer that a claim
    // creates and gives nothing, or of a delivery that is repeated. The next test has these commands.
    const AVOIDED: &[&str] = &[
        FALSE_COUNTS[0],
        FALSE_COUNTS[1],
        "FAIL",
        "XCLAIM",
        "XAUTOCLAIM",
        "XREADGROUP",
    ];
    for program in PEERS {
        for seed in seeds() {
            let (master, replica) = (peer(program, seed), Server::start(&Workload::flags(seed)));
            let workload = workload_for(program, seed).avoiding(AVOIDED);
            run_through_cuts(&master, &replica, seed, workload, || {
                assert_same_data(&master, &replica);
                assert_eq!(replica.client().info("master_unapplied_commands"), "0");
            });
        }
    }
}

#[test]
#[ignore = "needs Redis and Valkey"]
fn our_replica_and_theirs_make_the_same_of_one_stream() {
    for program in PEERS {
        for seed in seeds() {
            let ours = || Server::start(&Workload::flags(seed));
            for master in [ours(), peer(program, seed)] {
                let replicas = [ours(), peer(program, seed)];
                replicas.iter().for_each(|it| follow(it, master.port));
                let mut workload = workload_for(program, seed).avoiding(FALSE_COUNTS);
                for _ in 0..4 {
                    workload.run(&mut master.client(), 500);
                    let [first, second] = replicas.each_ref().map(|replica| {
                        catch_up(&master, replica);
                        Dataset::read(&mut replica.client())
                    });
                    first.assert_same(&second);
                }
                assert_eq!(replicas[0].client().info("master_unapplied_commands"), "0");
            }
        }
    }
}

#[test]
#[ignore = "needs Redis and Valkey"]
fn roles_swap_back_and_forth_without_another_snapshot() {
    for program in PEERS {
        let ours = Server::start(&["--repl-ping-replica-period", "3600"]);
        let theirs = peer(program, 0);
        let (mut master, mut replica) = (&theirs, &ours);
        for round in 1..=4 {
            follow(replica, master.port);
            (master.client()).check(&format!(
                "SELECT {round} => +OK\nINCR n => 1\nWAIT 1 0 => 1"
            ));
            assert_same_data(master, replica);
            replica.client().check("REPLICAOF NO ONE => +OK");
            (master, replica) = (replica, master);
        }
        assert_eq!([syncs(&theirs), syncs(&ours)], [[1, 1], [0, 2]]);
    }
}

#[test]
#[ignore = "needs Redis"]
fn redis_cli_fetches_the_functions_alone() {
    let (server, disk) = (Server::start(&[]), Disk::empty());
    server.client().check(
        r##"SET key 1 => +OK
        FUNCTION LOAD "#!lua name=lib\nredis.register_function('f', function() return 7 end)" => "lib""##,
    );
    let dump = disk.path("dump.rdb");
    run_tool(
        "redis-cli",
        &server,
        &["--functions-rdb", dump.to_str().unwrap()],
        b"",
    );
    disk.launch(&["redis-server"], "")
        .client()
        .check("DBSIZE => 0\nFCALL f 0 => 7");
}

#[test]
#[ignore = "needs Redis"]
fn redis_cli_fetches_a_valid_dump() {
    let server = Server::start(&Workload::flags(2));
    Workload::new(2).run(&mut server.client(), 2000);
    let disk = Disk::empty();
    let dump = disk.path("dump.rdb");
    run_tool(
        "redis-cli",
        &server,
        &["--rdb", dump.to_str().unwrap()],
        b"",
    );
    let check = Command::new("redis-check-rdb").arg(dump).output().unwrap();
    assert!(check.status.success(), "{}", check.stdout.escape_ascii());
    let data = Dataset::read(&mut server.client());
    assert!(data.key_count() > 0);
    data.assert_same(&Dataset::read(
        &mut disk.launch(&["redis-server"], "").client(),
    ));
}

/// `UPGRADE_FROM` names another program to start from, such as an earlier release.
#[test]
#[ignore = "needs Redis"]
fn a_rolling_upgrade_loses_no_write() {
    let old = env::var("UPGRADE_FROM").unwrap_or("redis-server".into());
    let full_syncs = rolling::replace_all(&old, rolling::by_pausing);
    println!("from {old}: {full_syncs} full syncs");
}

#[test]
#[ignore = "needs Redis and Valkey"]
fn failover_and_waitaof_work_in_both_directions() {
    for program in PEERS {
        let flags = ["--appendonly", "yes", "--repl-diskless-sync-delay", "0"];
        let (ours, theirs) = (Server::start(&flags), Server::launch(&[program], &flags));
        follow(&theirs, ours.port);
        for (round, (master, replica)) in [(1, (&ours, &theirs)), (2, (&theirs, &ours))] {
            (master.client()).check(&format!("INCR n => {round}\nWAITAOF 1 1 0 => [1, 1]"));
            rolling::by_failover(master, replica);
            assert_same_data(replica, master);
        }
        assert_eq!([syncs(&ours), syncs(&theirs)], [[1, 1], [0, 1]]);
    }
}

#[test]
#[ignore = "needs Redis"]
fn redis_cli_prints_the_stream() {
    let server = Server::start(&[]);
    let mut cli = Command::new("redis-cli");
    let cli = Running::start(cli.args(["-p", &server.port.to_string(), "--replica"]));
    wait_until("it has printed a write", || {
        server.client().check("SET key value => +OK");
        cli.printed().contains(r#""SET","key","value""#)
    });
}
