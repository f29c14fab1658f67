//! What all hosts share: the clock, the chance, and the agenda of things to come.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use fastrand::Rng;
use slab::Slab;

use super::tcp::{Connection, EndId};
use crate::Interest;

const DEFAULT_LATENCY: RangeInclusive<Duration> =
    Duration::from_micros(100)..=Duration::from_millis(10);

/// How long a host takes to get the processor. It is never zero, or a loop that does not sleep
/// would stop the clock.
const WAKING: RangeInclusive<Duration> = Duration::from_micros(1)..=Duration::from_micros(100);

/// The simulation has one thread. The lock is there because a stream must be `Send` and `Sync`.
#[derive(Clone)]
pub(super) struct SharedWorld(Arc<Mutex<World>>);

impl SharedWorld {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(World {
            origin: Instant::now(),
            now: Duration::ZERO,
            chance: Rng::with_seed(seed),
            latency: DEFAULT_LATENCY,
            agenda: BTreeMap::new(),
            scheduled: 0,
            machines: Vec::new(),
            names: BTreeMap::new(),
            connections: Slab::new(),
            partitions: BTreeMap::new(),
            with_real_fds: BTreeSet::new(),
            trace: None,
        })))
    }

    /// No code of the user's runs under the lock.
    pub fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A host's place in `World::machines`.
pub(super) type HostIndex = usize;

/// When an event is due, and a serial number that keeps events of the same moment in order.
type Appointment = (Duration, u64);

pub(super) struct World {
    pub origin: Instant,
    pub now: Duration,
    pub chance: Rng,
    pub latency: RangeInclusive<Duration>,
    agenda: BTreeMap<Appointment, Event>,
    scheduled: u64,
    pub machines: Vec<Machine>,
    /// What a look-up finds, by the name in lower case.
    pub names: BTreeMap<String, Vec<IpAddr>>,
    pub connections: Slab<Connection>,
    /// The [pairs](pair) of hosts that are cut off, each with the ends whose packets it holds up.
    pub partitions: BTreeMap<[HostIndex; 2], BTreeSet<EndId>>,
    /// The hosts that watch an fd that is not simulated.
    pub with_real_fds: BTreeSet<HostIndex>,
    pub trace: Option<String>,
}

pub(super) enum Event {
    /// A host runs one iteration.
    Turn(HostIndex),
    /// Packets are due at this end.
    Arrival(EndId),
    ConnectTimeout(EndId),
}

/// A host as its kernel sees it.
pub(super) struct Machine {
    pub name: String,
    pub ip: IpAddr,
    /// Counts the ends of its process, so that sockets from before one are known to be dead.
    pub life: u32,
    pub is_refusing: bool,
    pub last_port: u16,
    /// The local port and the remote address of each connection that it has made.
    pub outbound: BTreeSet<(u16, SocketAddr)>,
    pub sockets: Slab<OpenSocket>,
    pub listeners: BTreeMap<SocketAddr, usize>,
    /// The sockets that may be ready, so that a poll need not look at the rest.
    pub stirred: BTreeSet<usize>,
    pub next_turn: Option<Appointment>,
}

pub(super) struct OpenSocket {
    pub role: Role,
    pub watched: Interest,
}

pub(super) enum Role {
    /// With the connections that wait to be accepted.
    Listener(SocketAddr, VecDeque<EndId>),
    Stream(EndId),
}

/// The same key for either order.
pub(super) fn pair(a: HostIndex, b: HostIndex) -> [HostIndex; 2] {
    [a.min(b), a.max(b)]
}

impl World {
    pub fn schedule(&mut self, at: Duration, event: Event) -> Appointment {
        self.scheduled += 1;
        self.agenda.insert((at, self.scheduled), event);
        (at, self.scheduled)
    }

    /// Moves the clock to the next event, unless that is after `limit`.
    pub fn take_event(&mut self, limit: Duration) -> Option<Event> {
        let first = self.agenda.first_entry()?;
        let (at, _) = *first.key();
        (at <= limit).then(|| {
            self.now = at;
            first.remove()
        })
    }

    /// Gives a host a turn soon after `after` has passed, unless it has an earlier one.
    pub fn wake(&mut self, host: HostIndex, after: Duration) {
        let at = self.now + after + self.draw(WAKING);
        if self.machines[host]
            .next_turn
            .is_none_or(|(due, _)| at < due)
        {
            self.cancel_turn(host);
            self.machines[host].next_turn = Some(self.schedule(at, Event::Turn(host)));
        }
    }

    pub fn cancel_turn(&mut self, host: HostIndex) {
        if let Some(turn) = self.machines[host].next_turn.take() {
            self.agenda.remove(&turn);
        }
    }

    /// Notes that a socket has changed, and wakes its host if that is what it waits for.
    pub fn stir(&mut self, host: HostIndex, socket: usize) {
        if !self.readiness(host, socket).is_empty() {
            self.machines[host].stirred.insert(socket);
            self.wake(host, Duration::ZERO);
        }
    }

    /// The directions that a socket is both watched and ready for.
    pub fn readiness(&self, host: HostIndex, socket: usize) -> Interest {
        let Some(socket) = self.machines[host].sockets.get(socket) else {
            return Interest::empty();
        };
        let ready = match &socket.role {
            Role::Listener(_, waiting) => Interest::from_directions(!waiting.is_empty(), false),
            Role::Stream(end) => self[*end].readiness(),
        };
        ready & socket.watched
    }

    pub fn draw_latency(&mut self) -> Duration {
        self.draw(self.latency.clone())
    }

    fn draw(&mut self, range: RangeInclusive<Duration>) -> Duration {
        let nanos = range.start().as_nanos()..=range.end().as_nanos();
        Duration::from_nanos_u128(self.chance.u128(nanos))
    }

    /// Adds a line to the trace, if one is kept.
    pub fn note(&mut self, what: fmt::Arguments<'_>) {
        if let Some(trace) = &mut self.trace {
            let _ = writeln!(trace, "{:.6} {what}", self.now.as_secs_f64());
        }
    }
}
