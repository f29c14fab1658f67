//! `ae::net` and the process's descriptors. It is one test in a program of its own, because it
//! lowers the limit on them, counts them, and catches SIGPIPE.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ae::net::{self, Address, ConnectionId, Connections, Handler, Input, Listener};
use ae::{BackendKind, EventLoop, Flags, Next};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

const LIMIT: libc::rlim_t = 700;

#[derive(Default)]
struct Echo {
    table: Connections<()>,
    failures: Vec<Instant>,
}

impl Handler for Echo {
    type Data = ();

    fn connections(&mut self) -> &mut Connections<()> {
        &mut self.table
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        self.table.write(id, input);
        input.consume(input.len());
    }
}

fn new_loop(backend: BackendKind) -> (EventLoop<Echo>, Echo) {
    let mut el = EventLoop::with_backend(backend.open().unwrap());
    el.create_time_event(Duration::from_secs(60), |_, _, _| -> Next {
        panic!("stuck")
    });
    (el, Echo::default())
}

/// Returns how many iterations it took.
fn until(el: &mut EventLoop<Echo>, echo: &mut Echo, done: impl Fn(&Echo) -> bool) -> usize {
    let mut iterations = 0;
    while !done(echo) {
        el.process_events(echo, Flags::ALL_EVENTS).unwrap();
        net::flush(el, echo);
        iterations += 1;
    }
    iterations
}

fn take_every_descriptor() -> Vec<File> {
    std::iter::from_fn(|| File::open("/dev/null").ok()).collect()
}

fn accepting_backs_off_and_resumes(backend: BackendKind) {
    let (mut el, mut echo) = new_loop(backend);
    let listener = Listener::tcp((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let Ok(Address::Tcp(address)) = listener.local_addr() else {
        unreachable!()
    };
    let accepting = listener.accept_on(&mut el, |el, echo: &mut Echo, stream| match stream {
        Ok(stream) => _ = echo.table.add(el, stream, ()).unwrap(),
        Err(error) => {
            assert_eq!(error.raw_os_error(), Some(libc::EMFILE));
            echo.failures.push(Instant::now());
        }
    });
    accepting.unwrap();
    let mut served = TcpStream::connect(address).unwrap();
    until(&mut el, &mut echo, |echo| echo.table.len() == 1);

    let _waiting = TcpStream::connect(address).unwrap();
    let hoard = take_every_descriptor();
    let start = Instant::now();
    let iterations = until(&mut el, &mut echo, |echo| echo.failures.len() == 3);
    assert!(iterations < 20, "{backend} spins");
    assert!(echo.failures[2] - start >= Duration::from_millis(200));

    served.write_all(b"ping").unwrap();
    until(&mut el, &mut echo, |echo| echo.table.bytes_written() == 4);
    served.read_exact(&mut [0; 4]).unwrap();
    drop(hoard);
    until(&mut el, &mut echo, |echo| echo.table.len() == 2);
}

fn at_most_256_sockets_linger(backend: BackendKind) {
    let (mut el, mut echo) = new_loop(backend);
    let free = take_every_descriptor().len();
    let peers = [(); 300].map(|()| {
        let (ours, peer) = UnixStream::pair().unwrap();
        let id = echo
            .table
            .add(&mut el, ours.try_into().unwrap(), ())
            .unwrap();
        echo.table.close(id);
        net::flush(&mut el, &mut echo);
        peer
    });
    assert_eq!(free - take_every_descriptor().len(), peers.len() + 256);
    echo.table.trim_lingering(&mut el, 3);
    assert_eq!(free - take_every_descriptor().len(), peers.len() + 3);
}

fn writing_to_a_closed_peer_raises_no_signal(backend: BackendKind) {
    let (mut el, mut echo) = new_loop(backend);
    let (ours, _) = UnixStream::pair().unwrap();
    let id = echo
        .table
        .add(&mut el, ours.try_into().unwrap(), ())
        .unwrap();
    echo.table.write(id, b"anyone?");
    let raised = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(libc::SIGPIPE, Arc::clone(&raised)).unwrap();
    net::flush(&mut el, &mut echo);
    assert!(echo.table.is_empty() && !raised.load(Ordering::SeqCst));
}

#[test]
fn descriptors_are_bounded_and_running_out_is_survived() {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, LIMIT, hard).unwrap();
    for backend in BackendKind::available() {
        accepting_backs_off_and_resumes(backend);
        at_most_256_sockets_linger(backend);
        writing_to_a_closed_peer_raises_no_signal(backend);
    }
}
