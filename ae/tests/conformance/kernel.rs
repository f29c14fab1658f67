//! Where kernels differ, and the loop must not.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use ae::{Backend, EventLoop};
use nix::sys::pthread::{pthread_kill, pthread_self};
use nix::sys::signal::Signal;
use socket2::{Domain, Socket, Type};

use crate::support::*;

on_every_backend!(
    a_newcomer_with_a_reused_number_hears_nothing,
    a_deleted_socket_with_a_dup_stays_quiet,
    a_deleted_socket_is_closed_at_once,
    dropping_the_loop_closes_its_sockets,
    a_pipes_closed_writer_wakes_the_reader,
    a_pipes_closed_reader_wakes_the_writer,
    a_refused_connect_wakes_the_watcher,
    every_byte_is_read_before_eof,
    a_half_closed_peer_gets_a_large_reply,
    files_are_always_ready,
    signals_do_not_disturb_a_timer,
);

fn a_newcomer_with_a_reused_number_hears_nothing(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let [(first, _peer), (second, _other_peer)] = [readable(), readable()];
    let (idle, _idle_peer) = pair();
    let both = Rc::new(RefCell::new(vec![first, second]));
    for socket in both.borrow().iter() {
        let (both, idle) = (both.clone(), idle.clone());
        el.create_file_event(socket.clone(), READ, move |el, log, me, _| {
            log.push("ready");
            let other = both
                .take()
                .into_iter()
                .find(|socket| !Rc::ptr_eq(socket, me))
                .unwrap();
            el.delete_file_event(me, READ);
            el.delete_file_event(&other, READ);
            // Closes it and reuses its number in one step, ahead of the other tests' threads.
            let mut reused = OwnedFd::from(Rc::into_inner(other).unwrap());
            nix::unistd::dup2(&idle, &mut reused).unwrap();
            el.create_file_event(reused, READ, |_, log, _, _| log.push("newcomer"))
                .unwrap();
        })
        .unwrap();
    }
    assert_eq!(turn(&mut el), ["ready"]);
    assert_sleeps(&mut el);
}

fn a_deleted_socket_with_a_dup_stays_quiet(backend: Box<dyn Backend>) {
    let (mut el, (socket, mut peer)) = (Loop::with_backend(backend), pair());
    let (_dup, fd) = (socket.try_clone().unwrap(), socket.as_raw_fd());
    el.create_file_event(socket, READ, |_, _, _, _| panic!())
        .unwrap();
    turn(&mut el);
    el.delete_file_event(&fd, READ);
    peer.write_all(b"x").unwrap();
    assert_sleeps(&mut el);
}

fn a_deleted_socket_is_closed_at_once(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    for change_interest_first in [false, true] {
        let (socket, mut peer) = pair();
        let fd = socket.as_raw_fd();
        el.create_file_event(socket, READ, |_, _, _, _| panic!())
            .unwrap();
        turn(&mut el);
        if change_interest_first {
            el.set_interest(&fd, BOTH).unwrap();
        }
        el.delete_file_event(&fd, BOTH);
        peer.set_nonblocking(true).unwrap();
        assert_eq!(peer.read(&mut [0]).unwrap(), 0);
    }
}

fn dropping_the_loop_closes_its_sockets(backend: Box<dyn Backend>) {
    let (mut el, (socket, mut peer)) = (Loop::with_backend(backend), pair());
    el.create_file_event(socket, READ, |_, _, _, _| panic!())
        .unwrap();
    turn(&mut el);
    drop(el);
    peer.set_nonblocking(true).unwrap();
    assert_eq!(peer.read(&mut [0]).unwrap(), 0);
}

fn a_pipes_closed_writer_wakes_the_reader(backend: Box<dyn Backend>) {
    let (mut el, (reader, writer)) = (Loop::with_backend(backend), io::pipe().unwrap());
    el.create_file_event(reader, READ, |el, log, mut reader, ready| {
        assert_eq!((ready, reader.read(&mut [0]).unwrap()), (READ, 0));
        log.push("eof");
        el.delete_file_event(reader, READ);
    })
    .unwrap();
    assert_sleeps(&mut el);
    drop(writer);
    assert_eq!(turn_with(&mut el, WAIT), ["eof"]);
    assert_sleeps(&mut el);
}

fn a_pipes_closed_reader_wakes_the_writer(backend: Box<dyn Backend>) {
    let (mut el, (reader, writer)) = (Loop::with_backend(backend), io::pipe().unwrap());
    drop(reader);
    el.create_file_event(writer, WRITE, |el, log, mut writer, ready| {
        assert_eq!(
            (ready, writer.write(b"x").unwrap_err().kind()),
            (WRITE, ErrorKind::BrokenPipe)
        );
        log.push("broken");
        el.delete_file_event(writer, WRITE);
    })
    .unwrap();
    assert_eq!(turn_with(&mut el, WAIT), ["broken"]);
    assert_sleeps(&mut el);
}

fn a_refused_connect_wakes_the_watcher(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let tcp = || Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    // Bound, so that the port stays ours, and connected, or macOS would ignore callers.
    let (deaf, anchor) = (tcp(), TcpListener::bind("127.0.0.1:0").unwrap());
    deaf.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into())
        .unwrap();
    deaf.connect(&anchor.local_addr().unwrap().into()).unwrap();
    for direction in [READ, WRITE] {
        let socket = tcp();
        socket.set_nonblocking(true).unwrap();
        socket.connect(&deaf.local_addr().unwrap()).unwrap_err();
        el.create_file_event(socket, direction, move |el, log, socket, ready| {
            assert_eq!(ready, direction);
            assert!(socket.peer_addr().is_err());
            log.push("refused");
            el.delete_file_event(socket, direction);
        })
        .unwrap();
        assert_eq!(turn_with(&mut el, WAIT), ["refused"]);
        assert_sleeps(&mut el);
    }
}

fn tcp_pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let peer = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let (socket, _) = listener.accept().unwrap();
    socket.set_nonblocking(true).unwrap();
    (socket, peer)
}

fn payload(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

fn every_byte_is_read_before_eof(backend: Box<dyn Backend>) {
    let (mut el, (socket, mut peer)) = (EventLoop::with_backend(backend), tcp_pair());
    thread::spawn(move || peer.write_all(&payload(300_000)).unwrap());
    el.create_file_event(socket, READ, |el, received: &mut Vec<u8>, mut socket, _| {
        let mut buffer = [0; 4096];
        match socket.read(&mut buffer) {
            Ok(0) => el.delete_file_event(socket, READ),
            Ok(count) => received.extend(&buffer[..count]),
            Err(error) => assert_eq!(error.kind(), ErrorKind::WouldBlock),
        }
    })
    .unwrap();
    let mut received = Vec::new();
    el.run(&mut received).unwrap();
    assert!(received == payload(300_000));
}

fn a_half_closed_peer_gets_a_large_reply(backend: Box<dyn Backend>) {
    const LENGTH: usize = 2 << 20;
    let (mut el, (socket, mut peer)) = (EventLoop::with_backend(backend), pair());
    peer.shutdown(Shutdown::Write).unwrap();
    let reply = payload(LENGTH);
    el.create_file_event(socket, WRITE, move |el, sent: &mut usize, socket, _| {
        while let Ok(count) = (&**socket).write(&reply[*sent..]) {
            *sent += count;
            if *sent == LENGTH {
                return el.delete_file_event(socket, WRITE);
            }
        }
    })
    .unwrap();

    let (mut sent, mut received) = (0, Vec::new());
    for _ in 0..2 {
        el.process_events(&mut sent, WAIT).unwrap();
        assert_sleeps(&mut el);
        let unread = (sent - received.len()) as u64;
        (&peer).take(unread).read_to_end(&mut received).unwrap();
    }
    let reader = thread::spawn(move || peer.read_to_end(&mut received).map(|_| received));
    el.run(&mut sent).unwrap();
    assert!(reader.join().unwrap().unwrap() == payload(LENGTH));
}

fn files_are_always_ready(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    let null = File::options().read(true).write(true).open("/dev/null");
    for file in [tempfile::tempfile().unwrap(), null.unwrap()] {
        let fd = file.as_raw_fd();
        el.create_file_event(file, READ, |el, log, file, ready| {
            assert_eq!(ready, el.interest(file));
            log.push("ready");
        })
        .unwrap();
        for interest in [READ, BOTH, WRITE, WRITE] {
            el.set_interest(&fd, interest).unwrap();
            assert_eq!(turn_with(&mut el, WAIT), ["ready"]);
        }
        el.delete_file_event(&fd, BOTH);
        assert_sleeps(&mut el);
    }
}

/// The signals go on until the timer has fired, so a wait that started afresh would never end.
fn signals_do_not_disturb_a_timer(backend: Box<dyn Backend>) {
    let mut el = Loop::with_backend(backend);
    signal_hook::flag::register(libc::SIGURG, Arc::default()).unwrap();
    let (this_thread, fired) = (pthread_self(), AtomicBool::new(false));
    let start = el.now();
    once(&mut el, ms(50), "timer");
    let mut log = Log::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            while !fired.load(Ordering::Relaxed) {
                pthread_kill(this_thread, Signal::SIGURG).unwrap();
                thread::sleep(ms(5));
            }
        });
        let result = el.run(&mut log);
        fired.store(true, Ordering::Relaxed);
        result.unwrap();
    });
    assert_eq!(log, ["timer"]);
    assert!(el.now() - start >= ms(50));
}
