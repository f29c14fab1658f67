//! The proxy on a simulated network, between scripted clients and a scripted upstream.

mod chaos;
mod draining;
mod faults;
mod limits;
mod messages;
mod metrics;
mod peers;
mod wire;

use std::time::Duration;

use ae::net::Listener;
use ae::sim::{Host, Simulation};
use fastrand::Rng;

use crate::proxy::{Proxy, Settings};
use peers::{Call, Callers, Origin, Reply, Script};
use wire::Message;

const SEEDS: u64 = 1000;
const MILLISECOND: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);
/// Longer than any of the proxy's timeouts.
const HOUR: Duration = Duration::from_secs(3600);

/// Three hosts: `callers`, `proxy` and `origin`.
struct World {
    sim: Simulation,
    rng: Rng,
    callers: Host<Callers>,
    proxy: Host<Proxy>,
    origin: Host<Origin>,
    script: Script,
}

fn for_each_seed(scenario: impl Fn(&mut World)) {
    for_each_seed_with(Settings::default(), scenario);
}

fn for_each_seed_with(settings: Settings, scenario: impl Fn(&mut World)) {
    for seed in 0..SEEDS {
        let mut world = World::new(seed, settings.clone());
        scenario(&mut world);
        world.assert_nothing_leaks();
    }
}

fn get(path: &str) -> Vec<u8> {
    format!("GET {path} HTTP/1.1\r\nHost: example\r\n\r\n").into_bytes()
}

impl World {
    fn new(seed: u64, mut settings: Settings) -> Self {
        settings.upstream_host = "origin".into();
        let mut sim = Simulation::new(seed);
        let script = Script::default();
        script.set("/hello", Reply::new(wire::ok(b"hello")));
        script.set("/silent", Reply::new(""));
        let shared = script.clone();
        let origin = sim.add_host("origin", move |el| Origin::boot(el, shared.clone()));
        let proxy = sim.add_host("proxy", move |el| {
            Proxy::start(el, Listener::tcp(([0, 0, 0, 0], 80))?, settings.clone())
        });
        let callers = sim.add_host("callers", Callers::boot);
        Self {
            sim,
            rng: Rng::with_seed(seed),
            callers: callers.unwrap(),
            proxy: proxy.unwrap(),
            origin: origin.unwrap(),
            script,
        }
    }

    /// Between 1 and `most` random bytes.
    fn body(&mut self, most: usize) -> Vec<u8> {
        let mut body = vec![0; self.rng.usize(1..=most)];
        self.rng.fill(&mut body);
        body
    }

    /// Connects to the proxy, and sends `bytes`.
    fn call(&mut self, bytes: impl AsRef<[u8]>) -> Call {
        Call::open(
            &self.callers,
            (self.sim.address("proxy"), 80),
            bytes.as_ref(),
        )
    }

    fn run_until(&mut self, done: impl FnMut() -> bool) {
        self.sim.run_until(HOUR, done).unwrap();
    }

    fn run_for(&mut self, duration: Duration) {
        self.sim.run_for(duration).unwrap();
    }

    fn run_for_up_to(&mut self, most: Duration) {
        let duration = most.mul_f64(self.rng.f64());
        self.run_for(duration);
    }

    /// Waits for the next whole response.
    fn answer(&mut self, call: &Call) -> Message {
        let mut answer = None;
        self.run_until(|| {
            answer = call.take_response(false);
            answer.is_some() || call.end().is_some()
        });
        answer.unwrap_or_else(|| panic!("no whole answer, and then {:?}", call.end()))
    }

    /// Waits for the connection to end, and returns how long that took.
    fn wait_for_end(&mut self, call: &Call) -> Duration {
        let start = self.sim.elapsed();
        self.run_until(|| call.end().is_some());
        self.sim.elapsed() - start
    }

    fn assert_serves(&mut self) {
        let call = self.call(get("/hello"));
        assert_eq!(self.answer(&call).body, b"hello");
    }

    fn drain(&mut self) {
        self.proxy.call(|el, proxy| proxy.drain(el)).unwrap();
    }

    fn assert_exits_within(&mut self, host: &str, limit: Duration) {
        self.run_for(limit);
        assert!(!self.sim.is_running(host));
    }

    /// With no help from its peers, the proxy must come down to its listener.
    fn assert_nothing_leaks(&mut self) {
        self.run_for(HOUR);
        assert!(self.proxy.state().clients.is_empty());
        assert!(self.origin.state().connections.is_empty());
        if self.sim.is_running("proxy") {
            assert!(self.proxy.state().upstreams.is_empty());
            // A socket or a timer that was left behind would keep it running.
            self.drain();
            self.assert_exits_within("proxy", MILLISECOND);
        }
    }
}
