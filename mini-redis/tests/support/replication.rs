//! Masters and replicas of any make, and a link between them that can be cut at any byte.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::thread;

use super::workload::Workload;
use super::{Dataset, Server, wait_until};

/// With these a client can make a group have read more entries than its stream ever had. Redis and
/// mini-redis both cap that count when they replay it, so a replica's would be lower.
pub const FALSE_COUNTS: &[&str] = &["ENTRIESREAD", "ENTRIESADDED"];

/// Makes `replica` follow whoever is on `port`, and waits until it does.
#[track_caller]
pub fn follow(replica: &Server, port: u16) {
    let mut client = replica.client();
    client.check(&format!("REPLICAOF 127.0.0.1 {port} => +OK"));
    client.wait_for_info("master_link_status", "up");
}

/// Waits until `replica` has run all that `master` has so far.
#[track_caller]
pub fn catch_up(master: &Server, replica: &Server) {
    let (mut master, mut replica) = (master.client(), replica.client());
    let offset: u64 = master.info("master_repl_offset").parse().unwrap();
    wait_until("the replica has caught up", || {
        replica.info("master_link_status") == "up"
            && replica.info("master_replid") == master.info("master_replid")
            && replica.info("slave_repl_offset").parse::<u64>().unwrap() >= offset
    });
}

#[track_caller]
pub fn assert_same_data(master: &Server, replica: &Server) {
    catch_up(master, replica);
    Dataset::read(&mut master.client()).assert_same(&Dataset::read(&mut replica.client()));
}

/// How many full syncs it has served, and how many partial ones.
pub fn syncs(master: &Server) -> [u64; 2] {
    ["sync_full", "sync_partial_ok"].map(|field| master.client().info(field).parse().unwrap())
}

/// Runs `workload` on `master` during a full sync and then through cuts at random bytes, each of
/// which must heal without a snapshot. The last cut outlasts the backlog. `compare` is called after
/// each.
pub fn run_through_cuts(
    master: &Server,
    replica: &Server,
    seed: u64,
    mut workload: Workload,
    compare: impl Fn(),
) {
    const CUTS: u64 = 8;
    let (relay, mut client) = (Relay::to(master.port), master.client());
    let mut random = fastrand::Rng::with_seed(seed);
    client.check("CONFIG SET repl-backlog-size 64mb => +OK");
    workload.run(&mut client, 1000);
    (replica.client()).check(&format!("REPLICAOF 127.0.0.1 {} => +OK", relay.port));
    wait_until("the sync starts", || syncs(master)[0] == 1);
    workload.run(&mut client, 1000);
    compare();
    for cuts in 1..=CUTS {
        relay.cut_after(random.usize(..20_000));
        while !relay.has_cut() {
            workload.run(&mut client, 200);
        }
        workload.run(&mut client, 300);
        wait_until("the replica is back", || syncs(master) != [1, cuts - 1]);
        compare();
        assert_eq!(syncs(master), [1, cuts], "seed {seed}");
    }
    relay.hold(true);
    relay.cut_after(0);
    client.check("CONFIG SET repl-backlog-size 16kb => +OK");
    for _ in 0..20 {
        client.call_words(["SET", "filler", &"x".repeat(100_000)]);
    }
    client.check("DEL filler => 1");
    wait_until("the backlog has moved on", || {
        client.info("repl_backlog_histlen").parse::<u64>().unwrap() < 500_000
    });
    client.check("CONFIG SET repl-backlog-size 64mb => +OK");
    relay.hold(false);
    compare();
    assert_eq!(syncs(master), [2, CUTS], "seed {seed}");
}

/// Passes connections on to a port on loopback.
pub struct Relay {
    pub port: u16,
    plan: Arc<Mutex<Plan>>,
}

#[derive(Default)]
struct Plan {
    /// How many more of the far end's bytes pass before a cut.
    budget: Option<usize>,
    /// New connections wait.
    is_held: bool,
}

impl Relay {
    pub fn to(target: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, plan) = (listener.local_addr().unwrap().port(), Arc::default());
        let shared: Weak<Mutex<Plan>> = Arc::downgrade(&plan);
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Some(plan) = shared.upgrade() else { return };
                wait_until("the relay is open", || !plan.lock().unwrap().is_held);
                if let Ok(far) = TcpStream::connect(("127.0.0.1", target)) {
                    let back = (near.try_clone().unwrap(), far.try_clone().unwrap());
                    thread::spawn(move || pass(&back.0, &back.1, &Mutex::default()));
                    thread::spawn(move || pass(&far, &near, &plan));
                }
            }
        });
        Self { port, plan }
    }

    pub fn cut_after(&self, bytes: usize) {
        self.plan.lock().unwrap().budget = Some(bytes);
    }

    pub fn has_cut(&self) -> bool {
        self.plan.lock().unwrap().budget.is_none()
    }

    pub fn hold(&self, is_held: bool) {
        self.plan.lock().unwrap().is_held = is_held;
    }
}

fn pass(mut from: &TcpStream, mut to: &TcpStream, plan: &Mutex<Plan>) -> io::Result<()> {
    let mut buffer = [0; 16 << 10];
    to.set_nodelay(true)?;
    while let Ok(read @ 1..) = from.read(&mut buffer) {
        let allowed = {
            let budget = &mut plan.lock().unwrap().budget;
            let allowed = budget.map_or(read, |left| left.min(read));
            *budget = budget.and_then(|left| left.checked_sub(read));
            allowed
        };
        if to.write_all(&buffer[..allowed]).is_err() || allowed < read {
            break;
        }
    }
    let _ = from.shutdown(Shutdown::Both);
    to.shutdown(Shutdown::Both)
}
