//! Both ends of several connections in one table, under seeded random calls. Some are plain, some
//! have TLS, and some start it midway. Unless an end is closed roughly, every byte must arrive.
#![cfg(feature = "tls")]

use std::cell::RefCell;
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;
use std::{io, mem};

use ae::backend::Simulated;
use ae::net::tls::{Authorities, ClientAuth, ClientSettings, Identity, ServerSettings};
use ae::net::{self, CloseReason, ConnectionId, Connections, Detached, Handler, Input};
use ae::net::{Listener, Stream};
use ae::sim::Simulation;
use ae::{BackendKind, EventLoop, Flags, Next};

const SEEDS: u64 = 100;
/// An even end is a client, and the next is its server.
const ENDS: usize = 10;
/// The ends below this are never closed roughly.
const GENTLE_ENDS: usize = 4;
const RANDOM_STEPS: u32 = 100;
const LIMIT: Duration = Duration::from_secs(1000);

type Loop = EventLoop<World>;

static TLS: LazyLock<(ServerSettings, ClientSettings)> = LazyLock::new(|| {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    let params = rcgen::CertificateParams::new(["localhost".into()]).unwrap();
    let pem = params.self_signed(&key).unwrap().pem();
    let identity = Identity::from_pem(&pem, key.serialize_pem()).unwrap();
    let server = ServerSettings::new(&identity, ClientAuth::Off).unwrap();
    let client = ClientSettings::new(&Authorities::from_pem(&pem).unwrap(), None).unwrap();
    (server, client)
});

/// What every end sends, from its start.
static TEXT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut text = vec![0; 2 << 20];
    fastrand::Rng::with_seed(0).fill(&mut text);
    text
});

#[derive(Default, Debug)]
struct End {
    id: Option<ConnectionId>,
    sent: usize,
    received: usize,
    /// How much goes each way before STARTTLS. Zero once that has started, or if it never will.
    plain_bytes: usize,
    has_tls: bool,
    has_shaken_hands: bool,
    is_half_closed: bool,
    was_closed_roughly: bool,
    has_heard_eof: bool,
    close_reason: Option<String>,
}

struct World {
    table: Connections<usize>,
    ends: Vec<End>,
    random: fastrand::Rng,
    /// The random calls are over, and the connections are winding down.
    is_calm: bool,
    iterations: u32,
    detached: Rc<RefCell<Vec<(Detached, usize)>>>,
}

impl World {
    fn write(&mut self, index: usize, count: usize) {
        let end = &mut self.ends[index];
        if let Some(id) = end
            .id
            .filter(|&id| self.table.is_open(id) && !end.is_half_closed)
        {
            self.table.write(id, &TEXT[end.sent..][..count]);
            end.sent += count;
        }
    }

    fn make_a_random_call(&mut self, index: usize) {
        let (table, end) = (&mut self.table, &mut self.ends[index]);
        let Some(id) = end
            .id
            .filter(|&id| !self.is_calm && table.data(id).is_some())
        else {
            return;
        };
        match self.random.u32(..100) {
            0..30 if end.plain_bytes == 0 && end.sent < 1 << 20 => {
                let most = [10, 3000, 300_000][self.random.usize(..3)];
                let count = self.random.usize(1..most);
                self.write(index, count);
            }
            30..38 => table.pause_reading(id),
            38..52 => table.resume_reading(id),
            52..56 => table.hold_output(id),
            56..66 => table.release_output(id),
            66..70 => table.set_barrier(id, self.random.bool()),
            70..74 => table.notify_when_drained(id),
            74..78 => table.redeliver(id),
            78..82 => {
                let detached = self.detached.clone();
                table.detach(id, move |it, index| detached.borrow_mut().push((it, index)));
            }
            82..84 if end.plain_bytes == 0 => {
                table.half_close(id);
                end.is_half_closed = true;
            }
            choice @ 84..87 if index >= GENTLE_ENDS => {
                let ways = [Connections::close, Connections::abort, Connections::reset];
                ways[choice as usize - 84](table, id);
                end.was_closed_roughly = true;
            }
            _ => {}
        }
    }

    fn add(&mut self, el: &mut Loop, index: usize, stream: Stream) -> io::Result<()> {
        let is_client = index.is_multiple_of(2);
        let stream = match (self.ends[index].has_tls, is_client) {
            (false, _) => stream,
            (true, true) => stream.connect_tls(&TLS.1, "localhost")?,
            (true, false) => stream.accept_tls(&TLS.0)?,
        };
        self.ends[index].id = Some(self.table.add(el, stream, index)?);
        if is_client {
            self.write(index, self.ends[index].plain_bytes);
        }
        Ok(())
    }

    fn start_tls(&mut self, index: usize, id: ConnectionId, input: &mut Input) {
        let plain_bytes = mem::take(&mut self.ends[index].plain_bytes);
        self.ends[index].has_tls = true;
        let started = if index.is_multiple_of(2) {
            self.table.connect_tls(id, &TLS.1, "localhost", Some(input))
        } else {
            self.write(index, plain_bytes);
            self.table.accept_tls(id, &TLS.0, Some(input))
        };
        if started.is_err() {
            self.table.abort(id);
        }
        self.write(index, 100);
    }

    fn calm_down(&mut self, half_close: bool) {
        self.is_calm = true;
        for end in &mut self.ends {
            let id = end.id.unwrap();
            self.table.resume_reading(id);
            self.table.release_output(id);
            if half_close {
                self.table.half_close(id);
                end.is_half_closed = true;
            }
        }
    }

    fn index_of(&self, id: ConnectionId) -> usize {
        *self.table.data(id).unwrap()
    }

    fn is_rough(&self, index: usize) -> bool {
        self.ends[index].was_closed_roughly || self.ends[index ^ 1].was_closed_roughly
    }

    fn check(&self) {
        for (index, end) in self.ends.iter().enumerate() {
            let peer = &self.ends[index ^ 1];
            let reason = end.close_reason.as_deref().expect("it had no on_close");
            let is_whole = end.received == peer.sent && reason == "closed";
            assert!(is_whole || self.is_rough(index), "{end:?} {peer:?}");
        }
    }
}

impl Handler for World {
    type Data = usize;

    fn connections(&mut self) -> &mut Connections<usize> {
        &mut self.table
    }

    fn on_handshake(&mut self, _: &mut Loop, id: ConnectionId) {
        let index = self.index_of(id);
        assert!(!mem::replace(&mut self.ends[index].has_shaken_hands, true));
        self.make_a_random_call(index);
    }

    fn on_data(&mut self, el: &mut Loop, id: ConnectionId, input: &mut Input) {
        let index = self.index_of(id);
        let end = &mut self.ends[index];
        assert!(!input.is_empty() && end.has_shaken_hands == end.has_tls);
        assert!(**input == TEXT[end.received..][..input.len()]);
        let count = if end.plain_bytes > 0 {
            input.len().min(end.plain_bytes - end.received)
        } else if self.is_calm || self.random.bool() {
            input.len()
        } else {
            self.random.usize(..=input.len())
        };
        input.consume(count);
        end.received += count;
        if end.plain_bytes > 0 && end.received == end.plain_bytes {
            self.start_tls(index, id, input);
        }
        self.make_a_random_call(index);
        if self.random.u8(..16) == 0 {
            let hooks = Flags::CALL_BEFORE_SLEEP | Flags::CALL_AFTER_SLEEP;
            el.process_events(self, Flags::ALL_EVENTS | hooks | Flags::DONT_WAIT)
                .unwrap();
        }
    }

    fn on_drain(&mut self, _: &mut Loop, id: ConnectionId) {
        assert_eq!(self.table.unsent(id), 0);
        self.make_a_random_call(self.index_of(id));
    }

    fn on_eof(&mut self, _: &mut Loop, id: ConnectionId) {
        let index = self.index_of(id);
        assert!(!mem::replace(&mut self.ends[index].has_heard_eof, true));
        self.ends[index].received += self.table.take_unconsumed(id).len();
        let (end, peer) = (&self.ends[index], &self.ends[index ^ 1]);
        assert!(
            end.received == peer.sent || self.is_rough(index),
            "{end:?} {peer:?}"
        );
        if end.plain_bytes > 0 {
            self.table.close(id);
        }
        self.make_a_random_call(index);
    }

    fn on_close(&mut self, _: &mut Loop, _: ConnectionId, index: usize, why: CloseReason) {
        assert_eq!(self.ends[index].close_reason.replace(why.to_string()), None);
    }
}

/// `join` connects the ends at an even index and the next.
fn boot(
    el: &mut Loop,
    seed: u64,
    join: fn(&mut Loop, &mut World, usize) -> io::Result<()>,
) -> io::Result<World> {
    let mut world = World {
        table: Connections::new(),
        ends: Vec::new(),
        random: fastrand::Rng::with_seed(seed),
        is_calm: false,
        iterations: 0,
        detached: Rc::default(),
    };
    // Where io_uring is refused, these seeds use plain calls like the rest.
    let _ = world.table.set_batching(world.random.bool());
    world
        .table
        .set_write_cap(world.random.bool().then_some(5000));
    if world.random.bool() {
        el.set_after_sleep(|el, world| world.table.read_ahead(el, |_, _, _| {}));
    }
    for index in (0..ENDS).step_by(2) {
        let kinds = [(false, 0), (true, 0), (false, 5), (false, 300_000)];
        let (has_tls, plain_bytes) = kinds[world.random.usize(..kinds.len())];
        world.ends.extend([(); 2].map(|()| End {
            has_tls,
            plain_bytes,
            ..End::default()
        }));
        join(el, &mut world, index)?;
    }
    el.set_before_sleep(|el, world| {
        world.iterations += 1;
        assert!(world.iterations < 100_000, "it spins: {:?}", world.ends);
        net::flush(el, world);
        for (detached, index) in world.detached.take() {
            world.ends[index].id = Some(world.table.attach(el, detached, index).unwrap());
            world.ends[index].has_heard_eof = false;
            // It needs another flush.
            el.create_time_event(Duration::ZERO, |_, _, _| Next::Stop);
        }
    });
    let mut steps = 0;
    el.create_time_event(Duration::ZERO, move |_, world, _| {
        steps += 1;
        if steps < RANDOM_STEPS {
            for _ in 0..4 {
                let index = world.random.usize(..ENDS);
                world.make_a_random_call(index);
            }
            return Next::After(Duration::from_millis(world.random.u64(..3)));
        }
        let is_last = steps == RANDOM_STEPS + 2;
        world.calm_down(is_last);
        if is_last {
            Next::Stop
        } else {
            Next::After(Duration::from_secs(4))
        }
    });
    Ok(world)
}

#[test]
fn on_the_simulated_network() {
    fn join(el: &mut Loop, world: &mut World, index: usize) -> io::Result<()> {
        let listener = Listener::tcp(([127, 0, 0, 1], 0))?;
        let stream = Stream::connect(listener.local_addr()?)?;
        listener.accept_on(el, move |el, world, it| {
            world.add(el, index + 1, it.unwrap()).unwrap()
        })?;
        world.add(el, index, stream)
    }
    for seed in 0..SEEDS {
        let mut sim = Simulation::new(seed);
        let host = sim
            .add_host("host", move |el| boot(el, seed, join))
            .unwrap();
        sim.run_for(LIMIT).unwrap();
        host.state().check();
    }
}

#[test]
fn over_socket_pairs() {
    fn join(el: &mut Loop, world: &mut World, index: usize) -> io::Result<()> {
        let (client, server) = UnixStream::pair()?;
        world.add(el, index, client.try_into()?)?;
        world.add(el, index + 1, server.try_into()?)
    }
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let clock = Simulated::over(BackendKind::default().open().unwrap());
        let mut el = EventLoop::with_backend(Box::new(clock));
        let mut world = boot(&mut el, seed, join).unwrap();
        let limit = el.create_time_event(LIMIT, |_, _, _| panic!("a connection never ended"));
        el.set_time_event_background(limit, true);
        el.run(&mut world).unwrap();
        world.check();
    }
}
