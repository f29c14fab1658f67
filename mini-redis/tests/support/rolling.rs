//! The steps of "Upgrading and restarting" in docs/mini-redis/replication.md, under writes.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU16, AtomicU64};
use std::thread;

use super::replication::{assert_same_data, follow, syncs};
use super::{Client, Disk, MINI_REDIS, Server, wait_until};

const FLAGS: &str = "--repl-diskless-sync-delay 0 --repl-backlog-size 64mb";

/// Replaces a master and two replicas that run `old` by this build. Returns how many full syncs
/// that took.
pub fn replace_all(old: &str, hand_over: fn(&Server, &Server)) -> u64 {
    let disks = [(); 3].map(|()| Disk::empty());
    let [master, first, second] = disks.each_ref().map(|disk| disk.launch(&[old], FLAGS));
    follow(&first, master.port);
    follow(&second, master.port);
    let writer = Arc::new(Writer::default());
    writer.port.store(master.port, SeqCst);
    let writing = thread::spawn({
        let writer = Arc::clone(&writer);
        move || writer.run()
    });
    let restart = |mut server: Server, disk: &Disk, master: &Server| {
        writer.wait_for_more();
        server.client().send("SHUTDOWN SAVE");
        assert!(server.wait_for_exit().success());
        writer.wait_for_more();
        let flags = format!("{FLAGS} --replicaof 127.0.0.1 {}", master.port);
        let server = disk.launch(&[MINI_REDIS], &flags);
        server.client().wait_for_info("master_link_status", "up");
        server
    };

    let first = restart(first, &disks[1], &master);
    let second = restart(second, &disks[2], &master);
    hand_over(&master, &first);
    writer.port.store(first.port, SeqCst);
    follow(&second, first.port);
    master.client().wait_for_info("master_link_status", "up");
    let from_old_master = syncs(&master)[0] - 2;
    let last = restart(master, &disks[0], &first);

    writer.wait_for_more();
    writer.port.store(0, SeqCst);
    writing.join().unwrap();
    let list = first.client().call("LRANGE list 0 -1");
    let numbers = list
        .items()
        .iter()
        .map(|it| it.text().parse::<u64>().unwrap());
    assert!(numbers.eq(0..writer.acknowledged.load(SeqCst)));
    assert_same_data(&first, &second);
    assert_same_data(&first, &last);
    from_old_master + syncs(&first)[0]
}

pub fn by_failover(old: &Server, new: &Server) {
    let mut client = old.client();
    let request = format!("FAILOVER TO 127.0.0.1 {}", new.port);
    // It refuses until it has heard that the replica has loaded its snapshot.
    wait_until("it begins", || !client.call(&request).is_error());
    client.wait_for_info("master_failover_state", "no-failover");
    assert_eq!(client.info("role"), "slave");
}

/// For a master that lacks FAILOVER.
pub fn by_pausing(old: &Server, new: &Server) {
    let mut client = old.client();
    client.check("CLIENT PAUSE 30000 WRITE => +OK");
    super::replication::catch_up(old, new);
    new.client().check("REPLICAOF NO ONE => +OK");
    client.check(&format!("REPLICAOF 127.0.0.1 {} => +OK", new.port));
    client.check("CLIENT UNPAUSE => +OK");
}

/// Pushes 0, 1, 2 and so on.
#[derive(Default)]
struct Writer {
    /// The master's, or 0 to stop.
    port: AtomicU16,
    acknowledged: AtomicU64,
}

impl Writer {
    fn run(&self) {
        while let port @ 1.. = self.port.load(SeqCst) {
            let mut client = Client::connect(port);
            while self.port.load(SeqCst) == port {
                let reply = client.call(&format!("RPUSH list {}", self.acknowledged.load(SeqCst)));
                if reply.is_error() {
                    assert!(reply.to_string().starts_with("-READONLY"), "{reply}");
                } else {
                    self.acknowledged.fetch_add(1, SeqCst);
                }
            }
        }
    }

    fn wait_for_more(&self) {
        let goal = self.acknowledged.load(SeqCst) + 100;
        wait_until("more is written", || self.acknowledged.load(SeqCst) >= goal);
    }
}
