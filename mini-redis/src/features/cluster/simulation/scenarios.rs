//! One thing at a time, with the outcome that it must have.

use std::collections::BTreeSet;
use std::env;
use std::time::Duration;

use super::super::rules::{ME, Transfer, Urgency};
use super::super::wire::{Address, Flags, SLOTS, Slot, parse_host};
use super::{BUS_PORT, Cluster, name};

const TIMEOUT: Duration = Duration::from_secs(2);

/// Three masters, whose replicas are the nodes 3, 4 and 5, then 6, 7 and 8.
fn settled(seed: u64, count: usize) -> Cluster {
    let mut cluster = Cluster::planned(seed, count, 3, TIMEOUT);
    cluster.wait_until(Cluster::agrees);
    cluster.sim.run_for(TIMEOUT).unwrap();
    cluster
}

impl Cluster {
    fn follows(&self, replica: usize, master: usize) -> bool {
        self.hosts[replica].state().master == Some(self.id(master))
    }

    fn meet(&self, index: usize, other: usize) {
        let host = parse_host(self.sim.address(&name(other)).to_string().as_bytes()).unwrap();
        self.order(index, |rules| {
            assert!(rules.meet(Address {
                host,
                port: 6379,
                second_port: 0,
                bus_port: BUS_PORT
            }))
        });
    }

    fn all_know(&self, count: usize) -> bool {
        let knows = |index| {
            self.look(index, |rules| {
                rules.view.nodes.len() == count
                    && rules
                        .view
                        .nodes
                        .select(|it| it.pong_received == 0)
                        .is_empty()
            })
        };
        self.running().all(knows)
    }
}

#[test]
fn a_failover_takes_little_more_than_the_timeout_and_the_master_returns_as_a_replica() {
    for seed in 0..5 {
        let mut cluster = settled(seed, 6);
        cluster.sim.crash(&name(0));
        assert!(cluster.wait_until(Cluster::agrees) < TIMEOUT + Duration::from_millis(400));
        cluster.restart(0);
        let host = cluster.hosts[0].clone();
        let serves_stale_slots = || host.state().bus.rules.is_up() && host.state().master.is_none();
        assert!(
            cluster
                .sim
                .run_until(TIMEOUT * 2, serves_stale_slots)
                .is_err()
        );
        assert!(cluster.follows(0, 3));
    }
}

#[test]
fn the_replica_with_the_most_data_wins_and_one_with_none_never_stands() {
    for (seed, offsets, winner) in [
        (0, [7, 8], Some(6)),
        (1, [8, 7], Some(3)),
        (2, [0, 1], Some(6)),
        (3, [0, 0], None),
    ] {
        let mut cluster = settled(seed, 9);
        for (index, offset) in [3, 6].into_iter().zip(offsets) {
            cluster.machines[index].borrow_mut().offset = offset;
        }
        cluster.sim.crash(&name(0));
        cluster.sim.run_for(TIMEOUT * 10).unwrap();
        assert_eq!(
            [3, 6].into_iter().find(|&index| cluster.is_owner(index)),
            winner
        );
    }
}

#[test]
fn a_master_that_returns_empty_lets_its_replica_take_over_even_in_a_cluster_of_one_shard() {
    for (count, masters) in [(6, 3), (2, 1)] {
        let mut cluster = Cluster::planned(1, count, masters, TIMEOUT);
        cluster.wait_until(Cluster::agrees);
        cluster.machines[0].borrow_mut().offset = 0;
        cluster.restart(0);
        assert!(cluster.wait_until(|it| it.follows(0, masters)) < TIMEOUT);
    }
}

#[test]
fn a_replica_that_hears_late_of_a_failure_that_is_over_gets_no_votes() {
    let mut cluster = settled(1, 6);
    let master = cluster.id(0);
    cluster.order(3, |rules| rules.hear_failure(ME, master));
    cluster.sim.run_for(TIMEOUT * 10).unwrap();
    assert!(cluster.look(3, |rules| rules.view.current_epoch) > 3);
    assert!(cluster.referee.borrow().votes.is_empty() && cluster.follows(3, 0));
}

#[test]
fn a_master_that_returns_under_a_new_id_is_replaced() {
    let mut cluster = settled(1, 6);
    cluster.machines[0].borrow_mut().nodes_file.clear();
    cluster.restart(0);
    assert!(cluster.wait_until(|it| it.is_owner(3)) < TIMEOUT * 2);
}

#[test]
fn the_last_epoch_can_be_sent_and_saved() {
    let mut cluster = settled(1, 6);
    cluster.order(0, |rules| rules.set_epoch(i64::MAX as u64));
    cluster.sim.run_for(TIMEOUT).unwrap();
    cluster.order(1, |rules| assert!(rules.bump_epoch()));
    cluster.sim.run_for(TIMEOUT).unwrap();
    cluster.restart(1);
    cluster.wait_until(Cluster::agrees);
    assert_eq!(cluster.referee.borrow().violation, None);
}

#[test]
fn a_master_does_not_hand_over_while_a_slot_is_moving() {
    let mut cluster = settled(1, 6);
    let target = cluster.id(1);
    cluster.order(0, |rules| {
        rules.set_transfer(0, rules.view.nodes.find(target).map(Transfer::MigratingTo))
    });
    cluster.order(3, |rules| rules.start_manual_failover(Urgency::Orderly));
    cluster.sim.run_for(TIMEOUT * 5).unwrap();
    assert!(cluster.follows(3, 0));
}

#[test]
fn a_minority_goes_down_and_elects_nobody() {
    let mut cluster = settled(1, 6);
    cluster.split(&[true, false, false, true, true, false]);
    cluster.sim.run_for(TIMEOUT * 10).unwrap();
    assert!(!cluster.look(0, |rules| rules.is_up()));
    assert!(cluster.referee.borrow().winners.is_empty());
    cluster.heal();
    cluster.wait_until(Cluster::agrees);
}

#[test]
fn one_spare_replica_moves_to_an_orphan() {
    let mut cluster = settled(1, 9);
    [3, 6]
        .iter()
        .for_each(|&index| cluster.sim.crash(&name(index)));
    cluster.sim.run_for(TIMEOUT * 20).unwrap();
    assert_eq!(
        cluster
            .running()
            .filter(|&index| cluster.follows(index, 0))
            .count(),
        1
    );
}

#[test]
fn a_node_that_one_has_forgotten_is_forgotten_by_all_and_stays_out() {
    let mut cluster = settled(1, 6);
    let gone = cluster.id(5);
    cluster.order(0, |rules| rules.forget(gone));
    cluster.sim.run_for(Duration::from_secs(150)).unwrap();
    assert!((0..5).all(|index| cluster.look(index, |rules| rules.view.nodes.find(gone).is_none())));
}

#[test]
fn masters_that_meet_with_one_epoch_end_with_one_each() {
    let mut cluster = Cluster::apart(1, 8, TIMEOUT);
    for index in 0..8 {
        // Each claims the next one's first slot too.
        let slots = (index * SLOTS / 8..=(index + 1) * SLOTS / 8).take_while(|&slot| slot < SLOTS);
        cluster.order(index, |rules| {
            slots.for_each(|slot| rules.assign(slot as Slot, Some(ME)))
        });
        cluster.meet(index, (index + 1) % 8);
    }
    cluster.wait_until(|it| it.all_know(8) && it.agrees());
    cluster.sim.run_for(TIMEOUT * 3).unwrap();
    let epochs = (0..8).map(|index| cluster.look(index, |rules| rules.view.me().config_epoch));
    assert_eq!(BTreeSet::from_iter(epochs).len(), 8);
}

/// `NODES="100 1000"` gives other sizes. It prints the table of docs/mini-redis/cluster.md.
#[test]
fn convergence_and_traffic_by_size() {
    for count in env::var("NODES")
        .unwrap_or("6 20".into())
        .split(' ')
        .map(|it| it.parse().unwrap())
    {
        let timeout = Duration::from_secs(15);
        let mut cluster = Cluster::planned(1, count, count / 2, timeout);
        // Messages then arrive together, which makes a large cluster much quicker to simulate.
        let latency = Duration::from_millis(1);
        cluster.sim.set_latency(latency..=latency);
        let start = cluster.wait_until(|it| it.all_know(count) && it.agrees());
        cluster.sim.run_for(timeout).unwrap();

        let traffic = |cluster: &Cluster| {
            let states = cluster.hosts.iter().map(|host| host.state());
            states.fold((0, 0), |(messages, bytes), it| {
                (
                    messages + it.bus.rules.sent.iter().sum::<u64>(),
                    bytes + it.bus.bytes_sent(),
                )
            })
        };
        let before = traffic(&cluster);
        cluster.sim.run_for(timeout).unwrap();
        let (after, node_seconds) = (traffic(&cluster), (count as u32 * timeout).as_secs_f64());
        let (messages, bytes) = (
            (after.0 - before.0) as f64 / node_seconds,
            (after.1 - before.1) as f64 / node_seconds,
        );

        cluster.referee.borrow_mut().now = cluster.sim.elapsed();
        cluster.add_node();
        cluster.meet(count, 0);
        let join = cluster.wait_until(|it| it.all_know(count + 1));

        cluster.sim.crash(&name(1));
        let failover = cluster.wait_until(|it| it.is_owner(count / 2 + 1) && it.agrees());
        assert!(failover < timeout + Duration::from_secs(2));
        let doubted = |index| {
            cluster.look(index, |rules| {
                rules.view.nodes.select(|it| it.is(Flags::FAILED)).len()
            })
        };
        assert!(cluster.running().all(|index| doubted(index) <= 1));
        println!(
            "| {count} | {start:.1?} | {join:.1?} | {failover:.1?} | {messages:.1} | {:.0} |",
            bytes / 1000.0
        );
    }
}
