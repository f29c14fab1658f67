//! FAILOVER.

use nix::sys::signal::Signal;

use super::{replica_of, start};
use crate::support::Server;
use crate::support::replication::{assert_same_data, syncs};

fn pair(replica_flags: &str) -> (Server, Server) {
    let master = start("");
    let replica = replica_of(&master, replica_flags);
    master.client().check("INCR n => 1\nWAIT 1 0 => 1");
    (master, replica)
}

#[test]
fn it_is_refused_where_it_cannot_work() {
    let (master, replica) = pair("");
    master.client().check(
        "FAILOVER ABORT => -ERR No failover in progress.
        FAILOVER TIMEOUT 0 => -ERR FAILOVER timeout must be greater than 0
        FAILOVER TIMEOUT 1 TIMEOUT 1 => -ERR syntax error
        FAILOVER TO 127.0.0.1 => -ERR syntax error
        FAILOVER TIMEOUT 9223372036854775807 FORCE => -ERR FAILOVER with force option requires both a timeout and target HOST and IP.
        FAILOVER TO 127.0.0.1 70000 => -ERR FAILOVER target HOST and PORT is not a replica.
        PSYNC id 1 FAILOVER => -ERR PSYNC FAILOVER can't be sent to a master.",
    );
    replica.client().check(
        "FAILOVER => -ERR FAILOVER is not valid when server is a replica.
        PSYNC id 1 FAILOVER => -ERR PSYNC FAILOVER replid must match my replid.
        REPLICAOF NO ONE => +OK
        FAILOVER => -ERR FAILOVER requires connected replicas.",
    );
}

#[test]
fn writes_wait_until_the_replica_has_taken_over_and_are_then_refused() {
    let (master, replica) = pair("");
    let (mut admin, mut writer) = (master.client(), master.client());
    replica.while_stopped(|| {
        admin.check(
            "INCR n => 2
            FAILOVER => +OK
            FAILOVER => -ERR FAILOVER already in progress.
            REPLICAOF NO ONE => -ERR REPLICAOF not allowed while failing over.
            CLIENT UNPAUSE => +OK",
        );
        writer.send("INCR n");
        admin.wait_for_info("blocked_clients", "1");
        assert_eq!(admin.info("master_failover_state"), "waiting-for-sync");
    });
    assert!(writer.read().to_string().starts_with("-READONLY"));
    replica.client().check("INCR n => 3");
    assert_same_data(&replica, &master);
    assert_eq!(syncs(&replica), [0, 1]);
}

#[test]
fn a_timeout_or_an_abort_lets_writes_through_again() {
    let (master, replica) = pair("");
    let mut client = master.client();
    replica.while_stopped(|| {
        client.check("INCR n => 2\nFAILOVER TIMEOUT 1 => +OK\nINCR n => 3");
        let port = replica.port;
        client.check(&format!(
            "FAILOVER TO 127.0.0.1 {port} FORCE TIMEOUT 1 => +OK"
        ));
        client.wait_for_info("master_failover_state", "failover-in-progress");
        client.check("FAILOVER ABORT => +OK\nINCR n => 4");
    });
    assert_same_data(&master, &replica);
}

#[test]
fn a_forced_one_goes_ahead_without_the_replicas_word() {
    let (master, replica) = pair("");
    let mut client = master.client();
    replica.signal(Signal::SIGSTOP);
    let port = replica.port;
    client.check(&format!(
        "INCR n => 2\nFAILOVER TO 127.0.0.1 {port} FORCE TIMEOUT 1 => +OK"
    ));
    client.wait_for_info("master_failover_state", "failover-in-progress");
    replica.signal(Signal::SIGCONT);
    assert_same_data(&replica, &master);
}

#[test]
fn a_replica_that_refuses_leaves_the_master_as_it_was() {
    let (master, replica) = pair("--user default on nopass +@all -psync");
    let mut client = master.client();
    client.check("FAILOVER => +OK");
    client.wait_for_info("master_failover_state", "no-failover");
    client.check("INCR n => 2");
    assert!(master.log().contains("the replica answers -NOPERM"));
    assert_eq!(replica.client().info("role"), "slave");
}

#[test]
fn a_password_that_the_replica_refuses_ends_it() {
    let (master, _replica) = pair("");
    let mut client = master.client();
    client.check("CONFIG SET masterauth needless => +OK\nFAILOVER => +OK");
    client.wait_for_info("master_failover_state", "no-failover");
    client.check("INCR n => 2");
}
