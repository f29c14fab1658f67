//! Random partitions, crashes and delays, after which all must agree again.

use std::env;
use std::time::Duration;

use super::super::rules::{ME, Transfer, Urgency};
use super::super::wire::{SLOTS, Slot};
use super::{Cluster, name};

const FAULTS: usize = 12;

fn variable(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn no_node_votes_twice_no_epoch_has_two_winners_and_all_agree_after_healing() {
    let (first, count) = (variable("FIRST_SEED", 0), variable("SEEDS", 30));
    let (mut elections, mut most_nodes) = (0, 0);
    for seed in first..first + count {
        let cluster =
            run(seed, false).unwrap_or_else(|violation| panic!("seed {seed}: {violation}"));
        elections += cluster.referee.borrow().winners.len();
        most_nodes = most_nodes.max(cluster.hosts.len());
    }
    println!("{count} seeds, up to {most_nodes} nodes, {elections} elections won");
    assert!(count < 10 || elections > 0);
}

#[test]
fn a_vote_that_is_not_saved_is_caught() {
    let violation = (0..50).find_map(|seed| run(seed, true).err());
    assert!(violation.unwrap().contains("voted twice"));
}

fn run(seed: u64, forgets_votes: bool) -> Result<Cluster, String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let count = match seed % 500 {
        499 => 100,
        rest if rest % 100 == 99 => random.usize(13..100),
        _ => random.usize(3..=12),
    };
    let masters = random.usize(count.div_ceil(4)..=(count / 2).max(3));
    let timeout = Duration::from_millis(random.u64(1000..3000).max(count as u64 * 100));
    let mut cluster = Cluster::planned(seed, count, masters, timeout);
    cluster.referee.borrow_mut().forgets_votes = forgets_votes;
    for _ in 0..FAULTS {
        cluster.strike();
        let length = timeout.mul_f64(3.0 * random.f64());
        cluster.endure(length)?;
    }
    cluster.heal();
    cluster
        .sim
        .set_latency(Duration::ZERO..=Duration::from_millis(10));
    cluster.restart_the_crashed();
    // What was held up arrives, and elections that were under way end.
    cluster.endure(timeout * 5)?;
    if cluster.time_until(timeout * 30, Cluster::agrees).is_none() {
        return Err(format!("they do not agree:\n{}", cluster.views()));
    }
    cluster.endure(Duration::ZERO)?;
    Ok(cluster)
}

impl Cluster {
    /// Runs for a while. A node that has just voted often crashes, and is back at once.
    fn endure(&mut self, length: Duration) -> Result<(), String> {
        let (end, referee) = (self.sim.elapsed() + length, self.referee.clone());
        loop {
            let left = end.saturating_sub(self.sim.elapsed());
            self.sim
                .run_while(left, || referee.borrow().recent_voters.is_empty())
                .unwrap();
            let voters = std::mem::take(&mut referee.borrow_mut().recent_voters);
            if let Some(violation) = referee.borrow_mut().violation.take() {
                return Err(violation);
            } else if voters.is_empty() {
                return Ok(());
            }
            for voter in voters {
                if self.random.u8(..4) == 0 {
                    self.restart(voter);
                }
            }
        }
    }

    fn strike(&mut self) {
        let count = self.hosts.len();
        let [one, other] = [(); 2].map(|()| self.random.usize(..count));
        let owners = Vec::from_iter(self.running().filter(|&index| self.is_owner(index)));
        let [owner, other_owner] =
            [(); 2].map(|()| self.random.choice(&owners).map_or(one, |&it| it));
        match self.random.u8(..13) {
            0 => self.sim.crash(&name(one)),
            1 => self.sim.crash(&name(owner)),
            2 => [owner, other_owner]
                .iter()
                .for_each(|&it| self.sim.crash(&name(it))),
            3 => self.restart_the_crashed(),
            4 => self.split(&Vec::from_iter((0..count).map(|index| index == owner))),
            5 => {
                let sides = Vec::from_iter((0..count).map(|_| self.random.bool()));
                self.split(&sides);
            }
            6 => self.sim.partition(&name(owner), &name(one)),
            7 => self.heal(),
            8 => self.sim.reset(&name(one), &name(other)),
            9 => self
                .sim
                .set_latency(Duration::ZERO..=self.timeout / self.random.u32(2..20)),
            10 => self.fail_over(one),
            11 => self.move_a_slot(owner, other_owner),
            _ => {
                self.machines[owner].borrow_mut().offset = 0;
                self.restart(owner);
                self.machines[owner].borrow_mut().offset = self.random.u64(1..100);
            }
        }
    }

    pub fn split(&mut self, sides: &[bool]) {
        for (one, other) in pairs(sides.len()).filter(|&(one, other)| sides[one] != sides[other]) {
            self.sim.partition(&name(one), &name(other));
        }
    }

    pub fn heal(&mut self) {
        pairs(self.hosts.len()).for_each(|(one, other)| self.sim.heal(&name(one), &name(other)));
    }

    fn restart_the_crashed(&mut self) {
        for index in 0..self.hosts.len() {
            if !self.hosts[index].is_running() {
                self.restart(index);
            }
        }
    }

    fn fail_over(&mut self, index: usize) {
        let urgency = if self.random.bool() {
            Urgency::Orderly
        } else {
            Urgency::Force
        };
        if self.look(index, |rules| rules.view.me().is_replica()) {
            self.order(index, |rules| rules.start_manual_failover(urgency));
        }
    }

    /// As redis-cli does, which first checks that all nodes agree.
    fn move_a_slot(&mut self, from: usize, to: usize) {
        if from == to || self.running().count() < self.hosts.len() || !self.agrees() {
            return;
        }
        let start = self.random.usize(..SLOTS) as Slot;
        let Some(slot) = self.look(from, |rules| {
            rules
                .view
                .owners
                .slots_of(ME)
                .iter()
                .find(|&it| it >= start)
        }) else {
            return;
        };
        let (source, target) = (self.id(from), self.id(to));
        self.order(to, |rules| {
            rules.set_transfer(
                slot,
                rules.view.nodes.find(source).map(Transfer::ImportingFrom),
            );
            rules.finish_transfer(slot, ME);
        });
        self.order(from, |rules| {
            rules.finish_transfer(slot, rules.view.nodes.find(target).unwrap())
        });
    }
}

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(|one| (0..one).map(move |other| (one, other)))
}
