//! Scripts on masters and on replicas.

use super::{replica_of, start};
use crate::support::replication::assert_same_data;
use crate::support::wait_until;

#[test]
fn a_script_arrives_as_its_effects() {
    let master = start("");
    let replica = replica_of(&master, "");
    master.client().check(
        r#"EVAL "redis.call('select', 2) redis.call('set', 'k', redis.call('time')[2]) return redis.call('sadd', 's', 1, 2)" 0 => 2
        WAIT 1 0 => 1"#,
    );
    assert_same_data(&master, &replica);
}

#[test]
fn a_script_is_refused_what_its_client_would_be() {
    start("--min-replicas-to-write 1 --replicaof 127.0.0.1 0").client().check(
        r##"EVAL "return redis.call('get', 'k')" 0 => nil
        EVAL "return redis.call('set', 'k', 1)" 0 => -READONLY You can't write against a read only replica. script...
        EVAL "#!lua\nreturn 1" 0 => -READONLY...
        CONFIG SET replica-serve-stale-data no => +OK
        EVAL "return 1" 0 => -MASTERDOWN...
        EVAL "#!lua flags=no-writes\nreturn 1" 0 => -MASTERDOWN...
        EVAL "#!lua flags=no-writes,allow-stale\nreturn 1" 0 => 1
        EVAL "#!lua flags=no-writes,allow-stale\nreturn redis.call('get', 'k')" 0 => -ERR Can not execute the command on a stale replica...
        REPLICAOF NO ONE => +OK
        EVAL "return redis.call('set', 'k', 1)" 0 => -NOREPLICAS..."##,
    );
}

#[test]
fn the_master_waits_for_a_busy_script_on_its_replica() {
    let master = start("");
    let replica = replica_of(&master, "--busy-reply-threshold 1");
    let (mut runner, mut other) = (replica.client(), replica.client());
    runner.send(r#"EVAL "while not redis.call('get', 'k') do end return 'saw it'" 0"#);
    wait_until("the script is busy", || other.call("PING").is_error());
    master.client().check("SET k v => +OK\nWAIT 1 200 => 0");
    other.check("PING => -BUSY...\nSCRIPT KILL => +OK");
    assert!(runner.read().is_error());
    assert_same_data(&master, &replica);
}
