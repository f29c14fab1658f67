//! Running the hosts, and all that a test can do to them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::time::Duration;
use std::{fmt, thread};

use slab::Slab;

use super::host::{Host, Process, Program};
use super::world::{Event, HostIndex, Machine, SharedWorld, World, pair};
use crate::EventLoop;

/// One host may write to a real fd that another watches. They are polled this long after a turn.
const REAL_POLL_DELAY: Duration = Duration::from_millis(1);

/// Short of where a loop's timers overflow.
const END_OF_TIME: Duration = Duration::from_hours(500 * 365 * 24);

/// Hosts on a simulated network, and their clock. The [module](super) has an example.
///
/// If it is dropped by a panic, it prints its seed. Its errors name the seed too.
///
/// A call that takes the name of a host panics if there is no such host.
pub struct Simulation {
    seed: u64,
    world: SharedWorld,
    processes: Vec<Rc<RefCell<dyn Process>>>,
    hosts: BTreeMap<String, HostIndex>,
}

/// Setting up.
impl Simulation {
    /// A network with no hosts, whose every chance is decided by `seed`.
    #[must_use]
    pub fn new(seed: u64) -> Self {
        let world = SharedWorld::new(seed);
        let localhost = vec![Ipv4Addr::LOCALHOST.into()];
        world.lock().names.insert("localhost".into(), localhost);
        Self {
            seed,
            world,
            processes: Vec::new(),
            hosts: BTreeMap::new(),
        }
    }

    /// Adds a host, and calls `boot` on it, now and at each [restart](Self::restart).
    ///
    /// `boot` does what a `main` does before [`run`](EventLoop::run): it is given a new loop to set
    /// up, and returns the state. What it captures outlives crashes, so that can stand for a disk.
    /// The host exits when `run` would return, and its sockets then close.
    ///
    /// # Errors
    /// `boot`'s, or [`AlreadyExists`](ErrorKind::AlreadyExists) if a host has that name. One whose
    /// `boot` has failed keeps its name, and can be restarted.
    pub fn add_host<S: 'static>(
        &mut self,
        name: &str,
        boot: impl FnMut(&mut EventLoop<S>) -> io::Result<S> + 'static,
    ) -> io::Result<Host<S>> {
        let (key, host) = (name.to_ascii_lowercase(), self.processes.len());
        if self.hosts.contains_key(&key) {
            return Err(self.error(ErrorKind::AlreadyExists, format_args!("{name} is a host")));
        }
        self.hosts.insert(key, host);
        self.set_addresses(name, &[World::ip_of(host)]);
        self.world.lock().machines.push(Machine {
            name: name.to_owned(),
            ip: World::ip_of(host),
            life: 0,
            is_refusing: false,
            last_port: 0,
            outbound: BTreeSet::new(),
            sockets: Slab::new(),
            listeners: BTreeMap::new(),
            stirred: BTreeSet::new(),
            next_turn: None,
        });
        let program = Rc::new(RefCell::new(Program::new(Box::new(boot))));
        self.processes.push(program.clone());
        self.restart(name)?;
        Ok(Host(program))
    }

    /// A host's address. Other hosts reach a listener that is on this one, or on `0.0.0.0`.
    pub fn address(&self, host: &str) -> IpAddr {
        World::ip_of(self.index(host))
    }

    /// Sets what a look-up of `name` finds. At first, each host's name gives its own address.
    pub fn set_addresses(&mut self, name: &str, addresses: &[IpAddr]) {
        let mut world = self.world.lock();
        world
            .names
            .insert(name.to_ascii_lowercase(), addresses.to_vec());
    }

    /// Sets how long a packet takes one way, which is drawn anew for each: 0.1 to 10 ms at first.
    /// A [`Pool`](crate::Pool)'s job and a name look-up take as long.
    ///
    /// # Panics
    /// If the range is empty, or ends above a day.
    pub fn set_latency(&mut self, latency: RangeInclusive<Duration>) {
        let is_sane = !latency.is_empty() && *latency.end() <= Duration::from_hours(24);
        assert!(is_sane, "{latency:?} is empty, or ends above a day");
        self.world.lock().latency = latency;
    }

    /// Starts a new [trace](Self::trace).
    pub fn start_trace(&mut self) {
        self.world.lock().trace = Some(String::new());
    }

    /// A line for each packet that has arrived, and each fault, boot and exit, since
    /// [`start_trace`](Self::start_trace). It is for reading and comparing; its wording may change.
    pub fn trace(&self) -> String {
        self.world.lock().trace.clone().unwrap_or_default()
    }
}

/// Running.
impl Simulation {
    /// Runs the hosts for `duration` of virtual time.
    ///
    /// # Errors
    /// The error that a host's [`run`](EventLoop::run) would have returned. That host has exited.
    pub fn run_for(&mut self, duration: Duration) -> io::Result<()> {
        self.run(duration, || false).map(drop)
    }

    /// Like [`run_for`](Self::run_for), and stops early if `go_on` returns `false`. It is asked at
    /// once and after every iteration of every host, so it can check what must always hold.
    ///
    /// # Errors
    /// Those of `run_for`.
    pub fn run_while(
        &mut self,
        duration: Duration,
        mut go_on: impl FnMut() -> bool,
    ) -> io::Result<()> {
        self.run(duration, || !go_on()).map(drop)
    }

    /// Runs the hosts until `done` returns `true`, which it must. It is asked as in
    /// [`run_while`](Self::run_while).
    ///
    /// # Errors
    /// [`TimedOut`](ErrorKind::TimedOut) once `limit` of virtual time has passed; otherwise as
    /// [`run_for`](Self::run_for).
    pub fn run_until(&mut self, limit: Duration, done: impl FnMut() -> bool) -> io::Result<()> {
        if self.run(limit, done)? {
            return Ok(());
        }
        Err(self.error(ErrorKind::TimedOut, format_args!("not done in {limit:?}")))
    }

    /// The virtual time since the simulation was made.
    pub fn elapsed(&self) -> Duration {
        self.world.lock().now
    }

    /// Whether a host has booted, and has neither crashed nor exited since.
    pub fn is_running(&self, host: &str) -> bool {
        self.processes[self.index(host)].borrow().is_running()
    }

    /// Returns whether it ended by being `done`.
    fn run(&mut self, limit: Duration, mut done: impl FnMut() -> bool) -> io::Result<bool> {
        let end = self.elapsed().saturating_add(limit).min(END_OF_TIME);
        let mut real_poll_due = Some(self.elapsed());
        while !done() {
            let host = loop {
                let next_stop = real_poll_due.map_or(end, |due| due.min(end));
                if let Some(host) = self.advance_to_next_turn(next_stop) {
                    break host;
                }
                self.world.lock().now = next_stop;
                if real_poll_due.take().is_none() {
                    return Ok(false);
                }
                self.poll_real_fds();
            };
            real_poll_due.get_or_insert(self.elapsed() + REAL_POLL_DELAY);
            let exit = self.processes[host].borrow_mut().turn();
            if let Some(outcome) = exit {
                self.end_process(host, "exits", outcome)?;
            }
        }
        Ok(true)
    }

    fn poll_real_fds(&self) {
        let hosts = self.world.lock().with_real_fds.clone();
        for host in hosts {
            self.processes[host].borrow().wake_if_ready();
        }
    }

    /// Moves packets until a host's turn comes, unless that is after `end`.
    fn advance_to_next_turn(&self, end: Duration) -> Option<HostIndex> {
        let mut world = self.world.lock();
        loop {
            match world.take_event(end)? {
                Event::Arrival(to) => world.deliver(to),
                Event::ConnectTimeout(client) => world.time_out_connecting(client),
                Event::Turn(host) => {
                    world.cancel_turn(host);
                    return Some(host);
                }
            }
        }
    }
}

/// Faults.
impl Simulation {
    /// Stops all packets between two hosts, both ways, until they are [healed](Self::heal).
    ///
    /// Neither is told. What they send waits, and a connect fails after 127 s, as on Linux.
    pub fn partition(&mut self, a: &str, b: &str) {
        let hosts = pair(self.index(a), self.index(b));
        let mut world = self.world.lock();
        world.note(format_args!("{a} and {b} are partitioned"));
        world.partitions.entry(hosts).or_default();
    }

    /// Ends a [partition](Self::partition), if there is one. What it held up arrives, in order.
    pub fn heal(&mut self, a: &str, b: &str) {
        let hosts = pair(self.index(a), self.index(b));
        let mut world = self.world.lock();
        world.note(format_args!("{a} and {b} are healed"));
        world.heal(hosts);
    }

    /// Resets every connection between two hosts, at both ends. What is in flight is lost.
    pub fn reset(&mut self, a: &str, b: &str) {
        let hosts = pair(self.index(a), self.index(b));
        let mut world = self.world.lock();
        world.note(format_args!("{a} and {b} are reset"));
        world.reset_between(hosts);
    }

    /// Sets whether a host refuses new connections, as if nothing were listening.
    pub fn set_refusing(&mut self, host: &str, refusing: bool) {
        let verb = if refusing { "refuses" } else { "accepts" };
        let (index, mut world) = (self.index(host), self.world.lock());
        world.note(format_args!("{host} {verb} connections"));
        world.machines[index].is_refusing = refusing;
    }

    /// Kills a host's process between two iterations. Its kernel closes its sockets, so its peers
    /// see an end of file or a reset.
    ///
    /// To a host that it is [partitioned](Self::partition) from, this is a loss of power. What it had
    /// yet to deliver is lost, and that peer hears nothing until it sends, which brings a reset.
    pub fn crash(&mut self, host: &str) {
        if self.is_running(host) {
            self.world.lock().lose_power(self.index(host));
            let _ = self.end_process(self.index(host), "crashes", Ok(()));
        }
    }

    /// [Crashes](Self::crash) a host if it is running, drops its loop and state, and boots it again.
    ///
    /// # Errors
    /// Its `boot`'s. The host is then not running.
    pub fn restart(&mut self, host: &str) -> io::Result<()> {
        self.crash(host);
        self.world.lock().note(format_args!("{host} boots"));
        let index = self.index(host);
        let booted = self.processes[index]
            .borrow_mut()
            .start(self.world.clone(), index);
        booted.or_else(|error| self.end_process(index, "fails to boot", Err(error)))
    }

    /// Returns `outcome`, with the host and the seed added to an error.
    fn end_process(&self, host: HostIndex, how: &str, outcome: io::Result<()>) -> io::Result<()> {
        let name = {
            let mut world = self.world.lock();
            let name = world.machines[host].name.clone();
            world.note(format_args!("{name} {how}"));
            world.end_process(host);
            name
        };
        outcome.map_err(|error| self.error(error.kind(), format_args!("{name} {how}: {error}")))
    }

    fn index(&self, host: &str) -> HostIndex {
        match self.hosts.get(&host.to_ascii_lowercase()) {
            Some(&index) => index,
            None => panic!("no simulated host is named {host:?}"),
        }
    }

    fn error(&self, kind: ErrorKind, cause: fmt::Arguments<'_>) -> io::Error {
        let (seed, elapsed) = (self.seed, self.elapsed());
        io::Error::new(kind, format!("{cause} (seed {seed}, at {elapsed:?})"))
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        if thread::panicking() {
            let (seed, elapsed) = (self.seed, self.elapsed());
            eprintln!("the simulation failed with seed {seed}, at {elapsed:?}");
        }
    }
}

impl fmt::Debug for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation")
            .field("seed", &self.seed)
            .field("elapsed", &self.elapsed())
            .finish_non_exhaustive()
    }
}
