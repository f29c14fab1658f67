//! The same modules in Redis and in mini-redis. `.ci/install-modules` puts two of them on the PATH.

use std::env;

use crate::programs::redis;
use crate::support::probe::{self, PROBE};
use crate::support::replication::{catch_up, follow};
use crate::support::{Server, wait_until};

fn on_path(file: &str) -> String {
    let folders = env::var_os("PATH").unwrap();
    let found = env::split_paths(&folders)
        .map(|folder| folder.join(file))
        .find(|it| it.exists());
    found
        .unwrap_or_else(|| panic!("{file} is not on the PATH"))
        .display()
        .to_string()
}

/// Ours, and Redis.
fn both(module: &str) -> [Server; 2] {
    let flags = ["--loadmodule", module, "--repl-diskless-sync-delay", "0"];
    [Server::start(&flags), redis(&flags)]
}

/// What `write` leaves in either server, `read` finds in the other after a full sync.
fn assert_data_crosses(module: &str, write: impl Fn(&Server), read: &str) {
    for index in 0..2 {
        let servers = both(module);
        let (master, replica) = (&servers[index], &servers[1 - index]);
        write(master);
        follow(replica, master.port);
        catch_up(master, replica);
        replica.client().check("REPLICAOF NO ONE => +OK");
        replica.client().check(read);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn redis_answers_as_our_own_tests_expect() {
    for check in [
        probe::check_commands,
        probe::check_waits,
        probe::check_events,
    ] {
        check(&redis(&["--loadmodule", &PROBE]));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn values_and_auxiliary_data_are_in_the_encoding_of_redis() {
    let write = |server: &Server| {
        server
            .client()
            .check("PROBE.PUT k v => +OK\nPROBE.MARK 42 => 42")
    };
    assert_data_crosses(
        &PROBE,
        write,
        "PROBE.GET k => \"v\"\nINFO probe => \"# probe\\r\\nprobe_mark:42...",
    );
}

#[test]
#[ignore = "needs redis-server and the manual's module"]
fn the_manuals_module_runs_in_both() {
    let write = |server: &Server| {
        let mut client = server.client();
        client.check("TALLY.SCORE game 7 => 7\nTALLY.SCORE game 3 => 7\nTYPE game => +tally-top");
        let sleeps = client.call("TALLY.SLEEPS").integer();
        wait_until("the loop has slept again", || {
            client.call("TALLY.SLEEPS").integer() > sleeps
        });
    };
    assert_data_crosses(&on_path("libtally.so"), write, "TALLY.SCORE game 5 => 7");
}

#[test]
#[ignore = "needs redis-server and Debian's RediSearch"]
fn redisearch_runs_in_both() {
    const READ: &str = r#"FT.SEARCH books run NOCONTENT => [1, "two"]
        FT.SEARCH books hello SORTBY year DESC RETURN 1 year => [2, "two", ["year", "2005"], "one", ["year", "1999"]]
        FT.SEARCH books "@year:[1990 2000]" NOCONTENT => [1, "one"]
        FT.SUGGET words he => ["hello"]"#;
    let write = |server: &Server| {
        let mut client = server.client();
        client.check(
            r#"FT.CREATE books SCHEMA title TEXT year NUMERIC SORTABLE => +OK
            FT.ADD books one 1 FIELDS title "hello world" year 1999 => +OK
            FT.ADD books two 1 FIELDS title "hello running" year 2005 => +OK
            FT.SUGADD words hello 1 => 1"#,
        );
        client.check(READ);
    };
    assert_data_crosses(&on_path("redisearch.so"), write, READ);
}
