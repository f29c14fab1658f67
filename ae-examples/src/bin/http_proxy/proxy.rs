//! The loop's state, from its start to its drain.

use std::io;
use std::time::Duration;

use ae::net::tls::ServerSettings;
use ae::net::{Connections, Connector, Listener, Listening, Protocol};
use ae::{EventLoop, Next};

use crate::client::{self, Client, Clients, Stage};
use crate::pool::Pool;
use crate::upstream::{Upstream, Upstreams};

/// With more than this waiting to be sent to one side, the proxy stops reading from the other.
pub const HIGH_WATER: usize = 64 << 10;

/// How long a drain waits for a client to hang up after its last answer.
const DRAIN_LINGER: Duration = Duration::from_secs(1);

pub type Loop = EventLoop<Proxy>;

/// `--help` describes these.
#[derive(Clone)]
pub struct Settings {
    pub upstream_host: String,
    pub upstream_port: u16,
    pub tls: Option<ServerSettings>,
    pub max_clients: usize,
    pub head_timeout: Duration,
    pub idle_timeout: Duration,
    pub connect_timeout: Duration,
    pub stall_timeout: Duration,
    pub drain_timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            upstream_host: "localhost".into(),
            upstream_port: 80,
            tls: None,
            max_clients: 1024,
            head_timeout: Duration::from_secs(10),
            idle_timeout: Duration::from_secs(60),
            connect_timeout: Duration::from_secs(5),
            stall_timeout: Duration::from_secs(60),
            drain_timeout: Duration::from_secs(30),
        }
    }
}

#[derive(Default)]
pub struct Totals {
    pub requests: u64,
    pub connects: u64,
    pub retries: u64,
    pub failures: u64,
}

pub struct Proxy {
    pub settings: Settings,
    pub clients: Connections<Client>,
    pub upstreams: Connections<Upstream>,
    pub pool: Pool,
    pub connector: Connector<Self>,
    pub totals: Totals,
    pub is_draining: bool,
    listening: Listening,
}

impl Proxy {
    pub fn start(el: &mut Loop, listener: Listener, settings: Settings) -> io::Result<Self> {
        let listening = listener.accept_on(el, |el, proxy, stream| {
            if let Err(error) = stream.and_then(|stream| client::admit(el, proxy, stream)) {
                eprintln!("cannot accept a client: {error}");
            }
            proxy.limit_clients(el);
        })?;
        el.set_before_sleep(|el, proxy| {
            Clients.flush(el, proxy);
            Upstreams.flush(el, proxy);
        });
        Ok(Self {
            settings,
            clients: Connections::new(),
            upstreams: Connections::new(),
            pool: Pool::default(),
            connector: Connector::new(),
            totals: Totals::default(),
            is_draining: false,
            listening,
        })
    }

    /// Accepts only while there is room. Meanwhile, new clients wait in the kernel's backlog.
    pub fn limit_clients(&self, el: &mut Loop) {
        let outcome = if self.clients.len() < self.settings.max_clients {
            self.listening.resume(el)
        } else {
            self.listening.pause(el)
        };
        if let Err(error) = outcome {
            el.stop_with_error(error);
        }
    }

    /// Lets go of all but the exchanges under way, so that `run` returns after the last of them.
    pub fn drain(&mut self, el: &mut Loop) {
        if self.is_draining {
            return;
        }
        self.is_draining = true;
        self.listening.close(el);
        while let Some(upstream) = self.pool.take(el) {
            self.upstreams.abort(upstream);
        }

        // A closed socket lingers until its peer closes too, and that keeps the loop alive. So idle
        // clients are aborted, which does not linger, and the wait for the others is cut down.
        let clients = self.clients.iter();
        let idle = clients.filter(|(_, client)| matches!(client.stage, Stage::Idle));
        for id in Vec::from_iter(idle.map(|(id, _)| id)) {
            self.clients.abort(id);
        }
        self.clients.trim_lingering(el, 0);
        self.clients.set_linger_timeout(DRAIN_LINGER);

        let limit = el.create_time_event(self.settings.drain_timeout, |el, proxy, _| {
            proxy.give_up_draining(el);
            Next::Stop
        });
        el.set_time_event_background(limit, true);
    }

    fn give_up_draining(&mut self, el: &mut Loop) {
        let unfinished = self.clients.ids();
        for &id in &unfinished {
            self.clients.reset(id);
        }
        // A loop that is stopping runs no more hooks, and only a flush sends the resets.
        Clients.flush(el, self);
        match unfinished.len() {
            0 => el.stop(),
            count => el.stop_with_error(io::Error::new(
                io::ErrorKind::TimedOut,
                format!("the drain timed out; clients cut off: {count}"),
            )),
        }
    }

    /// The proxy's figures, in Prometheus's text format.
    pub fn report(&self) -> String {
        let figures = [
            ("clients", "gauge", self.clients.len() as u64),
            ("upstreams", "gauge", self.upstreams.len() as u64),
            ("requests_total", "counter", self.totals.requests),
            ("connects_total", "counter", self.totals.connects),
            ("retries_total", "counter", self.totals.retries),
            ("failures_total", "counter", self.totals.failures),
            ("received_bytes_total", "counter", self.clients.bytes_read()),
            ("sent_bytes_total", "counter", self.clients.bytes_written()),
        ];
        let lines = figures.map(|(name, kind, value)| {
            format!("# TYPE http_proxy_{name} {kind}\nhttp_proxy_{name} {value}\n")
        });
        lines.concat()
    }
}
