//! Failover by three of Redis's sentinels, with the config from the docs.

use super::{Process, documented};
use crate::support::replication::{assert_same_data, follow, syncs};
use crate::support::{Disk, MINI_REDIS, Server, wait_until};

const CLIENT: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/interop/replication/follow_sentinel.py"
);

/// A server that CONFIG REWRITE works on.
fn server(disk: &Disk, flags: &[&str]) -> Server {
    disk.write("redis.conf", "");
    Server::launch(
        &[MINI_REDIS, disk.path("redis.conf").to_str().unwrap()],
        flags,
    )
}

fn sentinel(disk: &Disk, master: &Server) -> Server {
    let config = documented("# sentinel.conf").replace(" 6379 ", &format!(" {} ", master.port));
    // Shorter waits than a real network would bear.
    let config = config.replace(" 5000", " 2000").replace(" 60000", " 4000");
    disk.write("sentinel.conf", config);
    let file = disk.path("sentinel.conf");
    let sentinel = Server::spawn(&["redis-sentinel", file.to_str().unwrap()], &[]);
    wait_until("the sentinel has started", || {
        sentinel.log().contains("+monitor")
    });
    sentinel
        .client()
        .check("SENTINEL DEBUG info-period 1000 publish-period 500 => +OK");
    sentinel
}

#[test]
#[ignore = "needs Redis and redis-py"]
fn sentinels_promote_a_replica_and_demote_the_old_master_and_a_client_follows() {
    let disks = [(); 6].map(|()| Disk::empty());
    let old = server(&disks[0], &[]);
    let (heir, other) = (
        server(&disks[1], &[]),
        server(&disks[2], &["--replica-priority", "0"]),
    );
    follow(&heir, old.port);
    follow(&other, old.port);
    let sentinels = Vec::from_iter(disks[3..].iter().map(|disk| sentinel(disk, &old)));
    for sentinel in &sentinels {
        sentinel.client().wait_for_info(
            "master0",
            &format!(
                "name=main,status=ok,address=127.0.0.1:{},slaves=2,sentinels=3",
                old.port
            ),
        );
    }
    let ports = Vec::from_iter(sentinels.iter().map(|sentinel| sentinel.port.to_string()));
    let client = Process::start("python3", &[CLIENT, &ports.join(",")]);
    wait_until("the client has written", || {
        old.client().call("EXISTS confirmed").integer() == 1
    });

    let old_port = old.port.to_string();
    drop(old);
    assert_eq!(client.finish().trim(), format!("{old_port} {}", heir.port));
    // The sentinels close a server's clients as they give it a new master.
    wait_until("the other replica follows", || syncs(&heir) != [0, 0]);
    assert_same_data(&heir, &other);
    assert_eq!(syncs(&heir)[0], 0, "the other replica needed a snapshot");

    let mut returned = server(&disks[0], &["--port", &old_port]);
    returned.port = old_port.parse().unwrap();
    let rewritten = format!("replicaof 127.0.0.1 {}", heir.port);
    wait_until("the old master is demoted", || {
        String::from_utf8(disks[0].read("redis.conf"))
            .unwrap()
            .contains(&rewritten)
    });
    assert_same_data(&heir, &returned);
}
