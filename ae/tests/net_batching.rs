//! Batched I/O and the process. It is one test in a program of its own, because it forks, catches
//! SIGPIPE, and takes many descriptors.
#![cfg(all(target_os = "linux", feature = "io-uring"))]

#[path = "net/support/batching.rs"]
mod batching;

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ae::net::{self, ConnectionId, Connections, Handler, Input};
use ae::{EventLoop, Flags};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork};

struct Echo(Connections<()>);

impl Handler for Echo {
    type Data = ();

    fn connections(&mut self) -> &mut Connections<()> {
        &mut self.0
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        self.0.write(id, input);
        input.consume(input.len());
    }
}

struct Rig {
    el: EventLoop<Echo>,
    echo: Echo,
    clients: Vec<(ConnectionId, UnixStream)>,
}

impl Rig {
    fn new(clients: usize) -> Option<Self> {
        let (mut el, mut echo) = (EventLoop::new().unwrap(), Echo(Connections::new()));
        el.set_after_sleep(|el, echo: &mut Echo| echo.0.read_ahead(el, |_, _, _| {}));
        let connect = |_| {
            let (ours, peer) = UnixStream::pair().unwrap();
            let hang_guard = Duration::from_secs(60);
            peer.set_read_timeout(Some(hang_guard)).unwrap();
            let id = echo.0.add(&mut el, ours.try_into().unwrap(), ());
            (id.unwrap(), peer)
        };
        let clients = (0..clients).map(connect).collect();
        batching::start_batching(&mut echo.0).then_some(Self { el, echo, clients })
    }

    fn broadcast(&mut self, bytes: &[u8]) {
        for (id, _) in &self.clients {
            self.echo.0.write(*id, bytes);
        }
        net::flush(&mut self.el, &mut self.echo);
    }
}

fn more_connections_than_one_call_takes_are_all_served(mut rig: Rig) {
    for (index, (_, peer)) in rig.clients.iter_mut().enumerate() {
        peer.write_all(&index.to_le_bytes()).unwrap();
    }
    let flags = Flags::FILE_EVENTS | Flags::CALL_AFTER_SLEEP | Flags::DONT_WAIT;
    while rig.el.process_events(&mut rig.echo, flags).unwrap() > 0 {}
    net::flush(&mut rig.el, &mut rig.echo);
    for (index, (_, peer)) in rig.clients.iter_mut().enumerate() {
        let mut echoed = [0; size_of::<usize>()];
        peer.read_exact(&mut echoed).unwrap();
        assert_eq!(usize::from_le_bytes(echoed), index);
    }
    assert!(rig.echo.0.is_batching());
}

#[allow(unsafe_code)]
fn a_forked_child_leaves_the_ring_to_its_parent(mut rig: Rig) {
    // SAFETY: the only other thread is the harness's, which is waiting and holds no lock.
    let ForkResult::Parent { child } = unsafe { fork() }.unwrap() else {
        rig.broadcast(b"child ");
        // SAFETY: it ends the process, and runs nothing.
        unsafe { libc::_exit(rig.echo.0.is_batching().into()) }
    };
    assert_eq!(waitpid(child, None), Ok(WaitStatus::Exited(child, 0)));
    rig.broadcast(b"parent");
    for (_, peer) in &mut rig.clients {
        let mut heard = [0; 100];
        let count = peer.read(&mut heard).unwrap();
        assert_eq!(&heard[..count], b"child parent");
    }
    assert!(rig.echo.0.is_batching());
}

fn writing_to_closed_peers_raises_no_signal(mut rig: Rig) {
    let raised = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(libc::SIGPIPE, Arc::clone(&raised)).unwrap();
    for (id, _) in rig.clients.drain(..) {
        rig.echo.0.write(id, b"anyone?");
    }
    net::flush(&mut rig.el, &mut rig.echo);
    assert!(rig.echo.0.is_empty() && !raised.load(Ordering::SeqCst));
}

#[test]
fn batches_survive_crowds_forks_and_closed_peers() {
    for test in [
        more_connections_than_one_call_takes_are_all_served,
        a_forked_child_leaves_the_ring_to_its_parent,
        writing_to_closed_peers_raises_no_signal,
    ] {
        if let Some(rig) = Rig::new(300) {
            test(rig);
        }
    }
}
