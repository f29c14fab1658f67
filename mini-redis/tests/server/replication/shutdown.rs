//! A master waits for its replicas before it stops.

use nix::sys::signal::Signal;

use super::{replica_of, start};
use crate::support::{Client, wait_until};

fn wait_until_pending(client: &mut Client) {
    client.wait_for_info("paused_reason", "shutdown_in_progress");
    assert_ne!(client.info("shutdown_in_milliseconds"), "0");
}

#[test]
fn a_stalled_replica_gets_every_acknowledged_write() {
    for is_by_command in [true, false] {
        let mut master = start("--shutdown-timeout 600");
        let replica = replica_of(&master, "");
        let [mut writer, mut asker, mut reader] = [(); 3].map(|()| master.client());
        replica.while_stopped(|| {
            // It is more than the sockets hold.
            for _ in 0..200 {
                writer.call_words(["RPUSH", "list", &"x".repeat(100_000)]);
            }
            match is_by_command {
                true => asker.send("SHUTDOWN"),
                false => master.signal(Signal::SIGTERM),
            }
            wait_until_pending(&mut reader);
            reader.check("CLIENT UNPAUSE => +OK");
            writer.send("RPUSH list late");
            reader.wait_for_info(
                "blocked_clients",
                &(1 + usize::from(is_by_command)).to_string(),
            );
            reader.check("LLEN list => 200");
        });
        assert!(master.wait_for_exit().success());
        assert_eq!([writer.read_to_end(), asker.read_to_end()], [[], []]);
        replica.client().check("LLEN list => 200");
    }
}

#[test]
fn abort_lets_writes_go_on_and_now_does_not_wait() {
    let mut master = start("--shutdown-timeout 600");
    let replica = replica_of(&master, "");
    let [mut writer, mut asker, mut other] = [(); 3].map(|()| master.client());
    replica.while_stopped(|| {
        writer.check("INCR n => 1");
        asker.send("SHUTDOWN");
        wait_until_pending(&mut other);
        writer.send("INCR n");
        other.check("SHUTDOWN ABORT => +OK\nSHUTDOWN ABORT => -ERR No shutdown in progress.");
        asker.check("=> -ERR Errors trying to SHUTDOWN. Check logs.\nPING => +PONG");
        writer.check("=> 2");
        other.send("SHUTDOWN NOW");
        assert!(master.wait_for_exit().success());
    });
}

#[test]
fn the_wait_ends_at_the_timeout_or_at_a_second_signal() {
    for (timeout, is_repeated) in [(1, false), (600, true)] {
        let mut master = start(&format!("--shutdown-timeout {timeout}"));
        let replica = replica_of(&master, "");
        replica.while_stopped(|| {
            master.client().check("INCR n => 1");
            master.signal(Signal::SIGINT);
            if is_repeated {
                wait_until("it waits", || master.log().contains("Waiting for replicas"));
                master.signal(Signal::SIGINT);
            }
            assert!(master.wait_for_exit().success());
        });
        assert!(master.log().contains("1 of the replicas may lack"));
    }
}

#[test]
fn save_holds_however_the_wait_ends() {
    for is_by_signal in [true, false] {
        let mut master = start("--shutdown-timeout 600");
        let replica = replica_of(&master, "");
        let [mut first, mut second, mut other] = [(); 3].map(|()| master.client());
        replica.while_stopped(|| {
            first.check("INCR n => 1\nSHUTDOWN SAVE");
            wait_until_pending(&mut other);
            second.send("SHUTDOWN");
            other.wait_for_info("blocked_clients", "2");
            match is_by_signal {
                true => master.signal(Signal::SIGTERM),
                false => other.send("CLIENT KILL TYPE replica"),
            }
            assert!(master.wait_for_exit().success());
        });
        assert!(master.folder().join("dump.rdb").exists());
        assert!(master.log().contains("1 of the replicas may lack"));
    }
}
