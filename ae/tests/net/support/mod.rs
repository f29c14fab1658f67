//! A loop, a server on it and its peers, all driven from the test's own thread.

mod batching;
#[cfg(feature = "tls")]
pub mod certificates;
mod peer;
mod probe;
mod server;

use std::net::{Ipv4Addr, Ipv6Addr};
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use ae::net::{self, Address, ConnectionId, Listener, Stream};
use ae::{BackendKind, EventLoop, Flags, Interest, Next};
use socket2::SockRef;
use tempfile::TempDir;

pub use batching::start_batching;
pub use peer::Peer;
pub use probe::Probe;
pub use server::{Event, Server};

pub const HANG_GUARD: Duration = Duration::from_secs(60);
pub const ITERATION: Flags = Flags::ALL_EVENTS
    .union(Flags::CALL_BEFORE_SLEEP)
    .union(Flags::CALL_AFTER_SLEEP);

/// Far more than the kernel holds for a peer that does not read.
pub static LARGE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut bytes = vec![0; 2 << 20];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    Ipv4,
    Ipv6,
    Unix,
    #[cfg(feature = "tls")]
    Tls,
}

pub const PLAIN: [Transport; 3] = [Transport::Ipv4, Transport::Ipv6, Transport::Unix];

/// Runs `test` on every backend and every transport.
pub fn everywhere(test: impl Fn(&mut Rig)) {
    over(&PLAIN, &test);
    #[cfg(feature = "tls")]
    over(&[Transport::Tls], &test);
}

pub fn over(transports: &[Transport], test: impl Fn(&mut Rig)) {
    for backend in BackendKind::available() {
        for &transport in transports {
            println!("on {backend}, over {transport:?}");
            test(&mut Rig::new(backend, transport));
        }
    }
    // Reading ahead and batching must change nothing that a server can see.
    for &transport in transports {
        println!("reading ahead, over {transport:?}");
        let mut rig = Rig::new(BackendKind::default(), transport);
        rig.read_ahead();
        test(&mut rig);

        println!("batching, over {transport:?}");
        let mut rig = Rig::new(BackendKind::default(), transport);
        rig.read_ahead();
        if start_batching(&mut rig.server.table) {
            test(&mut rig);
        }
    }
}

pub struct Rig {
    pub el: EventLoop<Server>,
    pub server: Server,
    pub probe: Rc<Probe>,
    pub backend: BackendKind,
    pub transport: Transport,
    pub address: Address,
    pub folder: TempDir,
}

impl Rig {
    pub fn new(backend: BackendKind, transport: Transport) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (mut el, probe) = probe::watched_loop(backend);
        el.set_before_sleep(net::flush);
        let listener = listen(transport, &folder, "main");
        let address = listener.local_addr().unwrap();
        listener.accept_on(&mut el, Server::accept).unwrap();
        let server = Server::new(transport);
        Self {
            el,
            server,
            probe,
            backend,
            transport,
            address,
            folder,
        }
    }

    pub fn read_ahead(&mut self) {
        (self.el).set_after_sleep(|el, server| server.table.read_ahead(el, |_, _, _| {}));
    }

    /// Another listener of the rig's transport.
    pub fn listener(&self) -> Listener {
        listen(self.transport, &self.folder, "other")
    }

    /// A new peer, and the server's id for it, once both ends are open and quiet.
    pub fn connect(&mut self) -> (ConnectionId, Peer) {
        let mut peer = Peer::connect(&self.address, self.transport);
        let before = self.server.accepted.len();
        self.until(|server| server.accepted.len() > before && peer.shake_hands());
        self.until_asleep();
        let id = self.server.accepted[before];
        // Left alone, the kernel would grow the buffer until it took all of `LARGE`.
        SockRef::from(self.stream(id))
            .set_send_buffer_size(64 << 10)
            .unwrap();
        self.stream(id).set_nodelay(true).unwrap();
        (id, peer)
    }

    /// Starts a connection from the server's table, in the rig's transport.
    pub fn dial(&mut self, address: Address) -> std::io::Result<ConnectionId> {
        let stream = Stream::connect(address)?;
        #[cfg(feature = "tls")]
        let stream = match self.transport {
            Transport::Tls => {
                stream.connect_tls(&certificates::TRUSTED.client(None), "localhost")?
            }
            _ => stream,
        };
        self.server.table.add(&mut self.el, stream, "outbound")
    }

    pub fn stream(&self, id: ConnectionId) -> &Stream {
        self.server.table.stream(id).unwrap()
    }

    pub fn interest(&self, id: ConnectionId) -> Interest {
        self.el.interest(self.stream(id))
    }

    pub fn flush(&mut self) {
        net::flush(&mut self.el, &mut self.server);
    }

    /// One iteration that does not sleep.
    pub fn turn(&mut self) -> usize {
        (self
            .el
            .process_events(&mut self.server, ITERATION | Flags::DONT_WAIT))
        .unwrap()
    }

    /// One iteration that may sleep for a moment. Returns how many callbacks it ran.
    fn nap(&mut self) -> usize {
        let tick = (self.el).create_time_event(Duration::from_millis(1), |_, _, _| Next::Stop);
        let called = self.el.process_events(&mut self.server, ITERATION).unwrap();
        called - usize::from(!self.el.delete_time_event(tick))
    }

    #[track_caller]
    pub fn until(&mut self, mut done: impl FnMut(&mut Server) -> bool) {
        let start = Instant::now();
        while !done(&mut self.server) {
            assert!(
                start.elapsed() < HANG_GUARD,
                "stuck after {:?}",
                self.server.events
            );
            self.nap();
        }
    }

    /// Runs until several iterations in a row find nothing to do, so it fails if the loop spins.
    #[track_caller]
    pub fn until_asleep(&mut self) {
        let (start, mut quiet) = (Instant::now(), 0);
        while quiet < 3 {
            assert!(start.elapsed() < HANG_GUARD, "the loop spins");
            quiet = if self.nap() == 0 { quiet + 1 } else { 0 };
        }
    }

    /// Waits for the connection's `on_close`, and returns the reason's text.
    #[track_caller]
    pub fn until_closed(&mut self, id: ConnectionId) -> String {
        self.until(|server| server.reason(id).is_some());
        self.server.reason(id).unwrap().to_owned()
    }

    #[track_caller]
    pub fn send(&mut self, peer: &mut Peer, mut bytes: &[u8]) {
        self.until(|_| peer.write(&mut bytes));
    }

    /// Checks that `bytes`, and no more so far, come next from the server.
    #[track_caller]
    pub fn expect(&mut self, peer: &mut Peer, bytes: &[u8]) {
        self.until(|_| peer.read() >= bytes.len() || peer.end.is_some());
        assert_eq!(peer.received.len(), bytes.len(), "ended by {:?}", peer.end);
        assert!(std::mem::take(&mut peer.received) == bytes);
    }

    /// Checks that the stream ends cleanly here: over TLS, with a close_notify.
    #[track_caller]
    pub fn expect_eof(&mut self, peer: &mut Peer) {
        self.until(|_| peer.read() > 0 || peer.end.is_some());
        assert_eq!((peer.received.len(), peer.end), (0, Some(Ok(()))));
    }
}

fn listen(transport: Transport, folder: &TempDir, name: &str) -> Listener {
    match transport {
        Transport::Unix => Listener::unix(folder.path().join(name)),
        Transport::Ipv6 => Listener::tcp((Ipv6Addr::LOCALHOST, 0)),
        _ => Listener::tcp((Ipv4Addr::LOCALHOST, 0)),
    }
    .unwrap()
}
