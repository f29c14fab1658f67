//! The real bus, rules and nodes.conf on ae's simulated network.
//!
//! `SEEDS=10000` makes the test of faults a long run, and `FIRST_SEED` says where it starts.

mod faults;
mod scenarios;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use ae::EventLoop;
use ae::net::Listener;
use ae::sim::{self, Simulation};

use super::bus::{self, Bus, Host};
use super::rules::{Data, ME, Millis, Order, Rules, Settings, View};
use super::wire::{Address, Id, Message, Publication, SLOTS};
use super::{local, nodes_file};

const BUS_PORT: u16 = 16_379;

/// The rules' clock when a simulation begins.
const DAWN: Millis = 1_800_000_000_000;

/// What outlives a node's crashes.
#[derive(Default)]
struct Machine {
    nodes_file: String,
    /// Its data's offset, which is 0 if it has none.
    offset: u64,
    boots: u64,
}

/// Sees all nodes at once.
#[derive(Default)]
struct Referee {
    /// Each voter, with the epoch.
    votes: BTreeSet<(Id, u64)>,
    /// By the master that was replaced, and the epoch.
    winners: BTreeMap<(Id, u64), Id>,
    /// The machines that have voted since somebody last looked.
    recent_voters: Vec<usize>,
    violation: Option<String>,
    /// A bug that is planted, to show that it would be caught.
    forgets_votes: bool,
    now: Duration,
}

struct Server {
    bus: Bus<Self>,
    index: usize,
    machine: Rc<RefCell<Machine>>,
    referee: Rc<RefCell<Referee>>,
    master: Option<Id>,
}

impl Host for Server {
    fn bus(&mut self) -> &mut Bus<Self> {
        &mut self.bus
    }

    fn data(&self) -> Data {
        let offset = self.machine.borrow().offset;
        Data {
            offset,
            age: (offset > 0).then_some(0),
            is_paused: self.bus.rules.wants_pause(),
        }
    }

    fn save(&mut self) -> bool {
        let mut text = nodes_file::write(&self.bus.rules.view, false);
        if self.referee.borrow().forgets_votes {
            text = text.replace("lastVoteEpoch", "forgotten");
        }
        self.machine.borrow_mut().nodes_file = text;
        true
    }

    fn obey(&mut self) {
        let rules = &mut self.bus.rules;
        (rules.has_left_shard, rules.lost_slots) = Default::default();
        let (view, mut referee) = (&rules.view, self.referee.borrow_mut());
        let (me, master) = (view.me(), view.me().master.map(|key| view.nodes[key].id));
        if let (Some(replaced), None) = (std::mem::replace(&mut self.master, master), master)
            && let Some(rival) = referee.winners.insert((replaced, me.config_epoch), me.id)
            && rival != me.id
        {
            referee.violation = Some(format!("the epoch {} has two winners", me.config_epoch));
        }
    }

    fn deliver(&mut self, _: Publication<'_>) {}

    fn note_bad_frame(&mut self, _: &str, fault: &str) {
        self.referee.borrow_mut().violation = Some(format!("a frame is refused: {fault}"));
    }
}

fn before_sleep(el: &mut EventLoop<Server>, server: &mut Server) {
    bus::settle(el, server);
    let rules = &server.bus.rules;
    for order in &rules.orders {
        if let Order::SendVote(_, frame) = order {
            let epoch = Message::decode(frame).unwrap().header.current_epoch;
            let mut referee = server.referee.borrow_mut();
            referee.recent_voters.push(server.index);
            if !referee.votes.insert((rules.view.me().id, epoch)) {
                referee.violation = Some(format!("a node has voted twice in the epoch {epoch}"));
            }
        }
    }
    bus::flush(el, server);
}

struct Cluster {
    sim: Simulation,
    hosts: Vec<sim::Host<Server>>,
    machines: Vec<Rc<RefCell<Machine>>>,
    referee: Rc<RefCell<Referee>>,
    random: fastrand::Rng,
    timeout: Duration,
}

fn name(index: usize) -> String {
    format!("n{index}")
}

impl Cluster {
    /// Nodes that know nobody.
    fn apart(seed: u64, count: usize, timeout: Duration) -> Self {
        let mut cluster = Self {
            sim: Simulation::new(seed),
            hosts: Vec::new(),
            machines: Vec::new(),
            referee: Rc::default(),
            random: fastrand::Rng::with_seed(seed),
            timeout,
        };
        (0..count).for_each(|_| cluster.add_node());
        cluster
    }

    /// The first `masters` share the slots, and the others are their replicas in turn.
    fn planned(seed: u64, count: usize, masters: usize, timeout: Duration) -> Self {
        let mut cluster = Self::apart(seed, count, timeout);
        let address = |index| {
            (
                SocketAddr::new(cluster.sim.address(&name(index)), 6379),
                BUS_PORT,
            )
        };
        let addresses = Vec::from_iter((0..count).map(address));
        for (index, text) in
            local::plan_nodes_files(&addresses, masters, false, &mut cluster.random)
                .into_iter()
                .enumerate()
        {
            cluster.machines[index].borrow_mut().nodes_file = text;
            cluster.restart(index);
        }
        cluster
    }

    fn add_node(&mut self) {
        let (index, seed) = (self.hosts.len(), self.random.u64(..));
        let machine = Rc::new(RefCell::new(Machine {
            offset: 100,
            ..Machine::default()
        }));
        self.machines.push(machine.clone());
        let referee = self.referee.clone();
        let settings = Settings {
            timeout: self.timeout.as_millis() as Millis,
            address: Address {
                port: 6379,
                bus_port: BUS_PORT,
                ..Address::default()
            },
            needs_full_coverage: true,
            allows_migration: true,
            migration_barrier: 1,
            ..Settings::default()
        };
        let host = self.sim.add_host(&name(index), move |el| {
            let mut disk = machine.borrow_mut();
            disk.boots += 1;
            let mut random = fastrand::Rng::with_seed(seed ^ disk.boots);
            let view = nodes_file::parse(&disk.nodes_file, false).map_err(io::Error::other)?;
            let view = view.unwrap_or_else(|| View::alone(&mut random));
            let now = DAWN + referee.borrow().now.as_millis() as Millis;
            let mut rules = Rules::new(view, settings.clone(), now, random);
            if disk.offset == 0 && !rules.view.me().is_replica() {
                rules.note_empty_start();
            }
            Listener::tcp(([0, 0, 0, 0], BUS_PORT))?.accept_on(el, |el, server, stream| {
                let _ = stream.and_then(|stream| bus::accept(el, server, stream));
            })?;
            el.set_before_sleep(before_sleep);
            Ok(Server {
                bus: Bus::start(el, rules),
                index,
                machine: machine.clone(),
                referee: referee.clone(),
                master: None,
            })
        });
        self.hosts.push(host.unwrap());
    }

    fn restart(&mut self, index: usize) {
        self.referee.borrow_mut().now = self.sim.elapsed();
        self.sim.restart(&name(index)).unwrap();
    }

    /// As an operator's command would.
    fn order(&self, index: usize, order: impl FnOnce(&mut Rules)) {
        self.hosts[index].call(|_, server| {
            order(&mut server.bus.rules);
            server.bus.is_stirred = true;
        });
    }

    fn look<R>(&self, index: usize, look: impl FnOnce(&Rules) -> R) -> R {
        look(&self.hosts[index].state().bus.rules)
    }

    fn id(&self, index: usize) -> Id {
        self.look(index, |rules| rules.view.me().id)
    }

    fn is_owner(&self, index: usize) -> bool {
        self.look(index, |rules| rules.view.owners.count(ME) > 0)
    }

    fn running(&self) -> impl Iterator<Item = usize> {
        (0..self.hosts.len()).filter(|&index| self.hosts[index].is_running())
    }

    /// Whether the running nodes are all up, and name the same running owner for every slot.
    fn agrees(&self) -> bool {
        let owners = |rules: &Rules| {
            Vec::from_iter(
                rules
                    .view
                    .owners
                    .runs()
                    .map(|(run, key)| (run, rules.view.nodes[key].id)),
            )
        };
        if !self.running().all(|index| self.look(index, Rules::is_up)) {
            return false;
        }
        let mut views = self.running().map(|index| self.look(index, owners));
        let (first, alive) = (
            views.next().unwrap(),
            BTreeSet::from_iter(self.running().map(|index| self.id(index))),
        );
        let served = first.iter().filter(|(_, owner)| alive.contains(owner));
        served.map(|(run, _)| run.len()).sum::<usize>() == SLOTS && views.all(|view| view == first)
    }

    /// How long it took until it was so, if that was within `limit`.
    fn time_until(&mut self, limit: Duration, is_so: impl Fn(&Self) -> bool) -> Option<Duration> {
        let started = self.sim.elapsed();
        while !is_so(self) {
            if self.sim.elapsed() - started > limit {
                return None;
            }
            self.sim.run_for(Duration::from_millis(100)).unwrap();
        }
        Some(self.sim.elapsed() - started)
    }

    #[track_caller]
    fn wait_until(&mut self, is_so: impl Fn(&Self) -> bool) -> Duration {
        self.time_until(self.timeout * 30, is_so)
            .unwrap_or_else(|| panic!("{}", self.views()))
    }

    fn views(&self) -> String {
        let view = |index| self.look(index, |rules| nodes_file::write(&rules.view, false));
        Vec::from_iter(self.running().take(12).map(view)).join("\n")
    }
}
